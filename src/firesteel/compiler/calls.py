"""Calls of Python functions: binding arguments, closure cells and generators."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import CodeType, FunctionType

from firesteel.compiler.bytecode import operations
from firesteel.compiler.captures import capture
from firesteel.compiler.dispatch import builtin
from firesteel.compiler.effects import Effect
from firesteel.compiler.frames import NULL, UNBOUND, Frame, Function
from firesteel.compiler.ir import Block, Slot
from firesteel.compiler.tables import method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Const, Iter, Static, Tuple, Unsupported, Value
from firesteel.compiler.variables import Merge, Place

_COROUTINE = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Cell(Static):
    """A local that inner functions use. It has one type for the whole call, where a plain local has one at a time."""

    def __init__(self, t: Trace, code: CodeType, name: str, initial: Value) -> None:
        stores = sum(op.name == "store_deref" and op.argument == name for op in operations(code))
        self._site, self._is_bound = t.site(), t.slot(initial is not UNBOUND)
        self._is_set_once = stores + (initial is not UNBOUND) == 1
        self._content: Value | Place | None = initial if initial is not UNBOUND and not stores else None
        if initial is not UNBOUND and stores:
            self.set(t, initial)

    @property
    def is_final(self) -> bool:
        """Whether its only assignment has been made."""
        return self._is_set_once and self._content is not None

    def get(self, t: Trace) -> Value:
        if self._content is None:
            raise Unsupported("a variable that may not have been assigned")
        t.guard(self._is_bound.get())
        return self._content.get() if isinstance(self._content, Place) else self._content

    def set(self, t: Trace, value: Value) -> None:
        self._is_bound.set(True)
        if self._content is None and self._is_set_once and (value.is_constant or not value.parts):
            self._content = value
            return
        if isinstance(self._content, Value):
            raise Unsupported("reassigning a variable that an inner function uses")
        type = t.hints.widen(t, self._site, value.type)
        self._content = self._content or Place(t, type)
        if type == self._content.type:
            self._content.set(value)


class CapturedCell(Static):
    def __init__(self, function: Const, index: int) -> None:
        self._function, self._index = function, index

    def _content(self, function: FunctionType) -> object:
        return (function.__closure__ or ())[self._index].cell_contents

    def get(self, t: Trace) -> Value:
        function = self._function.known
        t.reads.append((t.step, function.__code__.co_freevars[self._index]))
        with suppress(ValueError):
            return capture(t, self._content(function), (*self._function.path, self._content))
        raise Unsupported("a variable that hasn't been assigned")

    def set(self, t: Trace, value: Value) -> None:
        require_unchanged(self.get(t), value)


def require_unchanged(old: Value, new: Value) -> None:
    """A variable from outside may be assigned only what it holds already, as in `accumulator += 1`."""
    if not (isinstance(old, Const) and isinstance(new, Const) and old.known is new.known):
        raise Unsupported("assigning to a global or captured variable")


def _from_python(t: Trace, source: Const) -> Function:
    known, path = source.known, source.path
    function = Function(known.__code__, source)
    function.cells = [CapturedCell(source, index) for index in range(len(known.__closure__ or ()))]
    function.defaults = [
        capture(t, value, (*path, lambda owner, at=at: owner.__defaults__[at]))
        for at, value in enumerate(known.__defaults__ or ())
    ]
    function.keyword_defaults = {
        name: capture(t, value, (*path, lambda owner, name=name: owner.__kwdefaults__[name]))
        for name, value in (known.__kwdefaults__ or {}).items()
    }
    return function


def _bind(t: Trace, function: Function, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> dict[str, Value]:
    code = function.code
    count = code.co_argcount + code.co_kwonlyargcount
    positional, names = code.co_varnames[: code.co_argcount], code.co_varnames[:count]
    takes_others = code.co_flags & inspect.CO_VARKEYWORDS
    others = {
        name: own for name, own in keywords.items() if takes_others and name not in names[code.co_posonlyargcount :]
    }
    keywords = {name: own for name, own in keywords.items() if name not in others}
    given = dict(zip(positional, arguments, strict=False))
    defaults = dict(zip(reversed(positional), reversed(function.defaults), strict=False))
    bound = {**defaults, **function.keyword_defaults, **given, **keywords}
    takes_more = code.co_flags & inspect.CO_VARARGS
    if (
        len(bound) != count
        or (len(arguments) > len(positional) and not takes_more)
        or any(name in given or name not in names[code.co_posonlyargcount :] for name in keywords)
    ):
        raise Unsupported(f"{code.co_name}() with these arguments")
    if takes_more:
        bound[code.co_varnames[count]] = Tuple(arguments[len(positional) :])
    if takes_others:
        bound[code.co_varnames[count + bool(takes_more)]] = builtin(t, dict, **others)
    return bound


@method(FunctionType, "__call__", splits=False)
def _inline(t: Trace, callee: Function | Const, /, *arguments: Value, **keywords: Value) -> Value:
    function = _from_python(t, callee) if isinstance(callee, Const) else callee
    if function.code.co_flags & _COROUTINE:
        raise Unsupported("an async function")
    frame = Frame(t, function, _bind(t, function, arguments, keywords))
    if function.code.co_flags & inspect.CO_GENERATOR:
        return Generator(t, frame)
    frame.run()
    return frame.returned.finish()[0]


class Generator(Iter):
    """Its body is emitted where its items are taken, behind a switch that resumes after the last `yield`."""

    _FINISHED, _FRESH = 0, 1

    def __init__(self, t: Trace, frame: Frame) -> None:
        self._frame: Frame | None = frame
        self._state = t.slot(self._FRESH)

    def next(self, t: Trace, done: Block) -> Value:
        frame, self._frame = self._frame, None
        if frame is None:
            raise Unsupported("a generator that is read in two places")
        state, switch = self._state.get(), t.block
        self._state.set(self._FINISHED)
        resumptions, yielded = [done, t.new_block()], Merge(t)

        def suspend(value: Value) -> None:
            guarded = _in_try(t) if frame.is_in_try else None
            self._state.set(len(resumptions))
            if guarded:
                guarded.set(guarded.get() + 1)
            yielded.add(value)
            t.block = t.new_block()
            resumptions.append(t.block)
            if guarded:
                guarded.set(guarded.get() - 1)

        frame.on_yield, t.block = suspend, resumptions[self._FRESH]
        with t.stepping():
            frame.run()
        for t.block, _ in frame.returned.paths:
            t.jump(done)
        t.block = switch
        t.switch(state, resumptions)
        return yielded.finish()[0]


def _in_try(t: Trace) -> Slot:
    """Counts the generators that wait inside a `try`, whose handlers CPython would run on dropping them."""
    if t.source is None:
        raise Unsupported("a yield inside a try, in a reducer")
    t.waiting = t.once(_in_try, lambda: Effect(t)).count
    return t.waiting


def called(values: Sequence[Value]) -> list[Value]:
    """The callee and its arguments, without the NULL that CPython puts on one side or the other of a callee."""
    return [value for value in values if value is not NULL]
