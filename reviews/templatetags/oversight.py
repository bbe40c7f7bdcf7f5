"""Template filters for the Oversight page."""

from datetime import timedelta

from django import template

register = template.Library()

NOTHING = "\N{EN DASH}"


@register.filter
def percent(share: float | None) -> str:
    """Rounding never makes some into none, or most into all."""
    if share is None:
        return NOTHING
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@register.filter
def duration(span: timedelta | None) -> str:
    if span is None:
        return NOTHING
    seconds = max(0, span.total_seconds())
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
