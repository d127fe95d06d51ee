"""Which Python objects can change, what lies inside them, and which of the libraries' callables change them."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from random import Random
from re import Pattern
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

from firesteel.shared.accumulators import Accumulator
from firesteel.shared.broadcast import Broadcast

# These change their receiver.
CHANGING_METHODS = {
    "add", "append", "appendleft", "byteswap", "clear", "difference_update", "discard", "extend", "extendleft", "fill",
    "frombytes", "fromlist", "get_nowait", "insert", "intersection_update", "move_to_end", "pop", "popitem", "popleft",
    "put", "put_nowait", "remove", "resize", "reverse", "rotate", "setdefault", "sort", "subtract",
    "symmetric_difference_update", "update", "__delitem__", "__iadd__", "__setattr__", "__setitem__",
}  # fmt: skip
# These change an argument.
CHANGING_FUNCTIONS = {
    "at", "copyto", "delattr", "delitem", "fill_diagonal", "heapify", "heappop", "heappush", "heappushpop",
    "heapreplace", "iadd", "iand", "iconcat", "imul", "insort", "insort_left", "insort_right", "ior", "isub",
    "itruediv", "ixor", "methodcaller", "pack_into", "place", "put", "put_along_axis", "putmask", "setattr", "setitem",
    "shuffle",
}  # fmt: skip

SCALARS = (int, float, str, bytes, NoneType, np.generic)
_NATIVE_CODE = (BuiltinFunctionType, np.ufunc, type(np.dot))
CODE = (type, ModuleType, FunctionType, *_NATIVE_CODE)
LIBRARIES = {*sys.stdlib_module_names, "firesteel", "numpy"}


def is_immutable(record: Any) -> bool:
    return all(map(is_immutable, record)) if isinstance(record, tuple) else isinstance(record, SCALARS)


def is_inert(value: Any) -> bool:
    """Whether no task can tell what another function has done with `value`."""
    return isinstance(value, (*SCALARS, Pattern, Accumulator, TextIOWrapper)) or type(value).__module__ == "logging"


def changes_with_use(value: Any) -> bool:
    return isinstance(value, Random | Iterator) or str(type(value).__module__).startswith("numpy.random")


def is_from_library(value: Any) -> bool:
    """Whether `value` is a library's class, function or module, whose code knows nothing of the user's variables."""
    if isinstance(value, _NATIVE_CODE) or not isinstance(value, CODE):
        return isinstance(value, _NATIVE_CODE)
    origin = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(origin).partition(".")[0] in LIBRARIES


def members(value: Any) -> Iterable[Any]:
    """What a container holds, or another object refers to. Classes, modules and functions are left shut."""
    if isinstance(value, dict) and type(value).__module__ in ("builtins", "collections"):
        return value.values()
    if isinstance(value, list | tuple | set | frozenset) and type(value).__module__ == "builtins":
        return value
    if isinstance(value, Broadcast):
        return [vars(value).get("value")]
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else [value.base]
    return () if isinstance(value, CODE) else gc.get_referents(value)


def _parts(objects: Iterable[Any]) -> Iterator[Any]:
    """`objects` and all that is inside them, other than scalars and code, once for each place that holds it."""
    seen: dict[int, Any] = {}
    level = list(objects)
    while level:
        plain = {kind for kind in {*map(type, level)} if issubclass(kind, SCALARS + CODE)}
        level = [own for own in level if type(own) not in plain and not is_inert(own)]
        yield from level
        fresh = {id(own): own for own in level if id(own) not in seen}
        seen |= fresh
        level = [part for own in fresh.values() for part in members(own)]


def mutable_parts(objects: Iterable[Any]) -> set[int]:
    """The ids of those of `objects` that can change, and of all that can inside them."""
    return {id(own) for own in _parts(objects) if not isinstance(own, tuple | frozenset)}


def has_repeats(whole: Any) -> bool:
    """Whether `whole` holds something that can change in two places, as `[[0]] * 2` does. A column can't."""
    ids = [id(own) for own in _parts([whole]) if not is_immutable(own)]
    return len(set(ids)) < len(ids)
