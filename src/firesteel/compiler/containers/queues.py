"""collections.deque: a List, and the most items that it may hold."""

from __future__ import annotations

from collections import deque
from functools import partial

from firesteel.compiler.dispatch import Stepper, call_method, for_each, integer
from firesteel.compiler.ir import I64, Block
from firesteel.compiler.library.lists import position
from firesteel.compiler.sequences import List
from firesteel.compiler.tables import function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Iter, Number, Tuple, Value


def _items(queue: Tuple) -> List:
    assert isinstance(queue.items[0], List)
    return queue.items[0]


@function(deque)
def _deque(t: Trace, iterable: Value | None = None, maxlen: Value = NONE) -> Value:
    most = t.reg(2**62) if maxlen is NONE else integer(t, maxlen)
    t.raise_if(most < 0, ValueError)
    made = Tuple([List.empty(t).mutable(t), Number(most)], deque)
    if iterable is not None:
        _extend(t, made, iterable)
    return made


@method(deque, "popleft")
def _pop_left(t: Trace, queue: Tuple) -> Value:
    items = _items(queue)
    t.raise_if(items.length(t).eq(0), IndexError)
    first, type = items.item(t, t.reg(0)), t.hints.type_at(items.site)
    assert type is not None
    items.header.store(items.address(type, 1))
    for field in (1, 2):
        items.header.store(items.header.load(I64, field) - 1, field)
    return first


@method(deque, "append", splits=False)
def _append(t: Trace, queue: Tuple, value: Value, /) -> None:
    _items(queue).append(t, value)
    with t.when(_items(queue).length(t) > queue.items[1].parts[0]):
        _pop_left(t, queue)


@method(deque, "extend")
def _extend(t: Trace, queue: Tuple, more: Value, /) -> None:
    for_each(t, more, partial(_append, t, queue))


@method(deque, "__iter__")
def _iterate(t: Trace, queue: Tuple) -> Iter:
    items = _items(queue)
    inner, before = items.iterate(t), [items.header.load(I64, field) for field in (0, 1)]

    def step(done: Block) -> Value:
        for field, word in enumerate(before):
            t.guard(items.header.load(I64, field).eq(word))
        return inner.next(t, done)

    return Stepper(step)


@method(deque, "__getitem__")
def _get_item(t: Trace, queue: Tuple, index: Value) -> Value:
    return _items(queue).item(t, position(t, index, _items(queue).length(t)))


def _as_list(name: str, t: Trace, queue: Tuple, /, *arguments: Value) -> Value:
    return call_method(t, _items(queue), name, *arguments)


method(deque, "pop")(lambda t, queue: _as_list("pop", t, queue))
for _name in ("__len__", "__contains__", "clear", "count"):
    method(deque, _name)(partial(_as_list, _name))
