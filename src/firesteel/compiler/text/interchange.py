"""json.dumps, and csv.reader over lines."""

from __future__ import annotations

import csv
import io
import json
import string
from collections import Counter, defaultdict
from functools import partial
from operator import itemgetter
from typing import Any

from firesteel.compiler.captures import capture
from firesteel.compiler.containers.dicts import from_pairs
from firesteel.compiler.containers.mappings import Mapping, Record
from firesteel.compiler.dispatch import (
    Stepper,
    builtin,
    call_method,
    get_item,
    iterate,
    known,
    length,
    name_of,
    number,
)
from firesteel.compiler.folding import folded
from firesteel.compiler.ir import I64, Block, Reg
from firesteel.compiler.library.arithmetic import is_finite
from firesteel.compiler.sequences import List, Literal, as_seq
from firesteel.compiler.tables import function
from firesteel.compiler.text import views
from firesteel.compiler.text.buffers import Buffer
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.text.formatting import listed, quoted
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Dead, NoneType, Static, Text, Unsupported, Value

_AS_TEXT = (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE)


@function(json.dumps)
def _dumps(t: Trace, obj: Value, **options: Value) -> Value:
    given = {name: known(value, name) for name, value in options.items()}
    if not given.keys() <= {"default", "ensure_ascii", "separators", "sort_keys"}:
        raise Unsupported("json.dumps() with these arguments")
    encoder = json.JSONEncoder(**given)
    in_python = partial(call_python, t, encoder.encode, str)

    def dump_key(key: Value) -> Value:
        if key.kind not in (str, int):
            raise Unsupported(f"json.dumps() of a key of {name_of(key)}")
        return folded(t, lambda name: encoder.encode(str(name)), key) or dump(builtin(t, str, key))

    def dump(value: Value) -> Value:
        if value.kind is NoneType:
            return t.constant("null")
        if value.kind is bool:
            return t.choose(number(value), lambda: t.constant("true"), lambda: t.constant("false"))
        if value.kind is int:
            return builtin(t, repr, value)
        if value.kind is float:
            return t.choose(is_finite(t, number(value)), lambda: builtin(t, repr, value), lambda: in_python(value))
        if isinstance(value, Text) and value.kind is str:
            return quoted(t, value, '"', lambda: in_python(value))
        if value.kind not in (list, tuple, dict, Counter, defaultdict):
            raise Unsupported(f"json.dumps() of {name_of(value)}")
        if encoder.sort_keys and isinstance(value, Record) and len(set(map(type, value.values))) == 1:
            value = Record(dict(sorted(value.values.items())), value.site)
        elif encoder.sort_keys and isinstance(value, Mapping):
            pairs = builtin(t, sorted, call_method(t, value, "items"), key=capture(t, itemgetter(0), ()))
            value = builtin(t, dict, pairs)
        return listed(t, value, dump, dump_key, (encoder.item_separator, encoder.key_separator))

    return dump(obj)


class TextFile(Static):
    """An io.StringIO, which only csv.reader can read."""

    def __init__(self, t: Trace, text: Text) -> None:
        self.kind, self.text, self.is_read = TextFile, text, t.slot(text.size.eq(0))

    def read_line(self, t: Trace, done: Block) -> Text:
        """All of the text. If that is several lines, splitting it replays the row."""
        t.jump_if(self.is_read.get(), done)
        self.is_read.set(True)
        return self.text


@function(io.StringIO)
def _text_file(t: Trace, text: Value | None = None, /) -> Value:
    if text is None:
        return Buffer(t)
    if not isinstance(text, Text) or text.kind is not str:
        raise Unsupported("io.StringIO() of something other than str")
    return TextFile(t, text)


@function(csv.reader)
def _reader(t: Trace, source: Value, /, dialect: Value | None = None, **options: Value) -> Value:
    if dialect is not None:
        options["dialect"] = dialect
    try:
        rules = csv.reader([], **{name: known(value, "a CSV dialect") for name, value in options.items()}).dialect
    except (TypeError, ValueError, csv.Error):
        raise Unsupported("this CSV dialect") from None
    delimiter, quote, skips = rules.delimiter, rules.quotechar or '"', rules.skipinitialspace
    marks = [*string.punctuation, "\t", *" " * (not skips)]
    if delimiter == quote or delimiter not in marks or quote not in string.punctuation or rules.quoting not in _AS_TEXT:
        raise Unsupported("this CSV dialect")
    # The splitter knows only Excel's rules, so a line replays if it has a character for which those differ.
    is_usual = rules.quoting != csv.QUOTE_NONE and rules.doublequote and not rules.strict
    unusual = [own for own in (rules.escapechar, None if is_usual else quote) if own]
    lines = Stepper(partial(source.read_line, t)) if isinstance(source, TextFile) else iterate(t, source)

    def has(line: Text, mark: str) -> Reg:
        return views.find(t, line, views.literal(t, mark)) >= 0

    def fields(line: Value) -> Value:
        if not isinstance(line, Text) or line.kind is not str:
            raise Dead
        t.guard(line.size < t.argument(I64, csv.field_size_limit()))
        for mark in unusual:
            t.replay_if(has(line, mark))
        found = views.texts(t, *views.allocated(t, "splitting.split_csv", *line.parts, ord(delimiter), ord(quote)))
        if not skips:
            return found
        with t.when(has(line, quote)):
            t.replay_if(has(line, f" {quote}") | has(line, f"{quote} "))
        stripped, space = List.empty(t), views.literal(t, " ")
        t.each(found.iterate(t), lambda field: stripped.append(t, call_method(t, field, "lstrip", space)))
        return stripped

    return Stepper(lambda done: t.split(fields, lines.next(t, done)))


def _field_names(t: Trace, names: Value) -> list[Any]:
    fixed = as_seq(t, names)
    items = fixed.items if isinstance(fixed, Literal) else None
    return known(names, "field names") if items is None else [known(item, "a field name") for item in items]


@function(csv.DictReader)
def _dict_reader(t: Trace, f: Value, fieldnames: Value, **dialect: Value) -> Value:
    rows, names = iterate(t, builtin(t, csv.reader, f, **dialect)), _field_names(t, fieldnames)
    if not names or not all(type(name) is str for name in names):
        raise Unsupported("csv.DictReader() without field names")

    def step(done: Block) -> Value:
        fields = rows.next(t, done)
        t.guard(length(t, fields).eq(len(names)))
        return from_pairs(t, [(t.constant(name), get_item(t, fields, t.constant(at))) for at, name in enumerate(names)])

    return Stepper(step)
