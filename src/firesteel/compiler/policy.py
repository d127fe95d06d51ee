"""When to compile. This stays light: a small job loads nothing else of the compiler."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from firesteel.errors import FiresteelError

# With fewer rows than this on a rank, CPython is done before a kernel could be.
MIN_ROWS = 50_000
# The same, once the compiler has been imported for an earlier stage.
MIN_ROWS_LATER = 15_000
# Fewer rows are compiled all the same if a batch of them is larger than this, or once they have taken this long.
MAX_BYTES, MAX_SECONDS = 1 << 19, 0.05
_LONG_LOOP = 50_000


def compile_mode(override: str | None) -> str:
    mode = override or os.environ.get("FIRESTEEL_COMPILE") or "auto"
    if mode not in ("auto", "always", "off"):
        raise FiresteelError(f"FIRESTEEL_COMPILE must be auto, always or off, not {mode!r}")
    return mode


def reason_to_interpret(mode: str, rows: int) -> str | None:
    if mode == "off":
        return "compilation is off"
    least = MIN_ROWS_LATER if "firesteel.compiler.kernel" in sys.modules else MIN_ROWS
    return "too few rows to be worth compiling" if mode == "auto" and rows < least else None


def loops_long(function: Any) -> bool:
    """Whether `function` seems to run a long `range` loop, so that even one record is worth a kernel."""
    if not isinstance(function, FunctionType):
        return False
    codes, names, values = [function.__code__], set[str](), list(function.__defaults__ or ())
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        names.update(code.co_names)
        values += code.co_consts
    values += map(function.__globals__.get, names)
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            values.append(cell.cell_contents)
    return "range" in names and any(type(value) is int and value >= _LONG_LOOP for value in values)


def label(function: Any) -> str:
    """How a Report names a function."""
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", None) or type(function).__name__
    code = getattr(function, "__code__", None)
    return f"{name} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})" if code else name
