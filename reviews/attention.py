"""What needs a person though nobody was asked: executions in trouble, and items their approvers cannot satisfy."""

from reviews.authority import can_be_met
from reviews.models import ReviewItem
from reviews.models.queries import ItemQuerySet
from trust.actors import Actor


def stranded_ids(actor: Actor) -> list[int]:
    """Pending items that too few existing approvers could approve."""
    workspace = actor.workspace
    voters = list(workspace.members.voters().prefetch_related("groups"))
    agents = [agent.handle for agent in workspace.agents.filter(terminated=False, archived=False)]
    pending = ReviewItem.objects.visible_to(actor).filter(status=ReviewItem.Status.PENDING)
    pending = pending.exclude(requirements=[{}]).prefetch_related("votes")  # anyone can approve those
    needed = pending.only("requirements", "version", "started_by", "on_behalf_of", "agent_slug")
    return [item.pk for item in needed if not can_be_met(item, voters=voters, agents=agents)]


def needing_attention(actor: Actor) -> ItemQuerySet:
    visible = ReviewItem.objects.visible_to(actor)
    return visible.filter(pk__in=[*visible.in_trouble().values_list("pk", flat=True), *stranded_ids(actor)])
