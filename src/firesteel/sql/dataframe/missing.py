"""Dropping, filling and replacing values: `df.na`."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.column import Column
from firesteel.sql.dataframe.base import DataFrameBase, known, transformation
from firesteel.sql.functions.calling import call, lit
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, attribute_for
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import DOUBLE, FLOAT, BooleanType, DataType, NumericType, StringType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

Subset = str | Sequence[str] | None

_NO_VALUE: Any = object()


class Missing(DataFrameBase):
    def dropna(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> DataFrame:
        if how not in ("any", "all"):
            raise PySparkValueError(f"[VALUE_NOT_ANY_OR_ALL] `how` must be 'any' or 'all', not {how!r}")
        tests = list(map(_is_present, self._named(subset)))
        if thresh is None and tests:
            return self._frame.filter(call("and" if how == "any" else "or", *tests))
        return self._frame.filter(reduce(operator.add, [test.cast("int") for test in tests], lit(0)) >= (thresh or 0))

    @transformation
    def fillna(self, value: Any, subset: Subset = None) -> Plan:
        """One value fills only the columns of its own kind: numbers, strings or booleans."""
        if isinstance(value, Mapping):
            fillers = {self._resolved(name): filler for name, filler in value.items()}
        else:
            kind = _kind_of(value)
            fillers = {column: value for column in self._named(subset) if isinstance(column.type, kind)}
        return self._with({column: _filled(column, filler) for column, filler in fillers.items()})

    @transformation
    def replace(self, to_replace: Any, value: Any = _NO_VALUE, subset: Subset = None) -> Plan:
        pairs = _replacements(to_replace, value)
        kinds = {_kind_of(each) for pair in pairs.items() for each in pair if each is not None}
        if len(kinds) > 1:
            raise PySparkValueError("[MIXED_TYPE_REPLACEMENT] The values must be all numbers, strings or booleans")
        columns = [column for column in self._named(subset) if isinstance(column.type, tuple(kinds))]
        return self._with({column: _replaced(column, pairs) for column in columns})

    def _with(self, changes: Mapping[Expr, Column]) -> Plan:
        if nested := [column for column in changes if not isinstance(column, Attribute)]:
            raise PySparkValueError(f"Only a whole column can be filled or replaced, not {nested[0]}; use withField")
        plan, resolver = self._plan, Resolver(Scope(self._plan))
        values = [resolver.expr(changes[old]._syntax) if old in changes else old for old in plan.output]
        pairs = zip(plan.output, values, strict=True)
        return plans.project(plan, [(old if new is old else attribute_for(new, old.name), new) for old, new in pairs])


def _kind_of(value: Any) -> type[DataType]:
    if not isinstance(value, int | float | str):
        raise PySparkTypeError(
            f"[NOT_BOOL_OR_DICT_OR_FLOAT_OR_INT_OR_STR] Expected a number, str or bool, not {value!r}"
        )
    return BooleanType if isinstance(value, bool) else StringType if isinstance(value, str) else NumericType


def _is_present(column: Expr) -> Column:
    value = known(column)
    return value.isNotNull() & ~value.isNaN() if column.type in (FLOAT, DOUBLE) else value.isNotNull()


def _filled(column: Expr, filler: Any) -> Column:
    value = call("when", _is_present(column), known(column)) if column.type in (FLOAT, DOUBLE) else known(column)
    return call("coalesce", value, lit(filler).cast(column.type))


def _replacements(old: Any, new: Any) -> Mapping[Any, Any]:
    if isinstance(old, Mapping):
        return old
    if new is _NO_VALUE:
        raise PySparkTypeError("[ARGUMENT_REQUIRED] replace needs a value, unless to_replace is a dict")
    olds = list(old) if isinstance(old, list | tuple) else [old]
    news = list(new) if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError(f"[LENGTH_SHOULD_BE_THE_SAME] {len(olds)} values can't be replaced by {len(news)}")
    return dict(zip(olds, news, strict=True))


def _replaced(column: Expr, pairs: Mapping[Any, Any]) -> Column:
    value = known(column)
    return call(
        "when", *[part for old, new in pairs.items() for part in (value == old, lit(new).cast(column.type))], value
    )
