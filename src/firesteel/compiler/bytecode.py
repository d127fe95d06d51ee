"""The bytecode of CPython 3.11 to 3.13 as one small instruction set, in basic blocks.

Only this module knows how the versions differ. An operation that it doesn't list keeps its name in lower case.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple


class Op(NamedTuple):
    name: str
    argument: Any = None
    line: int = 0


class Handler(NamedTuple):
    target: int
    depth: int
    lasti: bool


class BasicBlock:
    def __init__(self, start: int, handler: Handler | None) -> None:
        self.start, self.handler = start, handler
        self.ops: list[Op] = []
        self.following: int | None = None  # where it falls through to
        self.successors: list[int] = []
        self.live: set[str] = set()  # the locals that may be read before they are written
        self.loop_body: set[BasicBlock] = set()  # if a loop starts here
        self.loop_stores: set[str] | None = None  # the locals that the loop assigns


_IGNORED = {"NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "END_SEND", "CACHE"}
_SYMBOLS = {"UNARY_NEGATIVE": "__neg__", "UNARY_POSITIVE": "__pos__", "UNARY_INVERT": "__invert__"}
_INTRINSICS = {
    "INTRINSIC_LIST_TO_TUPLE": Op("list_to_tuple"),
    "INTRINSIC_UNARY_POSITIVE": Op("unary", "__pos__"),
    "INTRINSIC_STOPITERATION_ERROR": Op("stopiteration_error"),
}
_JUMPS = {"jump", "pop_jump_if", "jump_or_pop", "for_iter"}
_ENDS = {"jump", "return_value", "raise_varargs", "reraise"}
_STORES = {"store_fast", "delete_fast", "load_fast_and_clear", "make_cell"}
_READS = {"load_fast", "delete_fast", "load_fast_and_clear", "make_cell", "load_deref", "store_deref"}


def _translate(instruction: dis.Instruction, code: CodeType) -> list[Op]:
    name, value, number = instruction.opname, instruction.argval, instruction.arg or 0
    if name in _IGNORED:
        return []
    if name.startswith("POP_JUMP"):
        return [Op("pop_jump_if", (value, name.partition("_IF_")[2].lower()))]
    if name.endswith("_OR_POP"):
        return [Op("jump_or_pop", (value, name.split("_")[2].lower()))]
    if name in _SYMBOLS:
        return [Op("unary", _SYMBOLS[name])]
    match name:
        case "JUMP_FORWARD" | "JUMP_BACKWARD" | "JUMP_BACKWARD_NO_INTERRUPT":
            return [Op("jump", (value,))]
        case "FOR_ITER":
            return [Op("for_iter", (value,))]
        case "SEND":  # the first of a loop of instructions, which this leaves unreachable
            return [Op("yield_from"), Op("jump", (value,))]
        case "END_FOR":  # `for_iter` has already dropped the iterator, which 3.13 pops next
            return [Op("push_null")] if sys.version_info >= (3, 13) else []
        case "RETURN_GENERATOR":  # stands for the value that the first `next` sends
            return [Op("push_null")]
        case "RETURN_CONST":
            return [Op("load_const", value), Op("return_value")]
        case "LOAD_FAST_CHECK" | "LOAD_CLOSURE":
            return [Op("load_fast", value)]
        case "LOAD_FAST_LOAD_FAST" | "STORE_FAST_LOAD_FAST" | "STORE_FAST_STORE_FAST":
            return [Op(f"{verb.lower()}_fast", local) for verb, local in zip(name.split("_")[::2], value, strict=True)]
        case "LOAD_GLOBAL":
            return [Op("push_null")] * (number & 1) + [Op("load_global", value)]
        case "LOAD_ATTR" if number & 1 and sys.version_info >= (3, 12):
            return [Op("load_method", value)]
        case "LOAD_SUPER_ATTR":
            return [Op("load_super_attr", value)] + [Op("push_null")] * (number & 1)
        case "KW_NAMES":
            return [Op("kw_names", code.co_consts[number])]
        case "CALL_KW":
            return [Op("pop_kw_names"), Op("call", number)]
        case "BINARY_OP":
            return [Op("binary_op", instruction.argrepr)]
        case "BINARY_SLICE":
            return [Op("build_slice", 2), Op("binary_subscr")]
        case "STORE_SLICE":
            return [Op("build_slice", 2), Op("store_subscr")]
        case "COMPARE_OP" if sys.version_info >= (3, 13) and number & 16:
            return [Op("compare_op", value), Op("to_bool")]
        case "CALL_INTRINSIC_1":
            return [_INTRINSICS.get(instruction.argrepr, Op(instruction.argrepr.lower()))]
        case "MAKE_FUNCTION":
            flags = [flag for flag in (8, 4, 2, 1) if number & flag]
            return [Op("make_function"), *[Op("set_function_attribute", flag) for flag in flags]]
        case "FORMAT_VALUE":
            converted = [Op("convert_value", (None, str, repr, ascii)[number & 3])] if number & 3 else []
            if number & 4:
                return [Op("swap", 2), *converted, Op("swap", 2), Op("format_with_spec")]
            return [*converted, Op("format_simple")]
        case "LOAD_CONST" | "CONVERT_VALUE":
            return [Op(name.lower(), value)]
    return [Op(name.lower(), value if isinstance(value, str) else number)]


def _instructions(code: CodeType) -> Iterator[tuple[int, list[Op]]]:
    line = code.co_firstlineno
    instructions = list(dis.get_instructions(code))
    for position, instruction in enumerate(instructions):
        line = (instruction.positions and instruction.positions.lineno) or line
        ops = _translate(instruction, code)
        # `[1, 2, 3]` and `[*pair, x]` start as an empty list too, but have a fixed length.
        if ops == [Op("build_list", 0)] and "LIST_EXTEND" not in [i.opname for i in instructions[position:][2:3]]:
            ops = [Op("build_empty_list")]
        yield instruction.offset, [Op(op.name, op.argument, line) for op in ops]


def _split(code: CodeType) -> dict[int, BasicBlock]:
    instructions = list(_instructions(code))
    table = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    starts = {offset for entry in table for offset in (entry.start, entry.end, entry.target)}
    starts.update(op.argument[0] for _, ops in instructions for op in ops if op.name in _JUMPS)
    blocks: dict[int, BasicBlock] = {}
    block, last = None, ""
    for offset, ops in instructions:
        if block is None or offset in starts or last in _JUMPS or last in _ENDS:
            if block is not None and last not in _ENDS:
                block.following = offset
            handlers = [Handler(e.target, e.depth, e.lasti) for e in table if e.start <= offset < e.end]
            block = blocks[offset] = BasicBlock(offset, handlers[0] if handlers else None)
        block.ops += ops
        last = ops[-1].name if ops else ""
    for block in blocks.values():
        jumps = [op.argument[0] for op in block.ops[-1:] if op.name in _JUMPS]
        block.successors = jumps + [block.following] * (block.following is not None)
        block.successors += [block.handler.target] if block.handler else []
    return blocks


def _ordered(blocks: dict[int, BasicBlock]) -> list[BasicBlock]:
    """The reachable blocks, each after all that lead to it other than round a loop."""
    finished: list[BasicBlock] = []
    seen, path = {0}, [(blocks[0], iter(blocks[0].successors))]
    while path:
        successors = path[-1][1]
        if (start := next((start for start in successors if start not in seen), None)) is None:
            finished.append(path.pop()[0])
        else:
            seen.add(start)
            path.append((blocks[start], iter(blocks[start].successors)))
    return finished[::-1]


def _find_loops(order: list[BasicBlock]) -> None:
    rank = {block.start: position for position, block in enumerate(order)}
    for tail in order:
        for head in [order[rank[start]] for start in tail.successors if rank[start] <= rank[tail.start]]:
            body, pending = {head}, [tail]
            while pending:
                if (block := pending.pop()) not in body:
                    body.add(block)
                    pending += [other for other in order if block.start in other.successors]
            head.loop_body |= body
            head.loop_stores = {op.argument for block in head.loop_body for op in block.ops if op.name in _STORES}


def _find_live(order: list[BasicBlock], blocks: dict[int, BasicBlock]) -> None:
    changed = True
    while changed:
        changed = False
        for block in reversed(order):
            live = {name for start in block.successors for name in blocks[start].live}
            for op in reversed(block.ops):
                if op.name == "store_fast":
                    live.discard(op.argument)
                elif op.name in _READS:
                    live.add(op.argument)
            if block.handler:
                live |= blocks[block.handler.target].live
            changed |= live != block.live
            block.live = live


@lru_cache(maxsize=1024)
def flow_graph(code: CodeType) -> dict[int, BasicBlock]:
    """The blocks of `code` by offset, in the order in which to visit them."""
    blocks = _split(code)
    order = _ordered(blocks)
    _find_loops(order)
    _find_live(order, blocks)
    return {block.start: block for block in order}


def operations(code: CodeType) -> Iterator[Op]:
    """Those of `code` and of the functions defined in it."""
    for block in flow_graph(code).values():
        for op in block.ops:
            yield op
            if isinstance(op.argument, CodeType):
                yield from operations(op.argument)
