"""The plan of `applyInPandas` and `applyInArrow`: each group is gathered into one record, and given to the function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from firesteel.errors import AnalysisException
from firesteel.plan.steps import MapBatches
from firesteel.sql.analysis import build, combine
from firesteel.sql.builtins.access import struct_of
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, attribute_for, attributes_of, literal, schema_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Function, Known, Syntax
from firesteel.sql.types import INTEGER, StructType
from firesteel.sql.udfs.batches import Exchange, map_groups
from firesteel.sql.udfs.captured import Captured


def applied(
    inputs: Sequence[tuple[Plan, Sequence[Syntax]]], library: str, function: Callable[..., Any], schema: StructType
) -> Plan:
    """`inputs` are one plan or, for a cogroup, two, each with its keys."""
    plan, *others = [_gathered(*each) for each in inputs]
    keys: Sequence[Expr] = plan.output[:-1]
    groups = [plan.output[-1]]
    for other in others:
        if len(other.output) != len(keys) + 1:
            raise AnalysisException("The two sides of a cogroup must have the same number of keys")
        other = combine.apart(plan, other)
        pairs = list(zip(keys, other.output, strict=False))
        plan = plans.join(plan, other, "full", [apply("<=>", *pair) for pair in pairs])
        keys, groups = [apply("coalesce", *pair) for pair in pairs], [*groups, other.output[-1]]
    values = (struct_of(keys, [f"_{at}" for at in range(len(keys))]), *groups)
    step = MapBatches(
        partial(map_groups, Captured(function), Exchange(library), schema_of(map(attribute_for, values)), schema)
    )
    label = f"FlatMapGroupsIn{library.title()}"
    return plans.Opaque((plan,), attributes_of(schema), (values,), label, lambda rows: rows.then(step))


def _gathered(plan: Plan, keys: Sequence[Syntax]) -> Plan:
    rows = Function("collect_list", (Known(struct_of(plan.output, [column.name for column in plan.output])),))
    grouped = build.aggregate(plan, keys, [*keys, rows])
    # Without keys, even no rows would make a group.
    return (
        grouped if keys else build.where(grouped, Function(">", (Function("size", (Known(grouped.output[0]),)), _ZERO)))
    )


_ZERO = Known(literal(0, INTEGER))
