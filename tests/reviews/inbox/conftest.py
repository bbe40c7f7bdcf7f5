import html
import re

import pytest
from django.utils.html import strip_tags


class Viewer:
    """A signed-in person who sends the inbox's forms, with no browser."""

    def __init__(self, client):
        self.client = client

    def get(self, path="", **query):
        return self.client.get(f"/approvals/{path}", query)

    def read(self, item):
        return words(self.get(f"{item['id']}/"))

    def listed(self, tab="pending", **query):
        return [int(id) for id in re.findall(r'id="row-(\d+)"', self.get(tab=tab, **query).text)]

    def send(self, item, verb, **data):
        return self.client.post(f"/approvals/{item['id']}/{verb}/", {"digest": item["inputDigest"], **data})

    def bulk(self, items, **data):
        return self.client.post("/approvals/bulk/", {"item": [f"{i['id']}:{i['inputDigest']}" for i in items], **data})


def words(response):
    return " ".join(html.unescape(strip_tags(re.sub("</dt>|</p>", " ", response.text))).split())


@pytest.fixture
def viewer(cast):
    return lambda name: Viewer(cast.signed_in(name))


@pytest.fixture
def alice(viewer):
    return viewer("alice")


REPLY = """
    slug: reply
    name: Reply
    agent: bot
    trigger: {type: manual}
    steps:
      - {name: draft, type: ask, prompt: Write the reply, default: '{{input.draft}}'}
      - {name: review, type: approve, prompt: 'Send it?', reviews: draft}
      - name: send
        type: action
        action: email.send
        input: {to: kim@example.org, subject: Your order, body: '{{steps.review.output.body}}'}
"""


@pytest.fixture
def gate(cast):
    """`gate()` is a run's question, and `gate(draft="...")` its review."""
    cast.configure({"workflows/reply.yaml": REPLY})
    return lambda **input: cast.bot.read(cast.bot.start("reply", **input)["pause"])
