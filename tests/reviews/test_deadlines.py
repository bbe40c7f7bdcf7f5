from datetime import datetime

import pytest

from tests.support.cast import refusal, sweep

APPROVES = {"expiryHours": 4, "onExpire": "approve"}


def hours_given(item):
    if item["expiresAt"]:
        return (
            datetime.fromisoformat(item["expiresAt"]) - datetime.fromisoformat(item["createdAt"])
        ).total_seconds() / 3600
    return None


def policies(cast, *each):
    cast.configure(policies=[{"trigger": "billing.refund", **keys} for keys in each])


@pytest.mark.parametrize(
    ("stated", "caller", "hours"),
    [
        ([], None, 72),
        ([], 100, 100),
        ([], 0, None),
        ([48, 0.5], None, 0.5),
        ([48], 1, 1),
        ([48], 0, 48),
        ([0], None, None),
    ],
)
def test_the_shortest_deadline_applies_else_the_workspaces(cast, stated, caller, hours):
    policies(cast, *({"expiryHours": each} for each in stated))
    assert hours_given(cast.bot.refund(5, expiryHours=caller)) == hours


@pytest.mark.parametrize(
    ("outcome", "status"), [("expire", "expired"), ("reject", "rejected"), ("approve", "approved")]
)
def test_a_deadline_sets_the_status_and_is_never_recorded_as_a_person(cast, later, outcome, status):
    policies(cast, APPROVES | {"onExpire": outcome})
    item = cast.bot.refund(5)
    later(hours=4, seconds=1)
    sweep()
    after = cast.bot.read(item)
    assert (after["status"], after["decision"]["byType"], after["votes"]) == (status, "deadline", [])
    assert bool(after["execution"]) == (status == "approved")
    assert [(event["type"], event["actor"]["type"]) for event in cast.events(item)[1:]] == [
        ("task_deferred_timeout", "deadline")
    ]


@pytest.mark.parametrize(
    ("stated", "proposal"),
    [
        ([APPROVES], {"expiryHours": 0.001}),
        ([{"onExpire": "approve"}], {"expiryHours": 1}),
        ([APPROVES], {"approvalRequired": True}),
        ([APPROVES, {}], {}),
        ([APPROVES | {"condition": {"field": "absent", "operator": "gt", "value": 1}}], {}),
    ],
)
def test_a_deadline_approves_only_on_every_policys_own_terms(cast, later, stated, proposal):
    policies(cast, *stated)
    item = cast.bot.refund(5, **proposal)
    later(days=4)
    sweep()
    assert cast.bot.read(item)["status"] == "expired"


@pytest.mark.parametrize("resubmitted", [False, True])
def test_an_item_that_was_sent_back_is_never_approved_by_its_deadline(cast, later, resubmitted):
    policies(cast, APPROVES)
    item = cast.bot.refund(5)
    cast.alice.decide(item, "request_changes", reason="Less")
    if resubmitted:
        assert cast.bot.on(item, "resubmit", input=item["input"]).status_code == 200
    later(hours=5)
    sweep()
    assert cast.bot.read(item)["status"] == "expired"


@pytest.mark.parametrize("now", [[], [{"expiryHours": 4}], [APPROVES | {"expiryHours": 48}]])
def test_a_policy_that_stops_saying_approve_stops_the_deadline_from_approving(cast, later, now):
    policies(cast, APPROVES)
    item = cast.bot.refund(5)
    policies(cast, *now)
    later(hours=5)
    sweep()
    assert cast.bot.read(item)["status"] == "expired"


def test_what_a_person_just_rejected_is_not_approved_by_a_deadline_when_it_comes_back(cast, later):
    policies(cast, APPROVES)
    cast.alice.decide(cast.bot.refund(5), "reject")
    again = cast.bot.refund(5)
    later(hours=5)
    sweep()
    assert cast.bot.read(again)["status"] == "expired"


def test_a_click_after_the_deadline_is_refused_before_the_sweep_has_run(cast, later):
    item = cast.bot.refund(5)
    later(hours=73)
    assert refusal(cast.alice.decide(item)) == (409, "ALREADY_DECIDED")
    assert cast.bot.read(item)["status"] == "expired"


def test_a_sweep_after_the_deadline_leaves_an_earlier_decision_alone(cast, later):
    item = cast.bot.refund(5, expiryHours=10 / 3600)
    approved = cast.alice.approve(item, reason="In time")
    later(seconds=11)
    sweep()
    assert cast.alice.read(item)["decision"] == approved["decision"]
