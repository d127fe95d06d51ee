"""Intervals of months, days and microseconds together: their text, and the one wide integer that stores each."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.sql.runtime.zones import DAY, HOUR, MINUTE, SECOND

_DAY_PLACE, _MONTH_PLACE = 1 << 64, 1 << 96
# One of each unit, as it is stored.
UNITS = {"year": 12 * _MONTH_PLACE, "month": _MONTH_PLACE, "week": 7 * _DAY_PLACE, "day": _DAY_PLACE}
UNITS |= {"hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1000, "microsecond": 1}
_TERM = rf"\s*([+-]?)\s*'?\s*([+-]?(?:\d{{1,19}}\.?\d{{0,9}}|\.\d{{1,9}}))\s*'?\s*({'|'.join(UNITS)})s?\b\s*"


def packed(months: Any, days: Any, micros: Any) -> Any:
    """Of ints, or of arrays of Python's ints. The sum of two is the sum of their parts."""
    return months * _MONTH_PLACE + days * _DAY_PLACE + micros


def unpacked(value: Any) -> tuple[Any, Any, Any]:
    months = (value + _MONTH_PLACE // 2) // _MONTH_PLACE
    days = (value - months * _MONTH_PLACE + _DAY_PLACE // 2) // _DAY_PLACE
    return months, days, value - packed(months, days, 0)


def parse_terms(text: str) -> list[tuple[str, int]] | None:
    """Each unit in a text such as `1 day 2 hours`, with that many of it, packed."""
    text, terms = text.lower().strip().removeprefix("interval"), []
    while match := re.match(_TERM, text):
        sign, number, unit = match.groups()
        whole, fraction = divmod(Decimal(number), 1)
        value = int(whole) * UNITS[unit] + int(fraction * SECOND)
        is_in_range = abs(whole) < 2**31 if UNITS[unit] >= _DAY_PLACE else abs(value) < 2**63
        if not is_in_range or ("." in number and unit != "second"):
            return None
        terms.append((unit, -value if sign == "-" else value))
        text = text[match.end() :]
    return terms if terms and not text else None


def parse_duration(text: str) -> int | None:
    return None if (terms := parse_terms(text)) is None else sum(value for _, value in terms)


def in_microseconds(value: int) -> int:
    """Leaves out the months."""
    _, days, micros = unpacked(value)
    return int(days * DAY + micros)


def span_of(text: str, purpose: str) -> int:
    """In microseconds, of text such as "10 minutes". A month counts as 31 days."""
    if not isinstance(text, str) or (mixed := parse_duration(text)) is None:
        raise AnalysisException(f"[CANNOT_PARSE_INTERVAL] Give {purpose} as text such as '10 seconds', not {text!r}")
    months, days, micros = unpacked(mixed)
    if (span := in_microseconds(packed(0, 31 * months + days, micros))) < 0:
        raise IllegalArgumentException(f"{purpose.capitalize()} can't be negative, as {text!r} is")
    return span


def print_duration(value: int) -> str:
    months, days, micros = unpacked(value)
    years, months = divmod(Decimal(months), 12)
    hours, micros = divmod(Decimal(micros), HOUR)
    minutes, micros = divmod(micros, MINUTE)
    parts = {
        "years": years,
        "months": months,
        "days": days,
        "hours": hours,
        "minutes": minutes,
        "seconds": micros / SECOND,
    }
    return " ".join(f"{count} {unit}" for unit, count in parts.items() if count) or "0 seconds"
