"""An aggregate: fold what each task has, shuffle the states by key, and merge them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from firesteel.plan.routes import ByHash
from firesteel.plan.steps import Operator
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import Attribute, Expr, Reduce
from firesteel.sql.logical.plans import Aggregate
from firesteel.sql.lowering.flow import Flow, gathered, key_of
from firesteel.sql.runtime.keys import from_key, is_own_key
from firesteel.sql.runtime.steps import Accumulate, Fold

if TYPE_CHECKING:
    from firesteel.sql.lowering.planner import Planner


def lower_aggregate(planner: Planner, plan: Aggregate) -> Flow:
    flow, has_keys = planner.lower(plan.child), bool(plan.keys)
    inputs = tuple(dict.fromkeys(arg for reduction in plan.reductions for arg in reduction.args))
    folds = folds_of(plan.reductions, inputs)
    lineage = flow.records((key_of(plan.keys), inputs))
    if flow.keeps_together(plan.keys):
        lineage = lineage.then(Operator(Accumulate(folds, has_keys, partly=False), "Aggregate"))
    else:
        lineage = lineage.then(Operator(Accumulate(folds, has_keys, partly=True), "PartialAggregate", row_wise=True))
        lineage = lineage.shuffle(ByHash(), planner.partitions_for(plan)) if has_keys else gathered(lineage)
        merges = [
            Fold(reduction.reducer.merge or reduction.reducer, [field], [reduction.type], False)
            for field, reduction in enumerate(plan.reductions)
        ]
        lineage = lineage.then(Operator(Accumulate(merges, has_keys, partly=False), "Aggregate"))
    keys, results = plan.made[: len(plan.keys)], plan.made[len(plan.keys) :]
    grouped = Flow(lineage, (keys[0] if len(keys) == 1 else keys, results), (), keys)
    if all(is_own_key(key.type) for key in keys):
        return grouped
    return Flow(grouped.records((*map(value_of_key, keys), *results)), plan.made, (), keys)


def folds_of(reductions: Sequence[Reduce], inputs: Sequence[Expr]) -> list[Fold]:
    fields = {value: field for field, value in enumerate(inputs)}
    return [
        Fold(each.reducer, [fields[arg] for arg in each.args], [arg.type for arg in each.args], each.is_filtered)
        for each in reductions
    ]


def value_of_key(key: Attribute) -> Expr:
    return call("from_key", partial(from_key, kind=key.type), [key], key.type, "nulls")
