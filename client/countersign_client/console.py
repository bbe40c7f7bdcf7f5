"""For development: you are the reviewer, in the terminal. Nothing ever falls back to this."""

import json
import sys

from countersign_client.client import Countersign
from countersign_client.local import Answer, LocalServer
from countersign_client.shapes import Item
from countersign_client.values import as_text

__all__ = ["ConsoleCountersign"]


class ConsoleCountersign(Countersign):
    """Asks on standard error and reads standard input. There is no server, no record and no link."""

    def __init__(self) -> None:
        super().__init__(retry_for=0)
        self.wire = LocalServer(_ask, name="console").wire()


def _ask(item: Item) -> Answer:
    fields = (
        f"  {_visible(name)}: {_visible(json.dumps(value, ensure_ascii=False))}" for name, value in item.input.items()
    )
    print(f"\nApproval needed: {_visible(item.title)}", *fields, sep="\n", file=sys.stderr)
    try:
        while True:
            match _prompt("[a]pprove, [e]dit, [r]eject or [s]end back?").lower():
                case "a" | "approve":
                    return Answer("approved")
                case "e" | "edit" if edits := _edits():
                    return Answer("approved", edits=edits)
                case "r" | "reject":
                    return Answer("rejected", _prompt("Why?"))
                case "s" | "send back":
                    return Answer("changes_requested", _prompt("What should change?"))
    except EOFError:
        return Answer("rejected", "Nobody is at the console.")


def _edits() -> dict[str, object]:
    try:
        edits = json.loads(_prompt('The fields to change, as JSON, such as {"amount": 50}:'))
    except ValueError:
        edits = None
    if isinstance(edits, dict):
        return edits
    print("That is not a JSON object.", file=sys.stderr)
    return {}


def _prompt(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()


def _visible(text: object) -> str:
    """An agent's text must not move the cursor or reverse the line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in as_text(text))
