"""Ranges, and the builtins that make or consume iterators."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Iterator

from firesteel.compiler.captures import Path, capture
from firesteel.compiler.dispatch import (
    Stepper,
    binary,
    call,
    call_method,
    compare,
    for_each,
    get_item,
    indexed,
    integer,
    iterate,
    known,
    length,
    same_item,
    truth,
)
from firesteel.compiler.ir import Block, Reg
from firesteel.compiler.library.arithmetic import checked, is_finite, magnitude
from firesteel.compiler.library.lists import position
from firesteel.compiler.sequences import Literal, as_seq, collected
from firesteel.compiler.tables import captured, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Dead, Iter, Number, Raised, Tuple, Union, Unsupported, Value
from firesteel.compiler.variables import Merge, Variable

NOTHING = Const(object())

function(len)(lambda t, value, /: call_method(t, value, "__len__"))
function(iter)(lambda t, value, /: iterate(t, value))


# A range is a Tuple of kind `range`: its start, its length and its step.


@function(range)
def _range(t: Trace, first: Value, second: Value | None = None, third: Value | None = None, /) -> Value:
    start, stop = (t.reg(0), integer(t, first)) if second is None else (integer(t, first), integer(t, second))
    step = t.reg(1) if third is None else integer(t, third)
    t.raise_if(step.eq(0), ValueError)
    span = checked(t, "sub", t.select(step > 0, stop, start), t.select(step > 0, start, stop))
    count = t.select(span > 0, span if step.literal == 1 else t.op("udiv", span - 1, magnitude(t, step)) + 1, 0)
    return Tuple([Number(start), Number(count), Number(step)], range)


@captured(range)
def _captured_range(t: Trace, value: range, path: Path) -> Value:
    return _range(t, *[capture(t, bound, ()) for bound in (value.start, value.stop, value.step)])


method(range, "__len__")(lambda t, numbers: numbers.items[1])


@method(range, "__getitem__")
def _range_item(t: Trace, numbers: Tuple, index: Value) -> Reg:
    start, count, step = numbers.parts
    return start + position(t, index, count) * step


@method(range, "__iter__")
def _range_iterator(t: Trace, numbers: Tuple) -> Iter:
    start, count, step = numbers.parts
    return indexed(t, count, lambda index: Number(start + index * step))


@method(range, "__contains__")
def _in_range(t: Trace, numbers: Tuple, value: Value) -> Reg:
    if value.kind not in (int, bool):
        raise Unsupported(f"{value.kind.__name__} in range")
    start, count, step = numbers.parts
    offset = checked(t, "sub", integer(t, value), start)
    t.replay_if(offset.eq(-(2**63)))
    return ((offset / step) * step).eq(offset) & (offset / step).below(count)


# Iterators


@function(enumerate)
def _enumerate(t: Trace, iterable: Value, start: Value | None = None) -> Iter:
    items, counter = iterate(t, iterable), _count(t, start or t.constant(0))
    return Stepper(lambda done: Tuple([items.next(t, done), counter.next(t, done)][::-1]))


@function(itertools.count)
def _count(t: Trace, start: Value | None = None, step: Value | None = None) -> Iter:
    if any(value is not None and value.kind is not int for value in (start, step)):
        raise Unsupported("counting with anything but ints")
    following, stride = t.slot(integer(t, start) if start else 0), integer(t, step) if step else 1

    def advance(done: Block) -> Value:
        current = following.get()
        following.set(checked(t, "add", current, stride))
        return Number(current)

    return Stepper(advance)


@function(zip, splits=False)
def _zip(t: Trace, first: Value, /, *others: Value, strict: Value = NONE) -> Iter:
    if known(strict, "a strict"):
        for other in others:
            t.guard(length(t, first).eq(length(t, other)))
    return Zip(t, first, *others)


class Zip(Stepper):
    def __init__(self, t: Trace, *sources: Value) -> None:
        iterators = [iterate(t, source) for source in sources]
        super().__init__(lambda done: Tuple([iterator.next(t, done) for iterator in iterators]))
        self.sources = sources


class Mapped(Stepper):
    """An iterator that applies `action` to each item of `source`, and keeps no state of its own."""

    def __init__(self, action: Value, source: Iter, step: Callable[[Block], Value]) -> None:
        super().__init__(step)
        self.action, self.source = action, source


@function(map, splits=False)
def _map(t: Trace, action: Value, first: Value, /, *others: Value) -> Iter:
    sources = [iterate(t, source) for source in (first, *others)]

    def step(done: Block) -> Value:
        return callback(t, action, *[source.next(t, done) for source in sources])

    return Stepper(step) if others else Mapped(action, sources[0], step)


def callback(t: Trace, action: Value, *arguments: Value) -> Value:
    """A call from inside an iterator, which a StopIteration would end."""
    with t.stepping():
        return call(t, action, *arguments)


@function(filter, splits=False)
def _filter(t: Trace, test: Value, iterable: Value, /) -> Iter:
    items = iterate(t, iterable)

    def step(done: Block) -> Value:
        again = t.start()
        item = items.next(t, done)
        t.jump_if(~truth(t, item if test is NONE else callback(t, test, item)), again)
        return item

    return Mapped(test, items, step)


@function(reversed)
def _reversed(t: Trace, items: Value, /) -> Iter:
    if items.kind not in (list, tuple, range, str):
        raise Unsupported(f"reversed() of {items.kind.__name__}")
    source = collected(t, items) if items.kind is str else items
    count = length(t, source)

    def item(index: Reg) -> Value:
        t.guard(length(t, source).eq(count))
        return get_item(t, source, Number(count - index - 1))

    return indexed(t, count, item)


@function(next, splits=False)
def _next(t: Trace, iterator: Value, default: Value | None = None, /) -> Value:
    if not isinstance(iterator, Iter):
        raise Unsupported(f"next() of {iterator.kind.__name__}")
    result, done = Merge(t), t.new_block()
    with t.inside(t.start()):
        result.add(iterator.next(t, done))
    with t.inside(done):
        result.add(default or t.throw(Raised(StopIteration)))
    return result.finish()[0]


def _first_with_truth(t: Trace, items: Value, wanted: bool) -> Reg:
    """Whether some item's truth is `wanted`."""
    found, source = t.slot(False), iterate(t, items)
    with t.loop() as done:
        found.set(truth(t, source.next(t, done)).eq(wanted))
        t.jump_if(found.get(), done)
    return found.get()


