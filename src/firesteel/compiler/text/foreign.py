"""Pure calls that have no native form. The kernel makes them in CPython, and carries on with the result."""

from __future__ import annotations

import re
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from firesteel._ext import foreign
from firesteel.compiler.dispatch import call, name_of
from firesteel.compiler.folding import folded
from firesteel.compiler.ir import F64, I64, PTR, Reg
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.text.views import texts, views_of
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, NoneType, Number, Static, Text, Unsupported, Value

Form, Outcome = foreign.Form, foreign.Outcome

_FORMS = {int: Form.INT, float: Form.FLOAT, bool: Form.BOOL, str: Form.STR, bytes: Form.BYTES, list: Form.TEXTS}
# What a compiled `except` can catch. Any other exception replays the row.
_ERRORS = (ValueError, UnicodeDecodeError, UnicodeEncodeError)
# Captured objects that no call can change.
_IMMUTABLE = (NoneType, int, re.Pattern, re.RegexFlag)


class Maybe(NamedTuple):
    """A result that may be None."""

    kind: type


Result = type | Maybe


class Object(Static):
    """An object of class `real`, alive until the call that made it runs again. Only `MEMBERS` can be asked of it."""

    def __init__(self, address: Reg, real: type) -> None:
        self.kind, self.address, self.real = Object, address, real


class _Method(Static):
    def __init__(self, owner: Object, name: str) -> None:
        self.kind, self.owner, self.name = _Method, owner, name


def call_python(t: Trace, callee: Callable[..., Any], result: Result, /, *arguments: Value, **keywords: Value) -> Value:
    """Emits a call of a function with no side effects. A row whose result is of another class is replayed.

    A `result` of list stands for a list of str.
    """
    kind = result.kind if isinstance(result, Maybe) else result
    values = [*arguments, *keywords.values()]
    words, forms = t.stack(16 * max(len(values), 1)), []
    for at, value in enumerate(values):
        form, parts = _passed(t, callee, value)
        forms.append(form)
        for index, part in enumerate(parts):
            words.store(part, 2 * at + index)
    site = foreign.Site(callee, bytes(forms), tuple(keywords), _FORMS.get(kind, Form.OBJECT), kind, _ERRORS)
    outcome = t.native("foreign.foreign_call", I64, t.arena, address_of(t, site), words)
    t.replay_if(outcome.eq(int(Outcome.REPLAY)))
    for index, error in enumerate(_ERRORS):
        t.raise_if(outcome.eq(Outcome.RAISED + index), error)
    returned = outcome.eq(int(Outcome.RETURNED))
    if isinstance(result, Maybe):
        return t.choose(returned, lambda: _received(t, kind, words), lambda: NONE)
    t.guard(~returned if kind is NoneType else returned)
    return _received(t, kind, words)


def address_of(t: Trace, target: object) -> Reg:
    t.kept.append(target)
    return t.argument(PTR, id(target))


def _passed(t: Trace, callee: Any, value: Value) -> tuple[int, list[Reg]]:
    if isinstance(value, Object):
        return Form.OBJECT, [value.address]
    if isinstance(value, Const) and (isinstance(value.known, _IMMUTABLE) or callee is str.translate):
        return Form.OBJECT, [address_of(t, value.known)]
    if value.kind is list:
        return Form.TEXTS, list(views_of(t, value))
    if value.kind not in _FORMS:
        raise Unsupported(f"passing {name_of(value)} to {getattr(callee, '__name__', 'a library function')}()")
    return _FORMS[value.kind], [part.to(I64) if value.kind is bool else part for part in value.parts]


def _received(t: Trace, kind: type, words: Reg) -> Value:
    if kind in (int, float, bool):
        return Number(words.load().ne(0) if kind is bool else words.load(F64 if kind is float else I64))
    if kind in (str, bytes):
        return Text(words.load(PTR), words.load(I64, 1), kind)
    if kind is list:
        return texts(t, words.load(PTR), words.load(I64, 1))
    return NONE if kind is NoneType else Object(words.load(PTR), kind)


def calling(callee: Callable[..., Any], result: Result) -> Callable[..., Value]:
    def handler(t: Trace, /, *arguments: Value, **keywords: Value) -> Value:
        once = None if keywords else folded(t, callee, *arguments)
        return once or call_python(t, callee, result, *arguments, **keywords)

    return handler


def named(names: str, result: Result) -> dict[str, Result]:
    return dict.fromkeys(names.split(), result)


_BUILTINS: dict[Any, Result] = {bin: str, hex: str, oct: str, bytes.fromhex: bytes, re.escape: str}
_METHODS: dict[type, dict[str, Result]] = {
    str: named("center expandtabs swapcase", str) | {"isidentifier": bool},
    bytes: named("center expandtabs swapcase ljust rjust zfill", bytes) | {"hex": str},
}
MEMBERS: dict[type, dict[str, Result]] = {
    re.Match: named("group __getitem__", Maybe(str)) | named("start end", int),
}

for _callee, _result in _BUILTINS.items():
    function(_callee)(calling(_callee, _result))
for _kind, _results in _METHODS.items():
    for _name, _result in _results.items():
        method(_kind, _name)(calling(getattr(_kind, _name), _result))


@attribute(Object, "__getattr__")
def _member(t: Trace, owner: Object, name: str) -> Value:
    if name not in MEMBERS[owner.real]:
        raise Unsupported(f"{owner.real.__name__}.{name}")
    if callable(getattr(owner.real, name)):
        return _Method(owner, name)
    return call_python(t, attrgetter(name), MEMBERS[owner.real][name], owner)


@method(_Method, "__call__")
def _call_member(t: Trace, bound: _Method, /, *arguments: Value, **keywords: Value) -> Value:
    real = bound.owner.real
    return call_python(t, getattr(real, bound.name), MEMBERS[real][bound.name], bound.owner, *arguments, **keywords)


method(Object, "__getitem__")(lambda t, owner, key: call(t, _member(t, owner, "__getitem__"), key))
method(Object, "__bool__")(lambda t, owner: t.reg(True))
