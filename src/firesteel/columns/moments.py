"""Dates, datetimes and timedeltas as a Struct of microseconds, and the offset of the zone."""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone
from itertools import repeat
from operator import floordiv, sub
from typing import Any

import numpy as np

KINDS = (date, datetime, timedelta)
NAMES = ("ticks", "zone")
NAIVE = 1  # in place of a zone
_LONGEST = datetime.max - datetime.min


def zoned(moment: datetime, zone: int) -> datetime:
    return moment if zone == NAIVE else moment.replace(tzinfo=timezone(timedelta(microseconds=zone)))


def objects(kind: type, ticks: Any, zones: Any) -> list[Any]:
    """The ticks of a date or a datetime count from 1970, by its own clock."""
    ticks, zones = np.asarray(ticks, np.int64), np.asarray(zones, np.int64)
    typed = ticks.view("timedelta64[us]" if kind is timedelta else "datetime64[us]")
    moments: list[Any] = (typed.astype("datetime64[D]") if kind is date else typed).tolist()
    return list(map(zoned, moments, zones.tolist())) if (zones != NAIVE).any() else moments


def ticks_of(values: list[Any]) -> Any:
    """The ticks of moments of one class; None unless all are naive, and spans are shorter than the calendar."""
    if (kind := type(values[0])) is timedelta:
        if not -_LONGEST < min(values) <= max(values) < _LONGEST:
            return None
    elif kind is datetime and any(own.tzinfo is not None or own.fold for own in values):
        return None
    spans = values if kind is timedelta else map(sub, values, repeat(kind(1970, 1, 1)))
    return np.fromiter(map(floordiv, spans, repeat(timedelta.resolution)), np.int64, len(values))


def plain_ticks(column: Any) -> Any:
    """The ticks of a column of moments in one zone, which compare as the moments do; otherwise None."""
    if getattr(column.type, "kind", None) not in KINDS or not column.length:
        return None
    ticks, zones = [field.values for field in column.fields]
    return ticks if (zones == zones[0]).all() else None
