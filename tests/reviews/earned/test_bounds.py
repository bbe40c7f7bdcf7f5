import random
from fractions import Fraction
from math import comb

import pytest

from reviews.earned.bounds import FEWEST_DECISIONS, safest_range, upper_bound, whole_range

TRIALS = 1000


def history(dice, size, rate_at):
    """Amounts spread evenly over 0 to 200, each objected to at its own true rate."""
    return [(amount, dice.random() < rate_at(amount)) for amount in (dice.uniform(0, 200) for _ in range(size))]


@pytest.mark.parametrize(("k", "n"), [(0, 1), (0, 212), (1, 100), (7, 300), (49, 50)])
def test_at_the_bound_so_few_objections_have_a_chance_of_exactly_5_percent(k, n):
    rate = Fraction(upper_bound(objections=k, decided=n))
    assert float(sum(comb(n, i) * rate**i * (1 - rate) ** (n - i) for i in range(k + 1))) == pytest.approx(0.05)


def test_it_takes_59_clean_decisions():
    assert FEWEST_DECISIONS == 59
    assert whole_range([False] * 58) is None
    assert whole_range([False] * 59).bound < 0.05
    assert upper_bound(objections=3, decided=3) == 1


@pytest.mark.parametrize("safe_up_to", [50, 80, 150])
def test_a_known_safe_range_is_found(safe_up_to):
    dice = random.Random(safe_up_to)
    found = [safest_range(history(dice, 800, lambda amount: 0.3 * (amount > safe_up_to))) for _ in range(100)]
    assert {each.ceiling for each in found} == {safe_up_to}


def test_with_a_few_stray_rejections_the_range_found_never_passes_the_safe_one():
    dice = random.Random(1)
    found = [safest_range(history(dice, 1500, lambda amount: 0.3 if amount > 80 else 0.005)) for _ in range(100)]
    ceilings = [each.ceiling for each in found]
    assert max(ceilings) == 80
    assert sum(ceiling >= 50 for ceiling in ceilings) >= 90


@pytest.mark.parametrize(("rate", "size"), [(0.051, 300), (0.051, 1500), (0.07, 600)])
def test_where_the_true_rate_is_above_5_percent_a_rule_is_suggested_in_at_most_5_percent_of_trials(rate, size):
    dice = random.Random(size)
    assert sum(bool(safest_range(history(dice, size, lambda _: rate))) for _ in range(TRIALS)) <= TRIALS * 0.05


@pytest.mark.parametrize("rate", [0.01, 0.02, 0.035])
def test_the_bound_stated_is_below_the_true_rate_in_at_most_5_percent_of_trials(rate):
    dice = random.Random(7)
    found = [safest_range(history(dice, 1200, lambda _: rate)) for _ in range(TRIALS)]
    assert any(found)
    assert sum(each.bound < rate for each in found if each) <= TRIALS * 0.05


def test_one_stray_large_amount_does_not_lift_the_ceiling():
    assert safest_range([(45, False)] * 200 + [(9000, False), (-5, False)]).ceiling == 50
