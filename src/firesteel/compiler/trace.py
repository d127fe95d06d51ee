"""One pass over a stage's functions, which writes a kernel: control flow, guards, arguments and memory."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeVar

from firesteel.columns import PADDING
from firesteel.compiler.hints import Hints, Site
from firesteel.compiler.ir import F64, I64, PTR, Block, Code, Operand, Reg, Slot
from firesteel.compiler.values import (
    NONE,
    NUMBERS,
    SCALARS,
    Const,
    Dead,
    Iter,
    Number,
    Raised,
    Text,
    Tuple,
    Type,
    Union,
    UnionType,
    Unsupported,
    Value,
)
from firesteel.compiler.variables import Merge

if TYPE_CHECKING:
    from firesteel.columns.column import Array
    from firesteel.compiler.effects import Effect
    from firesteel.compiler.garbage import Collector
    from firesteel.compiler.readers import Reader
    from firesteel.compiler.yielded import Yielded

_MAX_TRACES = 40
_MAX_BLOCKS = 6000

T = TypeVar("T")
V = TypeVar("V", bound=Value)


class TooComplex(Exception):
    """Compiling would take longer than it is worth."""


class Scope(Protocol):
    """A call that is being inlined."""

    catches: int  # how many places jump to its handlers

    def catch(self, exception: Value) -> bool:
        """Sends the current block to the handler for this point, if there is one."""

    def describe(self) -> str: ...


class Trace(Code):
    def __init__(self, hints: Hints) -> None:
        super().__init__()
        self.hints = hints
        self.arguments: list[int] = []
        self.kept: list[Any] = []  # what fixed arguments point into
        self.scopes: list[Scope] = []
        self.step = 0  # which of the kernel's functions is being traced
        self.gaps: list[tuple[int, str]] = []  # the step and the cause, wherever rows meet something unsupported
        self.doomed: set[int] = set()  # the steps with a loop that no row gets round, for something unsupported
        self.reads: list[tuple[int, Hashable]] = []  # the step, and the id of a mutable capture or a global's name
        self.effects: list[Effect] = []
        self.impurities = 0  # how many places print, add to an accumulator or read a clock
        self.bindings: list[tuple[int, Callable[[], Array]]] = []  # arguments that are the address of an array
        self.remembered: list[Slot] = []  # addresses that must be forgotten when the arena is reused
        self.sample: Callable[[], list[Any]] = list  # some first records, for guessing what types don't say
        self.fixes_captures = False  # whether captured numbers are constants, in a trace that is only for study
        self.where: Hashable = None
        self._visits: dict[Hashable, int] = {}
        self._floor = self._stops_at = 0  # the outermost scopes that may catch an exception, and a StopIteration
        self._made: dict[Hashable, Any] = {}
        self._arena: tuple[int, Reg] | None = None
        self.spare: Value | None = None  # a state that is read just once, and so may be made into the result
        self.source: Reader | None = None  # of the kernel's input
        self.yielded: Yielded | None = None  # while a row expands into many
        self.collector: Collector | None = None  # if a row may be a whole partition
        self.waiting: Slot | None = None  # how many generators are suspended inside a `try`
        self.replay = self.entry
        self.status = self.slot(-1)  # the number of the Effect that stopped the kernel
        self.interrupted = self.new_block()
        self.prologue = self.start()
        self.start()

    def site(self) -> Site:
        """A new site, which the next trace will know again."""
        if len(self.blocks) > _MAX_BLOCKS:
            raise TooComplex("it is too long")
        visit = self._visits[self.where] = self._visits.get(self.where, -1) + 1
        return self.hints.site((self.where, visit))

    # Arguments and constants

    def parameter(self, type: str, value: float = 0) -> tuple[int, Reg]:
        """A new argument: its index among the kernel's, and its value when the kernel starts."""
        index = len(self.arguments)
        self.arguments.append(struct.unpack("q", struct.pack("d", value))[0] if type == F64 else int(value))
        address = self.emit(PTR, f"getelementptr i64, ptr %arguments, i64 {index}", self.entry)
        return index, self.emit(type, f"load {type}, ptr {address}", self.entry)

    def argument(self, type: str, value: float) -> Reg:
        """A number or an address that may differ from run to run without the kernel being compiled again."""
        return self.parameter(type, value)[1]

    def array(self, fetch: Callable[[], Array]) -> Reg:
        """The address of whichever contiguous array `fetch` gives before each call of the kernel."""
        index, address = self.parameter(PTR)
        self.bindings.append((index, fetch))
        return address

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave when this trace first asked for `key`. Its code, with no branches, runs at the start."""
        if key not in self._made:
            outer, self.block = self.block, self.prologue
            try:
                self._made[key] = make()
            finally:
                self.block = outer
        made: T = self._made[key]
        return made

    def give(self, index: int, value: Operand) -> None:
        """Overwrites an argument, for the caller to read."""
        Reg(self, PTR, "%arguments").store(value, index)

    def constant(self, value: Any) -> Value:
        """A Python value that is written into the kernel."""
        kind = type(value)
        if kind in NUMBERS:
            if kind is int and not -(2**63) <= value < 2**63:
                return Const(value)
            return Number(
                self.reg(value if kind in (int, float, bool) else value.item(), SCALARS[kind].layout[0]), kind
            )
        if kind in (str, bytes):
            content = encoded(value)
            text = Text(self.data(content + bytes(PADDING)), self.reg(len(content)), kind)
            text.known, text.is_constant = value, True
            return text
        if kind is tuple:
            return Tuple([self.constant(item) for item in value])
        return NONE if value is None else Const(value)

    # Leaving the fast path

    def replay_at(self, block: Block) -> None:
        """From now on, rows that fail a guard or reach a dead end go to `block`."""
        self.replay, self.default_end = block, f"br label %{block.label}"
        self.start()

    def guard(self, condition: Reg) -> None:
        """Replays the row in CPython unless `condition` holds."""
        self.replay_if(~condition)

    def replay_if(self, condition: Reg) -> None:
        if condition.literal:
            raise Dead
        self.jump_if(condition, self.replay, rarely=True)

    def raise_if(self, condition: Reg, error: type[BaseException]) -> None:
        """Where CPython is sure to raise exactly `error`. An `except` in the user's code then runs natively."""
        if condition.literal:
            self.throw(Raised(error))
        if condition.literal is None:
            failed = self.new_block()
            self.jump_if(condition, failed, rarely=True)
            with self.inside(failed):
                self.throw(Raised(error))

    def interrupt(self, status: int) -> None:
        self.status.set(status)
        self.jump(self.interrupted)

    def throw(self, exception: Value) -> NoReturn:
        options = exception.options if isinstance(exception, Union) else [exception]
        may_stop = any(isinstance(option, Raised) and option.error is StopIteration for option in options)
        for scope in reversed(self.scopes[max(self._floor, self._stops_at if may_stop else 0) :]):
            if scope.catch(exception):
                break
        raise Dead

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """Around the inside of an iterator. A StopIteration that leaves it has its own meaning, and is replayed."""
        outer, self._stops_at = self._stops_at, len(self.scopes)
        try:
            yield
        finally:
            self._stops_at = outer

    @contextmanager
    def uncaught(self) -> Iterator[None]:
        """Around code that CPython may not run at all, or not in this order. A row that raises in it is replayed."""
        outer, self._floor = self._floor, len(self.scopes)
        try:
            yield
        finally:
            self._floor = outer

    def note(self, end: Dead) -> None:
        """Records why a path ended, if it was for something unsupported."""
        if isinstance(end, Unsupported):
            self.gaps.append((self.step, f"{self.scopes[-1].describe()}: {end}" if self.scopes else str(end)))

    # Control flow

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Emits into `block` for a while."""
        outer, self.block = self.block, block
        try:
            yield
        except Dead as end:
            self.note(end)
        finally:
            self.block = outer

    @contextmanager
    def when(self, condition: Reg, rarely: bool = False) -> Iterator[None]:
        body = self.new_block()
        self.jump_if(condition, body, rarely)
        rest = self.start()
        with self.inside(body):
            yield
            self.jump(rest)

    @contextmanager
    def loop(self) -> Iterator[Block]:
        """Repeats its body until that jumps to the block it is given."""
        done, head = self.new_block(), self.start()
        with self.inside(head):
            yield done
            self.jump(head)
        self.block = done

    @contextmanager
    def counting(self, stop: Operand, start: Operand = 0) -> Iterator[Reg]:
        position = self.slot(start)
        with self.loop() as done:
            index = position.get()
            self.jump_if(index >= stop, done)
            position.set(index + 1)
            yield index

    def each(self, items: Iter, body: Callable[[Value], object]) -> None:
        with self.loop() as done:
            body(items.next(self, done))

    def choose(self, condition: Reg, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
        if condition.literal is not None:
            return if_true() if condition.literal else if_false()
        return self.cases(condition.to(I64), [if_false, if_true])

    def cases(self, index: Reg, branches: Sequence[Callable[[], Value]]) -> Value:
        """The value of `branches[index]`."""
        blocks, merge = [self.new_block() for _ in branches], Merge(self)
        self.switch(index, blocks)
        for block, branch in zip(blocks, branches, strict=True):
            with self.inside(block):
                merge.add(branch())
        return merge.finish()[0]

    def split(self, operation: Callable[..., Value], *values: Value) -> Value:
        """Applies `operation` to `values`, once for each option of any that are unions."""
        for value in values:
            if isinstance(value, Union):

                def branch(option: Value, union: Value = value) -> Callable[[], Value]:
                    return lambda: self.split(operation, *[option if own is union else own for own in values])

                if value.tag.literal is not None:
                    return branch(value.options[value.tag.literal])()
                return self.cases(value.tag, [branch(option) for option in value.options])
        return operation(*values)

    # Types

    def join(self, first: Type, second: Type) -> Type:
        """A type for the values of both, which equals `first` if that will do."""
        if first == second:
            return first
        options = {option.shape: option for option in _options(first)}
        for option in _options(second):
            known = options.get(option.shape)
            options[option.shape] = option if known is None or known == option else known.join(self, option)
        return UnionType(list(options.values())) if len(options) > 1 else options.popitem()[1]

    def convert(self, value: Value, type: Type) -> Value:
        return value if value.type == type else type.convert(self, value)

    # Memory

    def stored(self, address: Reg, pointer: Reg | None = None) -> None:
        if self.collector and not (self._arena and address is self._arena[1]):
            self.collector.stored(address, pointer)

    def changing(self, container: V) -> V:
        """Call this before changing a container in place."""
        if self.yielded:
            self.yielded.require_absent(self, container)
        return container

    @property
    def arena(self) -> Reg:
        """The `Arena*` for temporaries, which last until the row is finished."""
        self._arena = self._arena or self.parameter(PTR)
        return self._arena[1]

    @property
    def arena_index(self) -> int | None:
        """The argument that takes the arena, if one is used."""
        return self._arena and self._arena[0]

    def allocate(self, size: Operand) -> Reg:
        """`size` bytes in the arena, followed by PADDING that may be overwritten."""
        arena = self.arena
        size = (size + 7) & -8 if isinstance(size, Reg) else self.reg(-(-int(size) // 8) * 8)
        start = self.slot(arena.load(PTR))
        full, done = self.new_block(), self.new_block()
        self.jump_if((arena.load(PTR, 1) - start.get()).below(size), full, rarely=True)
        arena.store(start.get() + size)
        self.start(done)
        with self.inside(full):
            start.set(self.native("arena.arena_grow", PTR, arena, size))
            self.replay_if(start.get().is_null())
            self.jump(done)
        return start.get()


def encoded(text: str | bytes) -> bytes:
    try:
        return text.encode() if isinstance(text, str) else text
    except UnicodeEncodeError:
        raise Unsupported("a string with a lone surrogate") from None


def _options(type: Type) -> Sequence[Type]:
    return type.options if isinstance(type, UnionType) else (type,)


def settle(emit: Callable[[Trace], T]) -> T:
    """Runs `emit` on new traces until one of them has guessed all its types right."""
    hints = Hints()
    for _ in range(_MAX_TRACES):
        hints.begin()
        try:
            result = emit(Trace(hints))
        except Exception:
            if not hints.stale:
                raise
        else:
            if not hints.stale:
                return result
    raise TooComplex("its types don't settle")
