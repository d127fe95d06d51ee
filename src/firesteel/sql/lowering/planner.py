"""Lowers each kind of plan node. Joins, aggregates and windows have modules of their own."""

from __future__ import annotations

from functools import partial

from firesteel.columns import NoneColumn
from firesteel.errors import SparkRuntimeException
from firesteel.plan import nodes, routes, steps
from firesteel.plan.lineage import Lineage
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, Subquery, literal, references_of, schema_of
from firesteel.sql.logical.plans import Plan, not_streaming
from firesteel.sql.lowering.aggregates import lower_aggregate
from firesteel.sql.lowering.flow import Flow, gathered, key_of, sort_key_of
from firesteel.sql.lowering.joins import lower_join
from firesteel.sql.lowering.reuse import Lowered
from firesteel.sql.optimizer import optimize
from firesteel.sql.optimizer.estimates import Estimates
from firesteel.sql.runtime.steps import CalculateEach, CalculateInTurn, Unnest, measure, skip, unchanged
from firesteel.sql.runtime.values import of_values
from firesteel.sql.settings import setting
from firesteel.sql.tables.local import lineage_of
from firesteel.sql.types import STRING

# A second partition repays its task above about this many rows.
_ROWS_A_PARTITION = 1 << 15
# A longer limit is taken from a full sort, which can spill.
_MOST_TOP_ROWS = 1 << 17
# A limit up to this is taken by the driver, which reads only as many partitions as it needs.
_MOST_TAKEN_ROWS = 2048


