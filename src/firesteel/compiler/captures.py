"""Values that a function takes from outside: globals, closure cells, defaults and attributes.

Numbers and text become arguments of the kernel, so a job that changes them each round compiles once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from re import Pattern
from typing import Any

import numpy as np

from firesteel.columns import PADDING
from firesteel.compiler import tables
from firesteel.compiler.ir import I64, PTR
from firesteel.compiler.trace import Trace, encoded
from firesteel.compiler.values import SCALARS, Const, NoneType, Number, Text, Value
from firesteel.records import is_namedtuple

# How to reach a captured object from a stage's list of functions, one accessor after another.
Path = tuple[Callable[[Any], Any], ...]


def follow(functions: Sequence[Any], path: Path) -> Any:
    """A task's own copy of a captured object."""
    found: Any = functions
    for accessor in path:
        found = accessor(found)
    return found


def step_function(t: Trace, functions: Sequence[Any], index: int) -> Value:
    t.step = index
    return capture(t, functions[index], (itemgetter(index),))


def is_static(value: Any) -> bool:
    """Whether `value` is of use only as itself, as a function or a pattern is, and so has no place in a column."""
    return any(map(is_static, value)) if type(value) is tuple else callable(value) or isinstance(value, Pattern)


class NamedTuples:
    """Stands for every namedtuple class in the table of captures."""


def capture(t: Trace, value: Any, path: Path) -> Value:
    tables.load_handlers(value)
    handler = tables.CAPTURES.get(NamedTuples if is_namedtuple(type(value)) else type(value))
    if handler is None:
        return Const(value, path)
    # Ids stand for objects in hints and in `reads`, so the objects must outlive the traces.
    t.hints.cache["captured", id(value)] = value
    result: Value = handler(t, value, path)
    return result


@tables.captured(bool, NoneType, np.bool_)
def _singleton(t: Trace, value: Any, path: Path) -> Value:
    return t.constant(value)


@tables.captured(int, float, np.int64, np.float64)
def _number(t: Trace, value: Any, path: Path) -> Value:
    if type(value) is int and not -(2**63) <= value < 2**63:
        return Const(value, path)
    if t.fixes_captures:
        return t.constant(value)
    number = Number(t.argument(SCALARS[type(value)].layout[0], value), type(value))
    number.known = value
    return number


@tables.captured(str, bytes)
def _text(t: Trace, value: Any, path: Path) -> Value:
    content = np.frombuffer(encoded(value) + bytes(PADDING), np.uint8)
    t.kept.append(content)
    text = Text(t.argument(PTR, content.ctypes.data), t.argument(I64, len(content) - PADDING), type(value))
    text.known = value
    return text
