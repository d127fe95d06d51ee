"""Whether a reducer and the functions that feed it share something that one of them changes.

If so they run a record at a time, which is slow, so this asks for more evidence than `purity.footprint`: a change
whose target starts with the name of a global or a captured variable, or of something that may stand for one.
"""

from __future__ import annotations

import dis
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from random import Random
from types import CodeType, FunctionType
from typing import Any

from firesteel.compiler.purity import MUTATORS, UNCHANGING, draws_from_numpy, is_from_library, reach

_OUTER = ("LOAD_GLOBAL", "LOAD_DEREF")
_STORES = ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_ATTR")


def reads_changes(reducers: Sequence[Any], others: Sequence[Any]) -> bool:
    """Whether it might show if `others` ran ahead of `reducers`."""
    first, second = _Side(reducers), _Side(others)
    return bool(first.changes & second.uses or second.changes & first.uses)


class _Side:
    """Both sets hold the ids of objects and the names of variables."""

    def __init__(self, functions: Sequence[Any]) -> None:
        reached = reach(functions)
        self.uses: set[Hashable] = set(map(id, reached))
        self.changes: set[Hashable] = {id(own) for own in reached if isinstance(own, Random)}
        if any(map(draws_from_numpy, reached)):
            self.changes.add("numpy.random")
        changes_arguments = False
        for function in reached:
            if isinstance(function, FunctionType) and not is_from_library(function):
                changes_arguments |= self._scan(function) and all(function is not own for own in functions)
        if changes_arguments:
            # What classes hold, such as a dataclass's table of fields, isn't passed as an argument.
            held = set(map(id, reach([own for own in reached if isinstance(own, type)], through_code=False)))
            self.changes.update(id(own) for own in reached if _is_data(own) and id(own) not in held)
        self.uses |= self.changes

    def _scan(self, function: FunctionType) -> bool:
        """Gives whether it changes one of its arguments, other than the `self` of `__init__`."""
        outer, code = _variables(function), function.__code__
        parameters = code.co_varnames[code.co_name == "__init__" : code.co_argcount + code.co_kwonlyargcount]
        changes_arguments = False
        for ops in _instructions(code):
            self.uses.update(op.argval for op in ops if op.opname in _OUTER and op.argval in outer)
            self.changes.update(
                op.argval for op in ops if op.opname in ("STORE_GLOBAL", "STORE_DEREF") and op.argval in outer
            )
            for name, is_store in _targets(ops):
                changes_arguments |= name in parameters
                if name in outer and (_is_data(outer[name]) or is_store) and name not in code.co_varnames:
                    self.changes.update(
                        id(own)
                        for own in reach([outer[name]], through_code=False)
                        if _is_data(own) or own is outer[name]
                    )
        return changes_arguments


def _is_data(value: Any) -> bool:
    return not isinstance(value, UNCHANGING) and not hasattr(value, "__get__")


def _variables(function: FunctionType) -> dict[str, Any]:
    found = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def _instructions(code: CodeType) -> Iterator[list[dis.Instruction]]:
    yield [part for op in dis.get_instructions(code) if op.opname != "PUSH_NULL" for part in _unpaired(op)]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _unpaired(op: dis.Instruction) -> list[dis.Instruction]:
    """Python 3.13 fuses two loads or stores of variables, and keeps only the first one's place in the source."""
    if not (op.opname.count("_FAST") == 2 and isinstance(op.argval, tuple)):
        return [op]
    first, second = [f"{name}_FAST" for name in op.opname.split("_")[::2]]
    return [
        op._replace(opname=first, argval=op.argval[0]),
        op._replace(opname=second, argval=op.argval[1], positions=None),
    ]


def _start(op: dis.Instruction) -> tuple[int | None, int | None] | None:
    return op.positions and (op.positions.lineno, op.positions.col_offset)


def _targets(ops: list[dis.Instruction]) -> Iterator[tuple[str, bool]]:
    """The variable with which each changed expression starts, and whether the change is an assignment."""
    loads = [op for op in ops if op.opname in _OUTER or op.opname.startswith("LOAD_FAST")]
    roots = {_start(op): op.argval for op in loads if op.positions}
    unplaced = None
    sources: dict[str, set[str]] = {}  # `row = table[key]` makes `row` stand for `table`
    for at, op in enumerate(ops):
        names, unplaced = [], op.argval if op.opname == "LOAD_FAST" and not op.positions else unplaced
        if op.opname == "STORE_FAST" and (source := roots.get(_start(ops[at - 1]), unplaced)):
            sources.setdefault(op.argval, set()).update({source, *sources.get(source, ())})
        elif op.opname in _STORES or (op.opname == "BINARY_OP" and op.argrepr.endswith("=")):
            names = [roots.get(_start(op), unplaced)]
        elif op.opname in ("LOAD_METHOD", "LOAD_ATTR", "LOAD_GLOBAL") and op.argval in MUTATORS:
            # A method changes its receiver, and a function such as `heappush` its first argument.
            is_function = op.argval.startswith(("heap", "insort", "shuffle", "setattr"))
            names = [roots.get(_start(ops[at + 1] if is_function else op), unplaced)]
        for name in filter(None, names):
            is_rebinding = op.opname == "BINARY_OP" and ops[at + 1].opname == "STORE_FAST"
            for own in [name] if is_rebinding else [name, *sources.get(name, ())]:
                yield own, op.opname in _STORES
