"""Callables other than plain functions, the operator module, exceptions, and questions about types."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from operator import attrgetter, itemgetter, methodcaller
from types import (
    BuiltinMethodType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    NoneType,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from firesteel.compiler import dispatch, tables
from firesteel.compiler.captures import Path, capture
from firesteel.compiler.dispatch import binary, call, call_method, get_attribute, get_item, known, name_of, truth
from firesteel.compiler.ir import Reg
from firesteel.compiler.purity import Footprint
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import (
    NUMBERS,
    UNKNOWN,
    Const,
    Instance,
    Raised,
    Static,
    Tuple,
    Union,
    Unsupported,
    Value,
)
from firesteel.shared.broadcast import Broadcast

_BINARY = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**", "matmul": "@",
    "and_": "&", "or_": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
}  # fmt: skip
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_READING_ARGUMENTS = (OSError, UnicodeError, SyntaxError, ExceptionGroup)


def _binary(symbol: str) -> Callable[..., Value]:
    return lambda t, a, b, /: binary(t, symbol, a, b)


for _name, _symbol in _BINARY.items():
    function(getattr(operator, _name))(_binary(_symbol))
    function(getattr(operator, "i" + _name.strip("_")))(_binary(_symbol + "="))
for _name, _symbol in _COMPARISONS.items():
    function(getattr(operator, _name))(_binary(_symbol))

function(operator.neg)(lambda t, x, /: call_method(t, x, "__neg__"))
function(operator.abs)(lambda t, x, /: call_method(t, x, "__abs__"))
function(operator.not_)(lambda t, x, /: ~truth(t, x))
function(operator.truth)(lambda t, x, /: truth(t, x))
function(operator.getitem)(lambda t, container, key, /: get_item(t, container, key))
function(operator.contains)(lambda t, container, item, /: dispatch.contains(t, container, item))


class Callback(Static):
    """A callable made in compiled code."""

    def __init__(self, emit: Callable[..., Value]) -> None:
        self.emit, self.kind = emit, Callback


method(Callback, "__call__", splits=False)(lambda t, callee, /, *values, **named: callee.emit(*values, **named))


def _one_or_all(values: list[Value]) -> Value:
    return values[0] if len(values) == 1 else Tuple(values)


@function(itemgetter)
def _itemgetter(t: Trace, first: Value, /, *others: Value) -> Value:
    return Callback(lambda whole: _one_or_all([get_item(t, whole, key) for key in (first, *others)]))


@function(attrgetter)
def _attrgetter(t: Trace, first: Value, /, *others: Value) -> Value:
    paths = [known(name, "an attribute name").split(".") for name in (first, *others)]
    return Callback(lambda whole: _one_or_all([reduce(partial(get_attribute, t), path, whole) for path in paths]))


@function(methodcaller)
def _methodcaller(t: Trace, name: Value, /, *arguments: Value) -> Value:
    return Callback(lambda receiver: call_method(t, receiver, known(name, "a method name"), *arguments))


@method((itemgetter, attrgetter, methodcaller), "__call__", splits=False)
def _call_getter(t: Trace, getter: Const, whole: Value, /) -> Value:
    maker, arguments = getter.known.__reduce__()
    return call(t, call(t, Const(maker), *[capture(t, argument, ()) for argument in arguments]), whole)


@function(partial, splits=False)
def _partial(t: Trace, inner: Value, /, *first: Value, **named: Value) -> Value:
    return Callback(lambda *rest, **more: call(t, inner, *first, *rest, **{**named, **more}))


def _part(t: Trace, whole: Const, *accessors: Callable[[Any], Any]) -> Value:
    path: Path = accessors
    return capture(t, reduce(lambda found, accessor: accessor(found), path, whole.known), (*whole.path, *path))


@method(partial, "__call__", splits=False)
def _call_partial(t: Trace, bound: Const, /, *rest: Value, **more: Value) -> Value:
    first = [_part(t, bound, attrgetter("args"), itemgetter(at)) for at in range(len(bound.known.args))]
    named = {name: _part(t, bound, attrgetter("keywords"), itemgetter(name)) for name in bound.known.keywords}
    return call(t, _part(t, bound, attrgetter("func")), *first, *rest, **{**named, **more})


@method(MethodType, "__call__", splits=False)
def _call_bound(t: Trace, bound: Const, /, *arguments: Value, **named: Value) -> Value:
    return call(
        t, _part(t, bound, attrgetter("__func__")), _part(t, bound, attrgetter("__self__")), *arguments, **named
    )


@method((BuiltinMethodType, MethodWrapperType), "__call__", splits=False)
def _call_builtin_method(t: Trace, bound: Const, /, *arguments: Value, **named: Value) -> Value:
    receiver = _part(t, bound, attrgetter("__self__"))
    if not dispatch.find_method(receiver, bound.known.__name__):
        raise Unsupported(f"a call of {name_of(bound)}")
    return call_method(t, receiver, bound.known.__name__, *arguments, **named)


@method((MethodDescriptorType, WrapperDescriptorType), "__call__")
def _call_unbound(t: Trace, unbound: Const, receiver: Value, /, *arguments: Value, **named: Value) -> Value:
    if receiver.kind is not unbound.known.__objclass__:
        raise Unsupported(f"{name_of(unbound)} of {name_of(receiver)}")
    return call_method(t, receiver, unbound.known.__name__, *arguments, **named)


def _is_made_of(value: Value, kinds: tuple[type, ...]) -> bool:
    if isinstance(value, Union):
        return all(_is_made_of(option, kinds) for option in value.options)
    if isinstance(value, Tuple) and issubclass(value.kind, tuple):
        return all(_is_made_of(item, kinds) for item in value.items)
    return value.kind in kinds


@method(type(cache(len)), "__call__")
def _call_cached(t: Trace, cached: Const, /, *arguments: Value, **named: Value) -> Value:
    """Calls the function every time, where that can't show. To a cache, 1, 1.0 and True may be one key."""
    inner, keys = _part(t, cached, attrgetter("__wrapped__")), (int, str, bytes, NoneType)
    if not Footprint(inner.known).changes and _is_made_of(Tuple([*arguments, *named.values()]), keys):
        impurities, result = t.impurities, call(t, inner, *arguments, **named)
        if t.impurities == impurities and _is_made_of(result, (*keys, *NUMBERS)):
            return result
    raise Unsupported(f"the cache of {name_of(cached)}")


