import pytest

from tests.project.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider


@pytest.fixture
def provider(settings):
    with Provider() as server:
        server.redirect_uri = "http://testserver/accounts/sso/callback/"
        app = {
            "provider_id": "sso",
            "name": "Acme ID",
            "client_id": CLIENT_ID,
            "secret": CLIENT_SECRET,
            "settings": {"server_url": server.url},
        }
        settings.COUNTERSIGN_OIDC_NAME = "Acme ID"
        settings.SOCIALACCOUNT_PROVIDERS = {
            "openid_connect": settings.SOCIALACCOUNT_PROVIDERS["openid_connect"] | {"APPS": [app]}
        }
        yield server
