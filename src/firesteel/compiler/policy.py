"""When to compile. This stays light: a small job loads nothing else of the compiler."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from opcode import opmap
from types import CodeType, FunctionType
from typing import Any

from firesteel.errors import FiresteelError

# With fewer rows than this on a rank, CPython is done before a kernel could be.
MIN_ROWS = 50_000
# The same, once the compiler has been imported. The Stopwatch would get there too, but only after its time is lost.
MIN_ROWS_LATER = 15_000
# Fewer rows are compiled all the same if a batch of them is larger than this, or once they have taken this long.
MAX_BYTES, MAX_SECONDS = 1 << 19, 0.05
_LONG_LOOP = 50_000


class Stopwatch:
    """The time that some functions have taken in CPython, on input that seemed small."""

    seconds = 0.0


def compile_mode(override: str | None) -> str:
    mode = override or os.environ.get("FIRESTEEL_COMPILE") or "auto"
    if mode not in ("auto", "always", "off"):
        raise FiresteelError(f"FIRESTEEL_COMPILE must be auto, always or off, not {mode!r}")
    return mode


def reason_to_interpret(mode: str, rows: int, spent: Stopwatch) -> str | None:
    if mode == "off":
        return "compilation is off"
    least = MIN_ROWS_LATER if "firesteel.compiler.kernel" in sys.modules else MIN_ROWS
    is_small = rows < least and spent.seconds <= MAX_SECONDS
    return "too few rows to be worth compiling" if mode == "auto" and is_small else None


@lru_cache(256)
def _stopwatch(_codes: tuple[Any, ...]) -> Stopwatch:
    return Stopwatch()


def stopwatch(functions: Sequence[Any]) -> Stopwatch:
    """One for the same code in every stage, so that an iterative job on little data comes to compile too."""
    codes = tuple([getattr(function, "__code__", None) or label(function) for function in functions])
    return _stopwatch(codes)


def has_loop(function: Any) -> bool:
    """Whether `function` has a loop, a comprehension or an inner function."""
    if not isinstance(function, FunctionType):
        return False
    code = function.__code__
    return opmap["FOR_ITER"] in code.co_code[::2] or any(isinstance(constant, CodeType) for constant in code.co_consts)


def _unwrapped(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    return function


def loops_long(function: Any) -> bool:
    """Whether `function` seems to run a long `range` loop, so that even one record is worth a kernel."""
    function = _unwrapped(function)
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
    function = _unwrapped(function)
    name = getattr(function, "__name__", None) or type(function).__name__
    code = getattr(function, "__code__", None)
    return f"{name} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})" if code else name
