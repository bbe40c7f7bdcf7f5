"""Pages as a person reads them."""

import html
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

REFUND_INPUT = {"amount": 120, "customer": {"id": "c-1"}}


def words(markup):
    return " ".join(html.unescape(strip_tags(markup.replace("<", " <"))).split())


def run_page(cast, run, name="admin"):
    return cast.signed_in(name).get(f"/workflows/runs/{run['id']}/")


def steps(cast, run, name="admin"):
    """The words of each step, in the order that the page draws them."""
    drawn = re.search(r'<ol class="steps">(.*?)</ol>', run_page(cast, run, name).text, re.DOTALL)[1]
    return [words(step) for step in drawn.split("</li>")[:-1]]


def queries_for(client, path):
    client.get(path)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)
