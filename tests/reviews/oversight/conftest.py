import pytest

from tests.support.cast import REFUND, sweep


@pytest.fixture
def history(cast, later):
    """Ten items over two days, with every outcome."""
    cast.configure(
        actions=[REFUND, {"id": "crm.delete"}, {"id": "crm.tag"}, {"id": "crm.read", "external": False}],
        policies=[
            {"trigger": "billing.refund", "requiredApprover": "finance"},
            {"trigger": "crm.delete", "effect": "deny"},
            {"trigger": "crm.merge", "expiryHours": 1, "onExpire": "approve"},
        ],
    )
    quick, edited, rejected, overridden = (
        cast.bot.refund(amount, confidence=confidence)
        for amount, confidence in ((1, 0.99), (2, 0.95), (3, 0.95), (4, None))
    )
    cast.bot.refund(5, expiryHours=1)
    cast.bot.propose("crm.merge", {}, runBy="caller")
    cast.alice.approve(quick)
    later(minutes=5)
    cast.alice.approve(edited, editedInput={"amount": 20})
    later(hours=2)
    cast.bob.decide(rejected, "reject", reason="Too much.")
    later(hours=22)
    cast.admin.approve(overridden, reason="Finance is away.")
    for action in ("crm.delete", "crm.tag", "crm.read"):
        cast.boss.propose(action, {})
    cast.bot.refund(6)
    sweep()
