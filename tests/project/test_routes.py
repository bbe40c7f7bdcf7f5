"""Every route, with every role and a second workspace. A route that is not listed here fails the test."""

import re
import uuid

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from trust.models import Token

PEOPLE, AGENTS = {"admin", "alice", "auditor"}, {"bot"}
VOTERS, READERS, MEMBERS = {"admin", "alice"}, {"admin", "auditor"}, PEOPLE | AGENTS
ITEM = "api/v1/reviews/<slug:kind>/<int:id>"
COMPANY = "api/companies/<slug:workspace>/approvals"
ABOUT = {"kind": "action", "id": "ITEM"}

# By route: the method and body, and who is let through. The rest get 401 or 403, or are sent to sign in.
API = {
    "api/v1/reviews/propose": ("POST", {"actionId": "tool", "runBy": "caller", "input": {}}, AGENTS),
    "api/v1/reviews/decide": ("POST", ABOUT | {"action": "approve"}, VOTERS),
    "api/v1/reviews/decide-bulk": ("POST", {"action": "reject", "items": [ABOUT]}, None),
    "api/v1/reviews/assign": ("POST", ABOUT | {"assignedTo": None}, VOTERS),
    "api/v1/reviews/snooze": ("POST", ABOUT | {"until": None}, VOTERS),
    **dict.fromkeys(["api/v1/reviews", "api/v1/reviews/auto-executed", COMPANY], ("GET", None, MEMBERS)),
    **dict.fromkeys([ITEM, f"{ITEM}/wait", f"{ITEM}/comments"], ("GET", None, MEMBERS)),
    f"{ITEM}/claim": ("POST", {"claimKey": "k"}, AGENTS),
    f"{ITEM}/result": ("POST", {"claimKey": "k", "status": "done"}, AGENTS),
    f"{ITEM}/cancel": ("POST", {}, {"admin", "bot"}),
    f"{ITEM}/resubmit": ("POST", {"input": {}}, AGENTS),
    f"{ITEM}/revoke": ("POST", {}, VOTERS | AGENTS),
    f"{ITEM}/resolve": ("POST", {"status": "done"}, VOTERS),
    **dict.fromkeys([f"{COMPANY}/<int:id>/approve", f"{COMPANY}/<int:id>/reject"], ("POST", {}, VOTERS)),
    "api/v1/requests": ("POST", {"title": "May I?", "summary": "Please"}, AGENTS),
    "api/v1/requests/<int:id>": ("GET", None, AGENTS),
    "api/v1/requests/<int:id>/answer": ("POST", {"action": "approve"}, AGENTS),
    "api/v1/requests/<int:id>/reply": ("POST", {"text": "Done"}, AGENTS),
    **dict.fromkeys(
        ["api/v1/workflows", "api/v1/runs", "api/v1/runs/<uuid:id>", "api/v1/actions"], ("GET", None, MEMBERS)
    ),
    "api/v1/workflows/<slug:slug>": ("POST", {}, VOTERS | AGENTS),
    "api/v1/missions/<slug:slug>/runs": ("POST", {"tasks": [{"title": "Think"}]}, VOTERS | AGENTS),
    "api/v1/runs/<uuid:id>/cancel": ("POST", {}, {"admin", "bot"}),
    "api/v1/runs/<uuid:id>/retry": ("POST", {}, {"admin"}),
    "api/v1/events": ("POST", {"type": "x"}, VOTERS | AGENTS),
    "api/v1/connections/<slug:service>/token": ("POST", {}, set()),
    **dict.fromkeys(["api/v1/audit", "api/v1/policies"], ("GET", None, READERS)),
    "api/v1/policies/<int:id>": ("PATCH", {}, {"admin"}),
}
# Those that need no sign-in, or prove who calls in a way of their own, which their own tests cover.
PUBLIC = r"""
    api/v1/(schema|pause_resume/.*) | api/docs | healthz | readyz | metrics | approvals | admin | channels/slack/.*
    | accounts/(login/|logout/|inactive/|sso/.*|\^?password/reset/.*|2fa/authenticate/) |
"""
# By the start of the route: which people may open the pages.
PAGES = {
    **dict.fromkeys(["approvals/", "workflows/", "connections/", "channels/preferences/", "accounts/"], PEOPLE),
    **dict.fromkeys(["oversight/", "admin/"], READERS),
}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def is_public(route):
    return re.fullmatch(PUBLIC, route, re.VERBOSE)


