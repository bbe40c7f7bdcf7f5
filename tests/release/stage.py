"""The doors that the scenes use: the commands, the API and the pages, with background work done only when asked."""

import io
from collections import defaultdict
from datetime import timedelta
from unittest import mock

from django.core.management import call_command
from django.test import Client

from tests.project.admin.pages import Page
from tests.release.doubles import email
from tests.release.routing import address
from tests.support.cast import Api
from tests.support.verbs import write_files
from trust.models import User


def ok(response):
    assert response.status_code < 400, response.text
    return response


class Stage:
    """`stage.bot`, `stage.alice` and so on are API clients. `kept` is what the upgrade test will need to know."""

    def __init__(self, folder, world, smtp, clock):
        self.folder, self.world, self.smtp, self.clock = folder, world, smtp, clock
        self.kept, self._browsers = defaultdict(dict), {}

    def command(self, *arguments, workspace="acme", input=""):
        printed = io.StringIO()
        with mock.patch("sys.stdin", io.StringIO(input)):
            call_command(*map(str, arguments), f"--workspace={workspace}", stdout=printed, stderr=io.StringIO())
        return printed.getvalue().strip()

    def apply(self, files):
        self.command("apply", write_files(self.folder, files))
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        self.kept["files"] = {path.relative_to(self.folder).as_posix(): path.read_text() for path in paths}

    def give_token(self, name, *owner, **where):
        self.kept["tokens"][name] = token = self.command("token", "create", *owner, **where)
        setattr(self, name, Api(token))

    def browser(self, name):
        if name not in self._browsers:
            self._browsers[name] = client = Client()
            client.force_login(User.objects.get(email=email(name)))
            self.kept["sessions"][name] = {cookie.key: cookie.value for cookie in client.cookies.values()}
        return self._browsers[name]

    def press(self, name, path, **form):
        return ok(self.browser(name).post(path, form, follow=True))

    def in_admin(self, path, *, by="admin", **changes):
        page = Page.open(self.browser(by), path).submit(**changes)
        assert page.status == 200 and not page.errors, page.text

    def connect(self, name, service, **form):
        browser, crm = self.browser(name), self.world.crm
        there = browser.post(f"/connections/{service}/connect", form)["Location"].replace(address("crm"), crm.url)
        assert "is connected" in browser.get(crm.sign_in(there, name), follow=True).text

    def later(self, **span):
        self.clock.shift(timedelta(**span))

    def propose(self, name, action="billing.refund", *, by="bot", amount=10, more=None, **terms):
        """The name is the input's `customer` too, so that a call can be traced to its item."""
        item = getattr(self, by).propose(action, {"amount": amount, "customer": name, **(more or {})}, **terms)
        return self.keep(name, item)

    def ask(self, name, **terms):
        asked = ok(self.bot.post("requests", {"title": name, "summary": "Send the quote.", **terms})).json()
        return self.keep(name, {"kind": "request", "id": asked["pause_id"]}) | asked

    def keep(self, name, item):
        assert name not in self.kept["items"]
        self.kept["items"][name] = {"kind": item["kind"], "id": item["id"]}
        return item

    def start(self, name, slug="pay", *, by="bot", **terms):
        run = ok(getattr(self, by).post(f"workflows/{slug}", {"input": {"customer": name}, **terms})).json()
        self.kept["runs"][name] = {"id": run["id"]}
        return run

    def plan(self, name, slug="backlog", action="billing.refund", *, by="bot", **terms):
        tasks = [{"title": "Think"}, {"title": name, "actionId": action, "input": {"amount": 10, "customer": name}}]
        run = ok(getattr(self, by).post(f"missions/{slug}/runs", {"tasks": tasks, **terms})).json()
        self.kept["runs"][name] = {"id": run["id"]}
        return run
