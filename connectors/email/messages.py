"""A mail as an action's input, for every service that sends one."""

from email.utils import formataddr, getaddresses, make_msgid

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email

from connectors.actions import Call
from trust.jsondata import JSONObject

_ADDRESSES = {"type": ["string", "array"], "items": {"type": "string"}, "maxItems": 100, "maxLength": 10_000}
MAIL_SCHEMA: JSONObject = {
    "type": "object",
    "required": ["to", "body"],
    "additionalProperties": False,
    "properties": {
        "to": {"title": "To", **_ADDRESSES},
        "cc": {"title": "Cc", **_ADDRESSES},
        "subject": {"title": "Subject", "type": "string", "maxLength": 900},
        "body": {"title": "Body", "type": "string", "contentMediaType": "text/plain"},
    },
}
MAIL_SUMMARY = "Email {{input.to}}: {{input.subject}}"


def _texts(value: str | list[str]) -> list[str]:
    return [text for text in ([value] if isinstance(value, str) else value) if text.strip()]


def mail_problems(call: Call) -> dict[str, str]:
    problems = {} if _texts(call.input["to"]) else {"to": "is required"}
    for field in ("to", "cc", "subject"):
        texts = _texts(call.input.get(field, []))
        if any(text.splitlines() != [text] for text in texts):
            problems[field] = "cannot hold a line break"
        elif field != "subject" and not _are_addresses(texts):
            problems[field] = "must be email addresses"
    return problems


def _are_addresses(texts: list[str]) -> bool:
    try:
        pairs = getaddresses(texts)
        for _, address in pairs:
            validate_email(address)
    except (ValidationError, RecursionError):
        return False
    # An @ in a name or a comment could show the approver one address and send to another.
    return len(pairs) == sum(text.count("@") for text in texts)


def mail_in_normal_form(input: JSONObject) -> JSONObject:
    """Bare addresses with lower-case domains, several as a list, so that no spelling slips past a condition."""
    normal = dict(input)
    for field in ("to", "cc"):
        given = input.get(field)
        parts = [given] if isinstance(given, str) else given
        if not (isinstance(parts, list) and all(isinstance(part, str) and part.isprintable() for part in parts)):
            continue
        if _texts(parts) and len(str(parts)) <= 20_000 and _are_addresses(_texts(parts)):
            halves = [address.rpartition("@") for _, address in getaddresses(_texts(parts))]
            bare = [f"{local}@{domain.lower()}" for local, _, domain in halves]
            normal[field] = bare[0] if isinstance(given, str) and len(bare) == 1 else bare
    return normal


def sender_domain() -> str:
    return settings.DEFAULT_FROM_EMAIL.rpartition("@")[2].strip("> ")


def mail_from(input: JSONObject) -> EmailMessage:
    def addresses(field: str) -> list[str]:
        return [formataddr(pair) for pair in getaddresses(_texts(input.get(field, [])))]

    return EmailMessage(
        subject=input.get("subject", ""),
        body=input["body"],
        to=addresses("to"),
        cc=addresses("cc"),
        headers={"Message-ID": make_msgid(domain=sender_domain())},
    )
