"""Evaluates expressions over one batch of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from firesteel._ext.moving import pick
from firesteel.columns import Column, NoneColumn, NullableColumn, StructColumn, UnionColumn, concat
from firesteel.columns.coded import Coded, coded
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, FiresteelError
from firesteel.sql.logical.expressions import Attribute, Call, Expr, Literal, is_call
from firesteel.sql.runtime.values import (
    Constant,
    all_present,
    any_null,
    field_of,
    full,
    nulled,
    nulls_of,
    of_values,
    spread,
    truths,
)
from firesteel.sql.types import ArrayType, BinaryType, DateType, MapType, NumericType, StringType, TimestampType

if TYPE_CHECKING:
    from firesteel.executor.program import Setting

# How a record holds its columns: a column, None for something unused, or a tuple of layouts.
Layout = Any

VALUE_ERRORS = (FiresteelError, ArithmeticError, LookupError, ValueError)
_OF_ANY_SIZE = (StringType, BinaryType, ArrayType, MapType)
_COUNTED = (NumericType, DateType, TimestampType)
_WORTH_CODES = 256


class Task:
    """What the batches of one partition share. A kernel may keep what it likes in `state`, or for longer in `stage`."""

    def __init__(self, partition: int = 0, setting: Setting | None = None, stage: dict[Any, Any] | None = None) -> None:
        self.partition, self.setting = partition, setting
        self.state: dict[Any, Any] = {}
        self.stage = {} if stage is None else stage


class Batch:
    """Rows whose columns are picked out, and whose expressions are computed, only when first asked for."""

    __slots__ = ("_fetch", "_known", "_origin", "length", "task")

    def __init__(self, fetch: Callable[[Attribute], Column], length: int, task: Task) -> None:
        self._fetch, self.length, self.task = fetch, length, task
        self._known: dict[Expr, Column] = {}
        self._origin: tuple[Batch, Array] | None = None

    @classmethod
    def of_records(cls, records: Column, paths: dict[Attribute, tuple[int, ...]], task: Task) -> Batch:
        def fetch(column: Attribute) -> Column:
            part = records
            for index in paths[column]:
                part = field_of(part, index)
            return part

        return cls(fetch, records.length, task)

    def take(self, rows: Array | None) -> Batch:
        """These rows, which may repeat; None is all."""
        if rows is None:
            return self
        taken = Batch(self._fetch, len(rows), self.task)
        taken._origin = self, rows
        return taken

    def define(self, column: Attribute, values: Column) -> None:
        self._known[column] = values

    def where(self, conditions: Sequence[Expr]) -> Batch:
        """The rows that pass. A condition sees only those that passed the ones before, so it can't fail on others."""
        return self.take(self.passing(conditions))

    def passing(self, conditions: Sequence[Expr]) -> Array | None:
        batch, rows = self, None
        passed: Array | None = None
        for condition in (*conditions, None):
            # While many rows are left, a plain comparison is quicker on all than on those picked out.
            if passed is not None and not (_is_plain(condition) and 8 * np.count_nonzero(passed) > batch.length):
                if not passed.all():
                    some = np.flatnonzero(passed)
                    batch, rows = batch.take(some), some if rows is None else pick(rows, some)
                passed = None
            if condition is not None and not batch._has_no_null(condition):
                own = truths(batch.evaluate(condition))
                passed = own if passed is None else passed & own
        return rows

    def _has_no_null(self, test: Expr) -> bool:
        return is_call(test, "isnotnull") and nulls_of(self.evaluate(test.args[0])) is None

    def values(self, expr: Expr) -> Column:
        """As `evaluate`, but never a `Constant`."""
        return full(self.evaluate(expr))

    def records(self, layout: Layout) -> Column:
        """The values of nested tuples of expressions."""
        if isinstance(layout, tuple):
            return StructColumn([self.records(part) for part in layout], self.length)
        return NoneColumn(self.length) if layout is None else self.values(layout)

    def evaluate(self, expr: Expr) -> Column:
        if (column := self._known.get(expr)) is not None:
            return column
        if isinstance(expr, Attribute):
            column = self._column(expr)
        elif isinstance(expr, Literal):
            return NoneColumn(self.length) if expr.value is None else Constant(self._one(expr), self.length)
        elif not isinstance(expr, Call):
            raise AnalysisException(f"{expr} can't be computed here, one row at a time")
        elif not self.length:
            return NoneColumn(0)
        else:
            column = self._on_dictionary(expr) or self._call(expr)
        self._known[expr] = column
        return column

    def _column(self, column: Attribute) -> Column:
        # Indices are composed on the way up, so that the values move once.
        batch, rows = self, None
        while batch._origin is not None and column not in batch._known:
            batch, outer = batch._origin
            rows = outer if rows is None else pick(outer, rows)
        values = batch._known[column] if column in batch._known else batch._fetch(column)
        return values if rows is None else values.take(rows)

    def _one(self, expr: Literal) -> Column:
        if (one := self.task.stage.get(expr)) is None:
            one = self.task.stage[expr] = of_values([expr.value], expr.type)
        return one

    def _on_dictionary(self, call: Call) -> Column | None:
        """A function of one coded column is computed for each entry, not for each row."""
        if self.length < _WORTH_CODES or len(call.references) != 1 or not call.is_deterministic:
            return None
        (source,) = call.references
        column = self.evaluate(source)
        own = column.values if isinstance(column, NullableColumn) else column
        if not isinstance(own, Coded) or 4 * own.dictionary.length > self.length or not _suits_dictionary(call):
            return None
        entries, codes = own.dictionary, own.codes
        if isinstance(column, NullableColumn):
            entries, codes = concat([entries, NoneColumn(1)]), np.where(column.nulls, entries.length, codes)
        if may_grow(call.walk()):
            is_used = np.bincount(codes, minlength=entries.length) > 0
            entries = entries.take(np.where(is_used, np.arange(entries.length), codes[0]))
        try:
            return coded(Batch(lambda _: entries, entries.length, self.task).values(call), codes)
        except VALUE_ERRORS:
            return None  # Perhaps for an entry that none of these rows has.

    def _call(self, call: Call) -> Column:
        if call.convention == "lazy":
            return cast(Column, call.kernel(self, *call.args))
        columns, rows = [self.evaluate(arg) for arg in call.args], None
        if call.convention == "strict" and any(isinstance(column, UnionColumn | NoneColumn) for column in columns):
            if (result := _over_nulls(call, columns)) is not None:
                return result
            rows, columns = all_present(columns, [arg.type for arg in call.args])
            if rows is not None and not len(rows):
                return NoneColumn(self.length)
        if not getattr(call.kernel, "takes_constants", False) or all(isinstance(c, Constant) for c in columns):
            columns = list(map(full, columns))
        return spread(call.kernel(*columns), rows, self.length)


