"""A release as it is committed: its database, what its API answered, and what its people and agents kept."""

import hashlib
import json
import lzma
import sqlite3
from contextlib import closing
from functools import cached_property
from pathlib import Path

VERSIONS = Path(__file__).resolve().parent / "versions"


class Release:
    def __init__(self, version):
        self.version, self.folder = version, VERSIONS / version

    @classmethod
    def all(cls):
        """The oldest first."""
        found = [cls(path.parent.name) for path in VERSIONS.glob("*/manifest.json")]
        return sorted(found, key=lambda release: [int(part) for part in release.version.split(".")])

    @cached_property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_bytes())

    @cached_property
    def answers(self):
        return json.loads(lzma.decompress((self.folder / "answers.json.xz").read_bytes()))

    def unpack(self, home):
        home.mkdir(parents=True)
        (home / "db.sqlite3").write_bytes(lzma.decompress((self.folder / "db.sqlite3.xz").read_bytes()))
        for name, key in self.manifest["testOnlyKeys"].items():
            (home / name).write_text(key)

    def write(self, *, database, answers, manifest):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "db.sqlite3.xz").write_bytes(lzma.compress(database))
        (self.folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))
        (self.folder / "manifest.json").write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")


def checksum(path):
    """Read as text, so that a checkout with other line endings has the same."""
    return hashlib.sha256(path.read_text(encoding="utf-8").encode()).hexdigest()


def query(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(statement).fetchall()


def count_states(database, states):
    """A state is a table, with or without a WHERE."""
    with closing(sqlite3.connect(database)) as connection:
        return {state: connection.execute(f"SELECT COUNT(*) FROM {state}").fetchone()[0] for state in states}
