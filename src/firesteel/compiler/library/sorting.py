"""`sorted` and `list.sort`, as a stable merge sort with the comparison inlined."""

from __future__ import annotations

from collections.abc import Callable

from firesteel.columns import moments
from firesteel.compiler.dispatch import call, call_method, compare, get_item, truth
from firesteel.compiler.ir import F64, PTR, Reg
from firesteel.compiler.library.callables import Callback
from firesteel.compiler.library.lists import reverse as reverse_list
from firesteel.compiler.sequences import List, Seq, collected
from firesteel.compiler.tables import function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Number, Text, Tuple, Union, Unsupported, Value

_RUN = 8  # runs of this length are sorted by insertion
_AHEAD = 12


def _require_total_order(t: Trace, key: Value) -> Value:
    """With a NaN among the keys, or keys that don't compare, the result depends on CPython's own algorithm."""
    if isinstance(key, Union):
        return t.split(lambda option: _require_total_order(t, option), key)
    if isinstance(key, Number) and key.reg.type == F64:
        t.guard(key.reg.eq(key.reg))
    elif isinstance(key, Tuple):
        for item in key.items:
            _require_total_order(t, item)
    elif isinstance(key, Seq) and key.kind in (list, tuple):
        t.each(key.iterate(t), lambda item: _require_total_order(t, item))
    elif not isinstance(key, Number | Text) and key is not NONE and key.kind not in moments.KINDS:
        raise Unsupported(f"sorting by {key.kind.__name__}")
    return NONE


def _merge_sort(t: Trace, items: List, precedes: Callable[[Value, Value], Reg]) -> None:
    type, count = t.hints.type_at(items.site), items.length(t)
    if type is None:
        return
    source, target = t.slot(items.header.load(PTR)), t.slot(PTR)

    def get(index: Reg) -> Value:
        return type.load(t, source.get() + index * type.size)

    def move(value: Value, base: Reg, index: Reg) -> None:
        type.store(t, base + index * type.size, value)

    with t.counting(count, 1) as index:
        moving, hole = get(index), t.slot(index)
        with t.loop() as done:
            t.jump_if((hole.get() & _RUN - 1).eq(0), done)
            previous = get(hole.get() - 1)
            t.jump_if(~precedes(moving, previous), done)
            move(previous, source.get(), hole.get())
            hole.set(hole.get() - 1)
        move(moving, source.get(), hole.get())

    with t.when(count > _RUN):
        target.set(t.allocate(count * type.size))
        width, left, right, middle, end = (t.slot(_RUN) for _ in range(5))
        with t.loop() as done:
            end.set(0)
            with t.counting(count) as index:
                with t.when(index.eq(end.get())):
                    left.set(index)
                    middle.set(t.least(index + width.get(), count))
                    right.set(middle.get())
                    end.set(t.least(middle.get() + width.get(), count))
                takes_right = t.slot(left.get() >= middle.get())
                with t.when(~takes_right.get() & (right.get() < end.get())):
                    takes_right.set(precedes(get(right.get()), get(left.get())))
                taken = t.select(takes_right.get(), right.get(), left.get())
                move(get(taken), target.get(), index)
                # Each comparison waits for the one before, so a string that misses the cache stalls them all.
                for part in get(t.least(taken + _AHEAD, count - 1)).parts:
                    if part.type == PTR:
                        t.prefetch(part)
                right.set(right.get() + takes_right.get().to("i64"))
                left.set(left.get() + (~takes_right.get()).to("i64"))
            merged = target.get()
            target.set(source.get())
            source.set(merged)
            width.set(width.get() * 2)
            t.jump_if(width.get() >= count, done)
        t.copy(items.header.load(PTR), source.get(), count * type.size)


def sort(t: Trace, items: List, key: Value, reverse: Value) -> None:
    entries, count = items if key is NONE else List.empty(t), items.length(t)

    def key_of(entry: Value) -> Value:
        return entry if key is NONE else get_item(t, entry, t.constant(0))

    def precedes(a: Value, b: Value) -> Reg:
        with t.uncaught():
            return compare(t, "<", key_of(a), key_of(b))

    with t.counting(count) as index:
        item = items.item(t, index)
        if key is not NONE:
            entries.append(t, item := Tuple([call(t, key, item), item]))
        _require_total_order(t, key_of(item))
    if reverse.kind not in (bool, int):
        raise Unsupported("a reverse that isn't a bool")
    with t.when(truth(t, reverse)):
        reverse_list(t, entries)
    _merge_sort(t, entries, precedes)
    with t.when(truth(t, reverse)):
        reverse_list(t, entries)
    if key is not NONE:
        with t.counting(count) as index:
            items.put(t, index, get_item(t, entries.item(t, index), t.constant(1)))


@function(sorted, splits=False)
def _sorted(t: Trace, iterable: Value, /, *, key: Value = NONE, reverse: Value | None = None) -> Value:
    if iterable.kind is str and key is NONE and reverse is None:
        return call_method(t, iterable, "__sorted__")
    result = collected(t, iterable)
    sort(t, result, key, reverse or t.constant(False))
    return result


@method(list, "sort")
def _sort(t: Trace, items: Seq, *, key: Value = NONE, reverse: Value | None = None) -> None:
    changed = items.mutable(t)

    def key_of(item: Value) -> Value:
        """A list looks empty while it is being sorted."""
        count = changed.length(t)
        changed.resize(0)
        with t.uncaught():
            found = call(t, key, item)
        t.guard(changed.length(t).eq(0))
        changed.resize(count)
        return found

    sort(t, changed, key if key is NONE else Callback(key_of), reverse or t.constant(False))
