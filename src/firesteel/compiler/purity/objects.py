"""Which Python objects can change, what lies inside them, and which of the libraries' callables change them."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from io import TextIOWrapper
from itertools import chain, islice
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
# A longer container stands for all that it holds, of which only a sample is looked at.
_MAX_SEARCHED, _SAMPLED = 20_000, 1000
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
    if isinstance(value, CODE):
        return ()
    attributes = vars(value) if type(value).__dictoffset__ else {}
    return [*attributes.values(), *[own for own in gc.get_referents(value) if own is not attributes]]


def _is_large(value: Any) -> bool:
    return isinstance(value, list | dict | set | tuple) and len(value) > _MAX_SEARCHED


def _sampled(value: Any) -> Iterable[Any]:
    return islice(members(value), _SAMPLED) if _is_large(value) else members(value)


def inside(whole: Any) -> Iterable[Any]:
    """What changes when some part of `whole` does. A part of an array or an instance may be a view of it."""
    if not isinstance(whole, list | dict | set):
        return [whole]
    if not _is_large(whole):
        return members(whole)
    kinds = {*map(type, members(whole))}
    if kinds == {tuple}:
        kinds = {*map(type, chain.from_iterable(members(whole)))}
    return [] if all(issubclass(kind, SCALARS) for kind in kinds) else [whole]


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
        level = [part for own in fresh.values() for part in _sampled(own)]


def _can_change(kind: type, by_assignment: bool) -> bool:
    if any(hasattr(kind, name) for name in CHANGING_METHODS - {"__setattr__"}) or issubclass(kind, Random | Iterator):
        return True
    has_attributes = kind.__dictoffset__ or any(vars(own).get("__slots__") for own in kind.__mro__)
    is_numpy_generator = str(kind.__module__).startswith("numpy.random")
    return is_numpy_generator or bool(by_assignment and has_attributes and not issubclass(kind, Enum))


def _changeable(objects: Iterable[Any], by_assignment: bool) -> list[int]:
    parts = list(_parts(objects))
    kinds = {kind for kind in {*map(type, parts)} if _can_change(kind, by_assignment)}
    return [id(own) for own in parts if type(own) in kinds]


def mutable_parts(objects: Iterable[Any], by_assignment: bool = True) -> set[int]:
    """The ids of what can change among and inside `objects`: in place, or also by assignment to an attribute."""
    return set(_changeable(objects, by_assignment))


def has_repeats(whole: Any) -> bool:
    """Whether `whole` holds something that can change in two places, as `[[0]] * 2` does. A column can't."""
    ids = _changeable([whole], True)
    return len(set(ids)) < len(ids)
