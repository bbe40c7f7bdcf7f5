"""What a person does to get in."""

import base64
import re
import time

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor import totp
from django.test import Client

from tests.support.cast import PASSWORD

NEW_PASSWORD = "plum kettle 42"


def sign_in(email, password=PASSWORD, client=None, **more):
    """The answer to the form. Its `client` holds the session."""
    return (client or Client()).post("/accounts/login/", {"login": email, "password": password}, **more)


def is_signed_in(client):
    return client.get("/accounts/").status_code == 200


def password_link(mail):
    return re.search(r"http\S+/password/reset/key/\S+", mail.get_content())[0]


def choose_password(link, password=NEW_PASSWORD):
    client = Client()
    return client.post(client.get(link).url, {"password1": password, "password2": password})


def code_for(secret, *, periods_ahead=0):
    """What an authenticator app would show, from another implementation than the one under test."""
    app = totp.TOTP(base64.b32decode(secret), 6, SHA1(), 30)
    return app.generate(time.time() + 30 * periods_ahead).decode()


def turn_on_two_factor(user):
    secret = generate_totp_secret()
    TOTP.activate(user, secret)
    return secret


def events(cast, type):
    return [event for event in cast.events() if event["type"] == type]
