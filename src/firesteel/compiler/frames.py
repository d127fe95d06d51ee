"""Inlines a call of a Python function, by running its bytecode on Values.

Blocks are visited once each, in an order in which all the ways into a block, other than round a loop, are known.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from os.path import basename
from types import CodeType

from firesteel.compiler.bytecode import BasicBlock, flow_graph
from firesteel.compiler.ir import Block
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Const, Dead, Static, Unsupported, Value
from firesteel.compiler.variables import Merge, Variable

# What a local holds before it is assigned, and what fills the stack where CPython keeps a NULL.
UNBOUND, NULL = Const(inspect.Parameter.empty), Const(object())

_MAX_DEPTH, _MAX_RECURSION = 48, 20


class Function(Static):
    """A Python function: captured, or made by a `def` or `lambda` in compiled code."""

    kind = type(lambda: None)

    def __init__(self, code: CodeType, namespace: Const) -> None:
        self.code, self.namespace = code, namespace  # a captured function with the same globals
        self.cells: Sequence[Value] = ()
        self.defaults: Sequence[Value] = ()
        self.keyword_defaults: dict[str, Value] = {}


Instruction = Callable[..., None]
INSTRUCTIONS: dict[str, Instruction] = {}


class Frame:
    def __init__(self, t: Trace, function: Function, arguments: dict[str, Value]) -> None:
        code = function.code
        if len(t.scopes) > _MAX_DEPTH:
            raise Unsupported(f"calls nested more than {_MAX_DEPTH} deep")
        self.t, self.function, self.site = t, function, t.site()
        self.blocks, self.arguments = flow_graph(code), arguments
        self.locals = {**arguments, **dict(zip(code.co_freevars, function.cells, strict=True))}
        self.stack: list[Value] = []
        self.keyword_names: tuple[str, ...] = ()
        self.returned = Merge(t)
        self.on_yield: Callable[[Value], None] | None = None
        self.line = code.co_firstlineno
        self.block = self.blocks[0]
        self.has_recursed, self.catches = False, 0
        self._arrivals: dict[int, Merge] = {}
        self._loops: dict[int, tuple[Block, dict[str, Variable]]] = {}
        self._open_loops: dict[int, int] = {}

    def describe(self) -> str:
        return f"line {self.line} of {basename(self.function.code.co_filename)}"

    @property
    def is_in_try(self) -> bool:
        handler = self.block.handler
        return handler is not None and self.blocks[handler.target].ops[0].name != "stopiteration_error"

    def run(self) -> None:
        """Emits the body. The paths that return are left in `returned`."""
        t = self.t
        self._limit_recursion()
        where, reads, catches = t.where, len(t.reads), self._outer_catches()
        t.scopes.append(self)
        try:
            self.go_to(0)
            for block in self.blocks.values():
                if block.start in self._arrivals:
                    try:
                        self._visit(block)
                    except Dead as end:
                        t.note(end)
        finally:
            t.scopes.pop()
            t.where = where
        if not (self.returned.paths or self.on_yield) and catches == self._outer_catches():
            del t.reads[reads:]  # every row that comes here is replayed, whatever it read
        if any(len(t.gaps) > gaps for gaps in self._open_loops.values()):
            t.doomed.add(t.step)

    def _outer_catches(self) -> int:
        return sum([scope.catches for scope in self.t.scopes])

    def _limit_recursion(self) -> None:
        """A function that calls itself in one place is inlined to some depth. Rows that go deeper are replayed."""
        code = self.function.code
        outer = [scope for scope in self.t.scopes if isinstance(scope, Frame) and scope.function.code is code]
        if outer and (outer[-1].has_recursed or code.co_flags & inspect.CO_GENERATOR):
            raise Unsupported(f"the recursion of {code.co_name}")
        if outer:
            outer[-1].has_recursed = True
        if len(outer) >= _MAX_RECURSION:
            raise Dead

    def _visit(self, block: BasicBlock) -> None:
        t, self.block = self.t, block
        t.where = (self.site, block.start)
        values, names = self._arrivals.pop(block.start).finish(), sorted(block.live)
        self.locals, self.stack = dict(zip(names, values, strict=False)), list(values[len(names) :])
        if block.loop_stores is not None:
            self._begin_loop(block, sorted(block.live & block.loop_stores))
        for position, (name, argument, self.line) in enumerate(block.ops):
            t.where = (self.site, block.start, position)
            if name not in INSTRUCTIONS:
                raise Unsupported(_CONSTRUCTS.get(name, name.upper()))
            INSTRUCTIONS[name](self, argument)
        if block.following is not None:
            self.go_to(block.following)

    def _begin_loop(self, block: BasicBlock, changing: list[str]) -> None:
        t = self.t
        carried = {name: Variable(t, self.locals[name], t.hints.site((t.where, name))) for name in changing}
        self._loops[block.start] = t.start(), carried
        self._open_loops[block.start] = len(t.gaps)
        self.locals.update({name: variable.get() for name, variable in carried.items()})

    def go_to(self, target: int, stack: Sequence[Value] | None = None) -> None:
        """Ends the current block with a jump to the bytecode at `target`."""
        if target in self._loops:
            head, carried = self._loops[target]
            for name, variable in carried.items():
                variable.set(self.locals.get(name, UNBOUND))
            self.t.jump(head)
            self._open_loops.pop(target, None)
            return
        live = [self.locals.get(name, UNBOUND) for name in sorted(self.blocks[target].live)]
        self._arrivals.setdefault(target, Merge(self.t)).add(*live, *(self.stack if stack is None else stack))

    def catch(self, exception: Value) -> bool:
        handler = self.block.handler
        if handler is not None:
            self.catches += 1
            self.go_to(handler.target, [*self.stack[: handler.depth], *[NULL] * handler.lasti, exception])
        return handler is not None

    def push(self, *values: Value) -> None:
        self.stack += values

    def pop(self, count: int) -> list[Value]:
        values = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return values


_CONSTRUCTS = {
    "before_with": "a with statement",
    "load_build_class": "a class statement",
}
