"""int() and float() of text. Plain numbers of up to eight bytes are read inside the kernel, as one word."""

from __future__ import annotations

import struct

from firesteel.compiler.dispatch import integer
from firesteel.compiler.ir import F64, I8, I64, Operand, Reg, Slot
from firesteel.compiler.tables import method
from firesteel.compiler.text.views import lowest_bit, require_ascii
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Number, Text, Value

INVALID, UNSURE = 1, 2  # as in ext/parsing.pxd

_EACH_BYTE = 0x0101010101010101
_TOPS = 0x80 * _EACH_BYTE - 2**64
# What to divide by, for 0 to 7 decimals; then the same for negative numbers.
_SCALES = struct.pack("16d", *[sign * 10.0**decimals for sign in (1, -1) for decimals in range(8)])


def check(t: Trace, status: Reg, error: type[Exception] = ValueError) -> None:
    """Acts on a status of ext/parsing.pxd."""
    t.replay_if(status.eq(UNSURE))
    t.raise_if(status.eq(INVALID), error)


@method((str, bytes), "__int__")
def read_int(t: Trace, text: Text, base: Value | None = None) -> Number:
    value = t.slot(I64)
    if base is not None:
        _ask(t, "parsing.parse_int_base", text, value, integer(t, base))
        return Number(value.get())
    digits = _digit_values(t, text.data, text.size)
    value.set(_value_of(digits))
    with t.when(~(text.size - 1).below(8) | _non_digits(digits).ne(0), rarely=True):
        _ask(t, "parsing.parse_int", text, value)
    return Number(value.get())


@method((str, bytes), "__float__")
def read_float(t: Trace, text: Text) -> Number:
    negative = text.data.load(I8).eq(ord("-")).to(I64)
    size = text.size - negative
    digits = _digit_values(t, text.data + negative, size)
    marks = _non_digits(digits)
    has_point = marks.ne(0)
    point = (lowest_bit(t, marks) - 7) & 56
    is_point = (marks & (marks - 1)).eq(0) & ((digits >> point) & 255).eq(ord(".") ^ ord("0")) & (size > 1)
    before = (t.reg(1) << point) - 1
    closed = t.select(has_point, (digits & before) << 8 | digits & (~before << 8), digits)
    decimals = (point >> 3) ^ 7
    # Both operands are exact, so the quotient is rounded once.
    value = t.slot(_value_of(closed).to(F64) / t.data(_SCALES).load(F64, decimals + negative * 8))
    with t.when(~(size - 1).below(8) | (has_point & ~is_point), rarely=True):
        _ask(t, "parsing.parse_float", text, value)
    return Number(value.get())


def _ask(t: Trace, symbol: str, text: Text, value: Slot, *more: Operand) -> None:
    if text.kind is bytes:
        require_ascii(t, text)
    out = t.slot(value.type)  # its address escapes, so `value` is kept apart and can stay in a register
    check(t, t.native(symbol, I64, *text.parts, *more, out.address))
    value.set(out.get())


def _digit_values(t: Trace, data: Reg, size: Reg) -> Reg:
    """The digit values of 1 to 8 bytes, with zeros in front."""
    return (data.load() ^ ord("0") * _EACH_BYTE) << ((size * -8) & 63)


def _non_digits(digits: Reg) -> Reg:
    """Marks the bytes above nine. A byte outside ASCII may mark its successor too."""
    return ((digits + 0x76 * _EACH_BYTE) | digits) & _TOPS


def _value_of(digits: Reg) -> Reg:
    """The number spelt by eight digit values, the first in the lowest byte."""
    pairs = ((digits * (10 << 8 | 1)) >> 8) & 0x00FF00FF00FF00FF
    fours = ((pairs * (100 << 16 | 1)) >> 16) & 0x0000FFFF0000FFFF
    return (fours * (10000 << 32 | 1)) >> 32
