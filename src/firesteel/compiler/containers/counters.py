"""Counter and defaultdict."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial
from operator import itemgetter
from typing import Any

from firesteel.compiler.containers.dicts import Listing, get_or_add, merged, pop, update
from firesteel.compiler.containers.mappings import Dict, Flavour, Mapping
from firesteel.compiler.dispatch import binary, builtin, call, compare, find_method, for_each, get_item, integer
from firesteel.compiler.frames import Function
from firesteel.compiler.ir import Reg
from firesteel.compiler.purity.escapes import DEFAULT_KEYS
from firesteel.compiler.sequences import List
from firesteel.compiler.tables import METHODS, function, method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, SCALARS, Const, Dead, Number, Tuple, TupleType, Unsupported, Value

_COUNTER = Flavour(Counter)


@function(defaultdict)
def _defaultdict(t: Trace, factory: Value, /, *source: Value) -> Value:
    if isinstance(factory, Const) and callable(factory.known):
        identity: object = id(factory.known)
    elif isinstance(factory, Function) and not factory.cells and not factory.defaults:
        identity = factory.code
    else:
        raise Unsupported("a defaultdict with this factory")
    if len(source) > 1:
        raise Dead
    return merged(t, *source, flavour=Flavour(defaultdict, identity, factory))


@method(defaultdict, "__getitem__")
def _get_default(t: Trace, mapping: Mapping, key: Value) -> Value:
    if mapping.flavour.factory is not NONE:
        return get_or_add(t, mapping, key, partial(call, t, mapping.flavour.factory))
    # A captured one is changed by a missing key, which only CPython can do. The kernel's copy then lacks that key.
    t.hints.mutate(t.hints.site(("keys of", t.hints.root(mapping.site))))
    return mapping.get(t, key, _replay)


def _replay() -> Value:
    raise Dead


def _only_subscripted(name: str) -> None:
    """Makes the method `name` refuse a captured defaultdict whose keys may be out of date."""
    usual = METHODS[defaultdict, name].handler

    @method(defaultdict, name)
    def handler(t: Trace, mapping: Mapping, /, *arguments: Value) -> Any:
        if t.hints.is_mutated(t.hints.site(("keys of", t.hints.root(mapping.site)))):
            raise Unsupported("changing a captured defaultdict")
        if mapping.flavour.factory is NONE:
            t.reads.append((t.step, DEFAULT_KEYS))
        return usual(t, mapping, *arguments)


for _name in ("__len__", "__contains__", "__iter__", "get", "keys", "values", "items", "copy"):
    _only_subscripted(_name)


@method(Counter, "__getitem__")
def _count_of(t: Trace, counter: Mapping, key: Value) -> Value:
    return counter.get(t, key, partial(t.constant, 0))


method(Counter, "__delitem__")(lambda t, counter, key: pop(t, counter, key, NONE))
method(Counter, "total")(lambda t, counter: builtin(t, sum, Listing(counter, "values")))


def _tally(symbol: str, t: Trace, counter: Mapping, source: Value = NONE, /) -> None:
    changed = counter.mutable(t)

    def add(key: Value, count: Value) -> None:
        changed.put(t, key, binary(t, symbol, _count_of(t, changed, key), count))

    if isinstance(source, Mapping):
        # An empty Counter takes the counts as they are, which differs from adding for a bool or for -0.0.
        is_copy = changed.length(t).eq(0) & (symbol == "+")
        with t.when(is_copy):
            update(t, changed, source)
        with t.when(~is_copy):
            source.each(t, add)
    elif find_method(source, "keys"):
        raise Unsupported("counting this mapping")
    elif source is not NONE:
        for_each(t, source, lambda key: add(key, t.constant(1)))


method(Counter, "update")(partial(_tally, "+"))
method(Counter, "subtract")(partial(_tally, "-"))


@function(Counter)
def _counter(t: Trace, source: Value = NONE, /) -> Value:
    if isinstance(source, Mapping):
        return merged(t, source, flavour=_COUNTER)
    made = Dict.empty(t, _COUNTER)
    _tally("+", t, made, source)
    return made


@method(Counter, "most_common")
def _most_common(t: Trace, counter: Mapping, n: Value = NONE) -> Value:
    by_count = builtin(t, itemgetter, t.constant(1))
    ranked = builtin(t, sorted, Listing(counter, "items"), key=by_count, reverse=t.constant(True))
    return ranked if n is NONE else get_item(t, ranked, Tuple([NONE, Number(t.most(integer(t, n), 0)), NONE], slice))


def _is_positive(t: Trace, count: Value) -> Reg:
    return compare(t, ">", count, t.constant(0))


def _hold_ints(t: Trace, *counters: Mapping) -> bool:
    pairs = [counter.type.contents(t).entries(t).pair for counter in counters]
    return all(isinstance(pair, TupleType) and pair.fields[1] is SCALARS[int] for pair in pairs)


@operator("+ - | &", Counter, Counter)
def _combine(t: Trace, symbol: str, left: Mapping, right: Mapping) -> Value:
    if symbol == "+" and left is t.spare and isinstance(left, Dict) and _hold_ints(t, left, right):
        return _add_in_place(t, symbol, left, right)
    made = Dict.empty(t, _COUNTER)

    def keep(key: Value, count: Value) -> None:
        with t.when(_is_positive(t, count)):
            made.put(t, key, count)

    def from_left(key: Value, own: Value) -> None:
        theirs = _count_of(t, right, key)
        if symbol in "+-":
            return keep(key, binary(t, symbol, own, theirs))
        lesser, greater = (own, theirs) if symbol == "&" else (theirs, own)
        keep(key, t.choose(compare(t, "<", own, theirs), lambda: lesser, lambda: greater))

    def from_right(key: Value, theirs: Value) -> None:
        with t.when(~left.has(t, key)):
            keep(key, binary(t, "-", t.constant(0), theirs) if symbol == "-" else theirs)

    left.each(t, from_left)
    if symbol != "&":
        right.each(t, from_right)
    return made


@operator("+= -=", Counter, Counter)
def _update_in_place(t: Trace, symbol: str, left: Mapping, right: Mapping) -> Value:
    return _add_in_place(t, symbol, left.mutable(t), right)


def _add_in_place(t: Trace, symbol: str, changed: Dict, right: Mapping) -> Value:
    right.each(t, lambda key, count: changed.put(t, key, binary(t, symbol, _count_of(t, changed, key), count)))
    doomed = List.empty(t)

    def judge(key: Value, count: Value) -> None:
        with t.when(~_is_positive(t, count)):
            doomed.append(t, key)

    changed.each(t, judge)
    for_each(t, doomed, lambda key: changed.remove(t, changed.locate(t, key)[1]))
    return changed


@operator("|= &=", Counter, Counter)
def _refuse(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    raise Unsupported(f"Counter {symbol} Counter")
