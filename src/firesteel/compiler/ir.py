"""A small writer of LLVM IR text, for one function.

There are no phi nodes and no dominance rules to keep: a register means the value that it was last given, and
`Code.render` sends those that leave their block through memory, for LLVM to promote again.
"""

from __future__ import annotations

import operator
import re
import struct
from collections.abc import Callable, Sequence
from typing import Any

I1, I8, I32, I64, I128, F64, PTR, VOID = "i1", "i8", "i32", "i64", "i128", "double", "ptr", "void"
_REGISTER, _LABEL = re.compile(r"%r\d+"), re.compile(r"label %(b\d+)")


class Block:
    __slots__ = ("end", "label", "lines")

    def __init__(self, label: str, end: str) -> None:
        self.label, self.end = label, end
        self.lines: list[str] = []


def _arithmetic(integer: str, real: str = "") -> Callable[[Reg, Operand], Reg]:
    def emit(self: Reg, other: Operand) -> Reg:
        return self.code.op(real if self.type == F64 else integer, self, other)

    return emit


def _comparison(integer: str, real: str, fold: Callable[[Any, Any], Any]) -> Callable[[Reg, Operand], Reg]:
    def emit(self: Reg, other: Operand) -> Reg:
        code = self.code
        other = code.reg(other, self.type)
        if self.literal is not None and other.literal is not None:
            return code.reg(fold(self.literal, other.literal))
        test = f"fcmp {real}" if self.type == F64 else f"icmp {integer}"
        return code.emit(I1, f"{test} {self.type} {self}, {other}")

    return emit


class Reg:
    """A machine value. Its operators emit instructions: integers are signed and wrap, and pointers add bytes."""

    __slots__ = ("code", "literal", "name", "type")

    def __init__(self, code: Code, type: str, name: str, literal: Any = None) -> None:
        self.code, self.type, self.name, self.literal = code, type, name, literal

    def __str__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        raise AssertionError("A register's value is known only when the kernel runs")

    def __add__(self, other: Operand) -> Reg:
        if self.type == PTR:
            return self.code.emit(PTR, f"getelementptr i8, ptr {self}, i64 {other}")
        return self.code.op("fadd" if self.type == F64 else "add", self, other)

    def __sub__(self, other: Operand) -> Reg:
        if self.type == PTR:
            return self.to(I64) - self.code.reg(other).to(I64)
        return self.code.op("fsub" if self.type == F64 else "sub", self, other)

    def __neg__(self) -> Reg:
        return self.code.emit(F64, f"fneg double {self}") if self.type == F64 else self.code.reg(0, self.type) - self

    def __invert__(self) -> Reg:
        return self ^ (True if self.type == I1 else -1)

    __mul__ = _arithmetic("mul", "fmul")
    __truediv__ = _arithmetic("sdiv", "fdiv")
    __and__ = _arithmetic("and")
    __or__ = _arithmetic("or")
    __xor__ = _arithmetic("xor")
    __lshift__ = _arithmetic("shl")
    __rshift__ = _arithmetic("ashr")
    __lt__ = _comparison("slt", "olt", operator.lt)
    __le__ = _comparison("sle", "ole", operator.le)
    __gt__ = _comparison("sgt", "ogt", operator.gt)
    __ge__ = _comparison("sge", "oge", operator.ge)
    eq = _comparison("eq", "oeq", operator.eq)
    ne = _comparison("ne", "une", operator.ne)
    below = _comparison("ult", "olt", lambda a, b: a % 2**64 < b % 2**64)  # unsigned

    def is_null(self) -> Reg:
        return self.code.emit(I1, f"icmp eq ptr {self}, null")

    def to(self, type: str) -> Reg:
        """Converts. Narrow integers are unsigned, and a float must fit."""
        source = self.type
        if source == type:
            return self
        if self.literal is not None and source in (I1, I64) and type in (I64, F64):
            return self.code.reg(int(self.literal), type)
        if PTR in (source, type):
            cast = "ptrtoint" if source == PTR else "inttoptr"
        elif F64 in (source, type):
            cast = "fptosi" if source == F64 else "sitofp" if source == I64 else "uitofp"
        else:
            cast = "zext" if int(source[1:]) < int(type[1:]) else "trunc"
        return self.code.emit(type, f"{cast} {source} {self} to {type}")

    def bits(self) -> Reg:
        """The same 64 bits as an integer if this is a float, and as a float otherwise."""
        type = I64 if self.type == F64 else F64
        return self.code.emit(type, f"bitcast {self.type} {self} to {type}")

    def load(self, type: str = I64, index: Operand = 0) -> Reg:
        """Item `index` of the array of `type` that this points to. A truth value takes a byte."""
        if type == I1:
            return self.load(I8, index).ne(0)
        return self.code.emit(type, f"load {type}, ptr {self._item(type, index)}, align 1")

    def store(self, value: Operand, index: Operand = 0) -> None:
        value = self.code.reg(value)
        value = value.to(I8) if value.type == I1 else value
        self.code.do(f"store {value.type} {value}, ptr {self._item(value.type, index)}, align 1")
        if value.type == PTR:
            self.code.stored(self, value)

    def _item(self, type: str, index: Operand) -> Reg:
        if isinstance(index, int) and index == 0:
            return self
        return self.code.emit(PTR, f"getelementptr {type}, ptr {self}, i64 {index}")


