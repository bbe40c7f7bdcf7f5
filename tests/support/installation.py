"""Countersign as an operator runs it: real processes, a data folder, and the command line."""

import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import httpx2
import psycopg
import pytest

from tests.support.loopback import eventually, free_port
from tests.support.verbs import Verbs, write_files

ROOT = Path(__file__).resolve().parents[2]


def need(available, what):
    """Skip for want of a service, except in CI, where that is a failure."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return available


class RemoteApi(Verbs):
    def __init__(self, url, token):
        self.url, self.token = url, token

    def call(self, method, path, body=None, **query):
        url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        content = {"content": body} if isinstance(body, bytes | str) else {"json": body}
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx2.request(
            method, url, params=query, headers=headers, timeout=70, trust_env=False, verify=False, **content
        )

    def run(self, run, until=("completed", "failed", "cancelled")):
        return eventually(lambda: (state := self.get(f"runs/{run['id']}").json())["status"] in until and state)


class Installation:
    def __init__(self, folder, command=(sys.executable, str(ROOT / "manage.py"))):
        self.folder, self.command, self.port = folder, list(command), free_port()
        self.home, self.url = folder / "home", f"http://127.0.0.1:{self.port}"
        self.processes, self.database = [], None
        ours = ("COUNTERSIGN_", "DJANGO_", "DATABASE_URL", "CELERY_", "EMAIL_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
            "COUNTERSIGN_HOME": str(self.home),
            "COUNTERSIGN_PRIVATE_HOSTS": "127.0.0.1",
            "COUNTERSIGN_SWEEP_SECONDS": "0.3",
        }
        folder.mkdir(parents=True, exist_ok=True)

    def use_postgres(self):
        server = need(os.environ.get("TEST_DATABASE_URL"), "PostgreSQL (set TEST_DATABASE_URL)")
        self.database = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {self.database}")
        self.env["DATABASE_URL"] = f"{server.rpartition('/')[0]}/{self.database}"
        self.cli("migrate")

    def cli(self, *arguments, input=None, check=True):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env,
            cwd=self.folder,
            input=input,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def configure(self, files):
        return self.cli("apply", write_files(self.folder / "workspace", files))

    def agent(self, slug):
        return RemoteApi(self.url, self.cli("token", "create", "--agent", slug).stdout.strip())

    def person(self, email, *options):
        self.cli("user", "add", email, *options)
        return RemoteApi(self.url, self.cli("token", "create", "--user", email).stdout.strip())

    def start(self, *arguments):
        with (self.folder / "log").open("ab") as log:
            command = [*self.command, *map(str, arguments)]
            process = subprocess.Popen(
                command, env=self.env, cwd=self.folder, stdout=log, stderr=log, start_new_session=True
            )
        self.processes.append(process)
        return process

    def serve(self, *options, command="serve"):
        process = self.start(command, "--port", self.port, *options)

        def is_up():
            assert process.poll() is None, self.log
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success

        eventually(is_up)
        return process

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def kill(self, process):
        """kill -9"""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        for process in self.processes:
            self.kill(process)
        if self.database:
            with psycopg.connect(os.environ["TEST_DATABASE_URL"], autocommit=True) as connection:
                connection.execute(f"DROP DATABASE {self.database} WITH (FORCE)")


class Redis:
    """A Redis of the test's own, which it may stop or flush."""

    def __init__(self, program):
        self.program, self.port = program, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([self.program, *options], stdout=subprocess.DEVNULL)

    def stop(self):
        self.process.kill()
        self.process.wait()
