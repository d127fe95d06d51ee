"""Java's patterns for dates and times, such as `yyyy-MM-dd`, as programs for `_ext.timetext`."""

from __future__ import annotations

import datetime
import re
from functools import lru_cache

from firesteel.errors import IllegalArgumentException, NotSupportedYet

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
# How often each letter may be repeated.
_MOST = dict(zip("GyDMLdQqEFahKkHmsSVzOXxZ", map(int, "463442444112222229244555"), strict=True))
_SYNONYMS = {"L": "M", "q": "Q"}
_OFFSETS = {1: b"x\2", 2: b"x\2", 3: b"x\2", 4: b"O\4", 5: b"X\5"}


def literal_steps(text: str) -> bytes:
    return b"".join([bytes([0, byte]) for byte in text.encode()])


@lru_cache(256)
def program_of(pattern: str, is_parsing: bool, zone_id: str = "", zone_name: str = "") -> bytes:
    """To print a pattern that names the zone, give what VV and z stand for."""
    sections = [b""]
    has_era = "G" in letters_of(pattern)
    for match in _TOKEN.finditer(pattern):
        token, letter = match[0], match[1]
        if letter:
            _check(pattern, letter, len(token), is_parsing)
            if letter in "Vz" and not is_parsing:
                sections[-1] += literal_steps(zone_id if letter == "V" else zone_name)
            else:
                letter = "Y" if letter == "y" and has_era and not is_parsing else _SYNONYMS.get(letter, letter)
                sections[-1] += _OFFSETS[len(token)] if letter == "Z" else bytes([ord(letter), len(token)])
        elif token == "[":
            sections.append(b"")
        elif token == "]" and len(sections) > 1:
            _close(sections, pattern)
        elif token in "]'{}#":
            raise _refusal(pattern, f"it has a stray {token}")
        else:
            sections[-1] += literal_steps(token[1:-1].replace("''", "'") or "'" if token[0] == "'" else token)
    while len(sections) > 1:
        _close(sections, pattern)
    return sections[0]


def reader_of(pattern: str | None, is_legacy: bool) -> bytes | None:
    return None if pattern is None else _legacy_reader(pattern) if is_legacy else program_of(pattern, True)


def _legacy_reader(pattern: str) -> bytes:
    """Parses as SimpleDateFormat: numbers need no padding, yy is at most 20 years ahead, and more text may follow."""
    program = b""
    for match in _TOKEN.finditer(pattern):
        token, letter = match[0], match[1]
        if token == "yy":
            program += bytes([ord("C"), datetime.date.today().year + 20 - 2000])
        elif letter in ("E", "S"):
            program += b"E\1" if letter == "E" else b"A\1"
        elif token in "[]{}#":
            program += literal_steps(token)
        else:
            is_unpadded = re.fullmatch("y+|[MdHhKkms]{2}", token) and not pattern[match.end() :][:1].isalpha()
            program += program_of(letter if is_unpadded else token, True)
    return program + b"*\0"


def letters_of(pattern: str) -> set[str]:
    return set(_TOKEN.findall(pattern))


def _close(sections: list[bytes], pattern: str) -> None:
    if len(optional := sections.pop()) > 2 * 255:
        raise _refusal(pattern, "an optional section is too long")
    sections[-1] += bytes([ord("["), len(optional) // 2]) + optional


def _check(pattern: str, letter: str, count: int, is_parsing: bool) -> None:
    if letter in "YwWuec":
        raise _refusal(pattern, f"{letter} is week-based; use y for the year, E for the weekday, or weekofyear")
    if letter not in _MOST or (is_parsing and letter in "EFQq"):
        raise _refusal(pattern, f"the letter {letter} can't be used{' to parse' * (letter in _MOST)}")
    if count > _MOST[letter] or (letter, count) in (("V", 1), ("O", 2), ("O", 3)):
        raise _refusal(pattern, f"{letter * count} is not a field")
    if letter == "z" and count == 4:
        raise NotSupportedYet(f"The full names of time zones (zzzz in {pattern!r}) are not supported; use z or VV")


def _refusal(pattern: str, reason: str) -> Exception:
    return IllegalArgumentException(
        f"[INVALID_DATETIME_PATTERN] {pattern!r} is no pattern for a date or time: {reason}"
    )
