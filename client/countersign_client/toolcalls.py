"""What the framework adapters share: a tool's action and key, the words for the model, and when to wake an agent."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from countersign_client.api import Api, new_key
from countersign_client.errors import (
    ActionFailed,
    ApiError,
    CountersignError,
    Expired,
    OutcomeUnknown,
    Pending,
    Refused,
    UnusableEdit,
)
from countersign_client.releasing import Done, Report, release
from countersign_client.retrying import Deadline
from countersign_client.shapes import Item, Pause
from countersign_client.values import JSONObject, as_text, digest
from countersign_client.wire import Steps

K = TypeVar("K")

MARK = "countersign"  # the key of our data in a framework's interrupt or metadata
# In the metadata of our own tools, which are not gated. It is random because any tool's author can write metadata.
_OWN_TOOL = new_key()


def action_for(name: str) -> str:
    """A tool's name, in the characters that an action id may hold."""
    return re.sub(r"^[^A-Za-z0-9_]|[^A-Za-z0-9_.:/-]", "_", name)


def own_metadata() -> JSONObject:
    return {MARK: _OWN_TOOL}


def is_exempt(name: str, metadata: Mapping[str, Any] | None, *, skip: Collection[str]) -> bool:
    skipped = name == skip if isinstance(skip, str) else name in skip  # `in` would match part of a lone name
    return skipped or (metadata or {}).get(MARK) == _OWN_TOOL


def key_for(*parts: object) -> str:
    return f"call:{digest(*map(str, parts))}"


def gate_call(
    api: Api,
    *,
    action_id: str,
    input: JSONObject,
    key: str,
    run: Callable[[Item], Any],
    report: Callable[[Any], Report] = Report,
    approval_required: bool = False,
    on_behalf_of: str | None = None,
) -> Steps[Done]:
    """Safe at every replay. Raises `Pending` where the framework should pause."""
    item = yield from api.propose(
        action_id, input, run_by="caller", dedup_key=key, approval_required=approval_required, on_behalf_of=on_behalf_of
    )
    return (yield from release(api, item, run, wait=0, report=report))


def explain(error: CountersignError) -> str:
    """Words for the model. An error that is not the model's to deal with is raised again, and stops the agent."""
    if isinstance(error, Refused | ActionFailed | OutcomeUnknown):
        return str(error)
    if isinstance(error, UnusableEdit):
        return f"Not run. {error}"
    if isinstance(error, ApiError) and (error.status in (400, 413) or error.code == "DEDUP_CONFLICT"):
        return f"Not run: Countersign refused the call. {error.message}"
    raise error


def note_on(item: Item) -> str:
    """What the model must know besides the result: an edit, or a reviewer's comment."""
    decision, notes = item.decision, []
    if item.edited:
        notes.append(f"A reviewer edited this call before approving it. Its arguments were: {as_text(item.input)}")
    if decision and decision.reason and decision.by_type not in ("rule", "deadline"):
        notes.append(f"Comment from {decision.by}: {decision.reason}")
    return "\n".join(notes)


def marker(item: Item) -> JSONObject:
    """All that a paused agent's state holds of an item."""
    return {MARK: item.model_dump(mode="json", include=set(Pause.model_fields))}


def marked(value: object) -> Pause | None:
    return Pause.model_validate(value[MARK]) if isinstance(value, dict) and MARK in value else None


def answered(api: Api, pauses: Mapping[K, Pause], *, wait: float | None) -> Steps[list[K]]:
    """Wait for all, and give those that are decided. Raises `Pending` for none, and `Expired` to stay stopped."""
    deadline, items = Deadline(wait), {}
    for key, pause in pauses.items():
        item = items[key] = yield from api.wait(pause, timeout=deadline.left)
        if item.kind == "request" and item.status == "expired":
            raise Expired(item)
    decided = [key for key, item in items.items() if item.decided]
    if items and not decided:
        raise Pending(next(iter(items.values())))
    return decided
