"""`countersign-client doctor`."""

from argparse import Namespace
from contextlib import suppress

from countersign_client.client import Countersign
from countersign_client.errors import ApiError, CountersignError, NotConfigured, Unavailable

ACTION = "countersign.doctor"


def run(options: Namespace) -> int:
    with Countersign(retry_for=0) as gate:
        for name, check in (("address", _address), ("token", _token), ("round trip", _round_trip)):
            try:
                print(f"ok      {name}: {check(gate)}")
            except CountersignError as error:
                lacks_token = isinstance(error, NotConfigured) and "COUNTERSIGN_TOKEN" in str(error)
                print(f"FAILED  {'token' if lacks_token else name}: {error}")
                return 1
    return 0


def _address(gate: Countersign) -> str:
    with suppress(ApiError):  # a refusal in Countersign's own words still proves the address
        gate.items(limit=1)
    return f"Countersign answers at {gate.wire.url}"


def _token(gate: Countersign) -> str:
    return f"accepted, with {len(gate.actions())} declared actions in reach"


def _round_trip(gate: Countersign) -> str:
    why = "A connection check by `countersign-client doctor`. It runs nothing and needs no answer."
    item = gate.propose(ACTION, {}, run_by="caller", approval_required=True, rationale=why, expiry_hours=0.1)
    if item.decided:
        settled = f"the rules {item.status} it, which proves the trip just as well"
        return f"as {item.agent}, proposed item {item.id}; {settled}. {item.verdict.reason}"
    gate.cancel(item, reason="The check is over.")
    if gate.wait(item, timeout=5).status != "cancelled":
        raise Unavailable(f"Item {item.id} was withdrawn but does not read so. Is something caching answers?")
    return f"as {item.agent}, proposed item {item.id} and withdrew it"
