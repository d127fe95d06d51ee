"""Finding the column that a name, or a `df["x"]`, stands for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from difflib import SequenceMatcher
from functools import cache

from firesteel.errors import AnalysisException
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.logical.plans import Aggregate, Plan, Project
from firesteel.sql.logical.syntax import Bound

_TRANSPARENT = (plans.Filter, plans.Sort, plans.Limit, plans.Window, plans.Generate, plans.Repartition, plans.Hint)

# While a subquery is being built, the scope of the query around it.
enclosing: ContextVar[Scope | None] = ContextVar("enclosing", default=None)


class NeedsEnclosingQuery(AnalysisException):
    """A DataFrame has an outer reference, so it has no meaning until it is used as a subquery."""


class Scope:
    """A plan's columns. If it `digs`, as for a filter or a sort, also those that the steps below it dropped."""

    def __init__(self, plan: Plan, digs: bool = False) -> None:
        self.plan, self._digs = plan, digs

    def _levels(self) -> Iterator[Plan]:
        plan, digs = self.plan, self._digs
        while True:
            yield plan
            roles = ("select", "hide") if digs else ("hide",)
            if isinstance(plan, Aggregate) and digs:
                digs = False
            elif not (plan.role in roles if isinstance(plan, Project) else isinstance(plan, _TRANSPARENT)):
                return
            plan = plan.child

    def of_aggregated_rows(self) -> Scope:
        """Where an aggregate's arguments are looked up."""
        below = next((plan for plan in self._levels() if isinstance(plan, Aggregate) and self._digs), None)
        return self if below is None else Scope(below.child)

    def find(self, parts: Sequence[str]) -> tuple[Attribute, int] | None:
        """The column, and how many of the parts name it. The others name fields within it."""
        lower = [part.lower() for part in parts]
        for plan in self._levels():
            for count in range(min(len(parts), 4), 0, -1):
                found = [c for c in plan.by_name.get(lower[count - 1], ()) if is_qualified_by(c, lower[: count - 1])]
                if len(set(found)) > 1:
                    choices = ", ".join(".".join([*column.qualifier, column.name]) for column in found)
                    raise AnalysisException(
                        f"[AMBIGUOUS_REFERENCE] `{'.'.join(parts)}` could be any of {choices}. "
                        "Name it through its table's alias, or its DataFrame."
                    )
                if found:
                    return found[0], count
        return None

    def qualified(self, qualifier: Sequence[str]) -> list[Attribute]:
        """The columns of one table. After a join by names, those include the ones that it hid."""
        lower = [part.lower() for part in qualifier]
        levels = [[column for column in plan.output if is_qualified_by(column, lower)] for plan in self._levels()]
        return max(levels, key=len)

    def locate(self, bound: Bound) -> Attribute | None:
        choices = sorted(_descendants(self.plan, bound), key=lambda choice: choice[0]) if self.plan.has_twins else []
        for plan in self._levels():
            visible = [(depth, column) for depth, column in choices if column in plan.columns]
            if len({column for depth, column in visible if depth == visible[0][0]}) > 1:
                raise AnalysisException(
                    f"[AMBIGUOUS_COLUMN_REFERENCE] Both sides of a self-join have `{bound.column.name}` from that "
                    "DataFrame. Give the sides names with alias, and use col('name.column')."
                )
            wanted = visible[0][1] if visible else bound.column
            if wanted in plan.columns:
                same = plan.by_name.get(wanted.name.lower(), ())
                return next(column for column in (*same, *plan.output) if column == wanted)
        return None

    def missing(self, parts: Sequence[str]) -> AnalysisException:
        name = ".".join(parts)
        names = [".".join([*column.qualifier[-1:] * (len(parts) > 1), column.name]) for column in self.plan.output]
        names.sort(key=lambda other: -SequenceMatcher(None, name.lower(), other.lower()).ratio())
        hint = f" Did you mean one of {', '.join(f'`{other}`' for other in names[:5])}?" if names else ""
        hint += " A name with a dot in it needs backticks." * (name.lower() in self.plan.by_name)
        return AnalysisException(f"[UNRESOLVED_COLUMN.WITH_SUGGESTION] There is no column named `{name}`.{hint}")


def is_qualified_by(column: Attribute, qualifier: Sequence[str]) -> bool:
    return not qualifier or [part.lower() for part in column.qualifier[-len(qualifier) :]] == qualifier


def _descendants(root: Plan, bound: Bound) -> list[tuple[int, Attribute]]:
    """What the bound column has become in a plan, each with the least depth at which its DataFrame occurs."""

    # A loop of self-joins reaches each plan by very many paths.
    @cache
    def within(plan: Plan) -> list[tuple[int, Attribute]]:
        if plan is bound.plan:
            return [(0, bound.column)]
        if plan.depth <= bound.plan.depth:
            return []
        if not plan.has_twins:
            return [] if (depth := _depth_of(plan, bound.plan)) is None else [(depth, bound.column)]
        found = sorted([choice for child in plan.children for choice in within(child)], key=lambda choice: -choice[0])
        least = {column: depth for depth, column in found}
        if isinstance(plan, Project) and plan.role == "renew":
            renewed = dict(zip(plan.values, plan.made, strict=True))
            return [(depth, renewed.get(column, column)) for column, depth in least.items()]
        return [(depth + 1, column) for column, depth in least.items()]

    return within(root)


def _depth_of(plan: Plan, wanted: Plan) -> int | None:
    level, depth = {plan}, 0
    while level and wanted not in level:
        level, depth = (
            {child for parent in level if parent.depth > wanted.depth for child in parent.children},
            depth + 1,
        )
    return depth if level else None
