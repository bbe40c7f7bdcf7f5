import pytest

from tests.connectors.gmail.test_source import synced, workflow
from tests.connectors.hubspot.double import error


@pytest.fixture
def declare(cast, hubspot):
    def source(**config):
        cast.configure(
            {
                "sources/crm.yaml": {"slug": "crm", "kind": "hubspot", "config": config},
                "workflows/read.yaml": workflow("crm"),
            }
        )
        return lambda: "".join(record["id"] for record in synced(cast, "crm")["data"]["records"])

    return source


def test_each_change_is_read_once_across_pages_and_limits(hubspot, declare):
    read = declare(limit=5)
    for id in "abcdefg":
        hubspot.put("contacts", id, email="x")
    assert [read(), read(), read()] == ["abcde", "fg", ""]
    hubspot.put("contacts", "b", email="y")
    assert read() == "b"


def test_more_changes_in_one_millisecond_than_a_page_holds_are_all_read(hubspot, declare):
    read = declare(limit=4)
    hubspot.put("contacts", *"abcdefghi", email="x")
    assert [read(), read(), read(), read()] == ["abcd", "efgh", "i", ""]


def test_a_record_that_changes_between_pages_makes_no_other_go_missing(hubspot, declare):
    for id in "abcde":
        hubspot.put("contacts", id, email="x")
    changes = ["a"]
    hubspot.after_search = lambda: changes and hubspot.put("contacts", changes.pop(), email="y")
    assert declare()() == "abcdea"


def test_a_failed_sync_loses_nothing(cast, hubspot, declare):
    read = declare()
    hubspot.put("contacts", "a", email="x")
    hubspot.refusals["POST"] = [error(429, "RATE_LIMITS")]
    assert synced(cast, "crm")["status"] == "failed"
    assert read() == "a"


def test_other_settings_start_afresh(cast, hubspot, declare):
    hubspot.put("companies", "c", name="Acme", employees="3")
    hubspot.put("contacts", "a", email="x")
    assert declare()() == "a"
    declare(objectType="company", properties=["name"])
    (record,) = synced(cast, "crm")["data"]["records"]
    assert set(record["properties"]) == {"name", "hs_lastmodifieddate"}
