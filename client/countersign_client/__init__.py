"""Put a Countersign approval in front of any agent's tools.

Public are the names in `__all__`, here and in `console`, `langchain`, `openai_agents`, `pydantic_ai` and `testing`.
Every other module may change in any release.
"""

from countersign_client.client import AsyncCountersign, Countersign, Gate
from countersign_client.errors import (
    ActionFailed,
    ApiError,
    CountersignError,
    Denied,
    Expired,
    InvalidWebhook,
    ItemError,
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
from countersign_client.shapes import (
    Action,
    ApprovalRequest,
    Decision,
    EventReceipt,
    Execution,
    Item,
    ItemRow,
    Page,
    Pause,
    Ref,
    Run,
    StepResult,
    Triggered,
    Verdict,
    Workflow,
)
from countersign_client.webhooks import Delivery, verify_webhook

__all__ = [
    "Action",
    "ActionFailed",
    "ApiError",
    "ApprovalRequest",
    "AsyncCountersign",
    "Countersign",
    "CountersignError",
    "Decision",
    "Delivery",
    "Denied",
    "EventReceipt",
    "Execution",
    "Expired",
    "Gate",
    "InvalidWebhook",
    "Item",
    "ItemError",
    "ItemRow",
    "NotConfigured",
    "OutcomeUnknown",
    "Page",
    "Pause",
    "Pending",
    "Ref",
    "Refused",
    "Rejected",
    "RequestApproval",
    "Run",
    "SentBack",
    "StepResult",
    "Triggered",
    "Unavailable",
    "UnusableEdit",
    "Verdict",
    "Withdrawn",
    "Workflow",
    "verify_webhook",
]
