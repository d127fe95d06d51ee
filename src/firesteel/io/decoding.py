"""Bytes to text, and what to say when that fails."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from contextlib import suppress
from io import IncrementalNewlineDecoder
from typing import TYPE_CHECKING

from firesteel.errors import InputError
from firesteel.io.codecs import plain_chunks
from firesteel.io.splits import Split
from firesteel.io.stores import File

if TYPE_CHECKING:
    from firesteel.columns import Column, TextColumn

LENIENCY = "--conf firesteel.input.strict=false reads bad bytes as U+FFFD, as Spark does."

COUNT_LINES_UP_TO = 4 << 30
"""Further into a file than this, an error gives the byte's position only, rather than read it all again."""

SIGNATURES = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), 'It starts as UTF-32 does: pass encoding="utf-32".'),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), 'It starts as UTF-16 does: pass encoding="utf-16".'),
    ((b"\x1f\x8b",), "It starts as gzip data does: give it the suffix .gz."),
    ((b"SEQ\x06",), "It starts as a SequenceFile does: use sequenceFile or pickleFile."),
)


def normal_encoding(encoding: str) -> str:
    """Python's own name for a text encoding; LookupError for anything else."""
    "".encode(encoding)
    return codecs.lookup(encoding).name.removesuffix("-sig")


def undecodable(file: File, offset: int, encoding: str, error: UnicodeError) -> InputError:
    """The error for bad bytes at an offset of a file's decompressed content."""
    head, line = _look_back(file, offset if offset <= COUNT_LINES_UP_TO else 0, encoding)
    place = f"line {line}" if offset <= COUNT_LINES_UP_TO else f"byte {offset}"
    cause = str(error)
    if isinstance(error, UnicodeDecodeError):
        cause = f"{error.reason} at 0x{error.object[error.start : error.end].hex()}"
    advice = next(
        (advice for marks, advice in SIGNATURES if head.startswith(marks) and f'"{encoding}"' not in advice),
        'Name its encoding, as in encoding="latin-1"; textFile also takes use_unicode=False, for bytes.',
    )
    return InputError(f"{file}, {place}: the text is not {encoding.upper()} ({cause}). {advice} {LENIENCY}")


def place_of(file: File, offset: int, lines: int) -> str:
    """For an error: the file, and the line that is so many after the one at an offset."""
    if offset > COUNT_LINES_UP_TO:
        return f"{file}, line {lines + 1} from byte {offset}"
    return f"{file}, line {lines + (_look_back(file, offset, 'latin-1')[1] if offset else 1)}"


def as_text(values: TextColumn, strict: bool, place: Callable[[int], str]) -> Column:
    """A column of bytes as strings, for formats that are always UTF-8. `place` says where a row came from."""
    from firesteel.columns import STR, TextColumn, from_list

    whole = values.compact()
    # Valid as a whole, with no value starting inside a character, means that each is valid.
    if not (whole.data[whole.starts] & 0xC0 == 0x80).any():
        with suppress(UnicodeDecodeError):
            str(whole.data.data, "utf-8")
            return TextColumn(STR, whole.data, whole.starts, whole.ends)
    texts: list[str] = []
    try:
        texts.extend(value.decode(errors="strict" if strict else "replace") for value in whole.to_list())
    except UnicodeDecodeError as error:
        raise InputError(f"{place(len(texts))}: the text is not UTF-8 ({error.reason}). {LENIENCY}") from None
    return from_list(texts)


def _look_back(file: File, offset: int, encoding: str) -> tuple[bytes, int]:
    """A file's first bytes, and the number of the line at an offset."""
    decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
    head, line = b"", 1
    with Split(file, 0, file.size).open() as opened:
        for chunk in plain_chunks(opened, file.path, file):
            head += chunk[: 4 - len(head)]
            try:
                line += decoder.decode(chunk[:offset], len(chunk) >= offset).count("\n")
            except UnicodeError:  # UTF-16 that has no byte order mark
                break
            if (offset := offset - len(chunk)) <= 0:
                break
    return head, line