def _is_plain(test: Expr | None) -> bool:
    """Whether it is cheap, and can't fail."""
    if test is None or not is_call(test, "<", "<=", "=", ">=", ">", "isnotnull"):
        return False
    return all(isinstance(arg, Attribute | Literal) and isinstance(arg.type, _COUNTED) for arg in test.args)


def _suits_dictionary(call: Call) -> bool:
    return not is_call(call, "isnull", "isnotnull", "key", "sort_key", "place") and not calls_user(call)


def calls_user(expr: Expr) -> bool:
    """A user's function may have effects, so it must see just the rows that the query gives it."""
    return any(is_call(part, "udf") for part in expr.walk())


def may_grow(exprs: Iterable[Expr]) -> bool:
    """Whether any is computed, and may be of any size."""
    return any(isinstance(expr, Call) and isinstance(expr.type, _OF_ANY_SIZE) for expr in exprs)


def _over_nulls(call: Call, columns: Sequence[Column]) -> Column | None:
    """A cheap kernel is quicker on every row, whatever stands in for the nulls. If that makes it fail, None."""
    values = [column.values if isinstance(column, NullableColumn) else column for column in columns]
    if not getattr(call.kernel, "is_cheap", False) or any(
        isinstance(each, UnionColumn | NoneColumn) for each in values
    ):
        return None
    try:
        return nulled(call.kernel(*values), any_null(columns))
    except VALUE_ERRORS:
        return None


def exprs_in(layout: Layout) -> list[Expr]:
    if isinstance(layout, tuple):
        return [expr for part in layout for expr in exprs_in(part)]
    return [] if layout is None else [layout]


def paths_in(layout: Layout, path: tuple[int, ...] = ()) -> dict[Attribute, tuple[int, ...]]:
    if not isinstance(layout, tuple):
        return {} if layout is None else {layout: path}
    paths = {}
    for index, part in enumerate(layout):
        paths.update(paths_in(part, (*path, index)))
    return paths


def value_of(expr: Expr) -> Any:
    """The stored value of an expression that reads no column."""
    if isinstance(expr, Literal):
        return expr.value
    return Batch.of_records(NoneColumn(1), {}, Task()).evaluate(expr).to_list()[0]
