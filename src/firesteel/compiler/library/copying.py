"""`copy.copy` and `copy.deepcopy`."""

from __future__ import annotations

import copy
from functools import partial

from firesteel.columns.moments import KINDS
from firesteel.compiler.containers.dicts import from_pairs
from firesteel.compiler.containers.mappings import Dict, Mapping, Record, Stored
from firesteel.compiler.dispatch import call_method, for_each, name_of
from firesteel.compiler.purity.objects import has_repeats
from firesteel.compiler.readers import View
from firesteel.compiler.sequences import List, Literal, Seq, sequence
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Number, Text, Tuple, Unsupported, Value

# Sets are left out, since a copy's order differs from that of `set.copy`.
_COPIED = ("list", "dict", "Counter", "defaultdict", "ndarray")


def _is_atom(value: Value) -> bool:
    return isinstance(value, Number | Text) or value is NONE or value.kind in KINDS


@function(copy.copy)
def _copy(t: Trace, x: Value) -> Value:
    if _is_atom(x) or x.kind is tuple:
        return x
    if x.kind.__name__ not in _COPIED or not isinstance(x, Seq | Mapping):
        raise Unsupported(f"a copy of {name_of(x)}")
    return call_method(t, x, "copy")


@function(copy.deepcopy)
def _deepcopy(t: Trace, x: Value) -> Value:
    return _Copier(t).copied(x)


def _has_repeats(t: Trace, captured: object) -> bool:
    if (key := ("repeats", id(captured))) not in t.hints.cache:
        t.hints.cache[key] = has_repeats(captured)
    return bool(t.hints.cache[key])


class _Copier:
    """CPython copies a container that occurs twice just once. So rows replay that may have such a one."""

    def __init__(self, t: Trace) -> None:
        self._t, self._containers = t, t.slot(0)

    def copied(self, value: Value, may_repeat: bool = False) -> Value:
        # The rows of a column are all distinct, unless they stand for captured objects that weren't.
        t, rows = self._t, value.rows if isinstance(value, Stored) else value
        is_column = isinstance(rows, View) and not (rows.items.origin and _has_repeats(t, rows.items.origin[1]))
        inner = partial(t.split, partial(self.copied, may_repeat=not is_column))
        if _is_atom(value):
            return value
        if isinstance(value, Tuple) and issubclass(value.kind, tuple):
            return Tuple(list(map(inner, value.items)), value.kind, value.names)
        if may_repeat and value.kind is not tuple:
            self._containers.set(self._containers.get() + 1)
            t.guard(self._containers.get() < 2)
        if isinstance(value, Record):
            return from_pairs(t, [(t.constant(name), inner(own)) for name, own in value.values.items()])
        if isinstance(value, Mapping):
            made = Dict.empty(t, value.flavour)
            value.each(t, lambda key, own: made.put(t, inner(key), inner(own)))
            return made
        if isinstance(value, Literal):
            return sequence(t, list(map(inner, value.items)), value.kind)
        if isinstance(value, Seq) and value.kind in (list, tuple):
            items = List.empty(t, value.kind)
            for_each(t, value, lambda item: items.append(t, inner(item)))
            return items
        return _copy(t, value)
