"""A part of a query that comes twice, as a view or a CTE may, is lowered once. Its shuffles then run once."""

from __future__ import annotations

from collections.abc import Callable

from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.logical.plans import Plan
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.runtime.batch import Layout

Renaming = dict[Attribute, Attribute]


class Lowered:
    """Keeps the lineage of each part alive, and with it the data on the ranks, until the query has been planned."""

    def __init__(self) -> None:
        self._shapes: dict[Plan, int] = {}
        self._flows: dict[int, list[tuple[Plan, Flow]]] = {}

    def once(self, plan: Plan, lower: Callable[[], Flow]) -> Flow:
        alike = self._flows.setdefault(self._shape(plan), [])
        for earlier, flow in alike:
            if _are_twins(earlier, plan, renaming := Renaming()):
                return Flow(flow.lineage, *[_renamed(part, renaming) for part in flow[1:]])
        alike.append((plan, flow := lower()))
        return flow

    def _shape(self, plan: Plan) -> int:
        """A hash that leaves out the expressions, whose columns have other ids in each place."""
        if plan not in self._shapes:
            table = plan.table if isinstance(plan, plans.Scan) else None
            self._shapes[plan] = hash((type(plan), len(plan.made), id(table), *map(self._shape, plan.children)))
        return self._shapes[plan]


def _are_twins(earlier: Plan, plan: Plan, renaming: Renaming) -> bool:
    """Whether they must give the same rows. Adds the earlier plan's columns to `renaming`."""
    if type(earlier) is not type(plan) or (len(earlier.made), len(earlier.children)) != (
        len(plan.made),
        len(plan.children),
    ):
        return False
    if isinstance(plan, plans.Opaque) or not all(expr.is_deterministic for expr in plan.expressions()):
        return False
    if not all(_are_twins(*pair, renaming) for pair in zip(earlier.children, plan.children, strict=True)):
        return False
    # A column that one passes on must be passed on by the other too.
    if any(renaming.setdefault(old, new) != new for old, new in zip(earlier.made, plan.made, strict=True)):
        return False
    renamed = earlier.map_expressions(lambda expr: expr.substitute(renaming))
    fields = set(plan.__match_args__) - {"children", "made", "role", "written"}
    return all(getattr(renamed, name) == getattr(plan, name) for name in fields)


def _renamed(layout: Layout, renaming: Renaming) -> Layout:
    if isinstance(layout, tuple):
        return tuple([_renamed(part, renaming) for part in layout])
    return None if layout is None else layout.substitute(renaming)
