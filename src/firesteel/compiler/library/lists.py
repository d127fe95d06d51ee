"""Lists, tuples and the values of a group."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from firesteel.columns import Grouped
from firesteel.compiler.captures import Path, capture, is_static
from firesteel.compiler.dispatch import binary, integer, same_item
from firesteel.compiler.ir import I64, Reg
from firesteel.compiler.library.arithmetic import COMPARISONS, checked
from firesteel.compiler.readers import View, captured_column
from firesteel.compiler.sequences import List, Literal, Seq, as_seq, collected, sequence
from firesteel.compiler.tables import attribute, captured, function, method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, UNKNOWN, Number, Tuple, Unsupported, Value
from firesteel.compiler.variables import Merge

SEQUENCES = (list, tuple)
ITERABLES = (list, tuple, Grouped)
_MAX_FIXED = 24


def seq(t: Trace, value: Value) -> Seq:
    found = as_seq(t, value)
    assert found is not None
    return found


def plain_kind(value: Value) -> type:
    return list if value.kind is list else tuple


@captured(list, tuple)
def _captured(t: Trace, value: Any, path: Path) -> Value:
    if len(value) <= _MAX_FIXED and (type(value) is tuple or any(map(is_static, value))):
        items = [capture(t, item, (*path, lambda whole, at=at: whole[at])) for at, item in enumerate(value)]  # type: ignore[misc]
        found: Value = Tuple(items) if type(value) is tuple else Literal(items, t.hints.site(id(value)))
    else:
        reader = captured_column(t, value, lambda: list(value))
        view = View(reader, t.reg(0), t.argument(I64, len(value)), t.hints.site(id(value)), type(value))
        found = view.settled(t)
    if isinstance(found, Seq) and t.hints.is_mutated(found.site):
        raise Unsupported("changing a captured list")
    t.reads.append((t.step, id(value)))
    found.known = value
    return found


attribute(Grouped, "data")(lambda t, group: _copy(t, group, list))
method(ITERABLES, "__len__")(lambda t, items: seq(t, items).length(t))
method(ITERABLES, "__iter__")(lambda t, items: seq(t, items).iterate(t))


def position(t: Trace, index: Value, length: Reg) -> Reg:
    """A subscript as an offset that is in range."""
    at = integer(t, index)
    at = t.select(at < 0, at + length, at)
    t.raise_if(~at.below(length), IndexError)
    return at


def slice_bounds(t: Trace, bounds: Tuple, length: Reg) -> tuple[Reg, Reg, Reg]:
    """The first index, the count and the step of a slice."""
    step = _bound(t, bounds.items[2], t.reg(1), lambda at: at)
    t.raise_if(step.eq(0), ValueError)
    t.guard((step + 2**62).below(2**63 - 1))
    is_backward = step < 0
    low, high = t.select(is_backward, -1, 0), t.select(is_backward, length - 1, length)

    def clip(at: Reg) -> Reg:
        return t.select(at < 0, t.most(at + length, low), t.least(at, high))

    start = _bound(t, bounds.items[0], t.select(is_backward, high, low), clip)
    stop = _bound(t, bounds.items[1], t.select(is_backward, low, high), clip)
    span = t.most(t.select(is_backward, start - stop, stop - start), 0)
    stride = t.select(is_backward, -step, step)
    return start, span if stride.literal == 1 else (span + stride - 1) / stride, step


def _bound(t: Trace, value: Value, default: Reg, adjust: Callable[[Reg], Reg]) -> Reg:
    return t.split(lambda own: Number(default if own is NONE else adjust(integer(t, own))), value).parts[0]


@method(SEQUENCES, "__getitem__")
def _get_item(t: Trace, container: Value, key: Value) -> Value:
    items, kind = seq(t, container), plain_kind(container)
    if key.kind is not slice:
        if isinstance(items, Literal) and key.known is not UNKNOWN:
            key = t.constant(key.known)
        return items.item(t, position(t, key, items.length(t)))
    assert isinstance(key, Tuple)
    bounds = [bound.known for bound in key.items]
    if isinstance(items, Literal) and all(type(bound) is int or bound is None for bound in bounds) and bounds[2] != 0:
        return sequence(t, items.items[slice(*bounds)], kind)
    start, count, step = slice_bounds(t, key, items.length(t))
    if step.literal == 1:
        return items.window(t, start, count, kind)
    result = List.empty(t, kind)
    with t.counting(count) as index:
        result.append(t, items.item(t, start + index * step))
    return result


def _each_match(t: Trace, items: Seq, wanted: Value, action: Callable[[Reg], object]) -> None:
    if isinstance(items, Literal):
        for index, item in enumerate(items.items):
            with t.when(same_item(t, item, wanted)):
                action(t.reg(index))
    else:
        with t.counting(items.length(t)) as at, t.when(same_item(t, items.item(t, at), wanted)):
            action(at)


def _find(t: Trace, container: Value, wanted: Value) -> Reg:
    """The index of `wanted`, or -1."""
    found = Merge(t)
    _each_match(t, seq(t, container), wanted, lambda index: found.leave(Number(index)))
    found.add(t.constant(-1))
    return found.finish()[0].parts[0]


@method(ITERABLES, "__contains__")
def contains_item(t: Trace, items: Value, wanted: Value) -> Reg:
    return _find(t, items, wanted) >= 0


@method(SEQUENCES, "index")
def _index(t: Trace, items: Value, wanted: Value, /) -> Reg:
    index = _find(t, items, wanted)
    t.raise_if(index < 0, ValueError)
    return index


@method(SEQUENCES, "count")
def _count(t: Trace, items: Value, wanted: Value, /) -> Reg:
    count = t.slot(0)
    _each_match(t, seq(t, items), wanted, lambda _: count.set(count.get() + 1))
    return count.get()


@operator("== != < <= > >=", list, list)
@operator("== != < <= > >=", tuple, tuple)
def _compare(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    a, b, result = seq(t, left), seq(t, right), Merge(t)
    is_equality = symbol in ("==", "!=")
    if is_equality:
        with t.when(a.length(t).ne(b.length(t))):
            result.leave(t.constant(symbol == "!="))

    def decide(x: Value, y: Value) -> None:
        with t.when(~same_item(t, x, y)):
            result.leave(t.constant(symbol == "!=") if is_equality else binary(t, symbol, x, y))

    if isinstance(a, Literal) and isinstance(b, Literal):
        for x, y in zip(a.items, b.items, strict=False):
            decide(x, y)
    else:
        with t.counting(t.least(a.length(t), b.length(t))) as index:
            decide(a.item(t, index), b.item(t, index))
    result.add(Number(COMPARISONS[symbol](a.length(t), b.length(t))))
    return result.finish()[0]


@operator("+", list, list)
@operator("+", tuple, tuple)
def _concatenate(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    a, b = seq(t, left), seq(t, right)
    if isinstance(a, Literal) and isinstance(b, Literal) and len(a.items + b.items) <= _MAX_FIXED:
        return sequence(t, a.items + b.items, plain_kind(left))
    is_shareable = isinstance(a, List) and not t.hints.is_mutated(a.site)
    result = a.successor(t) if isinstance(a, List) and is_shareable else collected(t, a, plain_kind(left))
    result.extend(t, b)
    return result


@operator("*", SEQUENCES, (int, bool))
@operator("*", (int, bool), SEQUENCES)
def _repeat(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    container, times = (right, left) if isinstance(left, Number) else (left, right)
    items, kind = seq(t, container), plain_kind(container)
    if kind is tuple and isinstance(items, Literal) and times.is_constant and len(items.items) * times.known <= 8:
        return Tuple(items.items * times.known)
    result, count = List.empty(t, kind), t.select(items.length(t) > 0, integer(t, times), 0)
    if (item := items.type.item_type(t)) is not None:
        result.reserve(t, t.hints.widen(t, result.site, item), checked(t, "mul", count, items.length(t)))
    with t.counting(count):
        result.extend(t, items)
    return result


@function(list)
def _list(t: Trace, items: Value | None = None, /) -> Value:
    return List.empty(t) if items is None else _copy(t, items, list)


@function(tuple)
def _tuple(t: Trace, items: Value | None = None, /) -> Value:
    return Tuple(()) if items is None else _copy(t, items, tuple)


@method(list, "copy")
def _list_copy(t: Trace, items: Value) -> Value:
    return _copy(t, items, list)


def _copy(t: Trace, source: Value, kind: type) -> Value:
    items = as_seq(t, source)
    if isinstance(items, Literal):
        return sequence(t, items.items, kind)
    return collected(t, source, kind) if items is None else items.window(t, t.reg(0), items.length(t), kind)


# Changing a list


@method(list, "append", splits=False)
def _append(t: Trace, items: Seq, value: Value, /) -> None:
    items.mutable(t).append(t, value)


@method(list, "extend")
def _extend(t: Trace, items: Seq, more: Value, /) -> None:
    items.mutable(t).extend(t, more)


@operator("+=", list, (list, tuple, Grouped, str, range, set, Iterator))
def _extend_in_place(t: Trace, symbol: str, items: Seq, more: Value) -> Value:
    _extend(t, items, more)
    return items


@operator("*=", list, (int, bool))
def _repeat_in_place(t: Trace, symbol: str, items: Seq, times: Value) -> Value:
    raise Unsupported("list *= int")


@method(list, "__setitem__", splits=False)
def _set_item(t: Trace, items: Seq, key: Value, value: Value) -> None:
    changed = items.mutable(t)
    if key.kind is slice:
        _splice(t, changed, key, value)
    else:
        changed.put(t, position(t, key, changed.length(t)), value)


@method(list, "__delitem__")
def _delete(t: Trace, items: Seq, key: Value) -> None:
    _splice(t, items.mutable(t), key, Tuple(())) if key.kind is slice else _pop(t, items, key)


def _splice(t: Trace, items: List, bounds: Value, source: Value) -> None:
    assert isinstance(bounds, Tuple)
    before = items.length(t)
    start, count, step = slice_bounds(t, bounds, before)
    new = collected(t, source)
    t.guard(step.eq(1) & items.length(t).eq(before))
    if (item := new.type.item_type(t)) is not None:
        t.hints.widen(t, items.site, item)
    _shift(t, items, start + count, start + new.length(t))
    with t.counting(new.length(t)) as index:
        items.put(t, start + index, new.item(t, index))


def _shift(t: Trace, items: List, source: Reg, target: Reg) -> None:
    """Moves the items from `source` on to `target`."""
    if (item := t.hints.type_at(items.site)) is not None:
        count = items.length(t) - source
        items.reserve(t, item, target + count)
        t.copy(items.address(item, target), items.address(item, source), count * item.size)
        items.resize(target + count)


@method(list, "insert", splits=False)
def _insert(t: Trace, items: Seq, index: Value, value: Value, /) -> None:
    changed, at = items.mutable(t), integer(t, index)
    at = t.select(at < 0, t.most(at + changed.length(t), 0), t.least(at, changed.length(t)))
    t.hints.widen(t, changed.site, value.type)
    _shift(t, changed, at, at + 1)
    changed.put(t, at, value)


@method(list, "pop")
def _pop(t: Trace, items: Seq, index: Value | None = None, /) -> Value:
    changed = items.mutable(t)
    at = position(t, index or t.constant(-1), changed.length(t))
    value = changed.item(t, at)
    _shift(t, changed, at + 1, at)
    return value


@method(list, "remove")
def _remove(t: Trace, items: Seq, value: Value, /) -> None:
    _pop(t, items, Number(_index(t, items, value)))


@method(list, "clear")
def _clear(t: Trace, items: Seq) -> None:
    items.mutable(t).resize(0)


@method(list, "reverse")
def _reverse(t: Trace, items: Seq) -> None:
    reverse(t, items.mutable(t))


def reverse(t: Trace, items: List) -> None:
    last = items.length(t) - 1
    with t.counting(items.length(t) >> 1) as index:
        low, high = items.item(t, index), items.item(t, last - index)
        items.put(t, index, high)
        items.put(t, last - index, low)
