"""Time zones, applied to whole arrays of microseconds since 1970. A zone is passed around as its name."""

from __future__ import annotations

import datetime
import os
import re
from bisect import bisect_left
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from firesteel._ext import civil
from firesteel.columns.column import Array
from firesteel.errors import DateTimeException

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND

# Changes of offset are looked up for one stretch of 2**45 microseconds, just over a year, at a time.
_STRETCH_BITS = 45
_FIRST_SECOND, _LAST_SECOND = -62135000000, 253402000000
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?(?:([+-])(\d\d?)(?::?([0-5]?\d)(?::?([0-5]\d))?)?)?")
_SHORT_NAMES = {
    "Z": "UTC", "Etc/UTC": "UTC", "EST": "-05:00", "MST": "-07:00", "HST": "-10:00", "PST": "America/Los_Angeles",
    "CST": "America/Chicago", "AST": "America/Anchorage", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
    "CNT": "America/St_Johns", "IET": "America/Indiana/Indianapolis", "BET": "America/Sao_Paulo",
    "AGT": "America/Argentina/Buenos_Aires", "ECT": "Europe/Paris", "ART": "Africa/Cairo", "CAT": "Africa/Harare",
    "EAT": "Africa/Addis_Ababa", "NET": "Asia/Yerevan", "PLT": "Asia/Karachi", "IST": "Asia/Kolkata",
    "BST": "Asia/Dhaka", "VST": "Asia/Ho_Chi_Minh", "CTT": "Asia/Shanghai", "JST": "Asia/Tokyo",
    "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "SST": "Pacific/Guadalcanal", "NST": "Pacific/Auckland",
    "MIT": "Pacific/Apia",
}  # fmt: skip
# The region that the pattern letter z takes each abbreviation for, in summer and in winter alike.
ABBREVIATED = {
    name: region
    for region, names in {
        "America/New_York": "EST EDT",
        "America/Chicago": "CST CDT",
        "America/Denver": "MST MDT",
        "America/Los_Angeles": "PST PDT",
        "Europe/Lisbon": "WET WEST",
        "Europe/London": "BST",
        "Europe/Paris": "CET CEST",
        "Europe/Bucharest": "EET EEST",
        "Australia/Sydney": "AEST AEDT",
    }.items()
    for name in names.split()
}


def session_zone() -> str:
    """For code that builds plans, on the driver."""
    from firesteel.sql.settings import setting

    rules_of(zone := setting("spark.sql.session.timeZone") or system_zone())
    return zone


def system_zone() -> str:
    name = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    return "UTC" if name == "/etc/localtime" and not os.path.exists(name) else name.rpartition("zoneinfo/")[2]


@lru_cache(1024)
def rules_of(zone: str) -> datetime.tzinfo:
    name = _SHORT_NAMES.get(zone, zone)
    if name and (match := _OFFSET.fullmatch(name)):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:])
        if (offset := (hours * 60 + minutes) * 60 + seconds) <= 18 * 3600:
            return datetime.timezone(datetime.timedelta(seconds=-offset if match[1] == "-" else offset))
    from zoneinfo import ZoneInfo

    try:
        if name == "/etc/localtime":
            with open(name, "rb") as file:
                return ZoneInfo.from_file(file)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise DateTimeException(
            f"[INVALID_TIMEZONE] The time zone {zone!r} is unknown. Give a region, such as 'America/Los_Angeles', "
            "or an offset, such as '-08:00'."
        ) from None


def moment_in(zone: str, second: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(min(max(second, _FIRST_SECOND), _LAST_SECOND), rules_of(zone))


def _offset(zone: str, second: int) -> int:
    return int((moment_in(zone, second).utcoffset() or datetime.timedelta()).total_seconds()) * SECOND


def _differs(zone: str, offset: int, second: int) -> bool:
    return _offset(zone, second) != offset


@lru_cache(1 << 15)
def _changes(zone: str, stretch: int) -> list[tuple[int, int]]:
    """Each moment from which an offset holds, and that offset. No zone has changed twice within three days."""
    first, last = ((edge << _STRETCH_BITS) // SECOND for edge in (stretch, stretch + 1))
    probes = [(second, _offset(zone, second)) for second in [*range(first, last, 3 * 86400), last]]
    changes = [(first * SECOND, probes[0][1])]
    for (start, before), (stop, after) in pairwise(probes):
        if before != after:
            wait = bisect_left(range(start, stop), True, key=partial(_differs, zone, before))
            changes.append(((start + wait) * SECOND, after))
    return changes


def offsets_at(moments: Array, zone: str, are_local: bool = False) -> Array:
    """Microseconds ahead of UTC; just one if it is the same for all.

    As in Java, a local time that is skipped or repeated takes the offset from before the change.
    """
    if isinstance(rules_of(zone), datetime.timezone) or not len(moments):
        return np.array([_offset(zone, 0)])
    moments = np.clip(moments, _FIRST_SECOND * SECOND, _LAST_SECOND * SECOND)
    ends = (int(moments.min()) - DAY) >> _STRETCH_BITS, (int(moments.max()) + DAY) >> _STRETCH_BITS
    stretches = np.arange(ends[0], ends[1] + 1)
    if len(stretches) > 64:
        stretches = np.union1d((moments - DAY) >> _STRETCH_BITS, (moments + DAY) >> _STRETCH_BITS)
    starts, offsets = np.array([change for each in stretches.tolist() for change in _changes(zone, each)]).T
    if (offsets == offsets[0]).all():
        return offsets[:1]
    if are_local:
        starts[1:] += np.maximum(offsets[:-1], offsets[1:])
    changes = np.append(True, offsets[1:] != offsets[:-1])
    result: Array = civil.in_force(moments, starts[changes], offsets[changes])
    return result


def to_local(zone: str, moments: Array) -> Array:
    offsets = offsets_at(moments, zone)
    return moments + offsets if offsets.any() else moments


def to_utc(zone: str, local: Array) -> Array:
    offsets = offsets_at(local, zone, are_local=True)
    return local - offsets if offsets.any() else local
