"""Unsaved deliveries, each in the queue of its destination."""

from typing import Any

from connectors.models import Webhook
from reviews.models import Delivery
from trust.models import AuditEvent, Member

Channel = Delivery.Channel


def by_mail(member: Member, **columns: Any) -> Delivery:
    return Delivery(
        workspace_id=member.workspace_id,
        channel=Channel.EMAIL,
        queue=f"email:{member.pk}",
        target=member.email,
        member=member,
        **columns,
    )


def in_slack(workspace_id: int, target: str, **columns: Any) -> Delivery:
    # Whoever pressed a button should not wait behind a burst of announcements.
    queue = "slack-replies" if columns["purpose"] == Delivery.Purpose.REFUSAL else "slack"
    return Delivery(
        workspace_id=workspace_id, channel=Channel.SLACK, queue=f"{queue}:{workspace_id}", target=target, **columns
    )


def by_direct_message(member: Member, **columns: Any) -> Delivery:
    return in_slack(member.workspace_id, member.email, member=member, **columns)


def update_of(post: Delivery) -> Delivery:
    """Brings a Slack message up to date with its item."""
    return in_slack(
        post.workspace_id,
        post.target,
        purpose=Delivery.Purpose.UPDATE,
        item_id=post.item_id,
        version=post.version,
        detail={"message": post.receipt, "postedAs": post.purpose},
    )


def to_webhook(webhook: Webhook, event: AuditEvent, **columns: Any) -> Delivery:
    return Delivery(
        workspace_id=webhook.workspace_id,
        channel=Channel.WEBHOOK,
        purpose=Delivery.Purpose.EVENT,
        queue=f"webhook:{webhook.pk}",
        target=webhook.url,
        webhook=webhook,
        event=event,
        **columns,
    )
