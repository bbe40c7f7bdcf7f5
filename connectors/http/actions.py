from dataclasses import replace
from functools import partial

import httpx2

from connectors import outbound
from connectors.actions import Action, Call
from connectors.credentials import secret
from connectors.failures import Failed, OutcomeUnknown, TryAgain
from connectors.specs import HttpTarget
from trust import jsondata
from trust.configuration import Configuration
from trust.errors import Refusal
from trust.jsondata import JSON
from trust.masking import scrubbed

MAX_TEXT = 2000


def http_action(action: Action, target: HttpTarget, configuration: Configuration) -> Action:
    return replace(action, destination=f"{target.method} {target.url}", run=partial(_call, target))


def _call(target: HttpTarget, call: Call) -> JSON:
    token = secret(target.secret) if target.secret else ""
    headers = {"Idempotency-Key": call.idempotency_key} | ({"Authorization": f"Bearer {token}"} if token else {})
    response = outbound.send(
        target.method, target.url, json=call.input, headers=headers, timeout=target.timeout_seconds
    )
    body = scrubbed(_body(response), [token] if token else [])  # a receiver may echo our header
    if response.is_success:
        return body
    message = f"{response.url.host} answered {response.status_code}: {jsondata.as_text(body)}"
    if response.status_code == 429:
        raise TryAgain(message, after=outbound.retry_after(response))
    raise OutcomeUnknown(message) if response.is_server_error else Failed(message)


def _body(response: httpx2.Response) -> JSON:
    try:
        return jsondata.parse(response.content) if response.content else {}
    except Refusal:
        text = jsondata.storable(response.text)
        return {"text": text} if len(text) <= MAX_TEXT else {"text": text[:MAX_TEXT], "shortened": True}
