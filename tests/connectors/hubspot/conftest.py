import pytest

from tests.connectors.consent.conftest import provider  # noqa: F401
from tests.connectors.hubspot.double import TOKEN, HubSpot


@pytest.fixture
def hubspot(cast, monkeypatch):
    monkeypatch.setenv("COUNTERSIGN_SECRET_HUBSPOT", TOKEN)
    with HubSpot() as server:
        cast.configure({"connectors.yaml": {"connectors": {"hubspot": {"secret": "HUBSPOT", "baseUrl": server.url}}}})
        yield server
