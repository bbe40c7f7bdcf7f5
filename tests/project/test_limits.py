import threading

import time_machine

from tests.support.cast import FILES, refusal
from tests.support.loopback import HttpServer, eventually

RATE_LIMITED = (429, "RATE_LIMITED")


def test_a_token_past_its_rate_gets_429_until_the_minute_ends(cast, settings):
    settings.COUNTERSIGN_TOKEN_RATE = 3
    with time_machine.travel("2030-01-01 09:00:15 +0000", tick=False) as clock:
        *allowed, refused = (cast.bot.get("actions") for _ in range(4))
        assert {answer.status_code for answer in allowed} == {200} == {cast.boss.get("actions").status_code}
        assert (refusal(refused), refused["Retry-After"]) == (RATE_LIMITED, "45")
        clock.shift(45)
        assert cast.bot.get("actions").status_code == 200


def test_an_agent_at_its_cap_of_open_items_gets_429_until_one_is_answered(cast, settings):
    settings.COUNTERSIGN_MAX_PENDING = 3
    cast.configure({"workflows/w.yaml": {"steps": [{"name": "ok", "type": "approve"}]}})
    first, *_ = (cast.bot.refund(amount) for amount in range(3))
    another = {"actionId": "tool", "runBy": "caller", "input": {}}
    assert refusal(cast.bot.post("reviews/propose", another)) == refusal(cast.bot.post("workflows/w")) == RATE_LIMITED
    assert cast.bot.refund(0)["id"] == first["id"]
    cast.alice.approve(first)
    assert cast.bot.post("reviews/propose", another).status_code == 201


def test_one_stuck_connector_starves_neither_the_others_nor_the_deadlines(installation, receiver):
    unstuck = threading.Event()
    with HttpServer() as stuck:
        stuck.respond = lambda request: unstuck.wait(120) and (200, {})
        actions = [
            {"id": name, "http": {"url": server.url, "timeoutSeconds": 60}}
            for name, server in [("slow", stuck), ("quick", receiver)]
        ]
        agent, _ = installation.set_up(FILES | {"actions.yaml": {"actions": actions}}, agent="boss")
        installation.serve()
        for number in range(30):
            agent.propose("slow", {"number": number})
        quick, short = agent.propose("quick", {}), agent.propose("quick", {}, approvalRequired=True, expiryHours=0.0001)
        eventually(
            lambda: agent.read(quick)["execution"]["status"] == "done" and agent.read(short)["status"] == "expired"
        )
        eventually(lambda: len(stuck.requests) == 4)
        unstuck.set()
        eventually(lambda: len(stuck.requests) == 30)
