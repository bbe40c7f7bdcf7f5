import io

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.project.accounts.steps import NEW_PASSWORD, choose_password, events, is_signed_in, password_link, sign_in
from tests.support.cast import PASSWORD, sweep
from trust.models import User
from trust.people import add_member

ALICE = "alice@acme.test"
THROTTLED = "Too many failed attempts"


def ask_for_reset(email, **more):
    response = Client().post("/accounts/password/reset/", {"email": email}, **more)
    sweep()
    return response


def test_signing_in_and_out_is_recorded_in_each_of_the_persons_workspaces(cast, rival):
    add_member(workspace=rival.workspace, email=ALICE)
    response = sign_in("Alice@ACME.test", REMOTE_ADDR="203.0.113.7")
    assert response.url == "/approvals/"
    response.client.post("/accounts/logout/")
    assert not is_signed_in(response.client)
    for workspace in (cast, rival):
        [event] = events(workspace, "signed_in")
        assert event["actor"]["name"] == ALICE
        assert event["data"] == {"email": ALICE, "methods": ["password"], "ip": "203.0.113.7"}
        assert len(events(workspace, "signed_out")) == 1


def test_a_wrong_password_is_recorded_without_blaming_the_person(cast):
    response = sign_in(ALICE, "not the password")
    assert "do not match" in response.text and f'value="{ALICE}"' in response.text
    [event] = events(cast, "sign_in_failed")
    assert (event["actor"]["type"], event["data"]["reason"]) == ("system", "wrong_password")


def test_a_deactivated_user_cannot_sign_in(cast):
    User.objects.filter(email=ALICE).update(is_active=False)
    response = sign_in(ALICE, follow=True)
    assert "deactivated" in response.text
    assert not is_signed_in(response.client)


def test_five_failures_lock_an_account_for_five_minutes_whatever_the_address_or_host(cast, later):
    for number in range(5):
        sign_in(ALICE, "wrong", REMOTE_ADDR=f"203.0.113.{number}", headers={"Host": f"localhost:{8000 + number}"})
    assert THROTTLED in sign_in(ALICE).text
    assert sign_in("bob@acme.test").status_code == 302
    later(minutes=6)
    assert sign_in(ALICE).status_code == 302


def test_one_address_cannot_try_many_accounts_even_by_naming_other_addresses(cast):
    for number in range(20):
        sign_in(f"guess{number}@acme.test", headers={"X-Forwarded-For": f"203.0.113.{number}"})
    assert THROTTLED in sign_in(ALICE).text
    assert sign_in(ALICE, REMOTE_ADDR="203.0.113.99").status_code == 302


def test_the_admins_own_sign_in_form_is_no_way_round(cast):
    client = Client()
    client.post("/admin/login/", {"username": "admin@acme.test", "password": PASSWORD})
    assert not is_signed_in(client)


@pytest.mark.parametrize("path", ["signup/", "email/", "confirm-email/key/", "3rdparty/", "3rdparty/signup/"])
def test_nobody_can_sign_up_or_change_an_email(cast, path):
    form = {"email": "new@acme.test", "password1": NEW_PASSWORD, "action_add": ""}
    for client in (Client(), cast.signed_in("alice")):
        assert client.post(f"/accounts/{path}", form).status_code == 404


def test_after_signing_in_nobody_is_sent_to_another_site(cast):
    form = {"login": ALICE, "password": PASSWORD}
    assert Client().post("/accounts/login/", form | {"next": "https://elsewhere.example/"}).url == "/approvals/"
    assert Client().get("/accounts/login/", {"next": "http://["}).status_code == 200
    assert Client().post("/accounts/login/", form | {"next": "http://["}).url == "/approvals/"
    assert Client().post("/accounts/login/", form | {"next": "/workflows/"}).url == "/workflows/"


