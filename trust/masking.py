"""Keeping sensitive values out of notices, logs and the audit stream."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence

from trust.jsondata import JSON, as_text, canonical

MASK = "••••••••"

# Masked wherever they appear, so that forgetting to declare one leaks nothing.
_CREDENTIAL_KEY = re.compile(
    r"(api|access|private|secret)[-_]?key$|(password|passphrase|secret|authorization)$"
    r"|(^|(access|refresh|auth|api|bearer|session)[-_]?)token$",
    re.IGNORECASE,
)
_DIGEST = re.compile("salted-sha256:[0-9a-f]{64}")


def conceal(value: JSON, sensitive: Sequence[str], stand_in: Callable[[JSON], JSON], path: str = "") -> JSON:
    """Replace each sensitive value. A path passes through lists: `cards.number` covers every card."""
    if isinstance(value, list):
        return [conceal(child, sensitive, stand_in, path) for child in value]
    if not isinstance(value, dict):
        return value
    return {
        key: stand_in(child)
        if path + key in sensitive or _CREDENTIAL_KEY.search(key)
        else conceal(child, sensitive, stand_in, f"{path}{key}.")
        for key, child in value.items()
    }


def masked(value: JSON, sensitive: Sequence[str] = ()) -> JSON:
    return conceal(value, sensitive, lambda _: MASK)


def salted_digest(value: JSON, salt: str) -> str:
    return "salted-sha256:" + hashlib.sha256((salt + canonical(value)).encode()).hexdigest()


def sensitive_values(value: JSON, sensitive: Sequence[str]) -> list[JSON]:
    found: list[JSON] = []
    conceal(value, sensitive, found.append)
    return found


def recognisable(values: Iterable[JSON]) -> list[str]:
    """The values as text, leaving out those so short that any text might hold them."""
    return [text for text in map(as_text, values) if len(text) >= 4]


def secrets_in(value: JSON, sensitive: Sequence[str]) -> list[str]:
    return recognisable(sensitive_values(value, sensitive))


def scrubbed(value: JSON, secrets: Sequence[str]) -> JSON:
    """Mask known secrets wherever they are quoted, as in a receiver's error message."""
    if isinstance(value, dict):
        return {key: scrubbed(child, secrets) for key, child in value.items()}
    if isinstance(value, list):
        return [scrubbed(child, secrets) for child in value]
    if isinstance(value, str):
        if _DIGEST.fullmatch(value):  # its digits may spell a short secret by chance
            return value
        for secret in secrets:
            value = value.replace(secret, MASK)
        return value
    return MASK if as_text(value) in secrets else value


def unmasked(edited: JSON, original: JSON, *, shown: JSON) -> JSON:
    """Put back each value that an edit still has as it was `shown`, masked, so that a mask is never saved."""
    if edited == MASK or (isinstance(edited, str) and edited == shown):
        return original
    if isinstance(edited, dict) and isinstance(original, dict):
        seen = shown if isinstance(shown, dict) else {}
        kept = {key: child for key, child in edited.items() if child != MASK or key in original}
        return {key: unmasked(child, original.get(key), shown=seen.get(key)) for key, child in kept.items()}
    if (
        isinstance(edited, list)
        and isinstance(original, list)
        and isinstance(shown, list)
        and len(edited) == len(shown)
    ):
        # With two elements changed they may have swapped places, and a secret must not pass to its neighbour.
        in_place = sum(child != part for child, part in zip(edited, shown, strict=True)) <= 1
        parts = zip(edited, original, shown, strict=True)
        return [unmasked(child, was, shown=part) if in_place or child == part else child for child, was, part in parts]
    return edited
