"""itertools."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from firesteel.compiler.dispatch import (
    Stepper,
    binary,
    builtin,
    call,
    indexed,
    integer,
    iterate,
    known,
    same_item,
    truth,
)
from firesteel.compiler.instructions import unpack
from firesteel.compiler.ir import I64, Block, Reg, Slot
from firesteel.compiler.library.callables import Callback
from firesteel.compiler.library.iteration import NOTHING, callback, is_nothing, something
from firesteel.compiler.sequences import List, Literal, Seq, as_seq, collected
from firesteel.compiler.starred import call_starred
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Dead, Iter, Number, Tuple, Unsupported, Value
from firesteel.compiler.variables import Merge, Variable


@function(itertools.chain, splits=False)
def _chain(t: Trace, *iterables: Value) -> Iter:
    return _flattened(t, Tuple(iterables))


@function(itertools.chain.from_iterable)
def _flattened(t: Trace, iterables: Value, /) -> Iter:
    outer, has_inner = iterate(t, iterables), t.slot(False)

    def step(done: Block) -> Value:
        resumed, refill = t.new_block(), t.new_block()
        t.switch(has_inner.get(), [refill, resumed])
        t.block = refill
        has_inner.set(False)
        inner = iterate(t, outer.next(t, done))
        has_inner.set(True)
        t.start(resumed)
        return inner.next(t, refill)

    return Stepper(step, is_reentrant=False)


def _snapshot(t: Trace, items: Value) -> Seq:
    source = as_seq(t, items)
    if isinstance(source, Literal):
        return Literal(source.items, t.site(), tuple)
    return source.window(t, t.reg(0), source.length(t), tuple) if source else collected(t, items, tuple)


def _small(value: Value, what: str) -> int:
    count = known(value, what)
    if type(count) is not int or not 1 <= count <= 8:
        raise Unsupported(f"{what} that isn't from 1 to 8")
    return count


def _odometer(t: Trace, pools: Sequence[Seq], gap: int | None) -> Iter:
    """Every choice of an item from each pool. With a `gap`, each index is at least that far above the one before."""
    width, state = len(pools), t.slot(0)
    limits = [pool.length(t) - (width - 1 - at) * (gap or 0) for at, pool in enumerate(pools)]
    indices: list[Slot] = [t.slot(I64) for _ in pools]

    def restart(first: int) -> None:
        for at in range(first, width):
            indices[at].set(0 if gap is None or at == 0 else indices[at - 1].get() + gap)

    def step(done: Block) -> Value:
        fresh, running, ready = t.new_block(), t.new_block(), t.new_block()
        t.switch(state.get(), [fresh, running])
        with t.inside(fresh):
            restart(0)
            for index, limit in zip(indices, limits, strict=True):
                t.jump_if(index.get() >= limit, done)
            state.set(1)
            t.jump(ready)
        t.block = running
        for at in reversed(range(width)):
            with t.when(indices[at].get() + 1 < limits[at]):
                indices[at].set(indices[at].get() + 1)
                restart(at + 1)
                t.start(ready)
                raise Dead
        t.jump(done)
        t.block = ready
        return Tuple([pool.item(t, index.get()) for pool, index in zip(pools, indices, strict=True)])

    return Stepper(step)


@function(itertools.product, splits=False)
def _product(t: Trace, first: Value, /, *others: Value, repeat: Value | None = None) -> Iter:
    pools = [_snapshot(t, items) for items in (first, *others)]
    return _odometer(t, pools * (_small(repeat, "a repeat") if repeat else 1), None)


@function(itertools.combinations)
def _combinations(t: Trace, iterable: Value, r: Value) -> Iter:
    return _odometer(t, [_snapshot(t, iterable)] * _small(r, "a length"), 1)


@function(itertools.combinations_with_replacement)
def _combinations_with_replacement(t: Trace, iterable: Value, r: Value) -> Iter:
    return _odometer(t, [_snapshot(t, iterable)] * _small(r, "a length"), 0)


@function(itertools.permutations)
def _permutations(t: Trace, iterable: Value, r: Value = NONE) -> Iter:
    pool = _snapshot(t, iterable)
    r = Number(pool.length(t)) if r is NONE else r
    places = Indices(pool.length(t), t.site())
    choices = _odometer(t, [places] * _small(r, "a length"), None)

    def step(done: Block) -> Value:
        again = t.start()
        indices = choices.next(t, done).parts
        for a, b in itertools.combinations(indices, 2):
            t.jump_if(a.eq(b), again)
        return Tuple([pool.item(t, index) for index in indices])

    return Stepper(step)


class Indices(Seq):
    def __init__(self, count: Reg, site: int) -> None:
        self.count, self.site = count, site

    def length(self, t: Trace) -> Reg:
        return self.count

    def item(self, t: Trace, index: Reg) -> Value:
        return Number(index)


@function(itertools.pairwise)
def _pairwise(t: Trace, iterable: Value, /) -> Iter:
    items, previous = iterate(t, iterable), Variable(t, NOTHING)

    def step(done: Block) -> Value:
        again = t.start()
        first, second = previous.get(), items.next(t, done)
        previous.set(second)
        t.jump_if(is_nothing(t, first), again)
        return Tuple([something(first), second])

    return Stepper(step)


@function(itertools.repeat, splits=False)
def _repeated(t: Trace, object: Value, times: Value | None = None) -> Iter:
    return indexed(t, integer(t, times) if times else t.reg(2**63 - 1), lambda _: object)


@function(itertools.islice)
def _islice(t: Trace, iterable: Value, first: Value, second: Value | None = None, /) -> Iter:
    low, high = (NONE, first) if second is None else (first, second)
    start, stop = (
        t.reg(usual) if bound is NONE else integer(t, bound) for bound, usual in ((low, 0), (high, 2**63 - 1))
    )
    t.guard((start >= 0) & (stop >= 0))
    items, taken = iterate(t, iterable), t.slot(0)

    def step(done: Block) -> Value:
        again, index = t.start(), taken.get()
        t.jump_if(index >= t.most(start, stop), done)
        item = items.next(t, done)
        taken.set(index + 1)
        t.jump_if(index < start, again)
        return item

    return Stepper(step)


@function(itertools.starmap, splits=False)
def _starmap(t: Trace, action: Value, iterable: Value, /) -> Iter:
    items = iterate(t, iterable)
    starred = Callback(lambda arguments: call_starred(t, action, arguments, {}))
    return Stepper(lambda done: callback(t, starred, items.next(t, done)))


@function(itertools.accumulate, splits=False)
def _accumulate(t: Trace, iterable: Value, func: Value = NONE) -> Iter:
    items, total = iterate(t, iterable), Variable(t, NOTHING)

    def combine(so_far: Value, item: Value) -> Value:
        with t.uncaught():
            return binary(t, "+", so_far, item) if func is NONE else call(t, func, so_far, item)

    def step(done: Block) -> Value:
        item, so_far = items.next(t, done), total.get()
        result = t.choose(is_nothing(t, so_far), lambda: item, lambda: combine(something(so_far), item))
        total.set(result)
        return result

    return Stepper(step)


@function(itertools.takewhile, splits=False)
def _takewhile(t: Trace, test: Value, iterable: Value, /) -> Iter:
    items, is_taking = iterate(t, iterable), t.slot(True)

    def step(done: Block) -> Value:
        t.jump_if(~is_taking.get(), done)
        item = items.next(t, done)
        is_taking.set(truth(t, callback(t, test, item)))
        t.jump_if(~is_taking.get(), done)
        return item

    return Stepper(step)


@function(itertools.dropwhile, splits=False)
def _dropwhile(t: Trace, test: Value, iterable: Value, /) -> Iter:
    items, is_dropping = iterate(t, iterable), t.slot(True)

    def step(done: Block) -> Value:
        again, item = t.start(), items.next(t, done)
        with t.when(is_dropping.get()):
            is_dropping.set(truth(t, callback(t, test, item)))
        t.jump_if(is_dropping.get(), again)
        return item

    return Stepper(step)


@function(itertools.zip_longest, splits=False)
def _zip_longest(t: Trace, *iterables: Value, fillvalue: Value = NONE) -> Iter:
    sources, has_ended = [iterate(t, items) for items in iterables], [t.slot(False) for _ in iterables]

    def following(source: Iter, ended: Slot) -> Value:
        result, exhausted = Merge(t), t.new_block()
        t.jump_if(ended.get(), exhausted)
        with t.inside(t.start()):
            result.add(source.next(t, exhausted))
        with t.inside(exhausted):
            ended.set(True)
            result.add(fillvalue)
        return result.finish()[0]

    def step(done: Block) -> Value:
        items = list(map(following, sources, has_ended))
        t.jump_if(functools.reduce(Reg.__and__, [ended.get() for ended in has_ended], t.reg(True)), done)
        return Tuple(items)

    return Stepper(step)


@function(itertools.groupby, splits=False)
def _groupby(t: Trace, iterable: Value, key: Value = NONE) -> Iter:
    """Each group is gathered before it is given, so a row that raises on the way is replayed."""
    items, ahead, has_ended = iterate(t, iterable), Variable(t, NOTHING), t.slot(False)

    def step(done: Block) -> Value:
        t.jump_if(has_ended.get(), done)
        group, leader, effects = List.empty(t), Variable(t, NOTHING), len(t.effects)
        exhausted, gathered, fetch, place = (t.new_block() for _ in range(4))
        t.switch(is_nothing(t, ahead.get()), [place, fetch])
        with t.inside(fetch), t.uncaught():
            item = items.next(t, exhausted)
            ahead.set(Tuple([item if key is NONE else call(t, key, item), item]))
            t.jump(place)
        with t.inside(place), t.uncaught():
            own_key, item = unpack(t, something(ahead.get()), 2).items
            with t.when(is_nothing(t, leader.get())):
                leader.set(own_key)
            with t.when(group.length(t) > 0):
                t.jump_if(~same_item(t, something(leader.get()), own_key), gathered)
            group.append(t, item)
            t.jump(fetch)
        if len(t.effects) > effects:
            raise Unsupported("groupby() over anything that has effects")
        t.block = exhausted
        has_ended.set(True)
        t.jump_if(group.length(t).eq(0), done)
        t.start(gathered)
        return Tuple([something(leader.get()), group.iterate(t)])

    return Stepper(step, is_reentrant=False)


def _filterfalse(test: Callable[[Any], Any] | None, items: Iterable[Any], /) -> Iterator[Any]:
    return filter(lambda item: not (item if test is None else test(item)), items)


def _compress(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    return map(itemgetter(0), filter(itemgetter(1), zip(data, selectors, strict=False)))


function(itertools.filterfalse, splits=False)(lambda t, test, items, /: builtin(t, _filterfalse, test, items))
function(itertools.compress, splits=False)(lambda t, data, selectors: builtin(t, _compress, data, selectors))
