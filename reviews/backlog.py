"""The cap on an agent's open items, so that one in a loop cannot bury its approvers."""

from django.conf import settings

from reviews.models import ReviewItem
from trust.errors import RateLimited

RECOUNT_EVERY = 100

# By workspace and agent: how many more this process may let in before it counts again.
_room: dict[tuple[int, str], int] = {}


def make_room(*, workspace_id: int, agent: str) -> None:
    """Raises `RateLimited` at the cap. Several processes can together overshoot it by a little."""
    cap, key = settings.COUNTERSIGN_MAX_PENDING, (workspace_id, agent)
    room = _room.get(key, 0)
    if not 0 < room < cap:
        waiting = ReviewItem.objects.open().filter(workspace=workspace_id, agent_slug=agent).count()
        room = min(cap - waiting, RECOUNT_EVERY)
    if room <= 0:
        message = f"{agent} already has {cap:,} items waiting. Some must be answered or withdrawn first."
        raise RateLimited(message, details={"retryAfter": 60})
    _room[key] = room - 1
