"""The casts that Spark adds unasked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from firesteel.errors import AnalysisException
from firesteel.sql.builtins.casting import as_decimal, cast, converted
from firesteel.sql.logical.expressions import Expr, Literal
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    LONG,
    NULL,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    AnsiIntervalType,
    ArrayType,
    AtomicType,
    DataType,
    DecimalType,
    IntegralType,
    MapType,
    NumericType,
    StructField,
    StructType,
)

TIMES = (DATE, TIMESTAMP_NTZ, TIMESTAMP)


class Mismatch(Exception):
    """An argument has the wrong type. The resolver says which call it was."""


def refuse(arg: Expr, wanted: str) -> Mismatch:
    return Mismatch(
        f"it needs {wanted}, but {getattr(arg, 'name', arg) if not arg.args else 'an argument'} is {arg.type._sql()}"
    )


def expect(arg: Expr, kind: Any, wanted: str) -> Any:
    """The argument's type, which must be of that class."""
    if not isinstance(arg.type, kind):
        raise refuse(arg, wanted)
    return arg.type


def coerced(arg: Expr, target: DataType) -> Expr:
    """An argument as the type that a parameter wants."""
    if not _converts(arg.type, target):
        raise refuse(arg, target._sql())
    return converted(arg, target)


def _converts(source: DataType, target: DataType) -> bool:
    if source in (target, NULL):
        return True
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        return _converts(source.elementType, target.elementType)
    if isinstance(source, AtomicType) and isinstance(target, AtomicType):
        both_numbers = isinstance(source, NumericType) and isinstance(target, NumericType)
        both_intervals = isinstance(source, AnsiIntervalType) and type(source) is type(target)
        return STRING in (source, target) or both_numbers or both_intervals or (source in TIMES and target in TIMES)
    return _common(source, target) is not None


def numeric(arg: Expr) -> Expr:
    """A number of any type. A string is read as a double."""
    return arg if isinstance(arg.type, NumericType) else coerced(arg, DOUBLE)


def decimal_operand(arg: Expr) -> Expr:
    """Beside a decimal, an integer literal has only the digits that it needs."""
    if isinstance(arg, Literal) and isinstance(arg.type, IntegralType) and arg.value is not None:
        return arg.but(type=DecimalType(len(str(abs(arg.value)))))
    return cast(arg, as_decimal(arg.type))


def common_type(kinds: Sequence[DataType]) -> DataType:
    def both(first: DataType, second: DataType) -> DataType:
        if (kind := _common(first, second)) is None:
            raise Mismatch(f"{first._sql()} and {second._sql()} have no common type")
        return kind

    # With ANSI mode off, a string unites types that have nothing else in common.
    return reduce(both, [NULL, *(kinds if is_ansi() else sorted(kinds, key=lambda kind: kind != STRING))])


def unified(args: Sequence[Expr]) -> list[Expr]:
    kind = common_type([arg.type for arg in args])
    return [converted(arg, kind) for arg in args]


def with_text_read(left: Expr, right: Expr) -> list[Expr]:
    """With ANSI mode off, a string that is compared with another type is read as that type, and isn't widened."""
    if is_ansi() or STRING not in (left.type, right.type):
        return [left, right]
    other = right if left.type == STRING else left
    if not isinstance(other.type, AtomicType) or isinstance(other.type, AnsiIntervalType):
        return [left, right]
    kind = DOUBLE if isinstance(other.type, DecimalType) else other.type
    return [converted(left, kind), converted(right, kind)]


def _common(first: DataType, second: DataType) -> DataType | None:
    if first == second or NULL in (first, second):
        return second if first == NULL else first
    if STRING in (first, second):
        other = second if first == STRING else first
        if not is_ansi():
            return STRING if isinstance(other, AtomicType) and other not in (BOOLEAN, BINARY) else None
        if isinstance(other, NumericType):
            return LONG if isinstance(other, IntegralType) else DOUBLE
        return other if isinstance(other, AtomicType) and not isinstance(other, AnsiIntervalType) else None
    if isinstance(first, NumericType) and isinstance(second, NumericType):
        return _common_number(first, second)
    if first in TIMES and second in TIMES:
        return TIMES[max(TIMES.index(first), TIMES.index(second))]
    if isinstance(first, AnsiIntervalType) and isinstance(second, type(first)):
        return type(first)(min(first.startField, second.startField), max(first.endField, second.endField))
    if isinstance(first, ArrayType) and isinstance(second, ArrayType):
        item = _common(first.elementType, second.elementType)
        return None if item is None else ArrayType(item, first.containsNull or second.containsNull)
    if isinstance(first, MapType) and isinstance(second, MapType):
        key, value = _common(first.keyType, second.keyType), _common(first.valueType, second.valueType)
        has_nulls = first.valueContainsNull or second.valueContainsNull
        return None if key is None or value is None else MapType(key, value, has_nulls)
    if isinstance(first, StructType) and isinstance(second, StructType) and len(first) == len(second):
        fields = []
        for one, other in zip(first, second, strict=True):
            if (kind := _common(one.dataType, other.dataType)) is None:
                return None
            fields.append(StructField(one.name, kind, one.nullable or other.nullable))
        return StructType(fields)
    return None


def _common_number(first: NumericType, second: NumericType) -> DataType:
    if isinstance(first, IntegralType) and isinstance(second, IntegralType):
        return first if first.bits > second.bits else second
    if not all(isinstance(kind, IntegralType | DecimalType) for kind in (first, second)):
        is_single = not is_ansi() and all(kind == FLOAT or isinstance(kind, IntegralType) for kind in (first, second))
        return FLOAT if is_single else DOUBLE
    one, other = as_decimal(first), as_decimal(second)
    whole = max(one.precision - one.scale, other.precision - other.scale)
    scale = min(max(one.scale, other.scale), 38 - whole)
    return DecimalType(whole + scale, scale)


def explained(mismatch: Mismatch, what: str) -> AnalysisException:
    return AnalysisException(f"[DATATYPE_MISMATCH] Cannot resolve {what}: {mismatch}")
