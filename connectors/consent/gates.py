"""Opening and closing consent gates.

A service's gates and grants change under its connector's row lock, so a call can never park just after the consent
that it waits for. That lock is taken after an execution's, so closing a gate leaves its calls to `parked.follow_gate`.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from connectors.consent.grants import Need, agent_label
from connectors.models import Connection, Connector, ConsentRequest, Execution
from connectors.vendors import Service
from trust.actors import Actor, acting_as
from trust.configuration import configuration_of
from trust.jobs import SWEEP_BATCH, job
from trust.models import Agent, Member, Role, Workspace

Status = ConsentRequest.Status


@contextmanager
def service_locked(workspace: Workspace, name: str) -> Iterator[None]:
    with transaction.atomic():
        list(workspace.connectors.select_for_update(no_key=True).filter(name=name).values("pk"))
        yield


def open_gates(workspace: Workspace, name: str, member: Member | None) -> QuerySet[ConsentRequest]:
    return workspace.consent_requests.filter(service=name, member=member, status=Status.OPEN).order_by("pk")


def need_of(gate: ConsentRequest, service: Service) -> Need:
    return Need(
        workspace=gate.workspace, service=service, agent=gate.agent_slug, member=gate.member, scopes=tuple(gate.scopes)
    )


def ask(need: Need) -> ConsentRequest | None:
    """The one open gate for this agent, service and person; or `None`, if consent has come in the meantime."""
    with service_locked(need.workspace, need.service.name):
        if need.is_met_by(need.connections.first()):
            return None
        gate = open_gates(need.workspace, need.service.name, need.member).filter(agent_slug=need.agent).first()
        if gate and not time_out_if_due(gate):
            gate.change(scopes=sorted({*gate.scopes, *need.scopes}))
            return gate
        hours = configuration_of(need.workspace).settings.expiry_hours
        return ConsentRequest.objects.create(
            workspace=need.workspace,
            service=need.service.name,
            agent_slug=need.agent,
            member=need.member,
            asked=need.member.email if need.member else _admin_to_ask(need),
            scopes=sorted(need.scopes),
            expires_at=timezone.now() + timedelta(hours=hours) if hours else None,
        )


def _admin_to_ask(need: Need) -> str:
    """Any admin may answer. The one who connected it last knows which account it was."""
    admins = [admin.email for admin in need.workspace.members.active().filter(role=Role.ADMIN).order_by("pk")]
    last = need.connections.values_list("connected_by", flat=True).first()
    return last if last and last in admins else next(iter(admins), "")


def close(gate: ConsentRequest, status: str, reason: str = "") -> None:
    gate.move(status, reason=reason, closed_at=timezone.now())


def time_out_if_due(gate: ConsentRequest) -> bool:
    if gate.status != Status.OPEN or gate.expires_at is None or gate.expires_at > timezone.now():
        return False
    reason = f"{gate.asked or 'An admin'} did not let {agent_label(gate.agent_slug)} use {gate.service} in time."
    with acting_as(Actor.automatic(gate.workspace, "deadline")):
        close(gate, Status.TIMED_OUT, reason)
    return True


def grant_those_met(connection: Connection, service: Service) -> None:
    for gate in open_gates(connection.workspace, service.name, connection.member):
        if not time_out_if_due(gate) and need_of(gate, service).is_met_by(connection):
            close(gate, Status.GRANTED)


def _pointless() -> dict[str, Q]:
    """Gates that nobody should be asked about any more, by the reason."""
    agents = Agent.objects.filter(workspace=OuterRef("workspace"), slug=OuterRef("agent_slug"))
    connectors = Connector.objects.filter(workspace=OuterRef("workspace"), name=OuterRef("service"))
    calls = Execution.objects.filter(consent=OuterRef("pk"))
    return {
        "its agent is no longer active": Q(Exists(agents.ended())),
        "its connector was removed": ~Q(Exists(connectors)),
        "the person is no longer active": Q(member__is_active=False) | Q(member__user__is_active=False),
        "nothing waits on it": Q(Exists(calls), ~Exists(calls.filter(status=Execution.Status.AWAITING_CONSENT))),
    }


def _due() -> Iterable[int]:
    due = Q(Q(expires_at__lte=timezone.now()), *_pointless().values(), _connector=Q.OR)
    return ConsentRequest.objects.filter(due, status=Status.OPEN).values_list("pk", flat=True)[:SWEEP_BATCH]


@job(due=_due)
def keep_gate(gate_id: int) -> None:
    gate = ConsentRequest.objects.get(pk=gate_id)
    with acting_as(None), service_locked(gate.workspace, gate.service):
        # Its own lock too, since the connector may be gone.
        gate = ConsentRequest.objects.select_for_update(no_key=True).get(pk=gate_id)
        if gate.status != Status.OPEN or time_out_if_due(gate):
            return
        for reason, condition in _pointless().items():
            if ConsentRequest.objects.filter(condition, pk=gate_id).exists():
                close(gate, Status.CANCELLED, f"The request for consent was withdrawn: {reason}.")
                return
