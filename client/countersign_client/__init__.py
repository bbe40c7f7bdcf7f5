"""Put a Countersign approval in front of any agent's tools."""

from countersign_client.client import AsyncCountersign, Countersign
from countersign_client.errors import (
    ActionFailed,
    ApiError,
    CountersignError,
    Denied,
    Expired,
    InvalidWebhook,
    NotConfigured,
    OutcomeUnknown,
    Pending,
    Refused,
    Rejected,
    SentBack,
    Unavailable,
    UnusableEdit,
    Withdrawn,
)
from countersign_client.requesting import RequestApproval
from countersign_client.shapes import ApprovalRequest, Item, Ref, Run
from countersign_client.webhooks import verify_webhook

__all__ = [
    "ActionFailed",
    "ApiError",
    "ApprovalRequest",
    "AsyncCountersign",
    "Countersign",
    "CountersignError",
    "Denied",
    "Expired",
    "InvalidWebhook",
    "Item",
    "NotConfigured",
    "OutcomeUnknown",
    "Pending",
    "Ref",
    "Refused",
    "Rejected",
    "RequestApproval",
    "Run",
    "SentBack",
    "Unavailable",
    "UnusableEdit",
    "Withdrawn",
    "verify_webhook",
]
