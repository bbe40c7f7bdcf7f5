"""Random moves from a fixed seed, with the design's invariants checked after each."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from reviews.models import ReviewItem
from tests.support.cast import REFUND, sweep
from trust.models import Delegation

MOVES = 150
PEOPLE = ["admin", "alice", "bob", "carol"]
ENDINGS = {"task_deferred_decision", "task_deferred_timeout", "item_cancelled", "task_auto_approved", "task_denied"}


def amount(operator, value):
    return {"trigger": "billing.refund", "condition": {"field": "amount", "operator": operator, "value": value}}


POLICIES = [
    amount("lt", 20) | {"expiryHours": 2, "onExpire": "approve"},
    amount("gt", 100) | {"requiredApprover": "finance", "quorum": 2, "fourEyes": True, "expiryHours": 9},
    amount("gt", 900) | {"effect": "deny"},
]


class Play:
    def __init__(self, cast, later, seed):
        self.cast, self.later, self.random, self.items = cast, later, random.Random(seed), []

    def amount(self):
        return self.random.choice([10, 50, 50, 500, 500, 1000])

    def item(self):
        return self.cast.bot.read(self.random.choice(self.items[-4:]))

    def anyone(self):
        return getattr(self.cast, self.random.choice([*PEOPLE, *PEOPLE, "auditor", "bot", "boss"]))

    def propose(self):
        user, hours = self.cast.email(self.random.choice(PEOPLE)), self.random.choice([None, None, 1])
        self.items.append(
            self.cast.bot.refund(self.amount(), onBehalfOf=user, expiryHours=hours, dedupKey=str(len(self.items)))
        )

    def vote(self, **more):
        item, action = self.item(), self.random.choice(["approve"] * 6 + ["reject", "request_changes"])
        self.anyone().decide(item, action, reason="Because", inputDigest=item["inputDigest"], **more)

    def edit(self):
        self.vote(editedInput={"amount": self.amount()})

    def resubmit(self):
        self.cast.bot.on(self.item(), "resubmit", input={"amount": self.amount(), "customer": "c-1"})

    def delegate(self):
        delegator, delegate = map(self.cast.row, self.random.sample(PEOPLE, 2))
        ends_at = timezone.now() + timedelta(hours=3)
        Delegation.objects.create(
            workspace=self.cast.workspace, delegator=delegator, delegate=delegate, ends_at=ends_at
        )

    def cancel(self):
        self.anyone().on(self.item(), self.random.choice(["cancel", "revoke"]))

    def wait(self):
        self.later(hours=self.random.choice([1, 3]))

    def move(self):
        moves = [self.propose, self.vote, self.edit, self.resubmit, self.delegate, self.cancel, self.wait, sweep]
        self.random.choices(moves, weights=[4, 9, 2, 1, 1, 1, 2, 2])[0]()


def check_approval(item):
    value = item.input["amount"]
    votes = [vote for vote in item.votes.all() if vote.version == item.version and vote.action == "approve"]
    assert value <= 900 and item.execution.input == item.input
    if item.decided_by_type == "deadline":
        assert value < 20 and item.decided_at - item.created_at >= timedelta(hours=2)
        return
    assert item.decided_at < item.expires_at
    assert votes and all(vote.member.role != "auditor" for vote in votes)
    if value > 100:
        counted = [vote for vote in votes if vote.override or "finance" in vote.names]
        assert len({vote.voter for vote in counted}) >= 2 and len({vote.seat for vote in counted}) >= 2
        assert item.on_behalf_of not in {name for vote in counted for name in (vote.voter, vote.seat)}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_sequence_of_moves_breaks_an_invariant(cast, receiver, later, seed):
    cast.configure(policies=POLICIES, actions=[REFUND | {"http": {"url": receiver.url}}])
    play, settled = Play(cast, later, seed), {}
    play.propose()
    for _ in range(MOVES):
        play.move()
        endings = Counter(cast.workspace.events.filter(type__in=ENDINGS).values_list("item_id", flat=True))
        effects = Counter(request.headers["Idempotency-Key"] for request in receiver.requests)
        for item in ReviewItem.objects.select_related("execution"):
            assert endings[item.pk] == (not item.is_open)
            assert (item.execution is not None) == (item.status == "approved")
            if item.execution:
                assert effects.pop(str(item.execution.idempotency_key), 0) == (item.execution.status == "done")
            if item.status == "approved" and item.pk not in settled:
                check_approval(item)
            if not item.is_open:
                outcome = (item.status, item.decided_by, item.decided_at, item.digest())
                assert settled.setdefault(item.pk, outcome) == outcome
        assert not effects
    assert {"approved", "rejected", "expired"} <= {outcome[0] for outcome in settled.values()} and receiver.requests
