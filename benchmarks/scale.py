"""What grows, and what must not: many rules, a long history, paused runs, waiters, and an idle server."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.contenders import Countersign, CountersignWorkflow
from benchmarks.postgres import Postgres
from tests.support.installation import ROOT

TIME_SWEEP = """
import json, statistics, time, django
django.setup()
from django.test import Client
from trust.jobs import JOBS
from trust.models import User
browser = Client(headers={"Host": "localhost"})
browser.force_login(User.objects.get())
def timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000
def inbox():
    assert browser.get("/approvals/").status_code == 200
def sweep():
    [list(job.due()) for job in JOBS.values()]
print(json.dumps({work.__name__: statistics.median(timed(work) for _ in range(15)) for work in (inbox, sweep)}))
"""


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def key() -> str:
    return uuid.uuid4().hex


def row(measure: str, base: float, loaded: float) -> None:
    print(f"| {measure} | {base:.1f} ms | {loaded:.1f} ms | {loaded / base:.2f}x |", flush=True)


def many_rules(launch: Callable[[], Countersign]) -> None:
    servers, times = [launch(), launch()], [[], []]
    for server, count in zip(servers, (0, 100), strict=True):
        condition = {"field": "key", "operator": "eq", "value": "never"}
        # A tenth of the policies name the action itself, so their conditions are evaluated.
        policies = [{"trigger": f"other.{n}" if n % 10 else "tool", "condition": condition} for n in range(count)]
        rules = [{"action": f"other.{n}", "autoApproveAbove": 0.9} for n in range(count)]
        agent = {"autonomyLevel": 3, "notify": ["inbox"]}
        server.configure(
            {"agents/bot.yaml": agent, "policies.yaml": {"policies": policies}, "trust.yaml": {"rules": rules}}
        )
    for _ in range(200):
        for server, found in zip(servers, times, strict=True):
            found.append(milliseconds(partial(server.propose, "tool", key(), runBy="caller")))
    assert servers[1].propose("tool", key(), runBy="caller")["proposal"]["autoApproved"]
    row("An auto-approved `propose`: no rules, then 200", *map(median, times))


def copy_rows(connection: Any, table: str, *, like: str, ids: range, **changes: str) -> None:
    """Copy the one row that `like` picks, once for each of `ids`, which the changes see as `n`."""
    names = connection.execute("SELECT column_name FROM information_schema.columns WHERE table_name = %s", [table])
    columns = [name for (name,) in names if name != "id" or "id" in changes]
    values = ", ".join(changes.get(name, f'model."{name}"') for name in columns)
    connection.execute(
        f"INSERT INTO {table} ({', '.join(map(json.dumps, columns))}) SELECT {values} "
        f"FROM (SELECT * FROM {table} WHERE {like}) model, generate_series({ids.start}, {ids.stop - 1}) n"
    )


def grow(server: Countersign, *, settled: int, pending: int) -> None:
    """Copies of one real settled item and one real pending one, with their votes, approvers and executions."""
    done, waiting = server.pause(key()), server.pause(key())
    server.approve(done)
    server.finish()
    old, new = range(10**7, 10**7 + settled), range(10**8, 10**8 + pending)
    with closing(server.connect()) as connection:
        copy = partial(copy_rows, connection)
        copy("connectors_execution", like=f"item_id = {done['id']}", ids=old, id="n", item_id="n")
        copy("reviews_reviewitem", like=f"id = {done['id']}", ids=old, id="n", dedup_key="n::text", execution_id="n")
        copy("reviews_reviewitem", like=f"id = {waiting['id']}", ids=new, id="n", dedup_key="n::text")
        copy("reviews_vote", like=f"item_id = {done['id']}", ids=old, item_id="n")
        for ids in (old, new):
            copy("reviews_itemapprover", like=f"item_id = {done['id']}", ids=ids, item_id="n")
        connection.execute("VACUUM ANALYZE")


def long_history(launch: Callable[[], Countersign], settled: int) -> None:
    found = []
    for share in (10, 1):
        server = launch()
        grow(server, settled=settled // share, pending=settled // 100 // share)
        listing = partial(server.request, "GET", "/api/v1/reviews", None, server.approver)
        times = {
            "list API": median(milliseconds(listing) for _ in range(30)),
            "decide": median(milliseconds(partial(server.approve, server.pause(key()))) for _ in range(30)),
        }
        inside = subprocess.run(
            [sys.executable, "-c", TIME_SWEEP], env=server.env, cwd=ROOT, stdout=subprocess.PIPE, check=True
        )
        found.append(times | json.loads(inside.stdout))
        server.kill(server.server)
    for name in found[0]:
        row(f"{name}: a tenth, then {settled:,} settled and {settled // 100:,} pending", found[0][name], found[1][name])


def waiters(launch: Callable[[], Countersign]) -> None:
    server = launch()

    def wait_for(item: Any) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", server.port))
        head = f"GET /api/v1/reviews/action/{item['id']}/wait?timeout=55 HTTP/1.1\r\nHost: localhost\r\n"
        connection.sendall(f"{head}Authorization: Bearer {server.bot}\r\n\r\n".encode())
        return connection

    def wake_times(crowd: int) -> float:
        items = [server.pause(key()) for _ in range(20)]
        other, times = server.pause(key()), []
        with ExitStack() as stack:
            for _ in range(crowd):
                stack.enter_context(wait_for(other))
            server.request("GET", f"/api/v1/reviews/action/{other['id']}/wait?timeout=0", None, server.bot)
            for item in items:
                with wait_for(item) as connection:
                    time.sleep(0.2)
                    times.append(milliseconds(lambda item=item: (server.approve(item), connection.recv(1))))
        return median(times)

    row("Waking a waiter: the only one, then one of 1,000", wake_times(0), wake_times(999))


def at_rest(launch: Callable[..., Countersign]) -> None:
    server = launch(CountersignWorkflow)
    process = psutil.Process(server.server.pid)
    time.sleep(3)
    print(f"Idle: {process.cpu_percent(30):.2f}% of a core", flush=True)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(server.pause, [key() for _ in range(500)]))  # so that every thread and cache is warm
        memory, threads = process.memory_info().rss, process.num_threads()
        list(pool.map(server.pause, [key() for _ in range(1000)]))
    grown = (process.memory_info().rss - memory) / 2**20
    print(f"1,000 more paused runs: {grown:.1f} MB and {process.num_threads() - threads} threads", flush=True)


def main() -> None:
    measures = {"rules": many_rules, "history": long_history, "waiters": waiters, "rest": at_rest}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(measures), help=f"some of {', '.join(measures)}")
    parser.add_argument("--settled", type=int, default=1_000_000)
    options = parser.parse_args()
    measures["history"] = partial(long_history, settled=options.settled)
    with Postgres() as postgres:
        for name in options.measures:
            with ExitStack() as stack:

                def launch(kind: type[Countersign] = Countersign, stack: ExitStack = stack) -> Countersign:
                    server = stack.enter_context(
                        kind(Path(stack.enter_context(tempfile.TemporaryDirectory())), Path(os.devnull))
                    )
                    server.launch(postgres.new_database(f"scale_{key()}"))
                    return server

                measures[name](launch)


if __name__ == "__main__":
    main()
