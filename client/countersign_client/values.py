"""Python values as the JSON that the server stores."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

JSON = Any
JSONObject = dict[str, Any]

MAX_RESULT_BYTES = 900_000  # the server takes bodies of 1 MB
MAX_RESULT_DEPTH = 50
MAX_NUMBER = 2**53 - 1

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def shown(value: object) -> JSON:
    """A value as a reviewer sees it. Raises `ValueError` for one that has no JSON form."""
    return to_jsonable_python(value, by_alias=True)


def same(one: JSON, other: JSON) -> bool:
    """Equality as JSON has it: 1 is 1.0, but it is not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def as_text(value: JSON) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def digest(*parts: JSON) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def storable(result: object) -> JSON:
    """A result in a form that the server cannot refuse, since by now the action has happened."""
    kept = _cleaned(result, depth=0)
    size = len(json.dumps(kept))
    return kept if size <= MAX_RESULT_BYTES else f"The result was too large to keep ({size} bytes)."


def _cleaned(value: object, *, depth: int) -> JSON:
    if isinstance(value, str):
        return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", value)
    if isinstance(value, int | float):
        return value if abs(value) <= MAX_NUMBER and math.isfinite(value) else str(value)
    if value is None:
        return None
    if depth >= MAX_RESULT_DEPTH:
        return "(nested too deeply to keep)"
    if isinstance(value, dict):
        return {_cleaned(str(key), depth=0): _cleaned(child, depth=depth + 1) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(child, depth=depth + 1) for child in value]
    if isinstance(value, Iterator):  # reading it would leave the caller nothing
        return repr(value)
    try:
        return _cleaned(to_jsonable_python(value, by_alias=True, fallback=repr), depth=depth)
    except ValueError:
        return _cleaned(repr(value), depth=depth)
