"""What a function that runs in CPython might change behind the back of a kernel, which reads its captures once."""

from __future__ import annotations

import random
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from random import Random
from re import Pattern
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np

from firesteel.compiler.bytecode import operations
from firesteel.shared.accumulators import Accumulator

_MUTATORS = {
    "add", "append", "appendleft", "clear", "difference_update", "discard", "extend", "fill", "heappop", "heappush",
    "heappushpop", "heapreplace", "insert", "insort", "intersection_update", "pop", "popitem", "popleft", "put",
    "remove", "reverse", "setattr", "setdefault", "shuffle", "sort", "subtract", "update", "__setitem__",
}  # fmt: skip
_STORES = {"store_subscr", "delete_subscr", "store_attr", "delete_attr"}
_REBINDINGS = {"store_global", "delete_global", "store_attr"}
_SCALARS = (int, float, str, bytes, NoneType, np.generic)
_UNCHANGING = (*_SCALARS, tuple, frozenset, type, ModuleType, FunctionType, BuiltinMethodType, Pattern, Accumulator)
_MAX_OBJECTS, _MAX_ITEMS = 2000, 32


class Footprint(NamedTuple):
    """Both sets hold names of variables, ids of objects, and the class Random for any random generator."""

    uses: set[Hashable]
    changes: set[Hashable]
    mutates: bool  # whether it changes anything in place, even its own locals; it may then change all that it uses


def footprint(*functions: Any) -> Footprint:
    used: set[Hashable] = set()
    rebound: set[Hashable] = set()
    reached, pending, mutates = {id(function): function for function in functions}, list(functions), False
    while pending and len(reached) < _MAX_OBJECTS:
        found = pending.pop()
        if isinstance(found, FunctionType):
            for name, argument, _ in operations(found.__code__):
                if name in _REBINDINGS or (name == "store_deref" and argument in found.__code__.co_freevars):
                    rebound.add(argument)
                mutates |= name in _STORES or (name == "binary_op" and argument.endswith("="))
            used |= _names(found)
        mutates |= isinstance(found, BuiltinMethodType) and found.__name__ in _MUTATORS
        if isinstance(found, Random) or found is random:
            rebound.add(Random)
        fresh = {id(other): other for other in _references(found) if id(other) not in reached}
        reached |= fresh
        pending += fresh.values()
    mutates |= not _MUTATORS.isdisjoint(used)
    objects = {key for key, found in reached.items() if not isinstance(found, _UNCHANGING)}
    return Footprint(used | rebound | objects, rebound | objects if mutates else rebound, mutates)


def are_entangled(earlier: Sequence[Any], later: Sequence[Any]) -> bool:
    """Whether it might show if the earlier functions ran some rows ahead of the later ones."""
    first, second = footprint(*earlier), footprint(*later)
    return bool(first.changes & second.uses or second.changes & first.uses)


def is_immutable(record: Any) -> bool:
    return all(map(is_immutable, record)) if isinstance(record, tuple) else isinstance(record, _SCALARS)


def _names(function: FunctionType) -> set[str]:
    return {
        op.argument for op in operations(function.__code__) if op.name.startswith("load") and type(op.argument) is str
    }


def _references(value: Any) -> Iterator[Any]:
    if isinstance(value, FunctionType):
        yield from (value.__globals__[name] for name in _names(value) if name in value.__globals__)
        yield from value.__defaults__ or ()
        for cell in value.__closure__ or ():
            with suppress(ValueError):
                yield cell.cell_contents
    elif isinstance(value, MethodType | BuiltinMethodType):
        yield from (value.__self__, getattr(value, "__func__", None))
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, list | tuple | dict):
        if len(value) <= _MAX_ITEMS:
            yield from value.values() if isinstance(value, dict) else value
    elif not isinstance(value, ModuleType) and not _is_library_class(value):
        yield type(value)
        yield from getattr(value, "__dict__", {}).values()


def _is_library_class(value: Any) -> bool:
    """Whether `value` is one of the standard library's classes, which know nothing of the user's objects."""
    return isinstance(value, type) and value.__module__.partition(".")[0] in (
        *sys.stdlib_module_names,
        "firesteel",
        "numpy",
    )
