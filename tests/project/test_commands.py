import json
import re
import shlex
import subprocess
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tests.support.cast import Api, write_files
from tests.support.installation import ROOT
from tests.support.loopback import eventually


def countersign(*arguments):
    call_command(*map(str, arguments), stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


def test_the_demo_prints_a_sign_in_and_a_curl_that_works(installation):
    installation.serve(command="demo")
    welcome = eventually(lambda: "outbox" in installation.log and installation.log)
    assert re.search(r"Password +\S{12}", welcome) and f"{installation.url}/approvals/" in welcome
    curl = re.search(r"curl .*?}}'", welcome, re.DOTALL)[0].replace("\\\n", "")
    run = json.loads(subprocess.run([*shlex.split(curl), "--noproxy", "*"], capture_output=True, check=True).stdout)
    assert run["status"] == "awaiting_review" and run["pause"]["url"].startswith(installation.url)
    assert installation.person("ada@example.com", "--role", "admin").get("reviews").json()["total"] == 4


def test_a_failure_prints_its_cause_and_no_traceback(installation):
    write_files(installation.folder / "bad", {"trust.yaml": "rules:\n  - action: a\n"})
    failures = {"trust.yaml:2: rules.0.autoApproveAbove: is required": installation.cli("apply", "bad", check=False)}
    installation.env["DATABASE_URL"] = f"postgres://127.0.0.1:{installation.port}/absent"
    failures["The database cannot be used"] = installation.cli("serve", check=False)
    installation.env["COUNTERSIGN_URL"] = "approvals.example.com"
    failures["COUNTERSIGN_URL must be"] = installation.cli("serve", check=False)
    for cause, done in failures.items():
        assert done.returncode != 0 and cause in done.stderr and "Traceback" not in done.stderr


def test_init_apply_user_and_token_set_up_a_named_workspace(db, tmp_path):
    countersign("init", tmp_path)
    countersign("user", "add", "Ada@Example.com", "--group", "Finance", "--workspace", "shop")
    assert "finance" not in countersign("apply", tmp_path, "--workspace", "shop")
    assert "Applied 0 changes" in countersign("apply", tmp_path, "--workspace", "shop")
    token = countersign("token", "create", "--user", "ada@example.com", "--workspace", "shop")
    assert re.fullmatch(r"csn_live_\w+\n", token) and Api(token.strip()).get("workflows").json()["total"] == 1
    countersign("token", "revoke", "--user", "ada@example.com", "--workspace", "shop")
    assert Api(token.strip()).get("workflows").status_code == 401


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("user add nobody", "valid email"),
        ("user add a@example.com --group agent:x", "cannot hold"),
        ("token create --agent bot", "no workspace `default`"),
        ("token create --agent ghost --workspace acme", "no active agent"),
        ("apply /nowhere", "not a folder"),
        ("demo --workspace acme --port 0", "real use"),
    ],
)
def test_a_command_that_cannot_work_says_why(cast, command, cause):
    with pytest.raises(CommandError, match=cause):
        countersign(*command.split())


def test_init_overwrites_nothing(db, tmp_path):
    write_files(tmp_path, {"trust.yaml": "rules: []"})
    with pytest.raises(CommandError, match=r"trust\.yaml"):
        countersign("init", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["trust.yaml"]


def test_the_migrations_match_the_models(db):
    assert "No changes" in countersign("makemigrations", "--check", "--dry-run")


def test_the_committed_openapi_schema_is_the_one_served(db):
    assert Client().get("/api/v1/schema").json() == json.loads((ROOT / "docs" / "openapi.json").read_text()), (
        "run `make schemas`"
    )
