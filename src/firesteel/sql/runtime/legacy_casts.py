"""The kernel of CAST with ANSI mode off: TRY_CAST's, except that integers wrap or saturate as the JVM's do."""

from __future__ import annotations

import numpy as np

from firesteel._ext import formatting
from firesteel.columns import BYTES, Column, NoneColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.sql.runtime import integers, parsing
from firesteel.sql.runtime.casts import Cast, Converted, saturated, truncated
from firesteel.sql.runtime.text import strings
from firesteel.sql.runtime.values import numbers
from firesteel.sql.runtime.zones import SECOND
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    LONG,
    STRING,
    TIMESTAMP,
    AnsiIntervalType,
    BooleanType,
    DecimalType,
    IntegralType,
    NumericType,
)

# Java prints a decimal with an exponent when its first digit is further than this from the point.
PLAIN_PLACES = 6


class LegacyCast(Cast):
    def __call__(self, column: Column) -> Column:
        source, target = self.source, self.target
        if not column.length:
            return column
        if isinstance(source, AnsiIntervalType) or isinstance(target, AnsiIntervalType):
            return Cast(source, target, False, self.zone)(column)
        if source == DATE and isinstance(target, NumericType | BooleanType):
            return NoneColumn(column.length)
        if isinstance(source, IntegralType) and target == BINARY:
            size = source.bits // 8
            data = numbers(column).astype(f">i{size}").view(np.uint8)
            return TextColumn.of_offsets(BYTES, data, np.arange(column.length + 1) * size)
        result = super().__call__(column)
        if isinstance(source, DecimalType) and target == STRING and source.scale > PLAIN_PLACES:
            return strings(formatting.with_small_exponents, result.length, result)
        return result

    def _parse(self, texts: TextColumn) -> Converted:
        values, failed = parsing.parse(texts, self.target, self.zone)
        if isinstance(self.target, IntegralType) and len(rows := np.flatnonzero(failed)):
            wholes = strings(formatting.without_fractions, len(rows), texts.take(rows))
            values[rows], failed[rows] = parsing.parse_integers(wholes, self.target)
        return values, failed

    def _convert(self, values: Array) -> Converted:
        source, target = self.source, self.target
        if isinstance(source, NumericType) and isinstance(target, IntegralType):
            if source in (FLOAT, DOUBLE):
                values = saturated(values, max(32, target.bits))
            elif isinstance(source, DecimalType):
                values = truncated(values, 10**source.scale)
            return integers.wrapped(values, target), None
        if target == TIMESTAMP:
            if source == BOOLEAN:
                return values.astype(np.int64), None
            if source in (FLOAT, DOUBLE):
                return saturated(values * SECOND, 64), ~np.isfinite(values)
            if isinstance(source, DecimalType):
                micros = truncated(integers.exactly("*", values, integers.one(SECOND)), 10**source.scale)
                return integers.wrapped(micros, LONG), None
            if isinstance(source, IntegralType):
                most = 2**63 // SECOND
                return np.select([values > most, values < -most], [2**63 - 1, -(2**63)], values * SECOND), None
        return super()._convert(values)
