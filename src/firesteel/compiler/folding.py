"""Text that is built from constants and captures alone is built once, while compiling.

Patterns and translation tables, which must be known by then, are often made that way.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from firesteel.compiler.captures import capture
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Value

# A larger number could make a huge text, perhaps in a branch that no row takes.
_MAX_COUNT = 4096


def folded(t: Trace, operation: Callable[..., Any], *operands: Value) -> Value | None:
    """What the pure `operation` gives, if its operands are known and that is a str or an int."""
    given = [operand.known for operand in operands]
    if all(map(_is_plain, given)):
        with suppress(ArithmeticError, LookupError, AttributeError, TypeError, ValueError):
            if type(result := operation(*given)) in (str, int):
                is_constant = all(operand.is_constant for operand in operands)
                return t.constant(result) if is_constant else capture(t, result, ())
    return None


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(type(item) is str for item in value)
    return type(value) is str or (type(value) is int and value <= _MAX_COUNT)
