"""Parts of JSON documents, picked out by paths such as `$.a[0]['b c'][*]`, a column at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from enum import Enum

import numpy as np

from firesteel._ext import documents
from firesteel._ext.tape import Kind
from firesteel.columns import STR, Column, NoneColumn, SeqColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import SparkRuntimeException
from firesteel.sql.formats.json_records import JsonParser, texts_in
from firesteel.sql.formats.options import Options
from firesteel.sql.runtime.parsing import parse_doubles
from firesteel.sql.runtime.printing import joined, listed, print_reals, texts_of
from firesteel.sql.runtime.values import dense, interleaved, nulled, of_numbers, present, spread
from firesteel.sql.types import STRING

# A key, an index, or None for all of an array's items.
Step = str | int | None
_STEP = r"\.([^.\[*][^.\[]*)|\['([^'?]+)'\]|\[([0-9]+|\*)\]"


class _Style(Enum):
    RAW = "a string has no quotes"
    QUOTED = "JSON"
    FLAT = "JSON, with arrays spliced into the one around them"


def steps_of(path: str) -> list[Step] | None:
    """None if it is no path."""
    if not re.fullmatch(rf"\$(?:{_STEP})*+", path):
        return None
    return [key or quoted or (None if at == "*" else int(at)) for key, quoted, at in re.findall(_STEP, path)]


class StringParser(JsonParser):
    """For the functions. Unlike a file's reader, they ignore what follows a document, and print its parts anew."""

    def _mended(self, text: str) -> str:
        text = super()._mended(text).lstrip()
        try:
            text = text[: json.JSONDecoder(parse_int=str).raw_decode(text)[1]]
        except ValueError:
            return ""
        except RecursionError:
            pass
        if documents.parse(texts_of([text]))[1][0]:
            raise SparkRuntimeException("A JSON document is nested over 64 deep, or has a number of over 640 digits")
        return text

    def _strings(self, values: documents.Values) -> Column:
        return _printed(values, _Style.RAW)


def _parsed(texts: TextColumn) -> tuple[documents.Values, Array]:
    return StringParser(Options({"allowUnquotedControlChars": True}, "JSON")).documents(texts)


def extracted(steps: Sequence[Step], texts: TextColumn) -> Column:
    values, failed = _parsed(texts)
    return nulled(_follow(values, steps, _Style.RAW), failed)


def members(names: Sequence[str | None], texts: TextColumn) -> list[Column]:
    values = _parsed(texts)[0]
    return [NoneColumn(texts.length) if name is None else _follow(values, [name], _Style.RAW) for name in names]


def array_lengths(texts: TextColumn) -> Column:
    values = _parsed(texts)[0]
    return nulled(of_numbers(values.sizes()), values.kinds() != Kind.LIST)


def object_keys(texts: TextColumn) -> Column:
    values = _parsed(texts)[0]
    children, offsets = values.children(Kind.DICT)
    keys = texts_in(children.take(np.arange(0, len(children), 2)))
    return nulled(SeqColumn.of_offsets(keys, offsets), values.kinds() != Kind.DICT)


def _follow(values: documents.Values, steps: Sequence[Step], style: _Style) -> Column:
    """What the rest of a path leads to from each value, or null."""
    if not len(values):
        return NoneColumn(0)
    if not steps:
        return _printed(values, style)
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        (found,) = values.members(documents.Names([step.encode()]))
        rows = np.flatnonzero(found.kinds() != Kind.NONE)
        return spread(_follow(found.take(rows), rest, style), rows, len(values))
    items, offsets = values.children(Kind.LIST)
    has_wildcard_next = bool(rest) and rest[0] is None
    if step is not None:
        rows = np.flatnonzero(np.diff(offsets) > step)
        chosen = items.take(offsets[rows] + step if len(rows) else rows)
        return spread(_follow(chosen, rest, _Style.QUOTED if has_wildcard_next else style), rows, len(values))
    inner = _Style.FLAT if has_wildcard_next or style is _Style.FLAT else _Style.QUOTED
    lists, counts = _listed(_follow(items, rest[has_wildcard_next:], inner), offsets)
    is_bare = (counts == 1) & (style is not _Style.QUOTED and not has_wildcard_next)
    lists = joined(["[", lists, "]"], len(values))
    return nulled(TextColumn(STR, lists.data, lists.starts + is_bare, lists.ends - is_bare), counts == 0)


def _listed(items: Column, offsets: Array) -> tuple[TextColumn, Array]:
    """The items that aren't null, with commas, and how many they are."""
    rows, texts = present(items, STRING)
    offsets = offsets if rows is None else np.searchsorted(rows, offsets)
    return listed(texts, offsets, ","), np.diff(offsets)


def _printed(values: documents.Values, style: _Style) -> Column:
    """As Jackson prints what it has read: without spaces, and with fractions as doubles."""
    kinds = values.kinds()
    groups = [(np.flatnonzero(kinds == kind), kind) for kind in np.flatnonzero(np.bincount(kinds)).tolist()]
    return interleaved([(rows, _printed_alike(values.take(rows), kind, style)) for rows, kind in groups], len(values))


def _printed_alike(values: documents.Values, kind: int, style: _Style) -> Column:
    if kind == Kind.NONE:
        return texts_of(["null"]).take(np.zeros(len(values), np.int64))
    if kind == Kind.FLOAT:
        return print_reals(parse_doubles(texts_in(values))[0])
    if kind == Kind.STR and style is not _Style.RAW:
        return TextColumn.of_offsets(STR, *documents.quoted(texts_in(values)))
    if kind not in (Kind.LIST, Kind.DICT):
        return texts_in(values)
    children, offsets = values.children(kind)
    if kind == Kind.LIST and style is _Style.FLAT:
        lists, counts = _listed(_printed(children, style), offsets)
        return nulled(lists, counts == 0)
    texts = dense(_printed(children, _Style.QUOTED), STRING)
    if kind == Kind.DICT:
        keys = np.arange(0, texts.length, 2)
        texts = joined([texts.take(keys), ":", texts.take(keys + 1)], len(keys))
    opening, closing = "{}" if kind == Kind.DICT else "[]"
    return joined([opening, listed(texts, offsets, ","), closing], len(values))
