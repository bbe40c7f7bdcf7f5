from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from tests.support.cast import refusal, sweep
from workflows.models import Run

STEPS = [{"name": "note", "type": "ask", "prompt": "?", "default": "{{trigger.type}} {{input.deal}}"}]


def schedule(cast, cron, **keys):
    cast.configure({"workflows/w.yaml": {"trigger": {"type": "schedule", "cron": cron, **keys}, "steps": STEPS}})


@pytest.mark.parametrize("first_day", [datetime(2027, 3, 27, tzinfo=UTC), datetime(2027, 10, 30, tzinfo=UTC)])
def test_half_past_two_in_berlin_runs_once_a_day_across_both_clock_changes(cast, first_day):
    with time_machine.travel(first_day, tick=False) as clock:
        schedule(cast, "30 2 * * *", timezone="Europe/Berlin")
        for day in range(3):
            for minutes in range(10, 240, 20):
                clock.move_to(first_day + timedelta(days=day, minutes=minutes))
                sweep()
    days = sorted(run.created_at.astimezone(ZoneInfo("Europe/Berlin")).day for run in Run.objects.all())
    assert days == sorted((first_day + timedelta(days=day)).day for day in range(3))


def test_a_run_that_starts_late_in_the_hour_that_repeats_is_still_the_days_only_one(cast):
    with time_machine.travel(datetime(2027, 10, 31, tzinfo=UTC), tick=False) as clock:
        schedule(cast, "30 2 * * *", timezone="Europe/Berlin")
        for minute in (10, 30, 50):  # 02:10, 02:30 and 02:50, each for the second time that night
            clock.move_to(datetime(2027, 10, 31, 1, minute, tzinfo=UTC))
            sweep()
    assert Run.objects.count() == 1


def test_downtime_gives_one_catch_up_run_and_applying_again_does_not_lose_it(cast, later):
    schedule(cast, "*/5 * * * *", input={"deal": "d-1"})
    later(days=2)
    cast.configure()
    sweep()
    [run] = cast.admin.get("runs").json()["items"]
    assert run["stepResults"]["note"]["output"] == "schedule d-1"


def test_a_disabled_workflow_does_not_fire(cast, later):
    schedule(cast, "* * * * *")
    cast.workspace.workflows.get().change(status="disabled")
    later(hours=1)
    sweep()
    assert not Run.objects.exists()


@pytest.mark.parametrize("filter", [{"stage": "won"}, {"field": "stage", "operator": "in", "value": ["won"]}])
def test_an_event_starts_the_workflows_whose_filter_it_passes_once(cast, filter):
    trigger = {"type": "event", "event": "deal.closed", "filter": filter}
    cast.configure(
        {f"workflows/{agent}.yaml": {"agent": agent, "trigger": trigger, "steps": STEPS} for agent in ("bot", "boss")}
    )

    def send(payload, type="deal.closed", **keys):
        return cast.bot.post("events", {"type": type, "payload": payload, **keys})

    assert [send(payload).json()["triggered"] for payload in ({"stage": "lost"}, {})] == [[], []]
    assert send({"stage": "won"}, type="deal.opened").json()["triggered"] == []
    won = {"stage": "won", "deal": "d-1"}
    first, again = send(won, dedupKey="k").json(), send(won, dedupeKey="k").json()
    assert (first["deduped"], again["deduped"], again["triggered"]) == (False, True, first["triggered"])
    [started] = first["triggered"]
    assert (started["slug"], cast.bot.run({"id": started["runId"]})["stepResults"]["note"]["output"]) == (
        "bot",
        "event d-1",
    )
    assert refusal(send({}, dedupKey="k")) == (409, "DEDUP_CONFLICT")
    assert cast.auditor.post("events", {"type": "deal.closed"}).status_code == 403