@attribute(Broadcast, "value")
def _broadcast_value(t: Trace, broadcast: Const) -> Value:
    return _part(t, broadcast, attrgetter("value"))


@tables.call_fallback
def _exception(t: Trace, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
    """Of a class that does nothing with its arguments."""
    error = callee.known
    if type(error) is not type or not issubclass(error, Exception) or keywords:
        return None
    own = [vars(base) for base in error.__mro__ if base.__module__ != "builtins"]
    is_plain = not any(hook in names for names in own for hook in ("__init__", "__new__", "__del__"))
    return Raised(error) if is_plain and not issubclass(error, _READING_ARGUMENTS) else None


def _class_of(value: Value) -> type:
    if isinstance(value, Const):
        return type(value.known)
    if isinstance(value, Raised):
        return value.error
    if isinstance(value, Static) or value.kind in (object, Iterator):
        raise Unsupported(f"asking the type of {name_of(value)}")
    return value.kind


function(type)(lambda t, value, /: Const(_class_of(value)))


@tables.operator("|", (type, UnionType), (type, NoneType))
def _either_class(t: Trace, symbol: str, left: Const, right: Const) -> Value:
    return Const(left.known | right.known)


@function(isinstance)
def _isinstance(t: Trace, value: Value, classes: Value, /) -> Value:
    try:
        return t.constant(issubclass(_class_of(value), known(classes, "a class")))
    except TypeError:
        raise Unsupported("isinstance() with this class") from None


@function(getattr)
def _getattr(t: Trace, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    found = partial(get_attribute, t, owner, known(name, "an attribute name"))
    if default is None:
        return found()
    with t.uncaught():
        return t.choose(_hasattr(t, owner, name), found, lambda: default)


@function(hasattr)
def _hasattr(t: Trace, owner: Value, name: Value, /) -> Reg:
    text, kind = known(name, "an attribute name"), owner.kind
    if isinstance(owner, Instance):
        return truth(t, call_method(t, owner, "__hasattr__", name))
    if isinstance(owner, Tuple) and text in owner.names:
        return t.reg(True)
    if kind not in (*NUMBERS, str, bytes, NoneType, list, dict, set, np.ndarray) and not issubclass(kind, tuple):
        raise Unsupported(f"hasattr() of {name_of(owner)}")
    declared = next((vars(own)[text] for own in kind.__mro__ if text in vars(own)), UNKNOWN)
    # A property may raise, as may an array's `mT`, and a Row keeps its `__fields__` by itself.
    if isinstance(declared, property) or text in ("__fields__", "mT"):
        raise Unsupported(f"hasattr() of {name_of(owner)}")
    return t.reg(declared is not UNKNOWN)
