"""`print`. What a row prints is written only once the row is finished, so a row that is replayed prints once."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.compiler.dispatch import builtin
from firesteel.compiler.effects import Room
from firesteel.compiler.tables import function
from firesteel.compiler.text import views
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Text, Unsupported, Value

_USUAL_BYTES, _MAX_BYTES = 1 << 16, 1 << 28


class _Printed(Room):
    is_ordered = True

    def __init__(self, t: Trace, stream: str) -> None:
        super().__init__(t, _USUAL_BYTES, _MAX_BYTES)
        self._stream, self._buffer, self.flushes = stream, np.empty(0, np.uint8), False
        self.address = t.array(lambda: self._buffer)

    def before(self, arguments: Array, functions: Sequence[Any], rows: int) -> None:
        super().before(arguments, functions, rows)
        self._buffer = np.empty(self.capacity, np.uint8)

    def commit(self) -> None:
        if self.used:
            text = self._buffer[: self.used].tobytes().decode()
            print(text, end="", file=getattr(sys, self._stream), flush=self.flushes)


@function(print, splits=False)
def _print(
    t: Trace, /, *values: Value, sep: Value = NONE, end: Value = NONE, file: Value = NONE, flush: Value = NONE
) -> None:
    if file is not NONE and file.known is not sys.stdout and file.known is not sys.stderr:
        raise Unsupported("printing to a file")
    if t.source is None:
        raise Unsupported("printing in a reducer")
    between, ending = [
        views.literal(t, usual) if given is NONE else given for given, usual in [(sep, " "), (end, "\n")]
    ]
    # CPython would have printed the values before one that raises.
    with t.uncaught():
        pieces = [piece for value in values for piece in (between, builtin(t, str, value))]
        line = views.concatenate(t, [views.checked(t, piece, str) for piece in [*pieces[1:], ending]])
    _write(t, "stderr" if file.known is sys.stderr else "stdout", line).flushes |= flush.known not in (None, False)


def _write(t: Trace, stream: str, text: Text) -> _Printed:
    t.impurities += 1
    printed = t.once((_Printed, stream), lambda: _Printed(t, stream))
    t.copy(printed.address + printed.claim(t, text.size), text.data, text.size)
    return printed
