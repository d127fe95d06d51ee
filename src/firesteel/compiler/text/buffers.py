"""An empty io.StringIO that is written to, directly or by csv.writer."""

from __future__ import annotations

import csv
from typing import Any

from firesteel.compiler.dispatch import builtin, known, length
from firesteel.compiler.tables import function, method
from firesteel.compiler.text import views
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Static, Unsupported, Value


class Buffer(Static):
    def __init__(self, t: Trace) -> None:
        self.kind, self.builder = Buffer, views.Builder(t)


@method(Buffer, "write")
def _write(t: Trace, buffer: Buffer, text: Value, /) -> Value:
    buffer.builder.add(text)
    return builtin(t, len, text)


method(Buffer, "getvalue")(lambda t, buffer: buffer.builder.text())


class _Writer(Static):
    def __init__(self, buffer: Buffer, delimiter: str, ending: str) -> None:
        self.kind, self.buffer, self.delimiter, self.ending = _Writer, buffer, delimiter, ending


@function(csv.writer)
def _writer(t: Trace, buffer: Value, /, **dialect: Value) -> Value:
    given = {name: known(value, "a CSV dialect") for name, value in dialect.items()}
    delimiter, ending = given.pop("delimiter", ","), given.pop("lineterminator", "\r\n")
    if not isinstance(buffer, Buffer) or given or delimiter not in [*",;|\t"] or ending not in ("", "\n", "\r\n"):
        raise Unsupported("csv.writer() with these arguments")
    return _Writer(buffer, delimiter, ending)


def _line(row: Any, delimiter: str) -> str:
    fields = []
    for value in row:
        text = "" if value is None else str(value)
        fields.append('"' + text.replace('"', '""') + '"' if delimiter in text or '"' in text else text)
    return delimiter.join(fields)


@method(_Writer, "writerow")
def _write_row(t: Trace, writer: _Writer, row: Value, /) -> Value:
    with t.uncaught():
        line = views.checked(t, builtin(t, _line, row, t.constant(writer.delimiter)), str)
    # An empty line is a special case, and how line breaks are quoted has changed from one Python to another.
    t.guard(length(t, line) > 0)
    for mark in "\r\n":
        t.guard(views.find(t, line, views.literal(t, mark)) < 0)
    return _write(t, writer.buffer, views.concatenate(t, [line, views.literal(t, writer.ending)]))
