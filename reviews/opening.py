"""Storing a new item of any kind, once."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction

from reviews.backlog import make_room
from reviews.expiry import Deadline
from reviews.models import ReviewItem
from reviews.models.queries import ItemQuerySet
from reviews.requirements import ANYONE, Requirement, is_open_to_all, named_in
from trust.configuration import configuration_of
from trust.errors import Conflict
from trust.prepared import Prepared, Slot


def open_item(
    item: ReviewItem, *, requirements: Sequence[Requirement], deadline: Deadline, notify: Sequence[str] = ()
) -> None:
    """Save `item` as pending. Its notices follow the given routes and its agent's."""
    if not item.run_id:  # a run was counted when it started
        make_room(workspace_id=item.workspace_id, agent=item.agent_slug)
    agent = configuration_of(item.workspace).agents.get(item.agent_slug)
    item.notify = list(dict.fromkeys([*notify, *(agent.notify if agent else ["email"])]))
    item.expires_at, item.on_expire = deadline.after(item.created_at), deadline.outcome
    item.fill(**requirement_columns(item, requirements or [ANYONE]))
    if any(each.four_eyes for each in requirements) and not any("@" in name for name in item.requesters):
        message = "Four eyes applies, but the agent did not say whom it acts for, so nobody is barred."
        item.flags = [*item.flags, {"code": "requester_unknown", "message": message}]
    store(item)


def store(item: ReviewItem) -> None:
    item.workspace_sha = item.judged_sha = item.workspace.sha
    item.input_digest = item.digest()
    item.save()


def requirement_columns(item: ReviewItem, requirements: Sequence[Requirement]) -> dict[str, Any]:
    waits = [each.escalate.after_hours for each in requirements if each.escalate and not each.escalated]
    return {
        "requirements": [each.model_dump(mode="json", exclude_defaults=True) for each in requirements],
        "approvers": named_in(requirements),
        "open_to_all": is_open_to_all(requirements),
        "escalate_at": item.created_at + timedelta(hours=min(waits)) if waits else None,
    }


def once(item: ReviewItem, save: Callable[[], None]) -> tuple[ReviewItem, bool]:
    """Run `save` in a transaction, unless the agent has sent this before. Returns the item, and whether it is new."""
    if earlier := _earlier(item):
        return earlier, False
    if configuration_of(item.workspace).is_paused(item.agent_slug):
        raise Conflict("PAUSED", "This agent or its workspace is paused. Try again once an admin has resumed it.")
    try:
        with transaction.atomic():
            save()
    except IntegrityError:
        if earlier := _earlier(item):  # the same request, racing this one
            return earlier, False
        raise
    return item, True


def _own_items() -> ItemQuerySet:
    return ReviewItem.objects.filter(workspace__pk=Slot("workspace"), agent_slug=Slot("agent"), kind=Slot("kind"))


_open_and_equal = Prepared(lambda: _own_items().open().filter(request_digest=Slot("digest")))
_with_key = Prepared(lambda: _own_items().exclude(dedup_key="").filter(dedup_key=Slot("key")))


def _earlier(item: ReviewItem) -> ReviewItem | None:
    own: dict[str, Any] = {"workspace": item.workspace_id, "agent": item.agent_slug, "kind": item.kind}
    if not item.dedup_key:
        return _open_and_equal.first(digest=item.request_digest, **own)
    earlier = _with_key.first(key=item.dedup_key, **own)
    if earlier and earlier.request_digest != item.request_digest:
        message = f"This dedupKey was used for a different request, which is item {earlier.pk}."
        raise Conflict("DEDUP_CONFLICT", message, details={"id": earlier.pk})
    return earlier
