"""Sets. Each operation visits members in the order that CPython's does, as that decides the order of the result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from firesteel.compiler.captures import Path, capture
from firesteel.compiler.containers.dicts import KEYS, Listing
from firesteel.compiler.containers.hashsets import AnySet, CapturedSet, Set, Size, StoredSet, each_member
from firesteel.compiler.containers.mappings import Mapping
from firesteel.compiler.dispatch import call_method, contains, for_each, length
from firesteel.compiler.frames import Frame
from firesteel.compiler.instructions import instruction
from firesteel.compiler.ir import I64, Reg
from firesteel.compiler.library.arithmetic import COMPARISONS
from firesteel.compiler.library.lists import contains_item
from firesteel.compiler.readers import SEQS, View
from firesteel.compiler.tables import captured, function, method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Number, Text, Tuple, Unsupported, Value
from firesteel.compiler.variables import Merge
from firesteel.compiler.writers import WRITERS, Finish, Output, write_items

SETS = (set, frozenset)
_MAX_COMPARED = 8  # so few items are compared one by one


def _is_dict(value: Value) -> bool:
    if not isinstance(value, Mapping) and getattr(value.kind, "stands_for", None) is dict:
        raise Unsupported("a set operation on this dict")
    return value.kind is dict


def _update(t: Trace, target: Set, source: Value) -> None:
    if isinstance(source, AnySet):
        return target.merge(t, source)
    if _is_dict(source):
        target.expect(t, length(t, source))
    for_each(t, source, partial(target.add, t))


def _made(kind: type, t: Trace, /, *sources: Value) -> Set:
    made = Set.empty(t, kind)
    for source in sources:
        _update(t, made, source)
    return made


def _as_set(t: Trace, source: Value) -> AnySet:
    return source if isinstance(source, AnySet) else _made(set, t, source)


def _is_same(t: Trace, own: AnySet, other: Value) -> Reg:
    """Whether the two are one object, for which CPython takes short cuts."""
    if not isinstance(other, AnySet) or own.type.items is not other.type.items:
        return t.reg(False)
    return reduce(Reg.__and__, map(Reg.eq, own.parts, other.parts))


def _keep(t: Trace, made: Set, source: Value, test: Callable[..., Reg]) -> None:
    def consider(*member: Any) -> None:
        with t.when(test(*member)):
            made.add(t, *member)

    each_member(t, source, consider)


def _intersection(t: Trace, own: AnySet, other: Value) -> Set:
    made = Set.empty(t, own.kind)
    if not isinstance(other, AnySet):
        _keep(t, made, other, partial(own.has, t))
        return made
    is_same, is_smaller = _is_same(t, own, other), own.length(t) < other.length(t)
    if is_same.literal is None:
        with t.when(is_same):
            made.merge(t, own)
    with t.when(is_smaller):
        _keep(t, made, own, partial(other.has, t))
    with t.when(~is_smaller & ~is_same):
        _keep(t, made, other, partial(own.has, t))
    return made


def _difference_update(t: Trace, own: Set, other: Value) -> None:
    each_member(t, other, partial(own.discard, t))
    own.tidy(t)


def _copy_without(t: Trace, own: AnySet, other: Value) -> Set:
    made = _made(own.kind, t, own)
    _difference_update(t, made, other)
    return made


def _difference(t: Trace, own: AnySet, other: Value) -> Value:
    if not isinstance(other, AnySet) and not _is_dict(other):
        return _copy_without(t, own, other)

    def lacks(item: Value, hashed: Reg | None = None) -> Reg:
        return ~(other.has(t, item, hashed) if isinstance(other, AnySet) else contains(t, other, item))

    def filtered() -> Value:
        _keep(t, made := Set.empty(t, own.kind), own, lacks)
        return made

    return t.choose(own.length(t) >> 2 > length(t, other), partial(_copy_without, t, own, other), filtered)


def _toggle(t: Trace, own: Set, other: Value) -> None:
    def toggle(*member: Any) -> None:
        with t.when(~own.discard(t, *member)):
            own.add(t, *member)

    each_member(t, other if _is_dict(other) else _as_set(t, other), toggle)


def _symmetric_difference(t: Trace, own: AnySet, other: Value, /) -> Set:
    _toggle(t, made := _made(own.kind, t, other), own)
    return made


def _union(t: Trace, own: AnySet, /, *others: Value) -> Set:
    is_reusable = own.is_like_its_copy(t) if isinstance(own, Set) and own is t.spare else t.reg(False)
    made = t.choose(is_reusable, lambda: own, partial(_made, own.kind, t, own))
    assert isinstance(made, Set)
    for other in others:
        with t.when(~_is_same(t, own, other)):
            _update(t, made, other)
    return made


def _changing(operation: Callable[..., object]) -> Callable[..., None]:
    def handler(t: Trace, own: AnySet, other: Value, /) -> None:
        operation(t, own.mutable(t), other)

    return handler


def _in_place(name: str, t: Trace, symbol: str, own: Value, other: Value) -> Value:
    call_method(t, own, name, other)
    return own


# For each operator, the method that makes a new set, and the one that changes a set.
_ALGEBRA: dict[str, tuple[str, Callable[..., Value], str, Callable[..., object]]] = {
    "|": ("union", _union, "update", _update),
    "&": ("intersection", _intersection, "intersection_update", lambda t, a, b: a.become(t, _intersection(t, a, b))),
    "-": ("difference", _difference, "difference_update", _difference_update),
    "^": ("symmetric_difference", _symmetric_difference, "symmetric_difference_update", _toggle),
}


def _common_count(t: Trace, own: AnySet, other: AnySet) -> Reg:
    count, is_smaller = t.slot(0), own.length(t) < other.length(t)

    def tally(whole: AnySet, item: Value) -> None:
        is_common = whole.has(t, item)
        count.set(count.get() + is_common.to(I64))

    for condition, small, large in ((is_smaller, own, other), (~is_smaller, other, own)):
        with t.when(condition):
            t.each(small.unordered(t), partial(tally, large))
    return count.get()


def _combined(t: Trace, symbol: str, own: AnySet, /, *others: Value) -> Value:
    """Often, as in `len(a & b) / len(a | b)`, the result needn't be built."""
    wanted, other = t.site(), others[0] if len(others) == 1 else None
    if not isinstance(other, AnySet) or t.hints.is_mutated(wanted):
        return _ALGEBRA[symbol][1](t, own, *others)
    common = _common_count(t, own, other)
    only_own, only_other = own.length(t) - common, other.length(t) - common
    sizes = {"&": common, "-": only_own, "|": only_own + other.length(t), "^": only_own + only_other}
    return Size(t, sizes[symbol], own.kind, t.hints.site(("size", wanted)), wanted)


