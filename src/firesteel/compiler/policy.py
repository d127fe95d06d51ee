"""When to compile. This stays light: a small job loads nothing else of the compiler."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from firesteel.errors import FiresteelError

# With fewer rows than this on a rank, CPython is done before a kernel could be.
MIN_ROWS = 50_000


def compile_mode(override: str | None) -> str:
    mode = override or os.environ.get("FIRESTEEL_COMPILE") or "auto"
    if mode not in ("auto", "always", "off"):
        raise FiresteelError(f"FIRESTEEL_COMPILE must be auto, always or off, not {mode!r}")
    return mode


def reason_to_interpret(mode: str, rows: int) -> str | None:
    if mode == "off":
        return "compilation is off"
    return "too few rows to be worth compiling" if mode == "auto" and rows < MIN_ROWS else None


def label(function: Any) -> str:
    """How a Report names a function."""
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", None) or type(function).__name__
    code = getattr(function, "__code__", None)
    return f"{name} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})" if code else name
