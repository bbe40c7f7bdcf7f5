"""One workspace with the same people and agents in every test, reached through the product's own doors."""

import json
import textwrap

import yaml
from django.test import Client

from trust.actors import Actor
from trust.audit import seal
from trust.jobs import JOBS
from trust.models import Token, Workspace
from trust.people import add_member
from workflows.files.applying import apply_files

PASSWORD = "correct horse battery"
PEOPLE = {
    "admin": ("admin", []),
    "alice": ("approver", ["finance"]),
    "bob": ("approver", ["finance"]),
    "carol": ("approver", []),
    "auditor": ("auditor", []),
}
REFUND = {
    "id": "billing.refund",
    "summary": "Refund {{input.amount}} to {{input.customer}}",
    "sensitive": ["card"],
    "inputSchema": {
        "type": "object",
        "required": ["amount", "customer"],
        "properties": {"amount": {"type": "number"}, "customer": {"type": "string"}},
    },
}
FILES = {
    "agents/bot.yaml": {"slug": "bot", "name": "Support bot"},
    "agents/boss.yaml": {"slug": "boss", "name": "Lead agent", "autonomyLevel": 4},
    "actions.yaml": {"actions": [REFUND]},
}


def sweep():
    """Do all the background work that is due, as a server's sweep would."""
    done = set()
    for _ in range(100):
        due = {(job, key) for job in JOBS.values() for key in list(job.due())}
        for job, key in sorted(due, key=lambda work: (work[0].name, str(work[1]))):
            job.run(key)
        if not due:
            return
        done = due
    raise AssertionError(f"Still due after 100 sweeps: {[(job.name, key) for job, key in done]}")


class Api:
    """The API under one token. Paths are relative to /api/v1/ unless they start with a slash."""

    def __init__(self, token):
        self.token = token

    def call(self, method, path, body=None, **query):
        return Client().generic(
            method,
            path if path.startswith("/") else f"/api/v1/{path}",
            data=body if isinstance(body, bytes | str) else "" if body is None else json.dumps(body),
            content_type="application/json",
            headers={"Authorization": f"Bearer {self.token}"},
            query_params=query,
        )

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def propose(self, action="billing.refund", input=None, **more):
        """The new item. With no input, a refund of 120."""
        input = {"amount": 120, "customer": "c-1"} if input is None else input
        response = self.post("reviews/propose", {"actionId": action, "input": input, **more})
        assert response.status_code in (200, 201), response.json()
        return response.json()

    def refund(self, amount, **more):
        return self.propose(input={"amount": amount, "customer": "c-1"}, **more)

    def decide(self, item, action="approve", **more):
        return self.post("reviews/decide", {"kind": item["kind"], "id": item["id"], "action": action, **more})

    def approve(self, item, **more):
        """The item afterwards."""
        response = self.decide(item, **more)
        assert response.status_code == 200, response.json()
        return response.json()["item"]

    def read(self, item):
        return self.get(f"reviews/{item['kind']}/{item['id']}").json()

    def on(self, item, verb, **body):
        return self.post(f"reviews/{item['kind']}/{item['id']}/{verb}", body)

    def start(self, slug, **input):
        response = self.post(f"workflows/{slug}", {"input": input})
        assert response.status_code == 201, response.json()
        return response.json()

    def run(self, run):
        """The run once the background work has caught up."""
        sweep()
        return self.get(f"runs/{run['id']}").json()


class Cast:
    """`cast.alice`, `cast.bot` and so on are API clients. Emails are NAME@SLUG.test."""

    def __init__(self, slug, folder):
        self.slug, self.folder = slug, folder
        self.workspace = Workspace.objects.create(slug=slug)
        for name, (role, groups) in PEOPLE.items():
            user = add_member(workspace=self.workspace, email=self.email(name), role=role, groups=groups).user
            user.set_password(PASSWORD)
            user.save()
        self.configure(FILES)

    def __getattr__(self, name):
        if name.startswith("_") or not (name in PEOPLE or self.workspace.agents.filter(slug=name).exists()):
            raise AttributeError(name)
        setattr(self, name, Api(Token.mint(owner=self.row(name))[1]))
        return getattr(self, name)

    def email(self, name):
        return f"{name}@{self.slug}.test"

    def row(self, name):
        """The Member or Agent, read afresh."""
        workspace = Workspace.objects.get(slug=self.slug)
        return (
            workspace.members.get(user__email=self.email(name)) if name in PEOPLE else workspace.agents.get(slug=name)
        )

    def actor(self, name, via="api"):
        return Actor.of(self.row(name), via=via)

    def signed_in(self, name):
        """A Django test client with that person's session."""
        client = Client()
        client.force_login(self.row(name).user)
        return client

    def configure(self, files=None, **lists):
        """Write files (text, bytes, data; None deletes) and apply. `policies=`, `rules=`, `actions=` name a file."""
        names = {"policies": "policies.yaml", "rules": "trust.yaml", "actions": "actions.yaml"}
        write_files(self.folder, (files or {}) | {names[key]: {key: value} for key, value in lists.items()})
        report = apply_files(folder=self.folder, slug=self.slug)
        self.workspace = report.workspace
        return report

    def events(self, item=None):
        """The sealed events' contents, for the workspace or for one item."""
        seal.run(self.workspace.pk)
        events = self.workspace.events.order_by("seq")
        return [event.content for event in (events.filter(item_id=item["id"]) if item else events)]

    def event_types(self, item=None):
        return [event["type"] for event in self.events(item)]


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            text = (
                textwrap.dedent(content).lstrip("\n")
                if isinstance(content, str)
                else yaml.safe_dump(content, sort_keys=False)
            )
            path.write_text(text, encoding="utf-8")
    return folder


def refusal(response):
    """The status and code of an error envelope."""
    return response.status_code, response.json()["error"]["code"]
