"""`observe` on a stream."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from firesteel.errors import IllegalArgumentException
from firesteel.plan.lineage import Lineage
from firesteel.sql.column import Column as Written
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import (
    schema_of,
)
from firesteel.sql.logical.plans import Attributes, Plan
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.streaming.epoch import Run
from firesteel.sql.tables.table import Records


@dataclass(frozen=True, eq=False)
class Observed:
    """The `build` of a node whose rows are summed up in the progress reports. A query gives it its `run`."""

    name: str
    metrics: Sequence[Written]
    columns: Attributes
    run: Run | None = None

    def __call__(self, rows: Lineage) -> Lineage:
        from firesteel.sql.session import SparkSession

        assert self.run
        rows, count, _ = Planner(self.run.context).stored(rows)
        scan = Records(schema_of(self.columns), rows, "Observed", count).scan().but(made=self.columns)
        self.run.observed[self.name] = SparkSession.active()._frame(scan).agg(*self.metrics).collect()[0]
        return rows


def observed(plan: Plan, name: object, metrics: Sequence[Written]) -> Plan:
    if not isinstance(name, str):
        raise IllegalArgumentException("An Observation can't watch a stream; give a name, and read observedMetrics")
    return plans.Opaque((plan,), plan.output, (plan.output,), "CollectMetrics", Observed(name, metrics, plan.output))
