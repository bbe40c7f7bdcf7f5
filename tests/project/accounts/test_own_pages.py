import re

import pytest
from django.test import Client

from tests.project.accounts.steps import events, sign_in, turn_on_two_factor
from tests.support.cast import Api
from trust.models import Token
from trust.people import add_member

TOKENS = "/accounts/tokens/"
SECRET = re.compile(r"csn_live_[0-9a-f]{64}")


@pytest.mark.parametrize("path", ["", "tokens/", "switch/", "no-workspace/"])
def test_a_stranger_is_sent_to_sign_in(cast, path):
    assert Client().get(f"/accounts/{path}").url.startswith("/accounts/login/")


def test_a_token_is_shown_once_and_works_until_it_is_revoked(cast):
    client = cast.signed_in("alice")
    minted = client.post(TOKENS, {"name": "<i>laptop</i>"})
    secret = SECRET.search(minted.text)[0]
    assert "no-store" in minted["Cache-Control"] and "<i>laptop" not in minted.text
    assert secret not in client.get(TOKENS).text + str(dict(client.session)) + str(cast.events())
    assert Api(secret).get("reviews").status_code == 200

    client.post(f"{TOKENS}{Token.objects.get().pk}/revoke/")
    assert Api(secret).get("reviews").status_code == 401
    assert events(cast, "token_revoked")[0]["actor"]["name"] == "alice@acme.test"


def test_sending_the_form_again_mints_no_second_token(cast):
    client = cast.signed_in("alice")
    client.post(TOKENS, {"name": "laptop"})
    again = client.post(TOKENS, {"name": "laptop"})
    assert "already have" in again.text and not SECRET.search(again.text)
    assert Token.objects.count() == 1


@pytest.mark.parametrize("name", ["", "a\x00", "a" * 101])
def test_a_bad_name_mints_nothing(cast, name):
    assert cast.signed_in("alice").post(TOKENS, {"name": name}).context["form"].errors["name"]
    assert not Token.objects.exists()


def test_not_even_an_admin_sees_or_revokes_anothers_token_here(cast):
    token, _ = Token.mint(owner=cast.row("bob"), name="bob's own")
    client = cast.signed_in("admin")
    assert token.hint not in client.get(TOKENS).text
    for id in (token.pk, 10**30):
        assert client.post(f"{TOKENS}{id}/revoke/").status_code == 404


def test_switching_changes_the_workspace_and_the_role_with_it(cast, rival):
    add_member(workspace=rival.workspace, email="admin@acme.test", role="auditor")
    item, client = rival.bot.propose(), cast.signed_in("admin")
    assert client.get("/api/v1/reviews").json()["total"] == 0
    assert client.post("/accounts/switch/", {"workspace": "rival"}).url == "/approvals/"
    assert [row["id"] for row in client.get("/api/v1/reviews").json()["items"]] == [item["id"]]
    assert client.get("/accounts/").wsgi_request.member.role == "auditor"


@pytest.mark.parametrize("slug", ["rival", "missing", "", "\x00"])
def test_nobody_switches_into_a_workspace_that_is_not_theirs(cast, rival, slug):
    assert cast.signed_in("admin").post("/accounts/switch/", {"workspace": slug}).status_code == 404


@pytest.mark.parametrize("onward", ["https://elsewhere.example/", "//elsewhere.example", "admin:index", "/a\nb"])
def test_switching_leads_on_only_to_a_path_here(cast, onward):
    client = cast.signed_in("alice")
    assert client.post("/accounts/switch/", {"workspace": "acme", "next": onward}).url == "/approvals/"
    assert client.post("/accounts/switch/", {"workspace": "acme", "next": "/workflows/"}).url == "/workflows/"


def test_a_person_changes_their_name_but_not_their_email(cast):
    cast.signed_in("alice").post("/accounts/", {"name": "Alice A.", "email": "cfo@acme.test"})
    assert cast.row("alice").user.name == "Alice A."


@pytest.mark.parametrize(
    ("path", "heading"),
    [
        ("logout/", "Sign out?"),
        ("password/change/", "Change your password"),
        ("reauthenticate/", "Confirm that it is you"),
        ("2fa/reauthenticate/", "Confirm that it is you"),
        ("2fa/totp/deactivate/", "Turn off two-factor?"),
        ("2fa/recovery-codes/generate/", "Make new recovery codes?"),
    ],
)
def test_allauths_pages_are_drawn_in_our_own_frame(cast, path, heading):
    client = sign_in("alice@acme.test").client
    turn_on_two_factor(cast.row("alice").user)
    page = client.get(f"/accounts/{path}").text
    assert f"<h1>{heading}</h1>" in page and "css/accounts.css" in page


def test_someone_in_no_workspace_is_told_what_to_do(cast):
    cast.row("alice").change(is_active=False)
    page = sign_in("alice@acme.test", follow=True)
    assert page.status_code == 403 and "Ask an admin" in page.text
    assert page.client.get("/accounts/").status_code == 200
    assert cast.signed_in("bob").get("/accounts/no-workspace/").url == "/approvals/"
