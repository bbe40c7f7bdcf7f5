"""The console, the fake and `doctor`."""

import io
import sys

import pytest
from countersign_client import ApiError, Countersign, NotConfigured, Refused, RequestApproval
from countersign_client.commands.cli import main
from countersign_client.console import ConsoleCountersign
from countersign_client.testing import FakeCountersign, approve, deny, edit, expire, reject, send_back

from tests.client.support import run


def refund(customer: str, amount: float):
    return amount


@pytest.fixture
def typing(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.StringIO(text))


def test_the_console_shows_hidden_characters_and_asks_again_until_it_understands(typing, capsys):
    typing('\nwhat\ne\n[1]\ne\n{"amount": 50}\n')
    assert ConsoleCountersign().guard("billing.refund")(refund)("ann\u202e\x1b[2K", 500) == 50
    shown = capsys.readouterr()
    assert 'customer: "ann\\u202e\\u001b[2K"' in shown.err
    assert shown.out == ""


@pytest.mark.parametrize(
    ("typed", "outcome", "reason"),
    [
        ("r\nNo.\n", "rejected", "No."),
        ("s\nLess.\n", "sent_back", "Less."),
        ("", "rejected", "Nobody is at the console."),
    ],
)
def test_the_console_refuses_in_your_words_and_when_nobody_is_there(typing, typed, outcome, reason):
    typing(typed)
    with pytest.raises(Refused) as raised:
        ConsoleCountersign().guard("billing.refund")(refund)("ann", 500)
    assert (raised.value.outcome, raised.value.reason) == (outcome, reason)


def test_a_request_in_the_console_has_no_links(typing):
    typing("a\n")
    gate = ConsoleCountersign()
    request = gate.request_approval("Quote", "12,000 EUR")
    assert (request.approve_url, request.reject_url, gate.wait(request).status) == (None, None, "approved")


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [(reject("No."), "rejected"), (send_back("Less."), "sent_back"), (deny(), "denied"), (expire(), "expired")],
)
def test_the_fake_refuses_in_each_way_that_the_server_can(answer, outcome):
    with pytest.raises(Refused) as raised:
        FakeCountersign(answer).guard("billing.refund")(refund)("ann", 5)
    assert raised.value.outcome == outcome


def test_the_fake_keeps_the_servers_rules_on_keys_and_fails_a_test_that_asks_too_often():
    fake = FakeCountersign(edit(amount=2))
    guarded = fake.guard("billing.refund", key=lambda customer, amount: customer)(refund)
    assert [guarded("ann", 5), guarded("ann", 5), len(fake.asked)] == [2, 2, 1]
    with pytest.raises(ApiError, match="DEDUP_CONFLICT"):
        guarded("ann", 6)
    with pytest.raises(AssertionError, match="no answer left"):
        guarded("ben", 5)
    with pytest.raises(ApiError, match="NEEDS_SERVER"):
        fake.execute("email.send", {})


def test_the_fake_answers_for_an_existing_client_only_inside_the_block():
    gate = Countersign()
    guarded = gate.guard("billing.refund")(refund)
    with FakeCountersign(approve()).replacing(gate):
        assert guarded("ann", 5) == 5
    with pytest.raises(NotConfigured):
        guarded("ann", 5)


@pytest.mark.parametrize("settings", [{"if_nobody_answers": "ignore"}, {"deadline_hours": -1}])
def test_a_wrong_setting_for_the_request_tool_is_refused_at_once(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        RequestApproval(**settings)


def test_doctor_makes_a_round_trip_and_leaves_nothing_waiting(ada, capsys):
    assert main(["doctor"]) == 0
    assert [line[:2] for line in capsys.readouterr().out.splitlines()] == ["ok"] * 3
    assert [item["status"] for item in ada.items] == ["cancelled"]


def test_doctor_names_the_check_that_fails(ada, receiver, monkeypatch, capsys):
    for name, value, failure in [
        ("COUNTERSIGN_TOKEN", ada.api.token, "FAILED  round trip: FORBIDDEN"),
        ("COUNTERSIGN_TOKEN", "", "FAILED  token: Set COUNTERSIGN_TOKEN"),
        ("COUNTERSIGN_TOKEN", "csn_live_wrong", "FAILED  token: UNAUTHORIZED"),
        ("COUNTERSIGN_URL", receiver.url, "FAILED  address"),
    ]:
        monkeypatch.setenv(name, value)
        assert main(["doctor"]) == 1
        assert capsys.readouterr().out.splitlines()[-1].startswith(failure)


def test_the_package_and_its_command_load_no_django_and_no_framework():
    loaded = run(
        sys.executable, "-c", "import sys, countersign_client.commands.cli; print(*sys.modules)"
    ).stdout.split()
    assert "countersign_client.client" in loaded
    assert not {"django", "trust", "mcp", "langchain", "agents", "pydantic_ai", "httpx", "requests"} & set(loaded)
