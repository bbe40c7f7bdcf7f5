"""What the tests of requests and links share."""

import json
import re

from django.test import Client

QUOTE = {"title": "Quote for Northwind: 8,200 EUR", "summary": "Send the kitchen quote as drafted."}


def ask(agent, **more):
    """The answer to `POST requests`, with the keys that the other helpers need to find its item."""
    response = agent.post("requests", QUOTE | more)
    assert response.status_code in (200, 201), response.json()
    return response.json() | {"kind": "request", "id": response.json()["pause_id"]}


def stranger():
    return Client(enforce_csrf_checks=True)


def call(url, body=b"", content_type="application/json"):
    """A POST from someone with no token and no session."""
    return stranger().generic("POST", url, body if isinstance(body, bytes | str) else json.dumps(body), content_type)


def confirm(url, message=""):
    """Open the page and press its button."""
    page = stranger().get(url).text
    hidden = dict(re.findall(r'<input type="hidden" name="(\w+)" value="(\w+)"', page))
    assert hidden, page
    return stranger().post(url, hidden | {"message": message})


def links_in(text):
    """By decision, the first link to each."""
    found = re.findall(r"(https?://\S+/pause_resume/[\w-]+\?decision=(approve|reject))", text)
    return {decision: url for url, decision in reversed(found)}
