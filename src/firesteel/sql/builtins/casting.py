"""CAST and TRY_CAST: which are allowed, by Spark's ANSI rules. `runtime.casts` does them."""

from __future__ import annotations

from functools import partial

from firesteel.errors import AnalysisException
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime.casts import TIMES, Cast
from firesteel.sql.runtime.printing import printed_or_null
from firesteel.sql.runtime.values import item_type, takes_as_is
from firesteel.sql.runtime.zones import session_zone
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    NULL,
    STRING,
    TIMESTAMP,
    AnsiIntervalType,
    ArrayType,
    AtomicType,
    CalendarIntervalType,
    DataType,
    DecimalType,
    IntegralType,
    MapType,
    NumericType,
    StructType,
)


def cast(value: Expr, target: DataType, is_try: bool = False) -> Expr:
    source = value.type
    if source == target:
        return value
    if not can_cast(source, target):
        raise AnalysisException(
            f'[DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION] Cannot cast "{source._sql()}" to "{target._sql()}"'
        )
    if isinstance(value, Literal) and value.value is None:
        return literal(None, target)
    if _is_stored_alike(source, target):
        return call("cast", takes_as_is, [value], target, "nulls")
    zone = _zone_for(source, target)
    may_be_null = is_try or (source == STRING and target != BINARY)
    may_be_null |= source in (FLOAT, DOUBLE) and isinstance(target, DecimalType | IntegralType)
    name, kernel = "try_cast" if is_try else "cast", Cast(source, target, is_try, zone)
    return call(name, kernel, [value], target, nullable=value.nullable or may_be_null, detail=zone)


def shown_as_text(value: Expr) -> Expr:
    """The text of a cell in `show`, before it is escaped or cut short. It is never null."""
    zone = _zone_for(value.type)
    kernel = partial(printed_or_null, kind=value.type, zone=zone, is_shown=True)
    return call("toprettystring", kernel, [value], STRING, "nulls", nullable=False, detail=zone)


def _zone_for(*kinds: DataType) -> str:
    return session_zone() if any("timestamp" in kind.simpleString() for kind in kinds) else "UTC"


def _is_stored_alike(source: DataType, target: DataType) -> bool:
    if isinstance(source, IntegralType) and isinstance(target, IntegralType):
        return source.bits <= target.bits
    if isinstance(source, DecimalType) and isinstance(target, DecimalType):
        return source.scale == target.scale and source.precision <= target.precision
    return source == NULL or (source, target) == (FLOAT, DOUBLE) or source._as_nullable() == target._as_nullable()


def can_cast(source: DataType, target: DataType) -> bool:
    if source in (target, NULL) or target == STRING:
        return True
    if isinstance(source, ArrayType | MapType):
        return type(source) is type(target) and can_cast(item_type(source), item_type(target))
    if isinstance(source, StructType):
        if not isinstance(target, StructType) or len(source) != len(target):
            return False
        return all(can_cast(old.dataType, new.dataType) for old, new in zip(source, target, strict=True))
    if source == STRING:
        return isinstance(target, AtomicType | CalendarIntervalType)
    for one, other in (source, target), (target, source):
        if isinstance(one, NumericType) and (isinstance(other, NumericType) or other in (BOOLEAN, TIMESTAMP)):
            return True
        if isinstance(one, AnsiIntervalType) and isinstance(other, type(one) | IntegralType | DecimalType):
            return True
    return source in TIMES and target in TIMES
