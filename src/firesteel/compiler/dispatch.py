"""Python's protocols over Values: each looks up the tables, once for every option of a union."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from inspect import getattr_static
from operator import add, attrgetter, mod, mul
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from firesteel.compiler import tables
from firesteel.compiler.captures import capture
from firesteel.compiler.folding import folded
from firesteel.compiler.ir import Block, Reg
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import (
    INTS,
    NONE,
    NUMBERS,
    REALS,
    UNKNOWN,
    Const,
    Instance,
    Iter,
    NoneType,
    Number,
    Raised,
    Static,
    Tuple,
    Union,
    Unsupported,
    Value,
)
from firesteel.compiler.wide import Wide, needs_width, wide_binary

# Values of classes from two different ones of these are never equal.
_FAMILIES: dict[type, object] = {
    **dict.fromkeys(REALS, float),
    **{kind: kind for kind in (str, bytes, NoneType, tuple, list, dict, set, range)},
    frozenset: set,
}
_TEXT_OPERATORS = {"+": add, "*": mul, "%": mod}
_FOLDED = (int, float, bool, len, ord, chr)


class Method(Static):
    """A method of a native value, not yet called."""

    def __init__(self, receiver: Value, name: str) -> None:
        self.receiver, self.name = receiver, name


def name_of(value: Value) -> str:
    """How to speak of `value` to the user."""
    if isinstance(value, Const):
        return str(getattr(value.known, "__qualname__", None) or type(value.known).__name__)
    return "int of over 64 bits" if isinstance(value, Wide) else value.kind.__name__


def _kinds(value: Value, name: str = "") -> tuple[type, ...]:
    """The classes under which to look `value` up. A namedtuple or a Row has the methods that it inherits."""
    if isinstance(value, Instance):
        return (Instance,)
    kind = value.kind
    inherits = isinstance(value, Tuple) and kind is not tuple and issubclass(kind, tuple) and name not in vars(kind)
    return (kind, tuple) if inherits else (kind,)


def find_method(value: Value, name: str) -> tables.Entry | None:
    return next(filter(None, [tables.METHODS.get((kind, name)) for kind in _kinds(value, name)]), None)


def _invoke(
    t: Trace, entry: tables.Entry, what: str, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    def run(*values: Value) -> Value:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        try:
            result = entry.handler(t, *values[: len(arguments)], **named)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            raise Unsupported(f"{what} with these arguments") from None
        return as_value(result)

    values = [*arguments, *keywords.values()]
    return t.split(run, *values) if entry.splits else run(*values)


def as_value(result: Value | Reg | None) -> Value:
    """Handlers may give a bare register for a number, and nothing for None."""
    return NONE if result is None else Number(result) if isinstance(result, Reg) else result


def call(t: Trace, callee: Value, /, *arguments: Value, **keywords: Value) -> Value:
    if isinstance(callee, Union):
        return t.split(lambda option: call(t, option, *arguments, **keywords), callee)
    if isinstance(callee, Method):
        return call_method(t, callee.receiver, callee.name, *arguments, **keywords)
    if isinstance(callee, Const):
        known = callee.known
        if any(known is pure for pure in _FOLDED) and not keywords and all(a.is_constant for a in arguments):
            try:
                return t.constant(known(*[argument.known for argument in arguments]))
            except (TypeError, ValueError, OverflowError) as error:
                t.throw(Raised(type(error)))
        if type(known).__hash__ is not None and (entry := tables.FUNCTIONS.get(known)):
            return _invoke(t, entry, f"{name_of(callee)}()", arguments, keywords)
    for fallback in tables.CALL_FALLBACKS:
        if (result := fallback(t, callee, arguments, keywords)) is not None:
            return as_value(result)
    if entry := find_method(callee, "__call__"):
        return _invoke(t, entry, f"{name_of(callee)}()", [callee, *arguments], keywords)
    if _is_written_in_python(callee, "__call__"):
        return call(t, get_attribute(t, callee, "__call__"), *arguments, **keywords)
    raise Unsupported(f"a call of {name_of(callee)}")


def builtin(t: Trace, function: Any, /, *arguments: Value, **keywords: Value) -> Value:
    """A call of a Python callable, such as `len`."""
    return call(t, capture(t, function, ()), *arguments, **keywords)


def call_method(t: Trace, receiver: Value, name: str, /, *arguments: Value, **keywords: Value) -> Value:
    if isinstance(receiver, Union):
        return t.split(lambda option: call_method(t, option, name, *arguments, **keywords), receiver)
    if entry := find_method(receiver, name):
        is_pure = receiver.kind is str and hasattr(str, name) and not keywords
        if is_pure and (result := folded(t, getattr(str, name), receiver, *arguments)):
            return result
        return _invoke(t, entry, f"{name_of(receiver)}.{name}()", [receiver, *arguments], keywords)
    if name in ("__getitem__", "__contains__") and _is_written_in_python(receiver, name):
        special = getattr(type(receiver.known), name)
        return call(t, Const(special, (lambda _: special,)), receiver, *arguments)
    if name.startswith("__"):
        if receiver.kind in (*REALS, NoneType) and not hasattr(receiver.kind, name):
            t.throw(Raised(TypeError))
        raise Unsupported(f"{name_of(receiver)}.{name}")
    return call(t, get_attribute(t, receiver, name), *arguments, **keywords)


def _is_written_in_python(owner: Value, name: str) -> bool:
    return isinstance(owner, Const) and isinstance(getattr_static(type(owner.known), name, None), FunctionType)


def get_method(t: Trace, receiver: Value, name: str) -> Value:
    """An attribute that is about to be called."""
    if isinstance(receiver, Union):
        if not hasattr(None, name):
            t.raise_if(receiver.holds(NONE), AttributeError)
        return Method(receiver.without(NONE), name)
    return get_attribute(t, receiver, name)


def get_attribute(t: Trace, owner: Value, name: str) -> Value:
    if isinstance(owner, Union):
        return t.split(lambda option: get_attribute(t, option, name), owner)
    if isinstance(owner, Instance):
        return as_value(tables.ATTRIBUTES[Instance, "__getattr__"](t, owner, name))
    if handler := tables.ATTRIBUTES.get((owner.kind, name)):
        return as_value(handler(t, owner))
    if find_method(owner, name):
        return Method(owner, name)
    if handler := next(filter(None, [tables.ATTRIBUTES.get((kind, "__getattr__")) for kind in _kinds(owner)]), None):
        return as_value(handler(t, owner, name))
    if owner.kind in _FAMILIES and not hasattr(owner.kind, name):
        t.throw(Raised(AttributeError))
    if isinstance(owner, Const):
        return python_attribute(t, owner, name)
    raise Unsupported(f"{name_of(owner)}.{name}")


def python_attribute(t: Trace, owner: Const, name: str) -> Value:
    """An attribute of a captured object, if reading it runs none of the object's own code."""
    known = owner.known
    declared = next((vars(kind)[name] for kind in type(known).__mro__ if name in vars(kind)), None)
    if isinstance(known, Enum) and name in ("name", "value") and declared is vars(Enum)[name]:
        name = f"_{name}_"
    elif isinstance(declared, property) and not isinstance(known, type):
        return call(t, Const(declared.fget), owner)
    is_plain = isinstance(declared, MemberDescriptorType | staticmethod | classmethod) or callable(declared)
    is_stored = name in getattr(known, "__dict__", ()) or (declared is not None and not hasattr(declared, "__get__"))
    is_hooked = isinstance(type(known).__getattribute__, FunctionType)
    if is_hooked or not (isinstance(known, ModuleType | type) or is_plain or is_stored) or not hasattr(known, name):
        raise Unsupported(f"{name_of(owner)}.{name}")
    is_own = not isinstance(known, ModuleType | type | FunctionType) and name in getattr(known, "__dict__", ())
    t.reads += [(t.step, id(known))] + [(t.step, f".{name}")] * (not is_own)
    return capture(t, getattr(known, name), (*owner.path, attrgetter(name)))


