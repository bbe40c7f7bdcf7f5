import pytest

from tests.support.cast import sweep

MAIL = {
    "to": "Zoë <zoe@example.org>, lee@example.org",
    "cc": ["kim@example.org"],
    "subject": "Café",
    "body": "Hi\n.\nBye",
}


def send(cast, mail=MAIL):
    item = cast.boss.propose("email.send", mail)
    sweep()
    return cast.boss.read(item)["execution"]


def test_the_mail_reaches_a_real_smtp_server_as_approved(cast, smtp):
    assert send(cast)["result"]["delivery"] == "smtp"
    [mail] = smtp.messages
    assert (mail["Subject"], mail.get_content().splitlines()) == ("Café", ["Hi", ".", "Bye"])
    assert smtp.recipients == [["zoe@example.org", "lee@example.org", "kim@example.org"]]


def test_with_no_mail_server_it_goes_to_the_outbox_and_the_result_says_so(cast, settings, tmp_path):
    settings.EMAIL_BACKEND, settings.COUNTERSIGN_HOME = "connectors.email.outbox.OutboxBackend", tmp_path
    assert "outbox" in send(cast)["result"]["note"]
    assert len(list((tmp_path / "outbox").glob("*.eml"))) == 1


@pytest.mark.parametrize(("reply", "status"), [("550 No", "failed"), ("451 Later", "ready")])
def test_a_refusal_is_final_or_tried_again_as_the_server_says(cast, smtp, reply, status):
    smtp.reply = reply
    assert send(cast)["status"] == status


@pytest.mark.parametrize(
    "change",
    [
        {"subject": "Hi\nBcc: x@example.org"},
        {"subject": "Hi\u2028there"},
        {"to": "a@example.org\r\nBcc: x@example.org"},
        {"to": '"boss@example.org" <x@example.net>'},
        {"to": "nobody"},
        {"to": []},
        {"bcc": "x@example.org"},
    ],
)
def test_no_input_adds_a_header_or_hides_a_recipient(cast, change):
    response = cast.boss.post("reviews/propose", {"actionId": "email.send", "input": MAIL | change})
    assert list(response.json()["error"]["details"]["fields"]) == [f"input.{next(iter(change))}"]


@pytest.mark.parametrize("operator", ["contains", "ends_with"])
@pytest.mark.parametrize("to", [["x@rival.test"], "x@RIVAL.test", "X <x@rival.test>", "x@rival.test, a@example.org"])
def test_no_spelling_of_a_recipient_slips_past_a_deny_policy(cast, operator, to):
    condition = {"field": "to", "operator": operator, "value": "@rival.test"}
    cast.configure(policies=[{"trigger": "email.send", "effect": "deny", "condition": condition}])
    assert cast.boss.propose("email.send", MAIL | {"to": to})["status"] != "approved"
