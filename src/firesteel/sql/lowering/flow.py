"""A part of a query that has been lowered."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from firesteel.columns import Column
from firesteel.plan.lineage import Lineage
from firesteel.plan.routes import Whole
from firesteel.plan.steps import Operator
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import Expr, Order
from firesteel.sql.runtime.batch import Layout, exprs_in
from firesteel.sql.runtime.keys import as_keys, sort_keys
from firesteel.sql.runtime.steps import Calculate
from firesteel.sql.types import NULL, DataType


class Flow(NamedTuple):
    """The records of `lineage` that pass `conditions`. Rows with equal `hashed_by` are in one partition."""

    lineage: Lineage
    layout: Layout
    conditions: tuple[Expr, ...] = ()
    hashed_by: tuple[Expr, ...] = ()

    def records(self, results: Layout) -> Lineage:
        """Its rows as nested tuples of these expressions' values."""
        # A None in the results asks for nulls, where one in the layout may stand for anything.
        if results == self.layout and not self.conditions and not _has_gaps(results):
            return self.lineage
        is_volatile = not all(expr.is_deterministic for expr in (*self.conditions, *exprs_in(results)))
        name = "Filter" if self.conditions else "Project"
        return self.lineage.then(Operator(Calculate(self.layout, self.conditions, results), name, not is_volatile))

    def keeps_together(self, keys: Sequence[Expr]) -> bool:
        """Whether rows with equal keys are in one partition already."""
        return self.lineage.partitions == 1 or (bool(self.hashed_by) and set(self.hashed_by) <= set(keys))


def _has_gaps(layout: Layout) -> bool:
    return any(map(_has_gaps, layout)) if isinstance(layout, tuple) else layout is None


def key_of(values: Sequence[Expr]) -> Expr | None:
    """The values as one key for hashing. It has no SQL type."""
    return call("key", partial(_key, [value.type for value in values]), values, NULL, "nulls") if values else None


def _key(kinds: Sequence[DataType], *columns: Column) -> Column:
    return as_keys(columns, kinds)


def sort_key_of(orders: Sequence[Order]) -> Expr:
    bare = tuple([order.but(args=()) for order in orders])
    return call("sort_key", partial(_sort_key, bare), [order.args[0] for order in orders], NULL, "nulls", detail=bare)


def _sort_key(orders: Sequence[Order], *columns: Column) -> Column:
    return sort_keys(columns, orders)


def gathered(lineage: Lineage) -> Lineage:
    """In one partition, in order."""
    return lineage if lineage.partitions == 1 else lineage.shuffle(Whole(), 1)
