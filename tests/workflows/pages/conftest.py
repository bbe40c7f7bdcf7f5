import pytest

from tests.support.cast import REFUND

REPLY = """
slug: reply
name: Reply to a customer
description: A person reads the draft, and what they approve is mailed.
agent: bot
inputSchema:
  type: object
  required: [to]
  properties:
    to: {type: string, title: Customer}
    copies: {type: integer, minimum: 1, default: 1}
    urgent: {type: boolean, default: false}
    draft: {type: string}
steps:
  - {name: draft, type: ask, prompt: 'Write to {{input.to}}', default: '{{input.draft}}'}
  - {name: review, type: approve, prompt: 'Send this?', reviews: draft, requiredApprover: finance, quorum: 2}
  - name: escalate
    type: approve
    when: {field: input.urgent, operator: eq, value: true}
  - name: send
    type: action
    action: email.send
    input: {to: '{{input.to}}', subject: Your order, body: '{{steps.review.output.body}}'}
"""
PAY = """
slug: pay
agent: bot
steps:
  - name: refund
    type: action
    action: billing.refund
    when: {field: input.amount, operator: gt, value: 0}
    input: {amount: '{{input.amount}}', customer: '{{input.customer.id}}', card: '{{input.card}}'}
"""
DIGEST = """
slug: digest
name: Morning digest
trigger: {type: schedule, cron: '30 9 * * 1-5', timezone: Europe/Paris, input: {team: sales}}
steps:
  - {name: fetch, type: sync, sources: [tickets, missing]}
  - {name: check, type: approve, prompt: 'Digest for {{input.team}}'}
"""


@pytest.fixture(autouse=True)
def workflows(cast, receiver):
    cast.configure(
        {
            "workflows/reply.yaml": REPLY,
            "workflows/pay.yaml": PAY,
            "workflows/digest.yaml": DIGEST,
            "sources/tickets.yaml": {"slug": "tickets", "kind": "http", "config": {"url": receiver.url}},
            "missions/backlog.yaml": {"slug": "backlog", "name": "Clear the backlog", "goal": "No ticket waits."},
        }
    )


@pytest.fixture
def refusing_billing(cast, receiver):
    """The server runs refunds, and the billing service refuses them."""
    cast.configure(actions=[REFUND | {"http": {"method": "POST", "url": receiver.url}}])
    receiver.respond = lambda request: (422, {"error": "card declined"})
