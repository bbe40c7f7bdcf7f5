"""Checking a fault run: what clients were told and what the receiver logged, against what the database holds."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

import psycopg

ITEMS = """
    SELECT item.dedup_key, item.id, item.status, execution.status,
           (SELECT array_agg(type) FROM trust_auditevent WHERE item_id = item.id)
    FROM reviews_reviewitem item LEFT JOIN connectors_execution execution ON execution.item_id = item.id
"""


@dataclass
class Ledger:
    proposed: dict[str, int] = field(default_factory=dict)  # item ids that were acknowledged, by key
    told: list[tuple[str, str]] = field(default_factory=list)  # each status that a decider was told, with its key
    effects: list[str] = field(default_factory=list)  # the receiver's own log of keys
    faults: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)

    def check(self, database: str) -> None:
        with psycopg.connect(database) as connection:
            items = {key: row for key, *row in connection.execute(ITEMS)}
            self._check_chain(connection)
        effects, wrong = Counter(self.effects), self.violations.append
        for key, item_id in self.proposed.items():
            if key not in items or items[key][0] != item_id:
                wrong(f"{key}: an acknowledged proposal was lost")
        for key, status in self.told:
            if key not in items or items[key][1] != status:
                wrong(f"{key}: a decider was told {status}, and that is not what is stored")
        for key in effects.keys() - items.keys():
            wrong(f"{key}: an effect with no item")
        for key, (_, status, execution, events) in items.items():
            if effects[key] > 1:
                wrong(f"{key}: the effect happened {effects[key]} times")
            if effects[key] and (status != "approved" or execution not in ("done", "unknown")):
                wrong(f"{key}: an effect, though it is {status} and its execution {execution}")
            if status == "approved" and not (execution == "unknown" or (execution == "done" and effects[key])):
                wrong(f"{key}: approved, but its execution is {execution} with {effects[key]} effects")
            if events.count("task_deferred_decision") != 1 or (execution and f"execution_{execution}" not in events):
                wrong(f"{key}: its audit events are {events}")
            arrived = " (it had arrived)" if effects[key] else " (it had not arrived)"
            self.outcomes[(execution or status) + (arrived if execution == "unknown" else "")] += 1

    def _check_chain(self, connection: psycopg.Connection) -> None:
        previous = "0" * 64
        events = connection.execute("SELECT seq, hash, body FROM trust_auditevent ORDER BY seq")
        for expected, (seq, stored, body) in enumerate(events, start=1):
            previous = hashlib.sha256(f"{previous}\n{seq}\n{body}".encode()).hexdigest()
            if (seq, stored) != (expected, previous):
                self.violations.append(f"the audit chain breaks at {expected}")
                return