def test_a_person_added_without_a_password_sets_one_by_a_link_that_works_once(cast, smtp):
    call_command("user", "add", "dana@acme.test", workspace="acme", stdout=io.StringIO())
    ask_for_reset("Dana@acme.test", headers={"Host": "localhost:9"})
    [mail] = smtp.messages
    link = password_link(mail)
    assert mail["To"] == "dana@acme.test" and link.startswith("http://testserver/accounts/")
    assert is_signed_in(choose_password(link).client)
    assert sign_in("dana@acme.test", NEW_PASSWORD).status_code == 302
    assert "no longer works" in Client().get(link).text
    assert cast.event_types()[-4:] == ["password_reset_requested", "password_changed", "signed_in", "signed_in"]


def test_a_reset_link_lapses_after_three_days(cast, smtp, later):
    ask_for_reset(ALICE)
    later(hours=71)
    assert Client().get(password_link(smtp.messages[0])).status_code == 302
    later(hours=2)
    assert "no longer works" in Client().get(password_link(smtp.messages[0])).text


def test_a_reset_ends_other_sessions_and_lifts_the_lock(cast, smtp):
    earlier = sign_in(ALICE).client
    for _ in range(5):
        sign_in(ALICE, "wrong")
    ask_for_reset(ALICE)
    choose_password(password_link(smtp.messages[0]))
    assert not is_signed_in(earlier)
    assert sign_in(ALICE, NEW_PASSWORD).status_code == 302


def test_the_reset_page_answers_a_stranger_alike_and_mails_nobody(cast, smtp):
    stranger, member = ask_for_reset("nobody@acme.test", follow=True), ask_for_reset(ALICE, follow=True)
    assert stranger.redirect_chain == member.redirect_chain
    assert smtp.recipients == [[ALICE]]
    assert "outbox" not in member.text


def test_resets_cannot_flood_a_mailbox(cast, smtp):
    answers = [ask_for_reset(ALICE, REMOTE_ADDR=f"203.0.113.{number}").status_code for number in range(6)]
    assert (answers[-1], len(smtp.messages)) == (429, 5)


def test_the_page_says_when_mail_only_goes_to_the_outbox(cast, settings, tmp_path):
    settings.EMAIL_BACKEND, settings.COUNTERSIGN_HOME = "connectors.email.outbox.OutboxBackend", tmp_path
    assert "outbox" in ask_for_reset(ALICE, follow=True).text
    assert len(list(tmp_path.glob("outbox/*.eml"))) == 1


def test_changing_a_password_needs_the_old_one(cast):
    client, form = sign_in(ALICE).client, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    assert "not your current" in client.post("/accounts/password/change/", form | {"oldpassword": "no"}).text
    assert client.post("/accounts/password/change/", form | {"oldpassword": PASSWORD}).url == "/accounts/"
    assert is_signed_in(client) and sign_in(ALICE, NEW_PASSWORD).status_code == 302


def add_with_password(monkeypatch, password):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\n"))
    call_command("user", "add", "danadana@acme.test", workspace="acme", password_stdin=True, stdout=io.StringIO())


@pytest.mark.parametrize("password", ["kqzvmtrw", "83920571", "danadana@acme"])
def test_eight_characters_are_enough(cast, monkeypatch, password):
    add_with_password(monkeypatch, password)
    assert sign_in("danadana@acme.test", password).status_code == 302


@pytest.mark.parametrize(("password", "why"), [("kqzvmtr", "too short"), ("password", "too common")])
def test_a_short_or_very_common_password_is_refused(cast, monkeypatch, password, why):
    with pytest.raises(CommandError, match=why):
        add_with_password(monkeypatch, password)


@pytest.mark.parametrize("text", ["\x00", "a\x00@acme.test", "a" * 5000 + "@acme.test", "a@b.test\nBcc: c@d.test"])
def test_odd_text_in_the_forms_is_an_error_on_the_page(cast, text):
    assert sign_in(text, text).status_code == 200
    assert ask_for_reset(text).status_code == 200


@pytest.mark.parametrize("key", ["zzzzzzzzzzzzz-a-b", "z" * 30 + "-a-b", "1-set-password", "1-" + "z" * 30 + "-b"])
def test_a_mangled_link_says_that_it_does_not_work(cast, key):
    assert "no longer works" in Client().get(f"/accounts/password/reset/key/{key}/").text
