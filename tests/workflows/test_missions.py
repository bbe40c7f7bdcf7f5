import pytest

from tests.support.cast import refusal

PLAN = [
    {"title": "Think"},
    {"title": "Take notes", "actionId": "note", "input": {"text": "{{input.secret}}"}},
    {"title": "Announce", "actionId": "post", "input": {"text": "Hi"}},
]


@pytest.fixture
def start(cast, receiver):
    def start(tasks=PLAN, level=1, agent="boss"):
        actions = [
            {"id": name, "external": name == "post", "http": {"url": f"{receiver.url}/{name}"}}
            for name in ("note", "post")
        ]
        cast.configure({"missions/m.yaml": {"agent": "boss", "autonomyPolicy": {"level": level}}}, actions=actions)
        return getattr(cast, agent).post("missions/m/runs", {"tasks": tasks})

    return start


def test_internal_tasks_run_and_the_missions_level_gates_the_rest_whatever_the_agents(cast, start, receiver):
    run = start().json()
    assert (run["status"], run["pause"]["kind"], run["pause"]["title"]) == ("awaiting_review", "mission", "Announce")
    assert [request.json for request in receiver.requests] == [{"text": "{{input.secret}}"}]
    cast.alice.approve(run["pause"])
    assert (cast.boss.run(run)["status"], receiver.requests[-1].path) == ("completed", "/post")
    assert {"approval_requested", "approval_granted"} <= set(cast.event_types(run["pause"]))


def test_rejecting_a_task_fails_the_run(cast, start, receiver):
    run = start().json()
    cast.alice.decide(run["pause"], "reject")
    assert (cast.boss.run(run)["status"], len(receiver.requests)) == ("failed", 1)


@pytest.mark.parametrize("task", [PLAN[0], PLAN[2]])
def test_at_level_3_only_a_task_that_asks_for_approval_pauses(cast, start, task):
    assert start([task], level=3).json()["status"] == "completed"
    run = start([task | {"approvalRequired": True}], level=3).json()
    cast.alice.approve(run["pause"])
    assert cast.boss.run(run)["status"] == "completed"


def test_a_bad_plan_is_refused_before_any_of_it_runs(start, receiver):
    assert "tasks.3.actionId" in start([*PLAN, {"title": "Typo", "actionId": "pots"}]).json()["error"]["message"]
    assert refusal(start(agent="bot")) == (403, "FORBIDDEN")
    assert receiver.requests == []
