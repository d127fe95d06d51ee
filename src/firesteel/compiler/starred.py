"""Calls such as `f(*items)`, where the number of items isn't fixed."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from functools import partial
from itertools import chain
from string import Formatter
from types import FunctionType

from firesteel.compiler.dispatch import Method, builtin, call, call_method, for_each, known, length
from firesteel.compiler.frames import Function
from firesteel.compiler.sequences import Literal, as_seq, collected, transposed
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Tuple, Unsupported, Value


def call_starred(t: Trace, callee: Value, arguments: Value, keywords: dict[str, Value]) -> Value:
    if isinstance(fixed := as_seq(t, arguments), Literal):
        return call(t, callee, *fixed.items, **keywords)
    items = fixed or collected(t, arguments)
    if callee.known is min or callee.known is max:
        t.guard((items.length(t) > 1) & ("default" not in keywords))
        return call(t, callee, items, **keywords)
    if callee.known is zip and not keywords:
        return transposed(t, items)
    if callee.known is chain and not keywords:
        return builtin(t, chain.from_iterable, collected(t, items))
    if isinstance(callee, Method) and callee.receiver.kind is set and callee.name == "union" and not keywords:
        t.guard(length(t, callee.receiver).eq(0))
        union = call_method(t, callee.receiver, "copy")
        for_each(t, items, partial(call_method, t, union, "update"))
        return union

    def with_count(count: int, *others: int) -> Value:
        def spread() -> Value:
            return call(t, callee, *[items.item(t, t.reg(index)) for index in range(count)], **keywords)

        if others:
            return t.choose(items.length(t).eq(count), spread, partial(with_count, *others))
        t.guard(items.length(t).eq(count))
        return spread()

    return with_count(*_likely_counts(callee))


def _likely_counts(callee: Value) -> Sequence[int]:
    """How many arguments `callee` takes. A row with another number is replayed."""
    if callee.known is date or callee.known is datetime:
        return (3,) if callee.known is date else (3, 5, 6)
    if isinstance(callee, Method) and callee.receiver.kind is str and callee.name == "format":
        fields = Formatter().parse(known(callee.receiver, "a format string"))
        names = [name for _, name, _, _ in fields if name is not None]
        return [max([names.count(""), *[int(name) + 1 for name in names if name.isdecimal()]])]
    code = callee.code if isinstance(callee, Function) else getattr(callee.known, "__code__", None)
    if code is not None:
        return [code.co_argcount]
    if isinstance(callee.known, type) and isinstance(initialiser := vars(callee.known).get("__init__"), FunctionType):
        return [initialiser.__code__.co_argcount - 1]
    if names_of_fields := callee.items if isinstance(callee, Tuple) else getattr(callee.known, "_fields", None):
        return [len(names_of_fields)]
    raise Unsupported("a call with * and any number of arguments")
