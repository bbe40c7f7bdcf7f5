"""The `approvals` table: as routes, and as SQL views."""

import json
import re

import pytest
from django.core.management import call_command
from django.db import connection

from tests.support.cast import sweep
from tests.support.installation import ROOT

SOURCE = ROOT.parent / "shared" / "sources" / "paperclip-approval-gates.txt"
LONG_ARTICLES = {
    "trigger": "publish_content",
    "condition": {"field": "word_count", "operator": "gt", "value": 1000},
    "required_approver": "human_editor",
    "expiry_hours": 48,
    "on_expire": "reject",
}


def article(cast, words):
    return cast.boss.propose("publish_content", {"word_count": words, "api_key": "sk-12345"}, runBy="caller")


def query(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor.fetchall()]


def test_a_long_article_is_held_a_short_one_is_not_and_48_hours_of_silence_reject_it(cast, later):
    assert cast.admin.post("policies", LONG_ARTICLES).status_code == 201
    long, short = article(cast, 1200), article(cast, 900)
    assert (long["status"], short["status"]) == ("pending", "approved")
    later(hours=47)
    sweep()
    assert cast.boss.read(long)["status"] == "pending"
    later(hours=1, seconds=1)
    sweep()
    assert cast.boss.read(long)["status"] == "rejected"


def test_the_routes_and_the_view_give_the_same_records(cast):
    cast.configure(policies=[{"trigger": "billing.*", "requiredApprover": [cast.email("alice"), "agent:boss"]}])
    approved, rejected, sent_back, withdrawn = (cast.bot.refund(amount) for amount in range(4))
    base = "/api/companies/acme/approvals"
    assert cast.alice.post(f"{base}/{approved['id']}/approve", {"note": "Yes"}).json()["decision_note"] == "Yes"
    assert cast.boss.post(f"{base}/{rejected['id']}/reject").json()["status"] == "rejected"
    cast.alice.decide(sent_back, "request_changes", reason="Less")
    cast.bot.on(withdrawn, "cancel")
    assert [row["id"] for row in cast.alice.get(base, status="pending").json()["items"]] == [sent_back["id"]]

    records, rows = cast.admin.get(base).json()["items"], query("SELECT * FROM approvals ORDER BY id DESC")
    assert [record["status"] for record in records] == ["rejected", "pending", "rejected", "approved"]
    for record, row in zip(records, rows, strict=True):
        assert list(record) == list(row)
        assert json.loads(row.pop("details")) == record["details"]
        for column, value in row.items():
            assert bool(value) == bool(record[column]) if column.endswith("_at") else value == record[column]


def test_the_view_holds_no_sensitive_value(cast):
    article(cast, 10)
    [row] = query("SELECT details FROM approvals")
    assert "word_count" in row["details"] and "sk-12345" not in row["details"]


@pytest.mark.skipif(not SOURCE.exists(), reason="needs the published description")
def test_the_published_query_runs_as_written(cast):
    cast.admin.post("policies", LONG_ARTICLES)
    article(cast, 1200)
    sql = re.search(r"^SELECT\b.*?;", SOURCE.read_text(), re.DOTALL | re.MULTILINE)[0]
    [row] = query(re.sub(r"(company_id = )'[^']*'", r"\1'acme'", sql))
    assert {"publish_content", "Lead agent"} <= set(map(str, row.values()))


def test_the_views_do_not_block_migrations_and_come_back(transactional_db):
    call_command("migrate", "reviews", "zero", verbosity=0)
    assert "approvals" not in connection.introspection.table_names(include_views=True)
    call_command("migrate", verbosity=0)
    assert query("SELECT * FROM approvals") == query("SELECT * FROM agents") == []
