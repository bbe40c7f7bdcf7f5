"""Using an admin page as a browser without script would: read its form, change some of it, and send it."""

import html
import re
from html.parser import HTMLParser

from django.utils.html import strip_tags


class _Form(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.values, self.action, self._select, self._textarea = {}, None, None, None
        self.feed(markup[markup.index('id="content"') :])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "form":
            self.action = attrs.get("action")
        elif tag == "input" and name and kind != "submit" and (kind != "checkbox" or "checked" in attrs):
            self.values.setdefault(name, []).append(attrs.get("value", "on" if kind == "checkbox" else ""))
        elif tag == "select":
            self._select = name
        elif tag == "option" and self._select and (self._select not in self.values or "selected" in attrs):
            self.values[self._select] = [attrs["value"]]
        elif tag == "textarea":
            self._textarea, self.values[name] = name, [""]

    def handle_data(self, data):
        if self._textarea:
            self.values[self._textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self._textarea = None
        self._select = None if tag == "select" else self._select


class Page:
    def __init__(self, response):
        self.response, self.status, self.markup = response, response.status_code, response.content.decode()
        self.path = response.request["PATH_INFO"]

    @classmethod
    def open(cls, client, path, **query):
        return cls(client.get(f"/admin/{path}", query_params=query, follow=True))

    @property
    def text(self):
        return " ".join(html.unescape(strip_tags(self.markup.replace("</t", " </t"))).split())

    @property
    def values(self):
        return _Form(self.markup).values

    @property
    def errors(self):
        found = re.findall(r'<ul class="errorlist.*?</ul>|<p class="errornote" role.*?</p>', self.markup, re.DOTALL)
        return " ".join(html.unescape(strip_tags(each)) for each in found)

    def submit(self, rows=None, **changes):
        """`rows` is for names that are not identifiers. `None` unticks a box."""
        form = _Form(self.markup)
        data = {name: value for name, value in (form.values | (rows or {}) | changes).items() if value is not None}
        return Page(self.response.client.post(form.action or self.path, data, follow=True))


def row(prefix, index=0, **parts):
    return {f"{prefix}-{index}-{name}": value for name, value in parts.items()}


def path_of(instance, view="change/"):
    return f"{instance._meta.app_label}/{instance._meta.model_name}/{instance.pk}/{view}"
