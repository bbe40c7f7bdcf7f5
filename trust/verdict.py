"""Whether a person must look. A pure function of the facts handed to it, so history can be replayed through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from trust.jsondata import JSONObject
from trust.rules import AgentProfile, Policy, StoredRule

Outcome = Literal["allow", "review", "deny"]

AUTONOMOUS_LEVEL = 3


@dataclass(frozen=True, kw_only=True)
class Facts:
    action_id: str
    input: JSONObject
    level: int
    # The acting agent, and the one that started its run if that is another.
    agents: Sequence[AgentProfile] = ()
    confidence: float | None = None
    external: bool = True
    built_in_trigger: bool = False
    approval_required: bool = False
    # Those that name this action for this agent; their conditions are evaluated here.
    policies: Sequence[Policy] = ()
    rules: Sequence[StoredRule] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    outcome: Outcome
    reason: str
    # Each review policy that matched, or might have. Every one adds its requirement.
    policies: Sequence[Policy] = ()
    needs_admin: bool = False
    # False where no deadline may approve in a person's place.
    deadline_may_approve: bool = False
    rule: StoredRule | None = None


def reach_verdict(facts: Facts) -> Verdict:
    """The first row that applies decides. docs/verdict.md has the table."""
    for agent in facts.agents:
        if agent.ended:
            return Verdict(outcome="deny", reason=f"The agent {agent.slug} is no longer active.")
        if not agent.may_propose(facts.action_id):
            return Verdict(outcome="deny", reason=f"{facts.action_id} is not among the actions of {agent.slug}.")

    answers = [
        (policy, policy.condition.evaluate(facts.input) if policy.condition else True) for policy in facts.policies
    ]
    matched = [policy for policy, answer in answers if answer]
    unsure = [policy for policy, answer in answers if answer is None]
    reviewing = [policy for policy in matched + unsure if policy.effect == "review"]

    def review(reason: str, *, needs_admin: bool = False, deadline_may_approve: bool = False) -> Verdict:
        return Verdict(
            outcome="review",
            reason=reason,
            policies=reviewing,
            needs_admin=needs_admin,
            deadline_may_approve=deadline_may_approve,
        )

    if policy := next((policy for policy in matched if policy.effect == "deny"), None):
        return Verdict(outcome="deny", reason=f"The policy “{policy.label}” forbids this{_because(policy)}.")
    if policy := next((policy for policy in unsure if policy.effect == "deny"), None):
        return review(f"{_cannot_tell(policy)} It may forbid this, so an admin must look.", needs_admin=True)
    if facts.built_in_trigger:
        return review(f"A person must always approve {facts.action_id}.")
    if facts.approval_required:
        return review("This is marked as needing approval.")
    if unsure:
        return review(f"{_cannot_tell(unsure[0])} So a person must look.")
    if matched:
        reasons = (f"The policy “{policy.label}” asks for a review{_because(policy)}." for policy in matched)
        return review(" ".join(reasons), deadline_may_approve=True)
    if not facts.external:
        return Verdict(outcome="allow", reason=f"{facts.action_id} is an internal action.")
    if facts.rules:
        shortfalls = [_shortfall(rule, facts) for rule in facts.rules]
        if "" not in shortfalls:
            return review(shortfalls[0])
        rule = facts.rules[shortfalls.index("")]
        reason = f"A trust rule allows {facts.action_id} at a confidence of {rule.auto_approve_above:g} or more."
        return Verdict(outcome="allow", reason=reason, rule=rule)
    if facts.level >= AUTONOMOUS_LEVEL:
        return Verdict(outcome="allow", reason=f"Autonomy level {facts.level} acts without review.")
    return review(f"At autonomy level {facts.level}, a person reviews every external action.")


def _shortfall(rule: StoredRule, facts: Facts) -> str:
    """Why the rule does not let this pass, or nothing if it does."""
    if not rule.enabled:
        return f"The trust rule for {rule.action} is switched off."
    if rule.suspended:
        return f"The trust rule for {rule.action} is suspended."
    if facts.confidence is None:
        return "The agent gave no confidence, and the trust rule needs one."
    if facts.confidence < rule.auto_approve_above:
        return f"The agent's confidence of {facts.confidence} is below the trust rule's {rule.auto_approve_above:g}."
    if rule.condition and not rule.condition.evaluate(facts.input):
        return f"The trust rule applies only when {rule.condition}."
    return ""


def _because(policy: Policy) -> str:
    return f" when {policy.condition}" if policy.condition else ""


def _cannot_tell(policy: Policy) -> str:
    return f"The policy “{policy.label}” cannot tell whether {policy.condition}: a value is missing or of another type."
