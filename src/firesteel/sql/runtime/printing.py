"""Values to text, as CAST and `show` print them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from firesteel._ext import formatting, numerals, rewriting, slicing, timetext, transcoding
from firesteel.columns import STR, Column, SeqColumn, TextColumn, concat
from firesteel.columns.column import Array
from firesteel.sql.runtime import zones
from firesteel.sql.runtime.datetime_patterns import letters_of, program_of
from firesteel.sql.runtime.durations import print_duration
from firesteel.sql.runtime.parsing import interval_separators, interval_units
from firesteel.sql.runtime.text import run, strings
from firesteel.sql.runtime.values import dense, full, interleaved, item_type, numbers, of_values, present
from firesteel.sql.runtime.zones import DAY, SECOND
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    AnsiIntervalType,
    ArrayType,
    CalendarIntervalType,
    DataType,
    MapType,
    StructType,
    UserDefinedType,
)


def texts_of(values: Sequence[str]) -> TextColumn:
    texts: TextColumn = dense(of_values(list(values), STRING), STRING)
    return texts


def either(chosen: Array, yes: str, no: str) -> TextColumn:
    return texts_of([no, yes]).take(chosen.astype(np.int64))


def printed(column: Column, kind: DataType, zone: str = "UTC", is_shown: bool = False) -> TextColumn:
    """A dense column as text. If it `is_shown`, nulls within it are in capitals, and bytes are in hexadecimal."""
    if isinstance(kind, UserDefinedType):
        # A vector's text is Java's here, which isn't quite its `str`.
        return texts_of([str(getattr(each, "_as_shown", each)) for each in kind.load_column(column).to_list()])
    if isinstance(column, TextColumn):
        if kind != BINARY:
            return column
        if is_shown:
            return texts_of([f"[{value.hex(' ').upper()}]" for value in column.to_list()])
        return TextColumn(STR, *run(transcoding.from_utf8, column.length, column)[0])
    if isinstance(kind, StructType):
        return _structs(column, kind, ("{", ", ", "}"), zone, is_shown)
    if isinstance(column, SeqColumn):
        items, offsets = column.flatten()
        if isinstance(kind, MapType):
            entries = _structs(dense(items, item_type(kind)), kind._entry(), ("", " -> ", ""), zone, is_shown)
            return joined(["{", listed(entries, offsets), "}"], column.length)
        assert isinstance(kind, ArrayType)
        return joined(
            ["[", listed(printed_or_null(items, kind.elementType, zone, is_shown), offsets), "]"], column.length
        )
    values = numbers(column)
    if kind == BOOLEAN:
        return either(values, "true", "false")
    if kind in (FLOAT, DOUBLE):
        return print_reals(values, kind == FLOAT)
    if kind == DATE:
        return print_dates(values)
    if kind in (TIMESTAMP, TIMESTAMP_NTZ):
        return print_timestamps(values, zone if kind == TIMESTAMP else "UTC")
    if isinstance(kind, AnsiIntervalType):
        return print_intervals(values, kind)
    if isinstance(kind, CalendarIntervalType):
        return texts_of(list(map(print_duration, values.tolist())))
    return print_decimals(values, getattr(kind, "scale", 0))


def printed_or_null(column: Column, kind: DataType, zone: str, is_shown: bool) -> TextColumn:
    """As `printed`, but a null is spelt out."""
    rows, values = present(full(column), kind)
    texts = printed(values, kind, zone, is_shown) if values.length else texts_of([])
    return with_nulls(texts, rows, column.length, "NULL" if is_shown else "null")


def with_nulls(texts: TextColumn, rows: Array | None, length: int, null: str) -> TextColumn:
    """The texts at `rows`, and `null` in the other rows."""
    if rows is None:
        return texts
    positions = np.full(length, len(rows))
    positions[rows] = np.arange(len(rows))
    return _stacked([texts, texts_of([null])]).take(positions)


def _stacked(parts: Sequence[Column]) -> TextColumn:
    stacked: TextColumn = dense(concat(list(parts)), STRING)
    return stacked


def joined(parts: Sequence[TextColumn | str], length: int) -> TextColumn:
    """Each row's parts, end to end."""
    return strings(rewriting.concat, length, *parts)


