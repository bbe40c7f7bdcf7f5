"""Sending a delivery to Slack."""

from connectors.slack.client import escaped, slack_api
from reviews.channels.passages import bulletin_of
from reviews.channels.slack.accounts import user_id_of
from reviews.channels.slack.blocks import Message, bulletin_message, item_message
from reviews.models import Delivery, ReviewItem
from trust.configuration import configuration_of

Purpose = Delivery.Purpose


def send_to_slack(delivery: Delivery) -> str:
    """Returns the channel and `ts` of a new message, which is what an update needs."""
    with slack_api(configuration_of(delivery.workspace)) as slack:
        if delivery.purpose == Purpose.REFUSAL:
            text = escaped(delivery.detail["text"])
            slack.chat_postEphemeral(channel=delivery.detail["channel"], user=delivery.target, text=text)
            return ""
        message = _message(delivery)
        if delivery.purpose == Purpose.UPDATE:
            channel, ts = delivery.detail["message"].split()
            slack.chat_update(channel=channel, ts=ts, text=message.text, blocks=message.blocks)
            return ""
        posted = slack.chat_postMessage(
            channel=user_id_of(delivery.member) if delivery.member else delivery.target,
            text=message.text,
            blocks=message.blocks,
            mrkdwn=False,
            unfurl_links=False,
            unfurl_media=False,
        )
    return f"{posted['channel']} {posted['ts']}"


def _message(delivery: Delivery) -> Message:
    if delivery.item is None:
        return bulletin_message(bulletin_of(delivery))
    lead = Purpose(delivery.detail.get("postedAs", delivery.purpose)).label
    return item_message(delivery.item, lead=str(lead), version=delivery.version)


def is_outdated(post: Delivery) -> bool:
    """Whether its item has moved since the message was composed."""
    if post.item is None or post.purpose not in Delivery.ASKING:
        return False
    now = ReviewItem.objects.get(pk=post.item.pk)
    return _standing(now) != _standing(post.item)


def _standing(item: ReviewItem) -> tuple[object, ...]:
    return item.status, item.version, item.requirements, len(item.votes.all())
