"""Comparisons, in which NaN equals itself and is greater than any other number."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from firesteel._ext import vectors
from firesteel.columns import Column, NumberColumn, ObjectColumn, SeqColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.operators.keys import KeyTable
from firesteel.sql.builtins.casting import converted
from firesteel.sql.builtins.coercion import decimal_operand, refuse, unified, with_text_read
from firesteel.sql.builtins.registry import apply, builtin, call, is_constant
from firesteel.sql.logical.expressions import FALSE, Expr, literal, order
from firesteel.sql.runtime.adapters import cheap
from firesteel.sql.runtime.batch import Batch, value_of
from firesteel.sql.runtime.items import Items, lengths_of
from firesteel.sql.runtime.keys import as_key, sort_keys
from firesteel.sql.runtime.values import (
    Constant,
    all_present,
    full,
    item_type,
    nulled,
    nulls_of,
    numbers,
    of_numbers,
    of_values,
)
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import BOOLEAN, DataType, DecimalType, IntegralType, MapType, NumericType, StructType

OPERATORS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FEW_CHOICES = 3


def comparable(args: list[Expr]) -> list[Expr]:
    """The arguments in one type that has an order."""
    if any(isinstance(arg.type, DecimalType) for arg in args):
        args = [decimal_operand(arg) if isinstance(arg.type, IntegralType) else arg for arg in args]
    args = unified(args)
    if isinstance(args[0].type, MapType):
        raise refuse(args[0], "values that have an order")
    return args


def _sides(symbol: str, left: Expr, right: Expr) -> list[Expr]:
    if symbol == "=" and BOOLEAN in (left.type, right.type) and not is_ansi():
        other = right.type if left.type == BOOLEAN else left.type
        if isinstance(other, NumericType):
            return [converted(left, other), converted(right, other)]
    return comparable(with_text_read(left, right))


def _comparison(symbol: str, left: Expr, right: Expr) -> Expr:
    args = _sides(symbol, left, right)
    return call(symbol, cheap(partial(_compare, symbol, args[0].type)), args, BOOLEAN)


def _compare(symbol: str, kind: DataType, left: Column, right: Column) -> Column:
    test = OPERATORS[symbol]
    first, second = (side.one if isinstance(side, Constant) else side for side in (left, right))
    if isinstance(first, TextColumn):
        result = vectors.equal_texts(first, second) if symbol == "=" else test(vectors.compare_texts(first, second), 0)
    elif isinstance(first, NumberColumn | ObjectColumn):
        result = _compare_numbers(symbol, numbers(first), numbers(second))
    elif symbol == "=":
        result = _parts_equal(kind._stored(), full(left), full(right))
    else:
        ascending = order(literal(None, kind))
        result = test(_signs(*[sort_keys([full(side)], [ascending]) for side in (left, right)]), 0)
    return of_numbers(result)


def _parts_equal(kind: DataType, left: Column, right: Column) -> Array:
    """Of structs or of arrays, within which a null equals a null."""
    if isinstance(kind, StructType):
        result = np.ones(left.length, bool)
        for field, *parts in zip(kind, left.children, right.children, strict=True):
            result &= numbers(_are_same(field.dataType, *parts))
        return result
    assert isinstance(left, SeqColumn) and isinstance(right, SeqColumn)
    rows = np.flatnonzero(result := lengths_of(left) == lengths_of(right))
    items, others = Items(left.take(rows)), Items(right.take(rows))
    result[rows] = items.count(~numbers(_are_same(item_type(kind), items.values, others.values))) == 0
    return result


def _signs(left: Column, right: Column) -> Array:
    """Negative, zero or positive, as a sort key on the left comes before, with or after that on the right."""
    signs = np.zeros(left.length, np.int64)
    for first, second in zip(left.children, right.children, strict=True):
        if isinstance(first, TextColumn):
            own = vectors.compare_texts(first, second)
        else:
            own = (numbers(first) > numbers(second)).astype(np.int64) - (numbers(first) < numbers(second))
        signs = np.where(signs == 0, own, signs)
    return signs


def _compare_numbers(symbol: str, left: Array, right: Array) -> Array:
    result: Array = OPERATORS[symbol](left, right)
    if left.dtype != np.float64:
        return result.astype(bool, copy=False)
    left_nan, right_nan = np.isnan(left), np.isnan(right)
    if left_nan.any() or right_nan.any():
        result = np.where(left_nan | right_nan, OPERATORS[symbol](left_nan, right_nan), result)
    return result


for _symbol in OPERATORS:
    builtin(_symbol, shown=f"({{}} {_symbol} {{}})")(partial(_comparison, _symbol))


@builtin("!=", shown="(NOT ({} = {}))")
def _differs(left: Expr, right: Expr) -> Expr:
    return apply("not", apply("=", left, right))


@builtin("equal_null")
@builtin("<=>", shown="({} <=> {})")
def _same(left: Expr, right: Expr) -> Expr:
    args = _sides("=", left, right)
    return call("<=>", partial(_are_same, args[0].type), args, BOOLEAN, "nulls", nullable=False)


def _are_same(kind: DataType, left: Column, right: Column) -> Column:
    if not left.length:
        return of_numbers(np.zeros(0, bool))
    rows, values = all_present([left, right], [kind] * 2)
    if rows is None:
        return _compare("=", kind, *values)
    nulls = [nulls_of(left), nulls_of(right)]
    result = np.zeros(left.length, bool) if nulls[0] is None or nulls[1] is None else nulls[0] & nulls[1]
    if len(rows):
        result[rows] = numbers(_compare("=", kind, *values))
    return of_numbers(result)


@builtin("between")
def _between(value: Expr, least: Expr, greatest: Expr) -> Expr:
    return apply("and", apply(">=", value, least), apply("<=", value, greatest))


@builtin("in", shown=lambda value, *choices: f"({value} IN ({', '.join(choices)}))")
def _in(value: Expr, *choices: Expr) -> Expr:
    if not choices:
        return FALSE
    value, *unified_choices = comparable([value, *choices])
    if len(choices) <= _FEW_CHOICES or not all(map(is_constant, unified_choices)):
        return apply("or", *[apply("=", value, choice) for choice in unified_choices])
    values = list(map(value_of, unified_choices))
    nullable = value.nullable or None in values
    return call("in", _Among(values), [value], BOOLEAN, "lazy", nullable, detail=Choices(values))


class Choices:
    """The constants of an IN, which planners may read."""

    def __init__(self, values: list[Any]) -> None:
        self.values, self._text = values, repr(values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choices) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)


class _Among:
    def __init__(self, values: list[Any]) -> None:
        self._values, self._has_null = [value for value in values if value is not None], None in values

    def __call__(self, batch: Batch, value: Expr) -> Column:
        if (table := batch.task.stage.get(self)) is None:
            table = batch.task.stage[self] = KeyTable(keeps_keys=False)
            table.add(as_key(of_values(self._values, value.type), value.type))
        column = batch.values(value)
        found = table.find(as_key(column, value.type)) >= 0
        return nulled(of_numbers(found), ~found if self._has_null else nulls_of(column))
