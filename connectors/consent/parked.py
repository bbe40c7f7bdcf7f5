"""Calls that wait on a consent gate go on, or are refused, once it closes."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from connectors import executions
from connectors.failures import Failed
from connectors.models import ConsentRequest, Execution
from trust.actors import acting_as
from trust.jobs import SWEEP_BATCH, job

PARKED = Execution.Status.AWAITING_CONSENT


def _due() -> Iterable[int]:
    answered = Execution.objects.filter(status=PARKED).exclude(consent__status=ConsentRequest.Status.OPEN)
    return answered.values_list("pk", flat=True)[:SWEEP_BATCH]


@job(due=_due)
def follow_gate(execution_id: int) -> None:
    with acting_as(None), transaction.atomic():
        execution = Execution.objects.select_for_update().get(pk=execution_id)
        gate = execution.consent
        if execution.status != PARKED or gate is None or gate.status == ConsentRequest.Status.OPEN:
            return
        if gate.status == ConsentRequest.Status.GRANTED:
            execution.move(Execution.Status.READY, due_at=timezone.now(), error="")
        else:
            executions.fail(execution, Failed(gate.reason))


@receiver(post_save, sender=ConsentRequest)
def wake_when_gate_closes(instance: ConsentRequest, **kwargs: Any) -> None:
    if instance.has_changed("status"):
        for execution_id in instance.executions.filter(status=PARKED).values_list("pk", flat=True):
            follow_gate.wake(execution_id)