def _as_method(symbol: str, t: Trace, own: AnySet, /, *others: Value) -> Value:
    if len(others) != 1 and symbol != "|":
        raise Unsupported("this set operation on several sets at once")
    return _combined(t, symbol, own, *others)


for _symbol, (_name, _, _changer, _change) in _ALGEBRA.items():
    method(SETS, _name)(partial(_as_method, _symbol))
    method(set, _changer)(_changing(_change))
    operator(_symbol, SETS, SETS)(_combined)
    operator(_symbol + "=", set, SETS)(partial(_in_place, _changer))


def _construct(kind: type, t: Trace, source: Value | None = None, /) -> Value:
    if source is None:
        return Set.empty(t, kind)
    return source if kind is source.kind is frozenset else _made(kind, t, source)


function(set)(partial(_construct, set))
function(frozenset)(partial(_construct, frozenset))


@operator("& | -", KEYS, (KEYS, *SETS))
def _of_keys(t: Trace, symbol: str, keys: Listing, other: Value) -> Value:
    if symbol != "&":
        made = _made(set, t, keys.mapping if keys.mapping.kind is dict else keys)
        _ALGEBRA[symbol][3](t, made, other)
        return made

    def common(whole: Value, items: Value) -> Value:
        _keep(t, made := Set.empty(t, set), items, lambda item, *_: contains(t, whole, item))
        return made

    own, theirs = length(t, keys), length(t, other)
    is_swapped = own <= theirs if other.kind is set else own < theirs if other.kind is KEYS else t.reg(False)
    return t.choose(is_swapped, partial(common, other, keys), partial(common, keys, other))


def _any(t: Trace, source: Value, test: Callable[..., Reg]) -> Reg:
    found = Merge(t)

    def consider(*member: Any) -> None:
        with t.when(test(*member)):
            found.leave(t.constant(True))

    each_member(t, source.unordered(t) if isinstance(source, StoredSet) else source, consider)
    found.add(t.constant(False))
    return found.finish()[0].parts[0]


