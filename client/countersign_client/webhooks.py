"""Checking that a webhook came from Countersign."""

from collections.abc import Mapping
from dataclasses import dataclass

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from countersign_client.errors import InvalidWebhook, NotConfigured
from countersign_client.values import JSONObject


@dataclass(frozen=True)
class Delivery:
    id: str  # the same on every retry
    type: str
    timestamp: str
    data: JSONObject


def verify_webhook(body: bytes, headers: Mapping[str, str], *, secret: str) -> Delivery:
    """Takes the raw body. Raises `InvalidWebhook` unless it was signed with `secret` in the last five minutes."""
    if not secret.removeprefix("whsec_"):
        raise NotConfigured("The webhook secret is empty, so anyone could sign with it.")
    try:
        verifier = Webhook(secret)
    except ValueError as error:
        raise NotConfigured("A webhook secret is `whsec_` followed by base64.") from error
    lowered = {name.lower(): value for name, value in headers.items()}
    try:
        event = verifier.verify(body, lowered)
        return Delivery(lowered["webhook-id"], event["type"], event["timestamp"], event["data"])
    except (WebhookVerificationError, ValueError, KeyError, TypeError) as error:
        raise InvalidWebhook(f"This is not a webhook from Countersign: {error}") from error
