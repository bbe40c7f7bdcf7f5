import pytest

from tests.connectors.consent.conftest import provider  # noqa: F401
from tests.connectors.gmail.double import Gmail


@pytest.fixture
def gmail(cast, provider):  # noqa: F811
    with Gmail(provider) as server:
        cast.configure({"connectors.yaml": {"connectors": {"gmail": provider.connector(baseUrl=server.url)}}})
        yield server