def _structs(column: Column, kind: StructType, marks: tuple[str, str, str], zone: str, is_shown: bool) -> TextColumn:
    parts: list[TextColumn | str] = []
    for values, field in zip(column.children, kind, strict=True):
        parts += [marks[1], printed_or_null(values, field.dataType, zone, is_shown)]
    return joined([marks[0], *parts[1:], marks[2]], column.length)


def listed(items: TextColumn, offsets: Array, comma: str = ", ") -> TextColumn:
    """The items between each offset and the next, with commas."""
    pieces = joined([items, comma], items.length)
    bounds = np.append(0, pieces.ends)[offsets]
    return TextColumn(STR, pieces.data, bounds[:-1], np.maximum(bounds[1:] - len(comma), bounds[:-1]))


def print_decimals(unscaled: Array, scale: int = 0) -> TextColumn:
    """Integers too."""
    if unscaled.dtype != object:
        return TextColumn.of_offsets(STR, *numerals.print_decimals(unscaled, scale))
    digits = texts_of(list(map(str, unscaled.tolist())))
    if not scale:
        return digits
    sizes = strings(partial(formatting.fixed, scale, -scale, False, None), digits.length, digits)
    return joined([either(digits.data[digits.starts] == ord("-"), "-", ""), sizes], digits.length)


def print_reals(values: Array, is_single: bool = False) -> TextColumn:
    return TextColumn.of_offsets(STR, *numerals.print_reals(values, is_single))


def print_dates(days: Array, pattern: str | None = None) -> TextColumn:
    zeros = np.broadcast_to(np.int64(0), len(days))
    program = program_of("yyyy-MM-dd" if pattern is None else pattern, False, "UTC", "UTC")
    return TextColumn.of_offsets(STR, *timetext.print_times(days, zeros, zeros, program))


def print_timestamps(moments: Array, zone: str = "UTC", pattern: str | None = None) -> TextColumn:
    """For local times, leave the zone as UTC."""
    offsets = zones.offsets_at(moments, zone)
    if pattern is None:
        return _times(moments, offsets, program_of("yyyy-MM-dd HH:mm:ss", False) + b".\0")
    if "z" not in letters_of(pattern) or not len(moments):
        return _times(moments, offsets, program_of(pattern, False, zone))
    parts = []
    for offset in np.unique(offsets):
        rows = np.flatnonzero(np.broadcast_to(offsets == offset, len(moments)))
        name = str(zones.moment_in(zone, int(moments[rows[0]]) // SECOND).tzname())
        name = zone if name[3:4] in ("+", "-") else name
        parts.append((rows, _times(moments[rows], np.array([offset]), program_of(pattern, False, zone, name))))
    return _stacked([interleaved(parts, len(moments))])


def _times(moments: Array, offsets: Array, program: bytes) -> TextColumn:
    days = (local := moments + offsets) // DAY
    seconds = np.broadcast_to(offsets // SECOND, len(days))
    return TextColumn.of_offsets(STR, *timetext.print_times(days, local - days * DAY, seconds, program))


def print_intervals(values: Array, kind: AnsiIntervalType) -> TextColumn:
    parts: list[TextColumn | str] = [either(values < 0, "INTERVAL '-", "INTERVAL '")]
    rest = abs(values).view(np.uint64)
    for separator, unit in zip(["", *interval_separators(kind)], interval_units(kind), strict=True):
        count = rest // unit
        rest = rest - count * unit
        has_zero = (count < 10) & (SECOND <= unit < DAY)
        parts += [either(has_zero, f"{separator}0", separator), print_decimals(count.view(np.int64))]
    if unit == SECOND:
        # Trimming leaves ".25" of "0.250000", and a lone point of "0.000000".
        fractions = strings(partial(slicing.trim, 3), len(values), print_decimals(rest.view(np.int64), 6), "0")
        parts.append(TextColumn(STR, fractions.data, fractions.starts, fractions.ends - (rest == 0)))
    return joined([*parts, f"' {kind._sql().removeprefix('INTERVAL ')}"], len(values))
