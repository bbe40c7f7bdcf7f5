"""A scripted Countersign for your own tests. It needs no server."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from countersign_client.client import Countersign, Gate
from countersign_client.local import Answer, LocalServer
from countersign_client.shapes import Item, Ref
from countersign_client.values import JSON

__all__ = ["Answer", "FakeCountersign", "approve", "deny", "edit", "expire", "leave_pending", "reject", "send_back"]


def approve(reason: str = "", *, data: JSON = None) -> Answer:
    return Answer("approved", reason, data=data)


def edit(**fields: Any) -> Answer:
    """Approve with these arguments changed."""
    return Answer("approved", edits=fields)


def reject(reason: str = "") -> Answer:
    return Answer("rejected", reason)


def send_back(reason: str) -> Answer:
    return Answer("changes_requested", reason)


def deny(reason: str = "") -> Answer:
    return Answer("rejected", reason, by_type="rule")


def expire() -> Answer:
    return Answer("expired", by_type="deadline")


def leave_pending() -> Answer:
    """Until the test calls `answer`."""
    return Answer("pending")


class FakeCountersign(Countersign):
    """Gives each new item the next answer in the script. One item too many fails the test."""

    def __init__(self, *script: Answer) -> None:
        super().__init__(retry_for=0)
        self._script = deque(script)
        self._server = LocalServer(self._next_answer, name="reviewer@example.com")
        self.wire = self._server.wire()

    def _next_answer(self, item: Item) -> Answer:
        if not self._script:
            raise AssertionError(f"The script has no answer left for {item.title}: {item.input}")
        return self._script.popleft()

    @property
    def asked(self) -> list[Item]:
        """Every item so far, as it now stands."""
        return self._server.items

    def answer(self, item: Ref, answer: Answer) -> None:
        self._server.answer(item.id, answer)

    @contextmanager
    def replacing(self, gate: Gate) -> Iterator["FakeCountersign"]:
        """Answer for a client that your code has already made, and for everything that it guards."""
        real, gate.wire = gate.wire, self.wire
        try:
            yield self
        finally:
            gate.wire = real
