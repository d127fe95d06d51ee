"""Ints of more than 64 bits, for the hashes and generators that multiply by a large constant and then reduce.

A result is a union of a plain int and a Wide one. A row that does anything but arithmetic with the second is replayed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from firesteel.compiler.ir import I64, I128, Reg
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import INTS, Const, Number, Type, Union, Unsupported, Value

_I192, _WORDS = "i192", 3
_LARGE_FACTOR, _MAX_BITS = 2**40, 190
_OPCODES = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "ashr"}
_TESTS = {"<": "slt", "<=": "sle", ">": "sgt", ">=": "sge", "==": "eq", "!=": "ne"}


class WideType(Type):
    key = shape = "wide"
    layout = (I64,) * _WORDS

    def build(self, t: Trace, parts: Iterator[Reg]) -> Wide:
        return Wide([next(parts) for _ in self.layout])


class Wide(Value):
    kind = object

    def __init__(self, words: Sequence[Reg]) -> None:
        self.words = words

    @property
    def type(self) -> Type:
        return WideType()

    @property
    def parts(self) -> Sequence[Reg]:
        return self.words


def _options(value: Value) -> Sequence[Value]:
    return value.options if isinstance(value, Union) else [value]


def _is_wide(value: Value) -> bool:
    is_large = isinstance(value, Const) and type(value.known) is int and value.known.bit_length() < _MAX_BITS
    return is_large or isinstance(value, Wide)


def needs_width(symbol: str, left: Value, right: Value) -> bool:
    options = [*_options(left), *_options(right)]
    if symbol.rstrip("=") not in (*_OPCODES, "%", "//") and symbol not in _TESTS:
        return False
    if not all(option.kind in INTS or _is_wide(option) for option in options) or left.kind is right.kind is bool:
        return False
    is_scaled = symbol in ("*", "*=") and any(type(o.known) is int and abs(o.known) >= _LARGE_FACTOR for o in options)
    return is_scaled or any(map(_is_wide, options))


def _extended(t: Trace, reg: Reg) -> Reg:
    return t.emit(_I192, f"sext {reg.type} {reg} to {_I192}")


def _words(t: Trace, x: Reg) -> Wide:
    return Wide([(x >> 64 * at).to(I64) for at in range(_WORDS)])


def _widened(t: Trace, value: Value) -> Reg:
    if isinstance(value, Const):
        return t.reg(value.known, _I192)
    if isinstance(value, Number):
        return _extended(t, value.reg.to(I64))
    low, middle, high = t.split(lambda own: own if isinstance(own, Wide) else _words(t, _widened(t, own)), value).parts
    return low.to(_I192) | middle.to(_I192) << 64 | high.to(_I192) << 128


def _fits(x: Reg, bits: int) -> Reg:
    return ((x >> bits) + 1).below(2)


def wide_binary(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    a, b, fixed = _widened(t, left), _widened(t, right), right.known if type(right.known) is int else None
    if symbol in _TESTS:
        return Number(t.emit("i1", f"icmp {_TESTS[symbol]} {_I192} {a}, {b}"))
    symbol = symbol.rstrip("=")
    if symbol in ("%", "//"):
        result = _divided(t, symbol, a, b, fixed)
    else:
        if symbol == "*":
            t.guard(_fits(a, 95) & _fits(b, 95))
        elif symbol in ("<<", ">>"):
            t.guard(b.below(96) & _fits(a, 95) if symbol == "<<" else b.below(192))
        elif symbol in ("+", "-"):
            t.guard(_fits(a, _MAX_BITS) & _fits(b, _MAX_BITS))
        result = t.emit(_I192, f"{_OPCODES[symbol]} {_I192} {a}, {b}")
    if symbol in ("%", "&") and fixed is not None and 0 < fixed < 2**63 and not isinstance(right, Const):
        t.guard(_fits(result, 63))
        return Number(result.to(I64))
    return Union((~_fits(result, 63)).to("i8"), [Number(result.to(I64)), _words(t, result)])


def _divided(t: Trace, symbol: str, a: Reg, b: Reg, fixed: int | None) -> Reg:
    if fixed is not None and fixed > 0 and fixed.bit_count() == 1:
        return a & fixed - 1 if symbol == "%" else a >> fixed.bit_length() - 1
    if fixed is not None and fixed <= 0:
        raise Unsupported("dividing a large int by a negative one")
    t.guard(_fits(a, 128) & _fits(b, 128) & (b > 0))
    sign = a >> 191
    quotient = sign ^ t.op("udiv", (a ^ sign).to(I128), b.to(I128)).to(_I192)
    return a - quotient * b if symbol == "%" else quotient
