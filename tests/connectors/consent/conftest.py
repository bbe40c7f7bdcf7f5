import pytest

from tests.connectors.consent.provider import CLIENT_SECRET, Provider
from tests.support.cast import sweep


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_SECRET_OAUTH", CLIENT_SECRET)
    with Provider() as server:
        yield server


@pytest.fixture
def crm(cast, provider):
    """Declares the OAuth service `crm` and the action `crm.note`. Call it to declare them with other options."""

    def declare(**options):
        connector = provider.connector(**{"title": "Acme CRM", "scopes": ["notes.write"], **options})
        action = {"id": "crm.note", "http": {"url": f"{provider.url}/api/notes", "connector": "crm"}}
        cast.configure({"connectors.yaml": {"connectors": {"crm": connector}}}, actions=[action])

    declare()
    return declare


@pytest.fixture
def note(cast, crm):
    """An approved `crm.note`, once the server has tried it."""

    def propose(text="hello", *, agent="bot", user="alice", run=True):
        whom = {"onBehalfOf": cast.email(user)} if user else {}
        item = getattr(cast, agent).propose("crm.note", {"text": text}, approvalRequired=True, **whom)
        cast.admin.approve(item)
        if run:
            sweep()
        return item

    return propose
