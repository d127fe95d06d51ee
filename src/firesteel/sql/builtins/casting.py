"""CAST and TRY_CAST: which are allowed. `runtime.casts` and `runtime.legacy_casts` do them."""

from __future__ import annotations

from functools import partial

from firesteel.errors import AnalysisException
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime.casts import TIMES, Cast
from firesteel.sql.runtime.legacy_casts import PLAIN_PLACES, LegacyCast
from firesteel.sql.runtime.printing import printed_or_null
from firesteel.sql.runtime.values import item_type, takes_as_is
from firesteel.sql.runtime.zones import session_zone
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    DATE,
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
    StructField,
    StructType,
)

_DIGITS = {8: 3, 16: 5, 32: 10, 64: 20}


def cast(value: Expr, target: DataType, is_try: bool = False) -> Expr:
    """By ANSI's rules, whatever the setting."""
    source = value.type
    if source == target:
        return value
    if not can_cast(source, target):
        raise _forbidden(source, target)
    if isinstance(value, Literal) and value.value is None:
        return literal(None, target)
    if _is_stored_alike(source, target):
        return call("cast", takes_as_is, [value], target, "nulls")
    zone = _zone_for(source, target)
    may_be_null = is_try or (source == STRING and target != BINARY)
    may_be_null |= source in (FLOAT, DOUBLE) and isinstance(target, DecimalType | IntegralType)
    name, kernel = "try_cast" if is_try else "cast", Cast(source, target, is_try, zone)
    return call(name, kernel, [value], target, nullable=value.nullable or may_be_null, detail=zone)


def converted(value: Expr, target: DataType, is_try: bool = False) -> Expr:
    """A cast that the program asks for or implies, which follows `spark.sql.ansi.enabled`."""
    source = value.type
    if is_try or is_ansi() or _is_alike_in_both_modes(source, target):
        return cast(value, target, is_try)
    if not can_cast(source, target, is_legacy=True):
        raise _forbidden(source, target)
    if target == STRING and not isinstance(source, AtomicType):
        return cast(converted(value, _with_decimals_as_text(source)), STRING)
    zone = _zone_for(source, target)
    kernel = LegacyCast(source, target, True, zone)
    return call("legacy_cast", kernel, [value], target, nullable=_may_give_null(source, target) or None, detail=zone)


def _forbidden(source: DataType, target: DataType) -> AnalysisException:
    return AnalysisException(
        f'[DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION] Cannot cast "{source._sql()}" to "{target._sql()}"'
    )


def _is_alike_in_both_modes(source: DataType, target: DataType) -> bool:
    if target == STRING:
        return _with_decimals_as_text(source) == source
    if isinstance(target, DecimalType) and isinstance(source, IntegralType | DecimalType):
        own = as_decimal(source)
        return own.scale <= target.scale and own.precision - own.scale <= target.precision - target.scale
    if isinstance(source, NumericType) and target in (FLOAT, DOUBLE):
        return True
    return _is_stored_alike(source, target) or (source in TIMES and target in TIMES)


def _with_decimals_as_text(kind: DataType) -> DataType:
    """With strings in place of the decimals that Java may print with an exponent."""
    match kind:
        case ArrayType():
            return ArrayType(_with_decimals_as_text(kind.elementType), kind.containsNull)
        case MapType():
            key, value = map(_with_decimals_as_text, (kind.keyType, kind.valueType))
            return MapType(key, value, kind.valueContainsNull)
        case StructType():
            return StructType(
                [
                    StructField(old.name, _with_decimals_as_text(old.dataType), old.nullable, old.metadata)
                    for old in kind
                ]
            )
    return STRING if isinstance(kind, DecimalType) and kind.scale > PLAIN_PLACES else kind


def _may_give_null(source: DataType, target: DataType) -> bool:
    """With ANSI mode off, for a value that isn't null."""
    if _is_alike_in_both_modes(source, target) or target in (STRING, BINARY):
        return False
    if isinstance(target, IntegralType) and source == TIMESTAMP:
        return target.bits < 64
    is_real_to_whole = source in (FLOAT, DOUBLE) and (target == TIMESTAMP or isinstance(target, IntegralType))
    return source in (STRING, DATE) or isinstance(target, DecimalType) or is_real_to_whole


def as_decimal(kind: DataType) -> DecimalType:
    if isinstance(kind, IntegralType):
        return DecimalType(_DIGITS[kind.bits])
    assert isinstance(kind, DecimalType)
    return kind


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


def can_cast(source: DataType, target: DataType, is_legacy: bool = False) -> bool:
    if source in (target, NULL) or target == STRING or (is_legacy and _is_legacy_only(source, target)):
        return True
    if is_legacy and isinstance(source, MapType) and isinstance(target, MapType):
        return not _may_give_null(source.keyType, target.keyType) and can_cast(
            item_type(source), item_type(target), True
        )
    if isinstance(source, ArrayType | MapType):
        return type(source) is type(target) and can_cast(item_type(source), item_type(target), is_legacy)
    if isinstance(source, StructType):
        if not isinstance(target, StructType) or len(source) != len(target):
            return False
        return all(can_cast(old.dataType, new.dataType, is_legacy) for old, new in zip(source, target, strict=True))
    if source == STRING:
        return isinstance(target, AtomicType | CalendarIntervalType)
    for one, other in (source, target), (target, source):
        if isinstance(one, NumericType) and (isinstance(other, NumericType) or other in (BOOLEAN, TIMESTAMP)):
            return True
        if isinstance(one, AnsiIntervalType) and isinstance(other, type(one) | IntegralType | DecimalType):
            return True
    return source in TIMES and target in TIMES


def _is_legacy_only(source: DataType, target: DataType) -> bool:
    if source == DATE:
        return isinstance(target, NumericType) or target == BOOLEAN
    return {source, target} == {BOOLEAN, TIMESTAMP} or (isinstance(source, IntegralType) and target == BINARY)
