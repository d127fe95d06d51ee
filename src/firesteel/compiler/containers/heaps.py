"""heapq and bisect, with the comparisons and moves that CPython makes."""

from __future__ import annotations

import bisect
import heapq
from functools import partial

from firesteel.compiler.dispatch import builtin, call, call_method, compare, get_item, integer, length
from firesteel.compiler.ir import Reg
from firesteel.compiler.sequences import List, Seq
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Number, Tuple, Unsupported, Value


def _heap(t: Trace, value: Value) -> List:
    if not isinstance(value, Seq) or value.kind is not list:
        raise Unsupported("a heap that isn't a list")
    return value.mutable(t)


def _less(t: Trace, a: Value, b: Value) -> Reg:
    with t.uncaught():
        return compare(t, "<", a, b)


def _rise(t: Trace, heap: List, top: Reg, start: Reg, item: Value) -> None:
    """Puts `item` in the hole at `start`, or as far above it as it belongs."""
    hole = t.slot(start)
    with t.loop() as done:
        t.jump_if(hole.get() <= top, done)
        above = (hole.get() - 1) >> 1
        parent = heap.item(t, above)
        t.jump_if(~_less(t, item, parent), done)
        heap.put(t, hole.get(), parent)
        hole.set(above)
    heap.put(t, hole.get(), item)


def _sink(t: Trace, heap: List, top: Reg, item: Value) -> None:
    """Puts `item` in place of the one at `top`. The hole goes all the way down, and the item rises from there."""
    hole, count = t.slot(top), heap.length(t)
    with t.loop() as done:
        child = t.slot(hole.get() * 2 + 1)
        t.jump_if(child.get() >= count, done)
        with t.when(child.get() + 1 < count):
            is_left = _less(t, heap.item(t, child.get()), heap.item(t, child.get() + 1))
            child.set(t.select(is_left, child.get(), child.get() + 1))
        heap.put(t, hole.get(), heap.item(t, child.get()))
        hole.set(child.get())
    _rise(t, heap, top, hole.get(), item)


@function(heapq.heappush)
def _push(t: Trace, items: Value, item: Value, /) -> None:
    heap = _heap(t, items)
    heap.append(t, item)
    _rise(t, heap, t.reg(0), heap.length(t) - 1, item)


@function(heapq.heapreplace)
def _replace(t: Trace, items: Value, item: Value, /) -> Value:
    heap = _heap(t, items)
    least = get_item(t, heap, t.constant(0))
    _sink(t, heap, t.reg(0), item)
    return least


@function(heapq.heappop)
def _pop(t: Trace, items: Value, /) -> Value:
    heap = _heap(t, items)
    last = call_method(t, heap, "pop")
    return t.choose(heap.length(t) > 0, partial(_replace, t, heap, last), lambda: last)


@function(heapq.heappushpop)
def _push_pop(t: Trace, items: Value, item: Value, /) -> Value:
    heap, displaces = _heap(t, items), t.slot(False)
    with t.when(heap.length(t) > 0):
        displaces.set(_less(t, heap.item(t, t.reg(0)), item))
    return t.choose(displaces.get(), partial(_replace, t, heap, item), lambda: item)


@function(heapq.heapify)
def _heapify(t: Trace, items: Value, /) -> None:
    heap = _heap(t, items)
    parents = heap.length(t) >> 1
    with t.counting(parents) as step:
        top = parents - step - 1
        _sink(t, heap, top, heap.item(t, top))


def _first(is_largest: bool, t: Trace, n: Value, iterable: Value, key: Value = NONE) -> Value:
    t.guard(integer(t, n) > 0)
    with t.uncaught():
        ranked = builtin(t, sorted, iterable, key=key, reverse=t.constant(is_largest))
    return get_item(t, ranked, Tuple([NONE, n, NONE], slice))


function(heapq.nlargest)(partial(_first, True))
function(heapq.nsmallest)(partial(_first, False))


def _bisect(
    is_right: bool, t: Trace, a: Value, x: Value, lo: Value | None = None, hi: Value = NONE, *, key: Value = NONE
) -> Reg:
    low, high = t.slot(integer(t, lo) if lo else 0), t.slot(length(t, a) if hi is NONE else integer(t, hi))
    t.guard((low.get() | high.get()).below(2**62))
    with t.loop() as done:
        t.jump_if(low.get() >= high.get(), done)
        middle = (low.get() + high.get()) >> 1
        item = get_item(t, a, Number(middle))
        item = item if key is NONE else call(t, key, item)
        is_before = compare(t, "<", x, item) if is_right else ~compare(t, "<", item, x)
        high.set(t.select(is_before, middle, high.get()))
        low.set(t.select(is_before, low.get(), middle + 1))
    return low.get()


def _insort(is_right: bool, t: Trace, a: Value, x: Value) -> Value:
    return call_method(t, a, "insert", Number(_bisect(is_right, t, a, x)), x)


function(bisect.bisect_right)(partial(_bisect, True))
function(bisect.bisect_left)(partial(_bisect, False))
function(bisect.insort_right)(partial(_insort, True))
function(bisect.insort_left)(partial(_insort, False))
