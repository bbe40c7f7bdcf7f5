import io

import pytest
from django.core.management import call_command


@pytest.fixture
def audit():
    """`audit("verify", path)` runs the command and returns what it printed."""

    def run(*arguments):
        printed = io.StringIO()
        call_command("audit", *map(str, arguments), stdout=printed)
        return printed.getvalue().strip()

    return run


@pytest.fixture
def export(cast, audit, tmp_path):
    """`export()` is the path of a fresh export of the cast's workspace."""

    def write(name="audit.jsonl", workspace="acme"):
        audit("export", tmp_path / name, "--workspace", workspace)
        return tmp_path / name

    return write