def binary(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    """An arithmetic operator, its in-place form, or a comparison."""
    if needs_width(symbol, left, right):
        return wide_binary(t, symbol, left, right)
    return t.split(partial(_binary, t, symbol), left, right)


def _binary(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    if left.kind is str and symbol in _TEXT_OPERATORS and (result := folded(t, _TEXT_OPERATORS[symbol], left, right)):
        return result
    if instances := [own for own in (left, right) if isinstance(own, Instance)]:
        return call_method(t, instances[0], "__operator__", t.constant(symbol), left, right)
    for first in _kinds(left):
        for second in _kinds(right):
            if handler := tables.OPERATORS.get((symbol, first, second)):
                return as_value(handler(t, symbol, left, right))
    if symbol == "!=":
        return Number(~truth(t, _binary(t, "==", left, right)))
    if symbol.endswith("=") and symbol not in ("==", "<=", ">="):
        return _binary(t, symbol[:-1], left, right)
    families = {_FAMILIES.get(_kinds(left)[-1]), _FAMILIES.get(_kinds(right)[-1])}
    if symbol == "==":
        if type(left.known) is type and type(right.known) is type:
            return t.constant(left.known is right.known)
        is_number_and_text = {left.kind, right.kind} & {*NUMBERS} and {left.kind, right.kind} & {str, NoneType}
        if is_number_and_text or (None not in families and (len(families) == 2 or left.kind is NoneType)):
            return t.constant(left.kind is right.kind)
    elif None not in families and NoneType in families and symbol != "%":
        t.throw(Raised(TypeError))
    raise Unsupported(f"{name_of(left)} {symbol} {name_of(right)}")


def compare(t: Trace, symbol: str, left: Value, right: Value) -> Reg:
    return truth(t, binary(t, symbol, left, right))


def same_item(t: Trace, left: Value, right: Value) -> Reg:
    """Equality as containers test it. They take a NaN as equal to itself only if it is the same object."""

    def test(a: Value, b: Value) -> Value:
        if isinstance(a, Number) and isinstance(b, Number) and issubclass(a.kind, float) and a.kind is b.kind:
            t.replay_if(a.reg.ne(a.reg) & b.reg.ne(b.reg))
        if isinstance(a, Instance) and a.kind is b.kind:
            t.guard(compare(t, "==", a, a))
        return Number(compare(t, "==", a, b))

    return truth(t, t.split(test, left, right))


def identical(t: Trace, left: Value, right: Value) -> Reg:
    def test(a: Value, b: Value) -> Value:
        if isinstance(a, Const) and isinstance(b, Const):
            return t.constant(a.known is b.known)
        if isinstance(a, Instance) and a.kind is b.kind and len(a.parts) == 1 and not a.attributes:
            return Number(a.parts[0].eq(b.parts[0]))
        if a.kind is bool and b.kind is bool:
            return binary(t, "==", a, b)
        if a.kind is not b.kind and (object not in (a.kind, b.kind) or NoneType in (a.kind, b.kind)):
            return t.constant(False)
        raise Unsupported(f"{name_of(a)} is {name_of(b)}")

    return truth(t, t.split(test, left, right))


def truth(t: Trace, value: Value) -> Reg:
    if isinstance(value, Number):
        return value.reg if value.kind is bool else value.reg.ne(0)
    if isinstance(value, Union):
        return number(t.split(lambda option: Number(truth(t, option)), value))
    if value.kind is NoneType:
        return t.reg(False)
    if find_method(value, "__bool__"):
        return number(call_method(t, value, "__bool__"))
    if find_method(value, "__len__"):
        return length(t, value).ne(0)
    if isinstance(value, Iter) or isinstance(value.known, FunctionType | ModuleType):
        return t.reg(True)
    raise Unsupported(f"the truth of {name_of(value)}")


def number(value: Value) -> Reg:
    if not isinstance(value, Number):
        raise Unsupported(f"{name_of(value)} where a number is needed")
    return value.reg


def integer(t: Trace, value: Value) -> Reg:
    """`value` as an index or a count."""

    def convert(option: Value) -> Value:
        if option.kind in (float, str, NoneType):
            t.throw(Raised(TypeError))
        if option.kind not in INTS and option.kind.__name__ != "int64":
            raise Unsupported(f"{name_of(option)} where an int is needed")
        return Number(number(option).to("i64"))

    return number(t.split(convert, value))


def known(value: Value, what: str) -> Any:
    """The Python value of a constant or a capture, on which the kernel then specialises."""
    if value.known is UNKNOWN:
        raise Unsupported(f"{what} that isn't constant")
    return value.known


def length(t: Trace, value: Value) -> Reg:
    return number(call_method(t, value, "__len__"))


def get_item(t: Trace, container: Value, key: Value) -> Value:
    return call_method(t, container, "__getitem__", key)


def contains(t: Trace, container: Value, item: Value) -> Reg:
    return truth(t, call_method(t, container, "__contains__", item))


class Stepper(Iter):
    """An iterator from a function that emits one step.

    One that makes state while it steps, and not beforehand, isn't re-entrant: it can be read in only one place.
    """

    def __init__(self, step: Callable[[Block], Value], is_reentrant: bool = True) -> None:
        self._step, self._is_reentrant, self._was_read = step, is_reentrant, False

    def next(self, t: Trace, done: Block) -> Value:
        if self._was_read and not self._is_reentrant:
            raise Unsupported("an iterator that is read in two places")
        self._was_read = True
        return self._step(done)


def indexed(t: Trace, count: Reg, item: Callable[[Reg], Value]) -> Iter:
    """An iterator over `item` of each index below `count`."""
    taken = t.slot(0)

    def step(done: Block) -> Value:
        index = taken.get()
        t.jump_if(index >= count, done)
        taken.set(index + 1)
        return item(index)

    return Stepper(step)


def iterate(t: Trace, value: Value) -> Iter:
    iterator = t.split(lambda own: own if own.kind is Iterator else call_method(t, own, "__iter__"), value)
    if isinstance(iterator, Iter):
        return iterator
    return Stepper(lambda done: t.split(lambda option: option.next(t, done), iterator))


def for_each(t: Trace, iterable: Value, body: Callable[[Value], object]) -> None:
    t.each(iterate(t, iterable), body)


def global_value(t: Trace, function: Const, name: str) -> Value:
    namespace = function.known.__globals__
    if name in namespace:
        t.reads.append((t.step, name))
        return capture(t, namespace[name], (*function.path, lambda owner: owner.__globals__[name]))
    if hasattr(builtins, name):
        return capture(t, getattr(builtins, name), ())
    raise Unsupported(f"the undefined name {name}")
