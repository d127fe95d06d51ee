"""Two hashes, each equal for equal keys: a quick one, and CPython's, which decides the order of a set."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

from firesteel.compiler.dispatch import for_each, get_attribute, length, name_of, number
from firesteel.compiler.ir import F64, I64, I128, Operand, Reg
from firesteel.compiler.sequences import Literal, Seq, as_seq
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Dead, NoneType, Number, Text, Unsupported, Value

_SEEDS = 0x2D358DCCAA6C78A5, 0x4B33A62ED433D4A3, 0x4D5A2DA51DE1AA47
_MODULUS = 2**61 - 1
# xxHash's, as signed numbers.
_PRIME_1, _PRIME_2, _PRIME_5 = 11400714785074694791 - 2**64, 14029467366897019727 - 2**64, 2870177450012600261


def _mix(t: Trace, a: Reg, b: Operand) -> Reg:
    product = t.op("xor", a, _SEEDS[0]).to(I128) * t.op("xor", t.reg(b), _SEEDS[1]).to(I128)
    return product.to(I64) ^ t.op("lshr", product, 64).to(I64)


def _word(t: Trace, text: Text, at: Operand) -> Reg:
    """Eight bytes, with zeros for those past the end."""
    kept = t.least(t.most(text.size - at, 0), 8) * 4
    return (text.data + at).load() & ~(t.reg(-1) << kept << kept)


def _fold(t: Trace, items: Value, initial: int, step: Callable[[Reg, Value], Reg]) -> Reg:
    state = t.slot(initial)
    if isinstance(items, Literal):
        for item in items.items:
            state.set(step(state.get(), item))
    else:
        for_each(t, items, lambda item: state.set(step(state.get(), item)))
    return state.get()


def _unordered(t: Trace, members: Any) -> Value:
    found: Value = members.unordered(t)
    return found


def _items(t: Trace, key: Value) -> Seq:
    """The items of a key that is none of the other kinds, and so must be a tuple."""
    if key.kind.__hash__ is None:
        raise Dead
    if not issubclass(key.kind, tuple) or key.kind.__hash__ is not tuple.__hash__ or not (items := as_seq(t, key)):
        raise Unsupported(f"hashing {name_of(key)}")
    return items


def _quick(t: Trace, key: Value) -> Reg:
    def of(option: Value) -> Reg:
        if isinstance(option, Number):
            x = option.reg
            if x.type == F64:
                whole = t.native("llvm.fptosi.sat.i64.f64", I64, x)
                x = t.select(whole.to(F64).eq(x), whole, x.bits())
            return x.to(I64)
        if isinstance(option, Text):
            state, at = t.slot(_mix(t, _word(t, option, 0), _word(t, option, 8) + option.size)), t.slot(16)
            with t.loop() as done:
                t.jump_if(at.get() >= option.size, done)
                state.set(_mix(t, _word(t, option, at.get()), state.get()))
                at.set(at.get() + 8)
            return state.get()
        if option.kind is NoneType:
            return t.reg(_SEEDS[2])
        if option.kind in (date, datetime, timedelta):
            ticks, zone = option.parts
            return ticks - zone
        if option.kind is frozenset:
            return _fold(t, _unordered(t, option), 0, lambda total, item: total + _mix(t, _quick(t, item), 0))
        return _fold(t, _items(t, option), _SEEDS[2], lambda state, item: _mix(t, _quick(t, item), state))

    return number(t.split(lambda option: Number(of(option)), key))


def quick_hash(t: Trace, key: Value) -> Reg:
    """It isn't negative."""
    return t.op("lshr", _mix(t, _mix(t, _quick(t, key), _SEEDS[2]), 0), 1)


def _date_state(t: Trace, value: Value) -> Reg:
    """The four bytes that a date is hashed by."""
    year, month, day = [number(get_attribute(t, value, name)) for name in ("year", "month", "day")]
    state = t.stack(8)
    state.store(year >> 8 | (year & 255) << 8 | month << 16 | day << 24)
    return state


def _frozenset_hash(t: Trace, members: Value) -> Reg:
    def absorb(state: Reg, item: Value) -> Reg:
        own = python_hash(t, item)
        return state ^ (own ^ 89869747 ^ own << 16) * 3644798167

    state = _fold(t, _unordered(t, members), 0, absorb) ^ (length(t, members) + 1) * 1927868237
    return (state ^ t.op("lshr", state, 11) ^ t.op("lshr", state, 25)) * 69069 + 907133923


@function(hash)
def python_hash(t: Trace, key: Value, /) -> Reg:
    def absorb(state: Reg, item: Value) -> Reg:
        state += t.op("mul", python_hash(t, item), _PRIME_2)
        return t.native("llvm.fshl.i64", I64, state, state, 31) * _PRIME_1

    def of(option: Value) -> Reg:
        if option.kind is NoneType:
            return t.argument(I64, hash(None))
        if isinstance(option, Number) and option.reg.type != F64:
            x = option.reg.to(I64)
            t.guard((x > -_MODULUS) & (x < _MODULUS))
            return t.select(x.eq(-1), -2, x)
        if isinstance(option, Number):
            found = t.native("hashtables.hash_float", I64, option.reg)
        elif isinstance(option, Text):
            found = t.native("hashtables.hash_text", I64, *option.parts, int(option.kind is str))
        elif option.kind is date:
            found = t.native("hashtables.hash_text", I64, _date_state(t, option), 4, 0)
        elif option.kind is frozenset:
            found = _frozenset_hash(t, option)
        else:
            items = _items(t, option)
            found = _fold(t, items, _PRIME_5, absorb) + (items.length(t) ^ _PRIME_5 ^ 3527539)
        t.replay_if(found.eq(-1))
        return found

    return number(t.split(lambda option: Number(of(option)), key))