def _covers(t: Trace, own: AnySet, other: Value, /) -> Reg:
    return ~_any(t, other, lambda *member: ~own.has(t, *member))


@operator("== < <= > >=", SETS, SETS)
def _compare(t: Trace, symbol: str, left: AnySet, right: AnySet) -> Value:
    small, large = (right, left) if ">" in symbol else (left, right)
    fits = COMPARISONS[symbol](left.length(t), right.length(t))
    return t.choose(fits, lambda: Number(_covers(t, large, small)), partial(t.constant, False))


@method(SETS, "isdisjoint")
def _is_disjoint(t: Trace, own: AnySet, other: Value, /) -> Value:
    def misses(whole: AnySet, items: Value) -> Value:
        return Number(~_any(t, items, partial(whole.has, t)))

    if not isinstance(other, AnySet):
        return misses(own, other)
    return t.choose(own.length(t) < other.length(t), partial(misses, other, own), partial(misses, own, other))


method(SETS, "issuperset")(_covers)
method(SETS, "issubset")(lambda t, own, other, /: _compare(t, "<=", own, _as_set(t, other)))
method(SETS, "__len__")(lambda t, own: own.length(t))
method(SETS, "__iter__")(lambda t, own: own.iterate(t))
method(set, "copy")(_union)
method(set, "add", splits=False)(lambda t, own, item, /: own.mutable(t).add(t, item))
method(set, "discard")(_changing(lambda t, own, item: own.discard(t, item)))
method(set, "remove")(lambda t, own, item, /: t.raise_if(~own.mutable(t).discard(t, item), KeyError))
method(set, "clear")(lambda t, own: own.mutable(t).become(t, Set.empty(t, set)))


@method(SETS, "__contains__")
def _contains(t: Trace, own: AnySet, item: Value) -> Reg:
    is_short = isinstance(own, CapturedSet) and len(own.known) <= _MAX_COMPARED and isinstance(item, Number | Text)
    if is_short and {*map(type, own.known)} in ({str}, {int}):
        return contains(t, Tuple([capture(t, member, ()) for member in sorted(own.known)]), item)
    return own.has(t, item)


@method((list, tuple), "__contains__")
def _sequence_contains(t: Trace, items: Value, item: Value) -> Reg:
    """A long captured list or tuple is searched as a set."""
    known = items.known
    is_long = isinstance(items, View) and isinstance(known, list | tuple) and len(known) > _MAX_COMPARED
    if is_long and isinstance(item, Number | Text):
        if ("members", id(known)) not in t.hints.cache:
            is_plain = {*map(type, known)} <= {str, int}
            t.hints.cache["members", id(known)] = frozenset(known) if is_plain else None
        if members := t.hints.cache["members", id(known)]:
            return CapturedSet(t, members).has(t, item)
    return contains_item(t, items, item)


@instruction
def build_set(f: Frame, count: int) -> None:
    made = Set.empty(f.t, set)
    for item in f.pop(count):
        made.add(f.t, item)
    f.push(made)


@instruction
def set_add(f: Frame, depth: int) -> None:
    item = f.stack.pop()
    call_method(f.t, f.stack[-depth], "add", item)


@instruction
def set_update(f: Frame, depth: int) -> None:
    items = f.stack.pop()
    call_method(f.t, f.stack[-depth], "update", items)


@captured(*SETS)
def _captured(t: Trace, value: Any, path: Path) -> Value:
    if t.hints.is_mutated(t.hints.site(id(value))):
        raise Unsupported("changing a captured set")
    t.reads.append((t.step, id(value)))
    return CapturedSet(t, value)


def _read(t: Trace, rows: View) -> Value:
    stored = StoredSet(rows)
    if rows.items.is_captured and t.hints.is_mutated(rows.site):
        raise Unsupported("changing a captured set")
    return stored.table(t, rows.site) if t.hints.is_mutated(rows.site) else stored


def _write(t: Trace, output: Output, own: AnySet, row: Reg) -> Finish:
    if isinstance(own, StoredSet):
        return output.write(own.rows, row)
    return write_items(t, output, own.iterate(t), row, own.kind)


SEQS.update(dict.fromkeys(SETS, _read))
WRITERS[AnySet] = _write