function(any)(lambda t, items, /: _first_with_truth(t, items, True))
function(all)(lambda t, items, /: ~_first_with_truth(t, items, False))


@method(Iterator, "__contains__")
def _in_iterator(t: Trace, items: Iter, wanted: Value) -> Reg:
    return _first_with_truth(t, Stepper(lambda done: Number(same_item(t, items.next(t, done), wanted))), True)


# Reductions


def reduced(t: Trace, items: Value, combine: Callable[[Value, Value], Value], initial: Value | None) -> Value:
    """Folds `items`, from the first if there is no `initial`. Gives NOTHING, maybe in a union, if there is neither."""
    if isinstance(fixed := as_seq(t, items), Literal):
        values = [*([initial] if initial else []), *fixed.items]
        return functools.reduce(combine, values) if values else NOTHING
    total = Variable(t, initial or NOTHING)

    def step(item: Value) -> None:
        so_far = total.get()
        total.set(t.choose(is_nothing(t, so_far), lambda: item, lambda: combine(something(so_far), item)))

    for_each(t, items, step)
    return total.get()


def is_nothing(t: Trace, value: Value) -> Reg:
    return value.holds(NOTHING) if isinstance(value, Union) else t.reg(value is NOTHING)


def something(value: Value) -> Value:
    if value is NOTHING:
        raise Dead
    return value.without(NOTHING) if isinstance(value, Union) else value


@function(functools.reduce, splits=False)
def _reduce(t: Trace, action: Value, items: Value, initial: Value | None = None, /) -> Value:
    result = reduced(t, items, functools.partial(call, t, action), initial)
    t.raise_if(is_nothing(t, result), TypeError)
    return something(result)


def _extreme(symbol: str) -> Callable[..., Value]:
    def handler(t: Trace, first: Value, /, *others: Value, key: Value = NONE, default: Value | None = None) -> Value:
        if others and default:
            raise Dead
        items = Tuple([first, *others]) if others else first
        if key is not NONE:
            source = iterate(t, items)
            items = Stepper(lambda done: Tuple([item := source.next(t, done), call(t, key, item)]))

        def part(entry: Value, index: int) -> Value:
            return entry if key is NONE else get_item(t, entry, t.constant(index))

        def better(best: Value, entry: Value) -> Value:
            return t.choose(compare(t, symbol, part(entry, 1), part(best, 1)), lambda: entry, lambda: best)

        result = reduced(t, items, better, None)
        return t.choose(
            is_nothing(t, result), lambda: default or t.throw(Raised(ValueError)), lambda: part(something(result), 0)
        )

    return handler


function(min, splits=False)(_extreme("<"))
function(max, splits=False)(_extreme(">"))


@function(sum, splits=False)
def _sum(t: Trace, items: Value, /, start: Value | None = None) -> Value:
    start = start or t.constant(0)
    if start.kind in (str, bytes):
        raise Dead
    if sys.version_info < (3, 12):
        return reduced(t, items, functools.partial(binary, t, "+"), start)
    lost = t.slot(0.0)

    def add(total: Value, item: Value) -> Value:
        """Since 3.12, floats are added with Neumaier's compensation, until anything but a float or an int comes."""
        result = binary(t, "+", total, item)
        if total.kind is float and item.kind is float:
            a, b, rounded = total.parts[0], item.parts[0], result.parts[0]
            lost.set(lost.get() + t.select(magnitude(t, a) >= magnitude(t, b), a - rounded + b, b - rounded + a))
        elif total.kind is float and item.kind not in (int, bool):
            t.guard(lost.get().eq(0))
        elif total.kind is bool:
            raise Dead
        return result

    def finish(total: Value) -> Value:
        if total.kind is not float:
            return total
        return Number(
            t.select(lost.get().ne(0) & is_finite(t, lost.get()), total.parts[0] + lost.get(), total.parts[0])
        )

    return t.split(finish, reduced(t, items, lambda total, item: t.split(add, total, item), start))
