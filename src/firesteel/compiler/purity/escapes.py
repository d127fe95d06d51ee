"""An escape analysis of the objects that functions capture, which finds those that may be changed.

A value is the set of captured objects that it may be, or be a part of. One that is stored, returned or passed to
unknown code has escaped, and whatever comes back from such a place may be any that has. Order is ignored.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from inspect import getattr_static, isroutine
from itertools import islice
from types import FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from firesteel.compiler.purity import objects
from firesteel.compiler.purity.objects import CHANGING_FUNCTIONS, CHANGING_METHODS, CODE, SCALARS, is_from_library
from firesteel.errors import FiresteelError
from firesteel.shared.broadcast import Broadcast


class Source(NamedTuple):
    """The object with this id, or something inside it."""

    id: int
    is_inside: bool


Value = frozenset[Source]
_ESCAPEE = Source(0, True)
FRESH: Value = frozenset()
UNKNOWN: Value = frozenset([_ESCAPEE])

# Two things that change, and have no id: NumPy's own generator, and which keys the captured defaultdicts have.
NUMPY_RANDOM, DEFAULT_KEYS = "numpy.random", "defaultdict keys"

# Data is searched this far for code.
_MAX_OBJECTS, _MAX_ITEMS = 2000, 32
# So many functions of others' installed packages are read. The rest may change whatever they are given.
_MAX_INSTALLED = 12
# Libraries' functions that neither keep nor return any part of their arguments.
_READERS = {"dot", "isinstance", "len", "norm", "print", "repr"}
# Ways to change an attribute other than by a statement.
_REFLECTING = {"setattr", "delattr", "vars", "__dict__", "__setattr__"}


def _package(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


class Heap:
    """Has `follow` apply the code of each function that is reached to its methods, until nothing more is learnt."""

    def __init__(self, functions: Sequence[Any], follow: Callable[[Heap, FunctionType], None]) -> None:
        self.functions = functions
        self.reached: dict[int, Any] = {}
        self.locals: defaultdict[tuple[FunctionType, str], Value] = defaultdict(frozenset)
        self.variables: set[str] = set()  # the globals and closure cells that are read
        self.attributes: set[str] = set()  # the names that are read
        self.rebound: set[Hashable] = set()
        self.mutates = self._is_lost = self._assigns_to_parts = False
        self._named: set[int] = set()  # what was reached other than as a part of something
        self._instances: defaultdict[type, set[Source]] = defaultdict(set)  # of those
        self._opened, self._subscripted, self._escaped, self._changed = (set[Source]() for _ in range(4))
        for function in functions:
            self.value_of(function)
        before = None
        while before != (before := self._progress()):
            for namespace in self._reached(type | ModuleType):
                self._open(namespace)
            for function in self._code():
                follow(self, function)

    def _progress(self) -> tuple[int, ...]:
        sizes = self.reached, self._named, self.attributes, self._escaped
        return *map(len, sizes), sum(map(len, self.locals.values()))

    def _reached(self, kind: Any) -> list[Any]:
        return [own for own in self.reached.values() if isinstance(own, kind)]

    def _code(self) -> list[FunctionType]:
        functions = [own for own in self._reached(FunctionType) if not is_from_library(own)]
        homes = {_package(own) for own in self.functions}
        installed = [
            own for own in functions if "-packages/" in own.__code__.co_filename and _package(own) not in homes
        ]
        if unread := set(installed[_MAX_INSTALLED:]):
            self.assign(UNKNOWN, "")
            self.escape(*[value for (function, _), value in self.locals.items() if function in unread])
        return [own for own in functions if own not in unread]

    def _exactly(self, value: Iterable[Source]) -> list[Any]:
        return [self.reached[own.id] for own in value if own.id and not own.is_inside]

    def _is_loose(self, own: Any) -> bool:
        """Whether code may use `own` without that being seen."""
        return self._is_lost or id(own) not in self._named or Source(id(own), False) in self._escaped

    # The findings

    def ids_changed(self) -> set[Hashable]:
        within = {own for own in self._changed if own.is_inside}
        if _ESCAPEE in self._changed:
            # An object inside another is not bound to the `self` of its methods.
            has_methods = any(not is_from_library(type(own)) and self._is_loose(own) for own in self.reached.values())
            within |= self._escaped | (self._opened if has_methods else set())
        parts = list(self.reached.values()) if self._is_lost else self._exactly(within)
        for whole in [self.reached[own.id] for own in within if own.id and own.is_inside]:
            parts += objects.inside(whole)
        exact = [own for own in self._exactly(self._changed) if not isinstance(own, (tuple, frozenset, *CODE))]
        assigns = self._is_lost or self._assigns_to_parts or not _REFLECTING.isdisjoint(self.attributes)
        return {*map(id, exact), *objects.mutable_parts(parts, assigns)}

    def names_changed(self) -> set[Hashable]:
        tables = self._reached(defaultdict)
        adds_keys = any(self._is_loose(own) or Source(id(own), False) in self._subscripted for own in tables)
        return self.rebound | ({DEFAULT_KEYS} if adds_keys else set())

    def names_used(self) -> set[Hashable]:
        holders = [own for own in self._reached(CODE) if not is_from_library(own)]
        held = {f".{name}" for own in holders for name in self.attributes & vars(own).keys()}
        return {*self.variables, *held, *[DEFAULT_KEYS] * bool(self._reached(defaultdict))}

    def reaches_data(self) -> bool:
        return not all(isinstance(own, CODE) or objects.is_inert(own) for own in self.reached.values())

    # What is reached

    def value_of(self, found: Any) -> Value:
        pending = deque([found])
        while pending:
            own = pending.popleft()
            has_room = own is found or callable(own) or len(self.reached) < _MAX_OBJECTS
            if has_room and id(own) not in self.reached and not isinstance(own, SCALARS):
                self.reached[id(own)] = own
                pending += () if objects.is_inert(own) or isinstance(own, type | ModuleType) else self._meet(own)
        if objects.is_inert(found):
            return FRESH
        if id(found) not in self._named:
            self._named.add(id(found))
            for kind in type(found).__mro__:
                self._instances[kind].add(Source(id(found), False))
        return frozenset([Source(id(found), False)])

    def _meet(self, own: Any) -> list[Any]:
        """Takes note of a new object, and gives those that it leads to."""
        if callable(own) and isroutine(own):
            return self._meet_routine(own)
        if objects.changes_with_use(own):
            self._changed.add(Source(id(own), False))
        if isinstance(own, partial):
            self.call(self.value_of(own.func), list(map(self.value_of, own.args)))
            self.escape(*map(self.value_of, own.keywords.values()))
        first = list(islice(objects.members(own), _MAX_ITEMS))
        return [type(own), *(objects.members(own) if any(map(callable, first)) else first)]

    def _meet_routine(self, routine: Any) -> list[Any]:
        if isinstance(routine, FunctionType) and not is_from_library(routine):
            return list(vars(routine).values())
        name, receiver = getattr(routine, "__name__", ""), getattr(routine, "__self__", None)
        if isinstance(routine, MethodType) and isinstance(routine.__func__, FunctionType):
            self.call(self.value_of(routine.__func__), [self.value_of(receiver)])
        elif receiver is not None and not isinstance(receiver, ModuleType):
            self.escape(self.attribute(self.value_of(receiver), name))
        self.attributes |= {name} & {"getattr", *_REFLECTING}
        if name in CHANGING_FUNCTIONS or (name in CHANGING_METHODS and isinstance(routine, MethodDescriptorType)):
            self.change(UNKNOWN)
        if {str(getattr(routine, "__module__", "")), type(receiver).__module__} & {NUMPY_RANDOM, "numpy.random.mtrand"}:
            self.rebound.add(NUMPY_RANDOM)
        # A library's wrapper holds the user's function.
        for cell in getattr(routine, "__closure__", None) or ():
            with suppress(ValueError):
                self.escape(self.value_of(cell.cell_contents))
        return [getattr(routine, "__wrapped__", None), *(getattr(routine, "__defaults__", None) or ())]

    def _open(self, namespace: Any) -> None:
        """Reaches the members of a class or a module that the code names, and the methods that Python calls itself."""
        if isinstance(namespace, ModuleType):
            for name in self.attributes & vars(namespace).keys() if self._is_loose(namespace) else ():
                self.escape(self.value_of(vars(namespace)[name]))
            return
        if is_from_library(namespace):
            return
        for base in namespace.__bases__:
            self.value_of(base)
        instances = frozenset(self._instances[namespace])
        for name, member in list(vars(namespace).items()):
            if name in self.attributes or "getattr" in self.attributes or name.startswith("__"):
                inner = [member.fget, member.fset] if isinstance(member, property) else [member]
                for function in [own for own in inner if isinstance(own, FunctionType)]:
                    self.call(self.value_of(function), [FRESH if name == "__init__" else instances])
                if not name.startswith("__"):
                    self.escape(
                        self.value_of(member.__func__ if isinstance(member, staticmethod | classmethod) else member)
                    )

    # What code does with values

    def give_up(self) -> None:
        self._is_lost = self.mutates = True

    def escape(self, *values: Value) -> None:
        self._escaped.update(*values)

    def change(self, target: Value) -> None:
        self.mutates = True
        self._changed |= target

    def inside(self, whole: Value) -> Value:
        parts = frozenset([Source(own.id, True) for own in whole])
        self._opened |= parts
        return parts | UNKNOWN

    def item(self, whole: Value, is_slice: bool) -> Value:
        self._subscripted |= whole
        vectors = {own for own in whole if self._is_array(own) and self.reached[own.id].ndim == 1}
        may_be_view = is_slice or (vectors and (id(slice) in self.reached or self._reached(slice)))
        return self.inside(whole if may_be_view else whole - vectors)

    def _is_array(self, source: Source) -> bool:
        return isinstance(found := self.reached.get(source.id), np.ndarray) and found.dtype != object

    def combine(self, operands: Value) -> None:
        """The result of an operator may hold the items of its operands, unless they are arrays."""
        self.escape(self.inside(frozenset([own for own in operands if not self._is_array(own)])))

    def attribute(self, owner: Value, name: str) -> Value:
        self.attributes.add(name)
        modules = {Source(id(own), False) for own in self._exactly(owner) if isinstance(own, ModuleType)}
        is_unbound = name in CHANGING_METHODS and any(isinstance(own, type) for own in self._exactly(owner))
        if name in CHANGING_FUNCTIONS or is_unbound:
            self.change(UNKNOWN)
        if name in CHANGING_METHODS and not (modules and owner == modules):
            self.change(owner)
        parts = self.inside(frozenset([own for own in owner if own.is_inside]))
        found = [self._attribute_of(whole, name) for whole in self._exactly(owner)]
        return FRESH.union(*found, parts if len(found) < len(owner) or not owner else FRESH)

    def _attribute_of(self, whole: Any, name: str) -> Value:
        if isinstance(whole, ModuleType) or (isinstance(whole, Broadcast) and name == "value"):
            with suppress(AttributeError, ImportError, KeyError, FiresteelError):
                return self.value_of(getattr(whole, name))
            return UNKNOWN
        declared = getattr_static(whole, name, None)
        if isinstance(declared, FunctionType) and not is_from_library(declared):
            self.value_of(declared)
            return UNKNOWN
        if declared is not None and not hasattr(type(declared), "__get__"):
            return self.value_of(declared)
        return self.inside(frozenset([Source(id(whole), False)]))

    def assign(self, owner: Value, name: str) -> None:
        """An assignment to an attribute. That of a module is also a global."""
        self.change(owner)
        self._assigns_to_parts |= any(own.is_inside for own in owner)
        is_global = _ESCAPEE not in owner and any(isinstance(own, ModuleType) for own in self._exactly(owner))
        self.rebound |= {f".{name}", *[name] * is_global} if owner else set()

    def call(self, callee: Value, arguments: Sequence[Value]) -> Value:
        target = next(iter(self._exactly(callee)), None) if len(callee) == 1 else None
        if isinstance(target, FunctionType) and not is_from_library(target):
            names = target.__code__.co_varnames[: target.__code__.co_argcount]
            for name, argument in zip(names, arguments, strict=False):
                self.locals[target, name] |= argument
            self.escape(*arguments[len(names) :])
            return UNKNOWN
        if isinstance(target, np.ufunc):
            self._changed.update(*arguments[target.nin :])
            return FRESH.union(*arguments[target.nin :])
        if not (is_from_library(target) and getattr(target, "__name__", "") in _READERS):
            self.escape(*arguments)
        if isinstance(target, type) and target is not type:
            return FRESH
        # A method of a library's class may give a part of its receiver.
        return UNKNOWN | {own for own in callee if own.is_inside}
