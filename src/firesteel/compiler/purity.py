"""What a function that runs in CPython might change behind the back of a kernel, which reads its captures once."""

from __future__ import annotations

import random
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from re import Pattern
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np

from firesteel.compiler.bytecode import Op, operations
from firesteel.shared.accumulators import Accumulator

MUTATORS = {
    "add", "append", "appendleft", "clear", "difference_update", "discard", "extend", "fill", "heappop", "heappush",
    "heappushpop", "heapreplace", "insert", "insort", "intersection_update", "pop", "popitem", "popleft", "put",
    "remove", "reverse", "setattr", "setdefault", "shuffle", "sort", "subtract", "update", "__setitem__",
}  # fmt: skip
_STORES = {"store_subscr", "delete_subscr", "store_attr", "delete_attr"}
_FRESH = {"load_const", "build_list", "build_empty_list", "build_map", "build_set", "build_string"}
_SCALARS = (int, float, str, bytes, NoneType, np.generic)
UNCHANGING = (*_SCALARS, tuple, frozenset, type, ModuleType, FunctionType, BuiltinMethodType, Pattern, Accumulator)
_LIBRARIES = {*sys.stdlib_module_names, "firesteel", "numpy"}
_DRAWS = set(random.__all__) - {"seed", "Random"}
_MAX_OBJECTS, _MAX_ITEMS = 2000, 32


class Footprint(NamedTuple):
    """Both sets hold ids of objects, names of variables, and ".name" for an attribute."""

    uses: set[Hashable]
    changes: set[Hashable]
    mutates: bool  # whether it changes anything in place, even what it made itself


def reach(functions: Sequence[Any], through_code: bool = True) -> list[Any]:
    """The functions, and the objects that they can get at."""
    reached, pending = {id(function): function for function in functions}, list(functions)
    while pending and len(reached) < _MAX_OBJECTS:
        if isinstance(found := pending.pop(), FunctionType) and not through_code:
            continue
        fresh = {id(other): other for other in _references(found) if id(other) not in reached}
        reached |= fresh
        pending += fresh.values()
    return list(reached.values())


def footprint(*functions: Any) -> Footprint:
    """Judged by syntax: code that changes one object that it may not have made may change all that it reaches."""
    used: set[Hashable] = set()
    changed: set[Hashable] = set()
    reached = reach(functions)
    targets: list[bool] = []
    for found in reached:
        if isinstance(found, FunctionType) and not is_from_library(found):
            ops = list(operations(found.__code__))
            used |= {f".{op.argument}" for op in ops if op.name == "load_attr"} | _names(found)
            ops = _without_initialising(ops, found.__code__)
            changed |= _rebound(ops, found.__code__)
            targets += _mutations(ops, found.__code__)
        elif isinstance(found, BuiltinMethodType | FunctionType) and found.__name__ in MUTATORS:
            targets += [False] * (getattr(found, "__module__", "") != "_operator")
        if draws_from_numpy(found):
            changed.add("numpy.random")
        if isinstance(found, random.Random):
            changed.add(id(found))
    objects = {id(found) for found in reached if not isinstance(found, UNCHANGING)}
    return Footprint(used | changed | objects, changed if all(targets) else changed | objects, bool(targets))


def draws_from_numpy(value: Any) -> bool:
    if isinstance(value, FunctionType) and not is_from_library(value):
        names = value.__code__.co_names + tuple(_names(value))
        has_numpy = "numpy" in names or any(found is np for found in _references(value))
        return "numpy.random" in names or (has_numpy and "random" in names)
    is_named = isinstance(value, ModuleType | BuiltinMethodType | MethodType) or type(value).__name__.startswith(
        "cython"
    )
    origin = getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", "") if is_named else ""
    return str(origin).startswith("numpy.random")


def _without_initialising(ops: list[Op], code: CodeType) -> list[Op]:
    """Leaves out `self.x = ...` in `__init__`, which changes nothing that anyone else holds yet."""
    if code.co_name != "__init__" or not code.co_argcount:
        return ops
    own = ("load_fast", code.co_varnames[0])
    return [op for at, op in enumerate(ops) if op.name != "store_attr" or ops[at - 1][:2] != own]


def _rebound(ops: list[Op], code: CodeType) -> set[Hashable]:
    return {
        f".{argument}" if name == "store_attr" else argument
        for name, argument, _ in ops
        if name in ("store_global", "delete_global", "store_attr")
        or (name == "store_deref" and argument in code.co_freevars)
    }


def _mutations(ops: list[Op], code: CodeType) -> Iterator[bool]:
    """For each change in place, whether its target is plainly a local that holds only what the function made."""

    def is_in_place(op: Op) -> bool:
        return op.name == "binary_op" and op.argument.endswith("=")

    stores = [(op.argument, at) for at, op in enumerate(ops) if op.name == "store_fast"]
    borrowed = {name for name, at in stores if not (is_in_place(ops[at - 1]) or _stores_fresh(ops, at))}
    parameters = {name for op in ops if isinstance(op.argument, CodeType) for name in _parameters(op.argument)}
    own = {name for name, _ in stores} - borrowed - parameters - _parameters(code)

    def is_own(op: Op, verb: str) -> bool:
        return op.name == verb and op.argument in own

    for at, op in enumerate(ops):
        if is_in_place(op):
            yield is_own(ops[at + 1], "store_fast")
        elif op.name in _STORES:
            yield op.name == "store_subscr" and ops[at - 1].name == "load_fast" and is_own(ops[at - 2], "load_fast")
        elif op.name in ("load_method", "load_attr") and op.argument in MUTATORS:
            yield is_own(ops[at - 1], "load_fast")
        elif op.name == "load_global" and op.argument == "setattr":
            yield False


def _stores_fresh(ops: list[Op], at: int) -> bool:
    """Whether the store at `at` is of a constant or a new container, alone or as in `found, total = [], 0`."""
    if ops[at - 1].name in _FRESH and ops[at + 1].name != "store_fast":
        return True
    first = last = at
    while ops[first - 1].name == "store_fast":
        first -= 1
    while ops[last + 1].name == "store_fast":
        last += 1
    if ops[first - 1].name == "unpack_sequence":
        return ops[first - 2].name == "load_const"
    sources = [op for op in ops[:first] if op.name != "swap"][first - last - 1 :]
    return all(op.name == "load_const" or (op.name in _FRESH and not op.argument) for op in sources)


def _parameters(code: CodeType) -> set[str]:
    return set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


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
        names = set() if is_from_library(value) else _names(value)
        found = [value.__globals__[name] for name in names if name in value.__globals__]
        yield from found
        if names & _DRAWS and ("random" in names or any(module is random for module in found)):
            yield random.random.__self__  # type: ignore[attr-defined]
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
    elif not isinstance(value, ModuleType) and not is_from_library(value):
        yield from value.__bases__ if isinstance(value, type) else [type(value)]
        yield from getattr(value, "__dict__", {}).values()


def is_from_library(value: Any) -> bool:
    """Whether `value` is a library's class or function, whose code knows nothing of the user's variables."""
    return isinstance(value, type | FunctionType) and str(value.__module__).partition(".")[0] in _LIBRARIES