Operand = Reg | int | float

_FOLDS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


class Slot:
    """A machine variable. A native function may write to its `address`."""

    __slots__ = ("address", "type")

    def __init__(self, address: Reg, type: str) -> None:
        self.address, self.type = address, type

    def get(self) -> Reg:
        return self.address.code.emit(self.type, f"load {self.type}, ptr {self.address}")

    def set(self, value: Operand) -> None:
        code = self.address.code
        code.do(f"store {self.type} {code.reg(value, self.type)}, ptr {self.address}")


class Code:
    """The function `i64 kernel(ptr %arguments)`. Instructions go to the end of `block`."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.default_end = "unreachable"  # how a block ends if nothing else is said
        self.symbols: set[str] = set()
        self._header: dict[str, str] = {}
        self._types: list[str] = []
        self._slots: dict[str, str] = {}
        self.entry = self.block = self.new_block()

    def reg(self, value: Operand, type: str = "") -> Reg:
        """`value` as a register; a Python number becomes a literal."""
        if isinstance(value, Reg):
            return value
        type = type or (I1 if isinstance(value, bool) else I64 if isinstance(value, int) else F64)
        if type == F64:
            return Reg(self, F64, "0x" + struct.pack(">d", value).hex(), float(value))
        if type == PTR:
            return Reg(self, PTR, "null")
        return Reg(self, type, str(int(value)), value)

    def undefined(self, type: str) -> Reg:
        return Reg(self, type, "undef")

    def emit(self, type: str, instruction: str, block: Block | None = None) -> Reg:
        name = f"%r{len(self._types)}"
        self._types.append(type)
        (block or self.block).lines.append(f"{name} = {instruction}")
        return Reg(self, type, name)

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def stored(self, address: Reg, pointer: Reg | None = None) -> None:
        """Hears that `pointer` was written to memory. Call it for a native function that writes some at `address`."""

    def op(self, opcode: str, left: Reg, right: Operand) -> Reg:
        right = self.reg(right, left.type)
        if left.type == I1 and opcode in ("and", "or"):
            for fixed, other in ((left, right), (right, left)):
                if fixed.literal is not None:
                    return other if bool(fixed.literal) == (opcode == "and") else fixed
        elif left.literal is not None and right.literal is not None:
            if left.type == I1 and opcode == "xor":
                return self.reg(bool(left.literal) != bool(right.literal))
            if opcode in _FOLDS and abs(folded := _FOLDS[opcode](left.literal, right.literal)) < 2**63:
                return self.reg(folded, left.type)
        return self.emit(left.type, f"{opcode} {left.type} {left}, {right}")

    def select(self, condition: Reg, if_true: Operand, if_false: Operand) -> Reg:
        first = self.reg(if_true, if_false.type if isinstance(if_false, Reg) else "")
        second = self.reg(if_false, first.type)
        if condition.literal is not None:
            return first if condition.literal else second
        return self.emit(first.type, f"select i1 {condition}, {first.type} {first}, {first.type} {second}")

    def least(self, a: Operand, b: Operand) -> Reg:
        return self.select(self.reg(a) < b, a, b)

    def most(self, a: Operand, b: Operand) -> Reg:
        return self.select(self.reg(a) > b, a, b)

    def native(self, symbol: str, returns: str, *arguments: Operand, pure: bool = False) -> Reg:
        """Calls "llvm.NAME", a C library function, or "MODULE.NAME", which ext/MODULE.pxd declares.

        A `pure` function only reads memory, so a call whose result isn't used is dropped.
        """
        regs = [self.reg(argument) for argument in arguments]
        if symbol not in self._header:
            traits = " nounwind willreturn memory(read)" if pure else " nounwind"
            self._header[symbol] = f"declare {returns} @{symbol}({', '.join([reg.type for reg in regs])}){traits}"
            if not symbol.startswith("llvm."):
                self.symbols.add(symbol)
        call = f"call {returns} @{symbol}({', '.join([f'{reg.type} {reg}' for reg in regs])})"
        if returns == VOID:
            self.do(call)
            return self.undefined(VOID)
        return self.emit(returns, call)

    def prefetch(self, address: Reg) -> None:
        self.native("llvm.prefetch.p0", VOID, address, *[self.reg(number, I32) for number in (0, 3, 1)])

    def overflowing(self, opcode: str, left: Reg, right: Operand) -> tuple[Reg, Reg]:
        """The result of "add", "sub" or "mul" on 64-bit integers, and whether it overflowed."""
        pair = self.native(f"llvm.s{opcode}.with.overflow.i64", "{i64, i1}", left, right)
        extract = f"extractvalue {{i64, i1}} {pair}"
        return self.emit(I64, f"{extract}, 0"), self.emit(I1, f"{extract}, 1")

    def copy(self, target: Reg, source: Reg, size: Operand) -> None:
        """Copies `size` bytes, which may overlap."""
        self.native("llvm.memmove.p0.p0.i64", VOID, target, source, size, False)

    def data(self, content: bytes) -> Reg:
        """The address of constant bytes."""
        escaped = "\\" + content.hex("\\") if content else ""
        name = f"@data{len(self._header)}"
        line = self._header.setdefault(escaped, f'{name} = private constant [{len(content)} x i8] c"{escaped}"')
        return Reg(self, PTR, line.partition(" ")[0])

    def stack(self, size: int) -> Reg:
        """`size` bytes that last as long as the kernel runs, shared by every pass through this place."""
        return self.emit(PTR, f"alloca [{size} x i8], align 16", self.entry)

    def slot(self, initial: Operand | str) -> Slot:
        """A new variable, given its first value or just its type."""
        type = initial if isinstance(initial, str) else self.reg(initial).type
        slot = Slot(self.emit(PTR, f"alloca {type}", self.entry), type)
        self._slots[slot.address.name] = type
        if not isinstance(initial, str):
            slot.set(initial)
        return slot

    def new_block(self) -> Block:
        block = Block(f"b{len(self.blocks)}", self.default_end)
        self.blocks.append(block)
        return block

    def jump(self, target: Block) -> None:
        self.block.end = f"br label %{target.label}"

    def start(self, block: Block | None = None) -> Block:
        """Runs on into `block`, or into a new one."""
        block = block or self.new_block()
        self.jump(block)
        self.block = block
        return block

    def jump_if(self, condition: Reg, target: Block, rarely: bool = False) -> None:
        """Goes to `target` if `condition` holds, and otherwise on in a new block."""
        if condition.literal is not None and not condition.literal:
            return
        rest = self.new_block()
        self.block.end = f"br i1 {condition}, label %{target.label}, label %{rest.label}{', !prof !0' * rarely}"
        self.block = rest

    def switch(self, index: Reg, targets: Sequence[Block]) -> None:
        """Goes to `targets[index]`."""
        cases = " ".join([f"{index.type} {case}, label %{block.label}" for case, block in enumerate(targets[:-1])])
        self.block.end = f"switch {index.type} {index}, label %{targets[-1].label} [{cases}]"

    def live_at(self, places: Sequence[Block]) -> list[list[tuple[str, str, bool]]]:
        """For each block, what may be read from there on before it is written: its name, type, and if it is a slot."""
        fixed = {line.partition(" ")[0] for line in self.entry.lines} - self._slots.keys()
        live: dict[str, set[str]] = {}
        written: dict[str, set[str]] = {}
        sources: dict[str, list[str]] = {block.label: [] for block in self.blocks}
        for block in self.blocks:
            reads, writes = live[block.label], written[block.label] = set[str](), set[str]()
            for line in [*block.lines, block.end]:
                names = _REGISTER.findall(line)
                # A slot that is named other than to be loaded is stored to, or is where a function puts a result.
                outputs = set() if " = load " in line else {name for name in names if name in self._slots}
                outputs.update(names[: line.startswith("%")])
                reads.update(set(names) - outputs - writes - fixed)
                writes |= outputs
            for label in _LABEL.findall(block.end):
                sources[label].append(block.label)
        pending = list(live)
        while pending:
            for source in sources[label := pending.pop()]:
                if more := live[label] - written[source] - live[source]:
                    live[source] |= more
                    pending.append(source)
        return [
            [(name, self._slots.get(name) or self._type_of(name), name in self._slots) for name in names]
            for names in [sorted(live[block.label]) for block in places]
        ]

    def fingerprint(self) -> str:
        """Text that differs whenever `render` would, and is quicker to make."""
        return "\n".join([*self._header.values(), *["\n".join([*block.lines, block.end]) for block in self.blocks]])

    def render(self) -> str:
        homes = {line.partition(" ")[0]: block for block in self.blocks for line in block.lines}
        travelling = dict.fromkeys(
            name
            for block in self.blocks
            for name in _REGISTER.findall(" ".join([*block.lines, block.end]))
            if homes[name] not in (block, self.entry)
        )
        lines = [*self._header.values(), "define i64 @kernel(ptr noalias %arguments) nounwind {"]
        for block in self.blocks:
            lines.append(f"{block.label}:")
            if block is self.entry:
                lines += [f"{name}.home = alloca {self._type_of(name)}" for name in travelling]
            used = dict.fromkeys(_REGISTER.findall(" ".join([*block.lines, block.end])))
            arrivals = {name: f"{name}.{block.label}" for name in used if homes[name] not in (block, self.entry)}
            lines += [f"{local} = load {self._type_of(name)}, ptr {name}.home" for name, local in arrivals.items()]
            for line in [*block.lines, block.end]:
                lines.append(_renamed(line, arrivals))
                if (name := line.partition(" ")[0]) in travelling:
                    lines.append(f"store {self._type_of(name)} {name}, ptr {name}.home")
        return "\n".join([*lines, "}", '!0 = !{!"branch_weights", i32 1, i32 2000}'])

    def _type_of(self, name: str) -> str:
        return self._types[int(name[2:])]


def _renamed(line: str, names: dict[str, str]) -> str:
    return _REGISTER.sub(lambda found: names.get(found[0], found[0]), line)
