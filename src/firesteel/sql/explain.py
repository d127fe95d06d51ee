"""A query's plans as text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from firesteel.errors import IllegalArgumentException
from firesteel.plan.nodes import Node
from firesteel.rdd.context import SparkContext
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, Subquery
from firesteel.sql.logical.plans import Plan
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.optimizer import optimize
from firesteel.sql.optimizer.estimates import Estimates

_MODES = ("simple", "extended", "cost", "formatted", "codegen")
_MOST_ITEMS = 25


def explained(plan: Plan, context: SparkContext, mode: str = "simple") -> str:
    """Nothing runs, so joins are shown as their estimated sizes suggest. A real run goes by measured ones."""
    if (mode := mode.lower()) not in _MODES:
        raise IllegalArgumentException(f"Unknown explain mode {mode!r}; there are {', '.join(_MODES)}")
    if plan.is_streaming:
        return logical_text(plan)
    best, estimates = optimize(plan), Estimates()
    sections: dict[str, Iterable[str]] = {}
    if mode == "extended":
        # Names are resolved as a plan is built, so the analysis adds only the types.
        sections["Parsed Logical Plan"] = written = list(_tree(plan, _inputs, _described))
        types = ", ".join(f"{column.name}: {column.type.simpleString()}" for column in plan.output)
        sections["Analyzed Logical Plan"] = [types, *written]
    if mode != "simple":
        sections["Optimized Logical Plan"] = _tree(
            best,
            _inputs,
            lambda node: _described(node) + f", Statistics(rowCount={estimates.rows(node):.0f})" * (mode == "cost"),
        )
    root = Planner(context, runs=False).lower(best).records(best.output).close()
    sections["Physical Plan"] = _tree(root, lambda node: node.parents, _physical)
    return "\n".join(f"== {title} ==\n" + "".join(f"{line}\n" for line in lines) for title, lines in sections.items())


def logical_text(plan: Plan) -> str:
    return "== Logical Plan ==\n" + "".join(f"{line}\n" for line in _tree(plan, _inputs, _described))


def _tree(root: Any, inputs: Callable[[Any], Sequence[Any]], describe: Callable[[Any], str]) -> Iterator[str]:
    pending = [(root, "", "")]
    while pending:
        node, branch, indent = pending.pop()
        yield branch + describe(node)
        for place, child in enumerate(reversed(inputs(node))):
            pending.append((child, indent + (":- " if place else "+- "), indent + (":  " if place else "   ")))


def _physical(node: Node) -> str:
    return f"{node.describe()} ({node.partitions} partition{'s' * (node.partitions != 1)})"


def _inputs(plan: Plan) -> list[Plan]:
    parts = [part for expr in plan.expressions() for part in expr.walk()]
    return [*[part.plan for part in parts if isinstance(part, Subquery)], *plan.children]


def _listed(items: Sequence[Any]) -> str:
    more = [f"... {len(items) - _MOST_ITEMS} more"] * (len(items) > _MOST_ITEMS)
    return f"[{', '.join([*map(str, items[:_MOST_ITEMS]), *more])}]"


def _defined(plan: Plan, values: Sequence[Expr]) -> str:
    return _listed(
        [made if made == value else f"{value} AS {made}" for made, value in zip(plan.made, values, strict=True)]
    )


def _described(plan: Plan) -> str:
    name = type(plan).__name__
    match plan:
        case plans.Scan():
            return f"Scan {plan.table.describe()} {_listed(plan.made)}" + f" pushed {_listed(plan.filters)}" * bool(
                plan.filters
            )
        case plans.Project():
            return f"Project {_defined(plan, plan.values)}"
        case plans.Aggregate():
            return f"Aggregate {_defined(plan, plan.keys + plan.reductions)}"
        case plans.Window():
            return f"Window {_defined(plan, plan.functions)}"
        case plans.Join():
            return f"Join {plan.how} {_listed(plan.conditions)}"
        case plans.Filter():
            return f"Filter {_listed(plan.conditions)}"
        case plans.Sort():
            return f"Sort {_listed(plan.orders)}" + " within partitions" * plan.within_partitions
        case plans.Limit():
            return f"Limit {plan.count}" + f" offset {plan.offset}" * bool(plan.offset)
        case plans.Repartition():
            return f"Repartition {plan.partitions or 'by'} {_listed(plan.keys)}"
        case plans.Generate():
            return f"Generate {plan.array} {_listed(plan.made)}"
        case plans.Watermark():
            return f"Watermark {plan.time}, {plan.delay / 1e6:g} seconds"
        case plans.Hint():
            return f"Hint {plan.name}"
    return f"{getattr(plan, 'label', name)} {_listed(plan.made)}"
