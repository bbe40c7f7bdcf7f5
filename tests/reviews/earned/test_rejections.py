import pytest

from tests.reviews.earned.support import RULE, reject, statuses, sure
from tests.support.cast import sweep


@pytest.fixture
def doubtful(cast):
    cast.configure(rules=[RULE | {"agent": "bot"}])
    return sure(cast.bot, 10, confidence=0.5)


def test_what_was_just_rejected_does_not_pass_with_higher_confidence(cast, doubtful):
    reject(cast.alice, doubtful)
    again = sure(cast.bot, 10)
    assert again["verdict"] == {
        "outcome": "review",
        "reason": f"The same input was turned down lately, in item {doubtful['id']}.",
    }
    assert sure(cast.bot, 11)["status"] == "approved"


def test_nor_when_it_is_spelt_otherwise_or_comes_from_a_more_trusted_agent(cast, doubtful):
    reject(cast.alice, doubtful)
    padded = cast.bot.propose(input={"customer": "C-1 ", "amount": 10.0, "note": ""}, confidence=1)
    assert statuses(padded, sure(cast.boss, 10)) == ["pending", "pending"]


def test_what_was_sent_back_cannot_be_withdrawn_and_passed_unchanged(cast, doubtful):
    cast.alice.decide(doubtful, "request_changes", reason="Make it 5.")
    cast.bot.on(doubtful, "cancel")
    assert statuses(sure(cast.bot, 10), sure(cast.bot, 5)) == ["pending", "approved"]


def test_the_hold_ends_after_a_week(cast, doubtful, later):
    reject(cast.alice, doubtful)
    later(days=7, minutes=1)
    assert sure(cast.bot, 10)["status"] == "approved"


def test_only_an_approval_asked_for_since_the_rejection_ends_the_hold(cast, doubtful):
    twin = sure(cast.bot, 10, confidence=0.6)
    reject(cast.alice, doubtful)
    cast.bob.approve(twin)
    again = sure(cast.bot, 10)
    assert again["status"] == "pending"
    cast.bob.approve(again)
    assert sure(cast.bot, 10)["status"] == "approved"


def test_a_deadlines_rejection_and_another_workspaces_hold_nothing(cast, rival, later):
    reject(rival.alice, sure(rival.bot, 10))
    cast.configure(policies=[{"trigger": "*", "agent": "bot", "expiryHours": 1, "onExpire": "reject"}])
    item = sure(cast.bot, 10)
    later(hours=2)
    sweep()
    assert statuses(cast.bot.read(item), sure(cast.boss, 10)) == ["rejected", "approved"]
