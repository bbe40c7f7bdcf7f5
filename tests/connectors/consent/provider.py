"""An OAuth 2 server on loopback, built from Authlib's server parts, with a small API behind it.

It requires PKCE with S256, rotates refresh tokens, and ends a whole grant when a spent one is used again.
"""

import secrets
import threading
from dataclasses import dataclass
from datetime import timedelta
from html import escape
from urllib.parse import parse_qsl, urlsplit

import httpx2
from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import AuthorizationServer, ClientMixin, OAuth2Request, grants
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc7636 import CodeChallenge
from django.utils import timezone

from tests.support.loopback import HttpServer

CLIENT_ID, CLIENT_SECRET = "countersign", "client-secret-value"
METHODS = ["client_secret_post", "client_secret_basic"]
PAGE = """<!doctype html><title>Sign in</title><form method="post">
<label>Account <input name="account" value="someone"></label><p>{scope}</p>
<button name="answer" value="yes">Agree</button><button name="answer" value="no">Refuse</button></form>"""


class Client(ClientMixin):
    def get_client_id(self):
        return CLIENT_ID

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_redirect_uri(self, redirect_uri):
        return urlsplit(redirect_uri).path.endswith("/callback")

    def check_client_secret(self, client_secret):
        return client_secret == CLIENT_SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method in METHODS

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return True


@dataclass
class Credential:
    """A code or a token."""

    account: str
    scope: str
    redirect_uri: str = ""
    code_challenge: str = ""
    code_challenge_method: str = ""
    expires_at: object = None
    spent: bool = False

    def get_redirect_uri(self):
        return self.redirect_uri

    def get_scope(self):
        return self.scope

    def check_client(self, client):
        return True

    def is_refresh_token_active(self):
        return not self.spent


class CodeGrant(grants.AuthorizationCodeGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = METHODS

    def save_authorization_code(self, code, request):
        asked = request.payload.data
        assert asked["code_challenge_method"] == "S256"
        scope = " ".join(each for each in asked.get("scope", "").split() if each not in self.server.owner.withheld)
        self.server.codes[code] = Credential(
            request.user, scope, asked["redirect_uri"], asked["code_challenge"], "S256"
        )

    def query_authorization_code(self, code, client):
        return self.server.codes.pop(code, None)

    def delete_authorization_code(self, authorization_code):
        """Looking it up has spent it."""

    def authenticate_user(self, authorization_code):
        return authorization_code.account


class RefreshGrant(grants.RefreshTokenGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = METHODS
    INCLUDE_NEW_REFRESH_TOKEN = property(lambda self: self.server.owner.rotates)

    def authenticate_refresh_token(self, refresh_token):
        found = self.server.owner.refresh_tokens.get(refresh_token)
        if found and found.spent:
            self.server.owner.withdraw(found.account)
            return None
        return found

    def authenticate_user(self, refresh_token):
        return refresh_token.account

    def revoke_old_credential(self, refresh_token):
        refresh_token.spent = self.server.owner.rotates


class Request(OAuth2Request):
    args = form = property(lambda self: self.payload.data)


class Server(AuthorizationServer):
    def __init__(self, owner):
        super().__init__()
        self.owner, self.codes = owner, {}
        self.register_grant(CodeGrant, [CodeChallenge()])
        self.register_grant(RefreshGrant)

    def query_client(self, client_id):
        return Client() if client_id == CLIENT_ID else None

    def generate_token(self, grant_type, client, user=None, scope=None, include_refresh_token=True, **more):
        token = {"token_type": "Bearer", "access_token": f"at-{secrets.token_hex(12)}", "scope": scope or ""}
        if self.owner.lifetime:
            token["expires_in"] = self.owner.lifetime
        if include_refresh_token:
            token["refresh_token"] = f"rt-{secrets.token_hex(12)}"
        return token

    def save_token(self, token, request):
        expires_at = timezone.now() + timedelta(seconds=token.get("expires_in", 10**9))
        self.owner.access_tokens[token["access_token"]] = Credential(
            request.user, token["scope"], expires_at=expires_at
        )
        if "refresh_token" in token:
            self.owner.refresh_tokens[token["refresh_token"]] = Credential(request.user, token["scope"])
        self.owner.secrets += [token[key] for key in ("access_token", "refresh_token") if key in token]

    def create_oauth2_request(self, request):
        return request

    def handle_response(self, status, body, headers):
        return status, body or b"", dict(headers)

    def send_signal(self, name, *args, **kwargs):
        """Nobody listens."""


class Provider(HttpServer):
    """`calls` are the (account, body) pairs that /api accepted. Set `token_fault` to break the token endpoint."""

    def __init__(self):
        super().__init__()
        self.server, self.lock = Server(self), threading.Lock()
        self.access_tokens, self.refresh_tokens, self.secrets = {}, {}, [CLIENT_SECRET]
        self.calls, self.withheld, self.token_fault = [], [], None
        self.lifetime, self.rotates = 1800, True

    def connector(self, **options):
        addresses = {"baseUrl": self.url, "authorizeUrl": f"{self.url}/authorize", "tokenUrl": f"{self.url}/token"}
        return {"identity": "user", "clientId": CLIENT_ID, "secret": "OAUTH", **addresses, **options}

    @property
    def refreshes(self):
        return sum(b"grant_type=refresh_token" in request.body for request in self.requests)

    def withdraw(self, account):
        for tokens in (self.access_tokens, self.refresh_tokens):
            for token in [token for token, found in tokens.items() if found.account == account]:
                del tokens[token]

    def bearer_of(self, request):
        found = self.access_tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return found if found and found.expires_at > timezone.now() else None

    def respond(self, request):
        address = urlsplit(request.path)
        form = dict(parse_qsl(request.body.decode()))
        if address.path == "/token" and self.token_fault:
            return self.token_fault(request)
        with self.lock:
            if address.path == "/authorize":
                return self._authorize(request, dict(parse_qsl(address.query)), form)
            if address.path == "/token":
                return self.server.create_token_response(self._oauth_request(request, form))
            if address.path == "/revoke":
                self.withdraw(self.refresh_tokens[form["token"]].account)
                return 200, {}
            if (bearer := self.bearer_of(request)) is None:
                return 401, {"error": "invalid_token"}
            self.calls.append((bearer.account, request.json if request.body else None))
            return 200, {"account": bearer.account, "youSent": request.headers["Authorization"]}

    def _oauth_request(self, request, data):
        made = Request(request.method, self.url + request.path, headers=request.headers)
        made.payload = BasicOAuth2Payload(data)
        return made

    def _authorize(self, request, query, form):
        asked = self._oauth_request(request, query)
        try:
            grant = self.server.get_consent_grant(asked)
        except OAuth2Error as error:
            return self.server.handle_error_response(asked, error)
        if request.method == "GET":
            return 200, PAGE.format(scope=escape(query.get("scope", ""))).encode(), {"Content-Type": "text/html"}
        user = form["account"] if form["answer"] == "yes" else None
        return self.server.create_authorization_response(asked, grant_user=user, grant=grant)

    def sign_in(self, address, account, answer="yes"):
        """What a browser would do at the sign-in page. Returns the address that it is sent back to."""
        assert address.startswith(f"{self.url}/authorize?")
        form = {"account": account, "answer": answer}
        return httpx2.post(address, data=form, trust_env=False, verify=False).headers["Location"]