def page_readers(route):
    return next((people for start, people in PAGES.items() if route.startswith(start)), None)


@pytest.fixture
def things(cast):
    """One of everything that a route can name, all of it called `classified`."""
    steps = [{"name": "ok", "type": "approve", "prompt": "classified"}]
    cast.configure({"workflows/w.yaml": {"name": "classified", "steps": steps}, "missions/w.yaml": {}})
    return {
        "item": cast.bot.propose(input={"amount": 1, "customer": "classified"})["id"],
        "approved": cast.alice.approve(cast.bot.refund(2))["id"],
        "request": cast.bot.post("requests", {"title": "classified", "summary": "classified"}).json()["pause_id"],
        "policy": cast.admin.post("policies", {"trigger": "classified"}).json()["id"],
        "token": Token.mint(owner=cast.row("alice"), name="classified")[0].pk,
        "run": cast.bot.start("w")["id"],
    }


def address(route, things):
    which = {
        "/requests": "request",
        "/policies": "policy",
        "tokens/": "token",
        "/revoke": "approved",
        "/resolve": "approved",
    }
    number = things[next((name for part, name in which.items() if part in route), "item")]
    values = {"kind": "action", "workspace": "acme", "slug": "w", "action": "approve"}
    return "/" + re.sub(
        r"<(\w+):(\w+)>",
        lambda match: str(things["run"] if match[1] == "uuid" else values.get(match[2], number)),
        route,
    )


def filled(body, things):
    if isinstance(body, dict):
        return {key: filled(value, things) for key, value in body.items()}
    return (
        [filled(value, things) for value in body]
        if isinstance(body, list)
        else things["item"]
        if body == "ITEM"
        else body
    )


def test_every_route_is_known():
    assert [route for route in routes() if not (route in API or is_public(route) or page_readers(route))] == []
    assert set(API) <= set(routes())


def test_each_api_route_lets_through_just_the_roles_that_it_should(cast, rival, things):
    clients = {name: getattr(cast, name) for name in MEMBERS}
    clients |= {"stranger": type(cast.bot)(uuid.uuid4().hex), "rival admin": rival.admin, "rival bot": rival.bot}
    for route, (method, body, allowed) in API.items():
        for name, client in clients.items():
            with transaction.atomic():
                response = client.call(method, address(route, things), filled(body, things))
                unchanged = cast.admin.get(f"reviews/action/{things['item']}").json()["status"] == "pending"
                transaction.set_rollback(True)
            where = (route, name, response.status_code)
            assert response.status_code < 500, where
            if name.startswith("rival"):
                assert b"classified" not in response.content and unchanged, where
                assert response.status_code in (403, 404) or "<" not in route, where
            elif allowed is None:  # it answers for each item by itself
                assert unchanged == (name not in VOTERS), where
            else:
                assert (response.status_code not in (401, 403, 404)) == (name in allowed), where


def test_pages_are_closed_to_strangers_agents_the_wrong_role_and_another_workspace(cast, rival, things):
    agent = Client(headers={"Authorization": f"Bearer {cast.bot.token}"})
    clients = {name: cast.signed_in(name) for name in PEOPLE} | {
        "stranger": Client(),
        "bot": agent,
        "rival": rival.signed_in("admin"),
    }
    for route in routes():
        if is_public(route) or "(?P" in route or route == "admin/logout/" or not (readers := page_readers(route)):
            continue
        for name, client in clients.items():
            for method in ["GET"] if name in readers else ["GET", "POST"]:
                response = client.generic(method, address(route, things))
                content, where = response.getvalue(), (route, name, method, response.status_code)
                assert response.status_code < 500, where
                if name not in readers:
                    turned_away = response.status_code >= 300 or "HX-Refresh" in response
                    assert b"classified" not in content and (turned_away or name == "rival"), where
    assert cast.bot.get(f"reviews/action/{things['item']}").json()["status"] == "pending"
