"""`/wait`, on a real server."""

import json
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psycopg
import pytest

from tests.project.test_main_job import with_http_refunds
from tests.support.installation import Installation
from tests.support.loopback import HttpServer


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def site(request, tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site")) as site, HttpServer() as receiver:
        if request.param == "postgres":
            site.use_postgres()
        site.bot, site.approver = with_http_refunds(site, receiver)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
        site.server = site.serve()
        yield site


def waiter(site, item, query="timeout=55"):
    """A request that has been sent, and whose answer is read when it is wanted."""
    connection = socket.create_connection(("127.0.0.1", site.port))
    headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {site.bot.token}\r\nConnection: close"
    connection.sendall(f"GET /api/v1/reviews/action/{item['id']}/wait?{query} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def heard(connection):
    # Under the wait's own 55 s, so that an answer must have come from a wake-up.
    connection.settimeout(50)
    with connection, connection.makefile("rb") as stream:
        head, _, body = stream.read().partition(b"\r\n\r\n")
    assert b"countersign-wait" not in head.lower()
    return json.loads(body)


def test_every_ending_reaches_the_waiter_with_its_reason(site):
    items = [site.bot.refund(amount) for amount in range(3)] + [site.bot.refund(3, expiryHours=1 / 3600)]
    waiters = [waiter(site, item) for item in items]
    assert heard(waiter(site, items[0], "timeout=0.3"))["status"] == "pending"
    site.approver.decide(items[0], "reject", reason="No")
    site.approver.decide(items[1], "request_changes", reason="Less")
    site.bot.on(items[2], "cancel", reason="Solved")
    assert [(item["status"], item["decision"]["reason"]) for item in map(heard, waiters)] == [
        ("rejected", "No"),
        ("changes_requested", "Less"),
        ("cancelled", "Solved"),
        ("expired", "It was not answered in time."),
    ]


def test_until_finished_gives_the_result_and_not_just_the_approval(site):
    item = site.bot.refund(20)
    connection = waiter(site, item, "timeout=55&until=finished")
    site.approver.approve(item)
    assert heard(connection)["execution"] == {"status": "done", "result": {"ok": True}, "error": None}


def test_a_chunked_body_is_read_and_a_huge_one_is_refused(site):
    body = json.dumps({"actionId": "tool", "runBy": "caller", "input": {}}).encode()
    with socket.create_connection(("127.0.0.1", site.port)) as connection:
        head = f"POST /api/v1/reviews/propose HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.bot.token}\r\n"
        connection.sendall(
            f"{head}Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n".encode()
            + body
            + b"\r\n0\r\n\r\n"
        )
        assert heard(connection)["status"] == "pending"
    assert site.bot.post("reviews/propose", b" " * (2**20 + 1)).json()["error"]["code"] == "TOO_LARGE"
    odd = httpx2.get(f"{site.url}/healthz?a=b", headers={"Content-Type": "text/plain; charset=hex"}, trust_env=False)
    assert odd.status_code == 400


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads through /proc")
def test_1000_waiters_hold_under_40_threads_and_20_connections_and_a_decision_goes_through(site):
    crowded, chosen = site.bot.refund(1000), site.bot.refund(1001)
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        for connection in pool.map(lambda _: waiter(site, crowded), range(999)):
            stack.enter_context(connection)
        last = waiter(site, chosen)
        heard(waiter(site, crowded, "timeout=0"))  # answered in turn, so all before it are asleep
        process = Path(f"/proc/{site.server.pid}")
        assert len(list((process / "task").iterdir())) < 40
        if site.database:
            with psycopg.connect(site.env["DATABASE_URL"]) as database:
                [(connections,)] = database.execute(
                    "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
                )
        else:
            connections = sum(path.resolve().name == "db.sqlite3" for path in (process / "fd").iterdir())
        assert 0 < connections < 20
        site.approver.approve(chosen)
        assert heard(last)["status"] == "approved"
