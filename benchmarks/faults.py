"""Gated cycles through two web processes and two workers, while they, Redis and PostgreSQL are made to fail."""

import argparse
import random
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx2
import psycopg
import redis
from celery import Celery
from kombu.exceptions import OperationalError

from benchmarks.ledger import Ledger
from benchmarks.postgres import Postgres
from tests.support.installation import ROOT, Installation, Redis
from tests.support.loopback import HttpServer, Received, eventually, free_port

UNSETTLED = """
    SELECT (SELECT count(*) FROM connectors_execution WHERE due_at IS NOT NULL)
         + (SELECT count(*) FROM trust_auditevent WHERE seq IS NULL)
"""


class Site:
    def __init__(self, stack: ExitStack, *, seed: int, settings: str) -> None:
        self.ledger, self.seed = Ledger(), seed
        self.postgres = stack.enter_context(Postgres())
        self.redis = Redis(shutil.which("redis-server") or sys.exit("This needs redis-server on the PATH."))
        self.redis.start()
        stack.callback(lambda: self.redis.stop())
        receiver = stack.enter_context(HttpServer())
        receiver.respond = self.receive
        self.client = stack.enter_context(httpx2.Client(trust_env=False, timeout=30))
        self.broker = stack.enter_context(Celery(broker=self.redis.url))
        self.broker.conf.broker_transport_options = {"max_retries": 0}

        self.site = site = stack.enter_context(Installation(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        self.database = self.postgres.new_database("faults")
        site.env |= {"DATABASE_URL": self.database, "CELERY_BROKER_URL": self.redis.url, "PYTHONPATH": str(ROOT)}
        site.env |= {
            "DJANGO_SETTINGS_MODULE": settings,
            "COUNTERSIGN_LEASE_SECONDS": "5",
            "COUNTERSIGN_SWEEP_SECONDS": "1",
        }
        site.cli("migrate")
        actions = {"actions": [{"id": "pay", "http": {"url": receiver.url}}]}
        site.configure({"agents/bot.yaml": {"notify": ["inbox"]}, "actions.yaml": actions})
        self.agent, self.approver = site.agent("bot").token, site.person("approver@example.com").token
        self.ports = [free_port(), free_port()]
        self.commands = [("serve", "--port", port) for port in self.ports] + [("worker",)] * 2
        self.processes = [site.start(*command) for command in self.commands]

    def receive(self, request: Received) -> tuple[int, object]:
        self.ledger.effects.append(request.json["key"])
        time.sleep(0.1)  # so that a kill can land during a call
        return 200, {}

    def post(self, path: str, token: str, body: object, chance: random.Random) -> httpx2.Response:
        """As a client would: again, at either address, until there is an answer."""

        def attempt() -> httpx2.Response | None:
            with suppress(httpx2.TransportError):
                url = f"http://127.0.0.1:{chance.choice(self.ports)}/api/v1/reviews/{path}"
                response = self.client.post(url, json=body, headers={"Authorization": f"Bearer {token}"})
                return response if response.status_code < 500 else None
            return None

        return eventually(attempt, seconds=240)

    def cycle(self, number: int) -> None:
        key, chance = f"cycle-{number}", random.Random(f"{self.seed} {number}")
        proposal = {"actionId": "pay", "input": {"key": key}, "dedupKey": key}
        self.ledger.proposed[key] = item_id = self.post("propose", self.agent, proposal, chance).json()["id"]

        def decide(action: str) -> None:
            body = {"kind": "action", "id": item_id, "action": action}
            answer: Any = self.post("decide", self.approver, body, chance).json()
            status = answer["item"]["status"] if "item" in answer else answer["error"]["details"]["status"]
            self.ledger.told.append((key, status))
            if status == "approved":  # every wake-up is delivered at least twice
                with suppress(OperationalError, redis.RedisError):
                    message = ["reviews.release.release", item_id]
                    self.broker.send_task("countersign.wake", message, queue="countersign", retry=False)

        with ThreadPoolExecutor(2) as pair:
            list(pair.map(decide, chance.choice([["approve"], ["approve"], ["reject"], ["approve", "reject"]])))

    def kill_web(self, chance: random.Random) -> None:
        self._restart(chance.choice([0, 1]))

    def kill_worker(self, chance: random.Random) -> None:
        self._restart(chance.choice([2, 3]))

    def _restart(self, index: int) -> None:
        self.site.kill(self.processes[index])
        self.processes[index] = self.site.start(*self.commands[index])

    def flush_redis(self, chance: random.Random) -> None:
        with suppress(redis.ConnectionError), redis.Redis(host="127.0.0.1", port=self.redis.port) as client:
            client.flushall()

    def stop_redis(self, chance: random.Random) -> None:
        self.redis.stop()
        time.sleep(chance.uniform(0.5, 2))
        self.redis.start()

    def crash_postgres(self, chance: random.Random) -> None:
        self.postgres.crash()
        self.postgres.start()

    def supervise(self) -> None:
        """As an init system would: a process that starts while the database is down exits, and is started again."""
        for index, process in enumerate(self.processes):
            if process.poll() is not None:
                self._restart(index)

    def cause_faults(self, *, cycles: int, every: int, done: threading.Event) -> None:
        chance = random.Random(self.seed)
        kinds = [self.kill_web, self.kill_worker, self.flush_redis, self.stop_redis, self.crash_postgres]
        plan = [fault for _ in range(cycles // every) for fault in chance.sample(kinds, len(kinds))]
        while not done.wait(0.05):
            self.supervise()
            if len(self.ledger.proposed) >= (self.ledger.faults.total() + 0.5) * every and plan:
                fault = plan.pop(0)
                fault(chance)
                self.ledger.faults[fault.__name__] += 1

    def is_settled(self) -> bool:
        self.supervise()
        with psycopg.connect(self.database) as connection:
            return connection.execute(UNSETTLED).fetchone() == (0,)


def run(*, cycles: int, seed: int, fault_every: int, break_locks: bool = False) -> Ledger:
    with ExitStack() as stack:
        site = Site(stack, seed=seed, settings="benchmarks.broken" if break_locks else "approvals_project.settings")
        done = threading.Event()
        with ThreadPoolExecutor(7) as pool:
            faults = pool.submit(site.cause_faults, cycles=cycles, every=fault_every, done=done)
            try:
                list(pool.map(site.cycle, range(cycles)))
            finally:
                done.set()
            faults.result()
        eventually(site.is_settled, seconds=240)
        site.ledger.check(site.database)
        return site.ledger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fault-every", type=int, default=80, help="cycles between faults")
    parser.add_argument("--break-locks", action="store_true", help="take the row locks out, to see the checker fail")
    ledger = run(**vars(parser.parse_args()))
    print(f"Faults: {dict(ledger.faults)}\nOutcomes: {dict(ledger.outcomes)}\nViolations: {len(ledger.violations)}")
    sys.exit("\n".join(ledger.violations[:20]) or None)


if __name__ == "__main__":
    main()
