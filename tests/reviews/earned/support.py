"""What the tests of earned trust share."""

from django.utils import timezone

from reviews.models import ReviewItem, Vote
from tests.support.cast import REFUND

RULE = {"action": "billing.refund", "enabled": True, "autoApproveAbove": 0.9}
COSTED = REFUND | {"costField": "amount"}


def up_to(amount):
    return {"field": "amount", "operator": "lte", "value": amount}


def sure(agent, amount=10, customer="c-1", *, confidence=0.99, **more):
    """A refund that the agent is sure of."""
    return agent.propose(input={"amount": amount, "customer": customer}, confidence=confidence, **more)


def statuses(*items):
    return [item["status"] for item in items]


def reject(person, item):
    assert person.decide(item, "reject", reason="No.").status_code == 200


def decided_by_alice(cast, decisions, *, action="billing.refund", agent="bot", confidence=0.93):
    """Many (input, status) pairs, stored as `decide` leaves them: hundreds through the API would take too long."""
    alice, now = cast.row("alice"), timezone.now()
    items = ReviewItem.objects.bulk_create(
        ReviewItem(
            workspace=cast.workspace,
            kind="action",
            title=f"Refund {input.get('amount')}",
            action_id=action,
            agent_slug=agent,
            external=True,
            input=input,
            confidence=confidence,
            status=status,
            decided_at=now,
            decided_by=alice.email,
            decided_by_type="user",
        )
        for input, status in decisions
    )
    actions = {"approved": "approve", "rejected": "reject"}
    Vote.objects.bulk_create(
        Vote(item=item, version=1, action=actions[item.status], member=alice, voter=alice.email, seat=alice.email)
        for item in items
    )
    return items


def safe_up_to_80(cast):
    """240 refunds of up to 80, all approved, and 60 larger ones, of which every other was rejected."""
    small = [(n % 80 + 1, "approved") for n in range(240)]
    large = [(81 + n, "rejected" if n % 2 else "approved") for n in range(60)]
    return decided_by_alice(cast, [({"amount": amount, "customer": "c-1"}, end) for amount, end in small + large])
