"""The main job, on real processes that get killed."""

import email
import email.policy
import threading

import pytest

from tests.support.cast import FILES, REFUND
from tests.support.loopback import eventually


def mails_to(installation, address):
    files = (installation.home / "outbox").glob("*.eml")
    mails = [email.message_from_bytes(path.read_bytes(), policy=email.policy.default) for path in files]
    return [mail for mail in mails if mail["To"] == address]


def run_the_main_job(installation):
    installation.cli("init", "starter")
    installation.cli("apply", "starter")
    agent, admin = installation.agent("support-bot"), installation.person("ada@example.com", "--role", "admin")
    server = installation.serve()
    run = agent.start("support-reply", to="lee@example.org", draft="It ships next year.")
    assert run["status"] == "awaiting_review"

    installation.kill(server)
    installation.serve()
    admin.approve(run["pause"], editedInput={"body": "It ships today."})

    assert agent.run(run)["status"] == "completed"
    assert [mail.get_content().strip() for mail in mails_to(installation, "lee@example.org")] == ["It ships today."]
    story = ["run_started", "approval_requested", "item_revised", "approval_granted", "execution_done", "run_completed"]
    assert [event["type"] for event in admin.get("audit", type=",".join(story)).json()["items"]] == story
    assert "Traceback" not in installation.log


def test_on_sqlite_a_paused_run_outlives_kill_9_and_runs_once_with_the_edit(installation):
    run_the_main_job(installation)


@pytest.mark.postgres
def test_on_postgresql_with_a_worker_it_does_the_same(installation, redis):
    installation.use_postgres()
    installation.env["CELERY_BROKER_URL"] = redis.url
    installation.start("worker")
    run_the_main_job(installation)


def with_http_refunds(installation, receiver):
    files = FILES | {"actions.yaml": {"actions": [REFUND | {"http": {"url": receiver.url}}]}}
    return installation.set_up(files, agent="bot", role="approver")


def execution_of(api, item, status):
    return eventually(lambda: (execution := api.read(item)["execution"])["status"] == status and execution)


@pytest.mark.postgres
def test_killed_between_decision_and_effect_with_the_broker_down_it_still_runs_once(installation, redis, receiver):
    installation.use_postgres()
    installation.env["CELERY_BROKER_URL"] = redis.url
    agent, approver = with_http_refunds(installation, receiver)
    server = installation.serve()
    item = agent.refund(120)
    redis.stop()
    assert approver.approve(item)["execution"]["status"] == "ready"
    installation.kill(server)
    assert receiver.requests == []

    redis.start()
    installation.start("worker")
    installation.serve()
    execution_of(agent, item, "done")
    assert [request.json["amount"] for request in receiver.requests] == [120]


def test_killed_during_the_call_the_outcome_is_unknown_and_it_is_not_repeated(installation, receiver):
    killed = threading.Event()
    receiver.respond = lambda request: killed.wait(60) and None
    installation.env["COUNTERSIGN_LEASE_SECONDS"] = "2"
    agent, approver = with_http_refunds(installation, receiver)
    server = installation.serve()
    item = agent.refund(120)
    approver.approve(item)
    eventually(lambda: receiver.requests)
    installation.kill(server)
    killed.set()

    installation.serve()
    assert "may or may not" in execution_of(agent, item, "unknown")["error"]
    assert approver.on(item, "resolve", status="done").json()["execution"]["status"] == "done"
    assert len(receiver.requests) == 1


def test_sigterm_lets_a_call_in_flight_finish(installation, receiver):
    stopping = threading.Event()
    receiver.respond = lambda request: stopping.wait(60) and (200, {"refund": "r-1"})
    agent, approver = with_http_refunds(installation, receiver)
    server = installation.serve()
    item = agent.refund(120)
    approver.approve(item)
    eventually(lambda: receiver.requests)
    server.terminate()
    threading.Timer(1, stopping.set).start()
    server.wait()

    installation.serve()
    assert agent.read(item)["execution"] == {"status": "done", "result": {"refund": "r-1"}, "error": None}
