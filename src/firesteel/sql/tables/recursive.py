"""WITH RECURSIVE."""

from __future__ import annotations

from collections.abc import Callable

from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.plan import nodes
from firesteel.plan.lineage import Lineage
from firesteel.rdd.context import SparkContext
from firesteel.sql.analysis import combine
from firesteel.sql.builtins.casting import cast
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import attribute_for, schema_of
from firesteel.sql.logical.plans import Plan, Scan
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.settings import setting
from firesteel.sql.tables.table import Records, Table
from firesteel.sql.types import StructType

# Enough that a join measures it before sharing it.
_UNKNOWN_ROWS = 1 << 20


class Recursive(Table):
    """The rows of `start`, and those that `step` makes of the latest ones, until it makes none."""

    def __init__(self, context: SparkContext, start: Plan, step: Callable[[Plan], Plan]) -> None:
        self._context, self._start = context, start
        self._latest = _Latest(schema_of(start.output).toNullable())
        following = step(self._latest.scan())
        self.schema = self._latest.schema
        widest = combine.union([start, following]).output
        if any(
            wide.type._as_nullable() != own.type._as_nullable() for wide, own in zip(widest, start.output, strict=True)
        ):
            raise AnalysisException(
                "[CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE] The recursive part must fit the first part's types"
            )
        values = [cast(column, field.dataType) for column, field in zip(following.output, self.schema, strict=True)]
        self._step = plans.project(following, [(attribute_for(value), value) for value in values])

    def expected_rows(self) -> int:
        return _UNKNOWN_ROWS

    def read(self, scan: Scan) -> Flow:
        most = int(setting("spark.sql.cteRecursionLevelLimit") or 100)
        levels: list[nodes.Node] = []
        plan = self._start
        while True:
            planner = Planner(self._context)
            rows, self._latest.count, _ = planner.stored(planner.rows(plan))
            levels.append(rows.close())
            if not self._latest.count:
                return Records(self.schema, Lineage([nodes.Union(levels)]), "").read(scan)
            if 0 <= most < len(levels):
                raise SparkRuntimeException(
                    f"[RECURSION_LEVEL_LIMIT_EXCEEDED] The query still gives rows after {most} levels; "
                    "to allow more, raise spark.sql.cteRecursionLevelLimit"
                )
            self._latest.rows, plan = rows, self._step

    def describe(self) -> str:
        return "Recursion"


class _Latest(Table):
    rows: Lineage
    count: int

    def __init__(self, schema: StructType) -> None:
        self.schema = schema

    def expected_rows(self) -> int:
        return self.count

    def read(self, scan: Scan) -> Flow:
        return Records(self.schema, self.rows, "").read(scan)