class Planner:
    """Serves one query. Unless it `runs`, it goes by estimates where it would measure, and so runs nothing."""

    def __init__(self, context: SparkContext, runs: bool = True) -> None:
        self.context, self.runs, self.estimates = context, runs, Estimates()
        self._lowered = Lowered()

    def rows(self, plan: Plan) -> Lineage:
        """An analysed plan's rows, as tuples of stored values."""
        best = optimize(not_streaming(plan))
        return self.lower(best).records(best.output)

    def lower(self, plan: Plan, wanted: frozenset[Attribute] | None = None) -> Flow:
        """The rows need have only the `wanted` columns, if those are given."""
        if any(expr.contains(Subquery) for expr in plan.expressions()):
            plan = plan.map_expressions(lambda expr: expr.rewrite(self._subquery_value))
        match plan:
            case plans.Scan():
                flow = plan.table.read(plan)
                # Even of no rows, some task must give a count, or write a file with the schema.
                return flow if flow.lineage.partitions else flow._replace(lineage=lineage_of([NoneColumn(0)]))
            case plans.Filter():
                flow = self._filtered(plan)
                return flow._replace(conditions=flow.conditions + plan.conditions)
            case plans.Project():
                flow = self.lower(plan.child, references_of(plan.values))
                if plan.made == plan.values:
                    return flow
                return Flow(flow.records(plan.values), plan.made, (), flow.hashed_by)
            case plans.Join():
                return lower_join(self, plan, wanted)
            case plans.Aggregate():
                return self._lowered.once(plan, partial(lower_aggregate, self, plan))
            case plans.Window():
                from firesteel.sql.lowering.windows import lower_window

                return self._lowered.once(plan, partial(lower_window, self, plan))
            case plans.Sort():
                return self._sort(plan)
            case plans.Limit():
                return self._lowered.once(plan, partial(self._limit, plan))
            case plans.Repartition():
                return self._repartition(plan)
            case plans.Hint():
                return self.lower(plan.child)
            case plans.Generate():
                flow, kept = self.lower(plan.child), self.kept(plan)
                unnest = Unnest(flow.layout, flow.conditions, kept, plan.array, plan.is_outer)
                return Flow(
                    flow.lineage.then(steps.Operator(unnest, "Generate")), (kept, plan.made), (), flow.hashed_by
                )
            case plans.Expand():
                flow = self.lower(plan.child)
                each = (CalculateInTurn if plan.in_order else CalculateEach)(
                    flow.layout, flow.conditions, plan.projections
                )
                return Flow(flow.lineage.then(steps.Operator(each, "Expand")), plan.made)
            case plans.Union():
                return Flow(Lineage([nodes.Union([lineage.close() for lineage in self._inputs(plan)])]), plan.made)
            case plans.Opaque():
                return Flow(plan.build(*self._inputs(plan)), plan.made)
        raise TypeError(f"Unknown plan {type(plan).__name__}")

    def kept(self, plan: Plan) -> tuple[Attribute, ...]:
        """The columns of its first input that a step passes on."""
        return tuple(dict.fromkeys(column for column in plan.child.output if column in plan.columns))

    def partitions_for(self, *inputs: Plan) -> int:
        """After a shuffle of these rows."""
        most = int(setting("spark.sql.shuffle.partitions") or 0) or self.context.defaultParallelism
        return max(1, min(most, int(sum(self.estimates.most_rows(plan) for plan in inputs)) // _ROWS_A_PARTITION))

    def stored(self, lineage: Lineage) -> tuple[Lineage, int, int]:
        """Runs it, and keeps its records on the ranks. Also gives their number and their bytes."""
        lineage = lineage.then(steps.MapBatches(unchanged)).closed()
        lineage.inputs[0].storage = "either"
        sizes = self.context._scheduler.run(lineage.then(steps.Operator(measure, "Measure")).close())
        return lineage, sum(rows for ((rows, _),) in sizes), sum(nbytes for ((_, nbytes),) in sizes)

    def _filtered(self, plan: plans.Filter) -> Flow:
        """A filter's input, perhaps without some of the rows that will fail it."""
        window = plan.child
        while isinstance(window, plans.Project) and window.made == window.values:
            window = window.child
        if not isinstance(window, plans.Window):
            return self.lower(plan.child)
        from firesteel.sql.lowering.windows import greatest_rank, lower_window

        rank = greatest_rank(window, plan.conditions)
        return lower_window(self, window, rank) if rank else self.lower(plan.child)

    def _inputs(self, plan: plans.Union | plans.Opaque) -> list[Lineage]:
        return [self.lower(child).records(values) for child, values in zip(plan.children, plan.inputs, strict=True)]

    def _subquery_value(self, expr: Expr) -> Expr | None:
        """The optimizer leaves only scalar subqueries that need nothing of the query around them."""
        if not isinstance(expr, Subquery):
            return None
        rows = RDD(self.context, self.rows(expr.plan)).take(2) if self.runs else []
        if len(rows) > 1:
            raise SparkRuntimeException("[SCALAR_SUBQUERY_TOO_MANY_ROWS] A subquery used as a value gave several rows")
        return literal(rows[0][0] if rows else None, expr.type)

    def _sort(self, plan: plans.Sort, limit: int | None = None) -> Flow:
        flow, columns = self.lower(plan.child), self.kept(plan)
        # Numbers are turned round for nothing, but texts must be copied, so the sort goes their way.
        texts = [order.descending for order in plan.orders if order.type == STRING]
        backwards = bool(texts) and all(texts)
        orders = [order.reversed() if backwards else order for order in plan.orders]
        pairs = flow.records((sort_key_of(orders), columns))
        if limit is not None:
            top = steps.Top(limit, backwards)
            return Flow(gathered(pairs.then(top)).then(top), (None, columns))
        if plan.within_partitions or (pairs.partitions == 1 and not plan.partitions):
            return Flow(pairs.then(steps.Sort(backwards)), (None, columns), (), flow.hashed_by)
        ranges = pairs.shuffle(routes.ByRange(backwards), plan.partitions or self.partitions_for(plan.child))
        return Flow(ranges.then(steps.Merge(backwards)), (None, columns))

    def _limit(self, plan: plans.Limit) -> Flow:
        child, stop = plan.child, None if plan.count is None else plan.count + plan.offset
        if isinstance(child, plans.Sort) and not child.within_partitions and stop and stop <= _MOST_TOP_ROWS:
            flow = self._sort(child, stop)
        else:
            columns, take = self.kept(plan), [] if stop is None else [steps.Take(stop)]
            rows = self.lower(child).records(columns)
            if self.runs and stop is not None and stop <= _MOST_TAKEN_ROWS and rows.partitions > 1:
                flow = Flow(lineage_of([of_values(RDD(self.context, rows).take(stop), schema_of(columns))]), columns)
            else:
                flow = Flow(gathered(rows.then(*take)).then(*take), columns)
        return (
            flow._replace(lineage=flow.lineage.then(steps.MapBatches(partial(skip, plan.offset))))
            if plan.offset
            else flow
        )

    def _repartition(self, plan: plans.Repartition) -> Flow:
        flow, columns = self.lower(plan.child), self.kept(plan)
        partitions = plan.partitions or self.partitions_for(plan.child)
        if plan.keys:
            pairs = flow.records((key_of(plan.keys), columns)).shuffle(routes.ByHash(keeps_order=True), partitions)
            return Flow(pairs, (None, columns), (), plan.keys)
        return Flow(RDD(self.context, flow.records(columns)).coalesce(partitions, plan.shuffles)._lineage, columns)
