"""json.dumps, and csv.reader over lines."""

from __future__ import annotations

import csv
import io
import json
import string
from functools import partial

from firesteel.compiler.dispatch import (
    Stepper,
    builtin,
    call_method,
    for_each,
    get_item,
    iterate,
    known,
    name_of,
    number,
)
from firesteel.compiler.ir import I64, Block
from firesteel.compiler.library.arithmetic import is_finite
from firesteel.compiler.sequences import List, Literal, as_seq
from firesteel.compiler.tables import function
from firesteel.compiler.text import views
from firesteel.compiler.text.documents import Parsed
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.text.formatting import quoted
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Dead, NoneType, Static, Text, Tuple, Unsupported, Value


@function(json.dumps, splits=False)
def _dumps(t: Trace, obj: Value, *, ensure_ascii: Value | None = None, separators: Value = NONE) -> Value:
    escapes = True if ensure_ascii is None else known(ensure_ascii, "ensure_ascii")
    comma, colon = [views.literal(t, part) for part in known(separators, "separators") or (", ", ": ")]
    in_python = partial(call_python, t, json.JSONEncoder(ensure_ascii=bool(escapes)).encode, str)

    def enclosed(brackets: str, pieces: Value) -> Value:
        inner = call_method(t, comma, "join", pieces)
        return call_method(
            t, views.literal(t, ""), "join", Tuple([t.constant(brackets[0]), inner, t.constant(brackets[1])])
        )

    def member(pair: Value) -> Value:
        key, value = get_item(t, pair, t.constant(0)), get_item(t, pair, t.constant(1))
        if key.kind not in (str, int):
            raise Unsupported(f"json.dumps() of a key of {name_of(key)}")
        return call_method(t, colon, "join", Tuple([dump(builtin(t, str, key)), t.split(dump, value)]))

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
        pieces = List.empty(t)
        if value.kind in (dict, Parsed):
            for_each(t, call_method(t, value, "items"), lambda pair: pieces.append(t, member(pair)))
            return enclosed("{}", pieces)
        if value.kind not in (list, tuple):
            raise Unsupported(f"json.dumps() of {name_of(value)}")
        if isinstance(fixed := as_seq(t, value), Literal):
            return enclosed("[]", Tuple([t.split(dump, item) for item in fixed.items]))
        for_each(t, value, lambda item: pieces.append(t, t.split(dump, item)))
        return enclosed("[]", pieces)

    return t.split(dump, obj)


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
def _text_file(t: Trace, text: Value, /) -> Value:
    if not isinstance(text, Text) or text.kind is not str:
        raise Unsupported("io.StringIO() of something other than str")
    return TextFile(t, text)


@function(csv.reader)
def _reader(t: Trace, source: Value, /, *, delimiter: Value | None = None, quotechar: Value | None = None) -> Value:
    marks = [
        usual if mark is None else known(mark, "a CSV dialect") for mark, usual in [(delimiter, ","), (quotechar, '"')]
    ]
    if marks[0] == marks[1] or not all(mark in [*string.punctuation, "\t"] for mark in marks):
        raise Unsupported("this CSV dialect")
    lines = Stepper(partial(source.read_line, t)) if isinstance(source, TextFile) else iterate(t, source)

    def fields(line: Value) -> Value:
        if not isinstance(line, Text) or line.kind is not str:
            raise Dead
        t.guard(line.size < t.argument(I64, csv.field_size_limit()))
        return views.texts(t, *views.allocated(t, "splitting.split_csv", *line.parts, *map(ord, marks)))

    return Stepper(lambda done: t.split(fields, lines.next(t, done)))
