"""Finds the matches of Java's regular expressions: natively, and with `re` where that can't be done."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from firesteel._ext.matching import Finder
from firesteel.columns import PADDING
from firesteel.compiler.text.regex_program import program_of
from firesteel.sql.runtime import java_regex


@lru_cache(256)
def finder(source: str) -> Any:
    pattern = java_regex.compiled(source)
    return Finder(program_of(pattern), pattern.groups + 1, partial(_spans, pattern), partial(_template, pattern))


def _spans(pattern: re.Pattern[str], text: str, limit: int) -> Iterator[tuple[int, int]]:
    at = count = counted = size = 0

    def offset(index: int) -> int:
        """Counts on from the last one, so that a long text is encoded once."""
        nonlocal counted, size
        if index < 0:
            return index
        size += len(text[counted:index].encode()) - len(text[index:counted].encode())
        counted = index
        return size

    while at <= len(text) and (not limit or count < limit) and (match := pattern.search(text, at)):
        yield from [(offset(start), offset(end)) for start, end in match.regs]
        at, count = match.end() + (not match[0]), count + 1


def _template(pattern: re.Pattern[str], replacement: str) -> list[tuple[bytes | None, int]]:
    parts = [part if isinstance(part, int) else part.encode() for part in java_regex.template(pattern, replacement)]
    return [(None, part) if isinstance(part, int) else (part + bytes(PADDING), len(part)) for part in parts]
