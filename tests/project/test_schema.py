"""Requests generated from the OpenAPI schema give no 500, and every answer is as the schema describes it."""

import json

import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.installation import ROOT

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
AGENTS_OWN = ("propose", "claim", "result", "resubmit", "/requests", "/token")


def exercise(operation, *, token, real):
    @settings(max_examples=8, phases=[Phase.generate])
    @given(case=operation.as_strategy())
    def check(case):
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)
        # Again at things that exist, since generated ids stop at the 404.
        case.path_parameters = {name: real.get(name, value) for name, value in case.path_parameters.items()}
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)

    check()


def test_generated_requests_find_no_500_and_no_drift(transactional_db, cast):
    steps = [{"name": "ok", "type": "approve"}]
    cast.configure({"workflows/w.yaml": {"steps": steps}, "missions/w.yaml": {}}, policies=[{"trigger": "other"}])
    real = {"kind": "action", "slug": "w", "workspace": "acme", "id": cast.bot.refund(5)["id"]}
    run = cast.bot.start("w")
    schema = schemathesis.openapi.from_dict(json.loads((ROOT / "docs" / "openapi.json").read_text()))
    schema.app = get_wsgi_application()
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 35
    for operation in operations:
        api = cast.bot if any(part in operation.path for part in AGENTS_OWN) else cast.admin
        exercise(operation, token=api.token, real=real | ({"id": run["id"]} if "/runs/" in operation.path else {}))
