"""A second chance for an action that failed. An approval is spent once, so this asks for a new one."""

from django.db import transaction

from connectors.models import Execution
from reviews.models import ReviewItem
from reviews.proposals import Proposal, propose, with_before
from reviews.release import resolve
from trust.actors import Actor, acting_as
from trust.errors import Conflict


def can_be_proposed_again(item: ReviewItem) -> bool:
    """A run retries its own steps, and an agent its own tools."""
    execution = item.execution
    failed = execution is not None and execution.status == Execution.Status.FAILED and not execution.resolved_by
    return failed and item.run_by == Execution.RunBy.SERVER and item.run_id is None


def propose_again(*, item_id: int, actor: Actor) -> ReviewItem:
    """The new item, with the present values read afresh. No rule or level approves it."""
    actor.require_voter("put an action up for review again")
    failed = ReviewItem.objects.visible_to(actor).find(item_id)
    if not can_be_proposed_again(failed):
        message = "Only a failed action that the server ran, outside any run, can be put up again, and only once."
        raise Conflict("NOT_FAILED", message)
    proposal = with_before(
        Proposal(
            workspace=failed.workspace,
            action_id=failed.action_id,
            input=failed.input,
            agent=failed.agent_slug,
            started_by=failed.started_by,
            on_behalf_of=failed.on_behalf_of,
            confidence=failed.confidence,
            rationale=failed.rationale,
            state=failed.state,
            approval_required=True,
            flags=[{"code": "failed_before", "message": f"This was approved once as #{failed.pk}, and failed."}],
        )
    )
    with acting_as(actor), transaction.atomic():
        item, _ = propose(proposal)
        # It checks who may, and that nobody got there first. A refusal takes the new item back with it.
        resolve(item_id=failed.pk, status=Execution.Status.FAILED, note=f"Put up again as #{item.pk}.", actor=actor)
    return item
