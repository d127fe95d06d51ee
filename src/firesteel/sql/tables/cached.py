"""Cached queries. As in Spark, any query that holds the cached plan reads the cache, even one built earlier."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from firesteel.columns import Column
from firesteel.operators.buckets import CHUNK_BYTES, CHUNK_ROWS, Buckets
from firesteel.plan.steps import Operator
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.rdd.reshaping import CONCATENATE
from firesteel.rdd.storagelevel import StorageLevel
from firesteel.sql.logical.expressions import Attribute, Expr, Subquery, schema_of
from firesteel.sql.logical.plans import Plan, Scan, project
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.optimizer import optimize
from firesteel.sql.optimizer.estimates import Estimates
from firesteel.sql.runtime.screen import Screen
from firesteel.sql.runtime.steps import Runner
from firesteel.sql.tables.table import Table

if TYPE_CHECKING:
    from firesteel.executor.program import Setting
    from firesteel.operators.store import Block


class Cached(Table):
    """Nothing is planned until a query reads it."""

    def __init__(self, context: SparkContext, source: Callable[[], Plan], level: StorageLevel) -> None:
        self._context, self._source, self.level = context, source, level
        self.schema = schema_of(source().output)
        self._rows: RDD | None = None

    def expected_rows(self) -> int:
        inventory = self._context._scheduler.inventory
        if self._rows and inventory.holds(node := self._rows._lineage.close()):
            return sum(inventory.cached[node.id].values())
        return self._estimate

    @cached_property
    def _estimate(self) -> int:
        """Kept, or each cache of a chain would plan all those below it many times over."""
        return int(Estimates().rows(optimize(self._source())))

    def read(self, scan: Scan) -> Flow:
        if self._rows is None:
            # The step gives `persist` a node of its own to mark.
            lineage = Planner(self._context).rows(self._source()).then(CONCATENATE)
            self._rows = RDD(self._context, lineage).persist(self.level)
        step = Operator(
            partial(_scan, dict(zip(scan.made, scan.fields, strict=True)), scan.filters),
            "InMemoryTableScan",
            row_wise=True,
        )
        return Flow(self._rows._lineage.then(step), scan.made)

    def release(self) -> None:
        if self._rows:
            self._rows.unpersist()
        self._rows = None

    def describe(self) -> str:
        return "InMemoryRelation"


def _scan(fields: dict[Attribute, int], filters: Sequence[Expr], setting: Setting) -> Runner:
    screen = Screen(filters, list(fields))

    def may_pass(block: Block) -> bool:
        children, rows = block.frozen.children, block.frozen.rows
        return not screen.rejects(lambda column: children[fields[column]].window(0, rows).thaw(), rows)

    def batches(_index: int, stored: Buckets) -> Iterable[Column]:
        """They are long, as each costs a query's steps much Python."""
        runs = [run for run, block in enumerate(stored.blocks) if may_pass(block)]
        wanted = Buckets([stored.blocks[run] for run in runs], stored.offsets[runs]).only_fields(list(fields.values()))
        return wanted.run_by_run(CHUNK_ROWS, min(CHUNK_BYTES, setting.store.room))

    return batches


class Caches:
    """A context's cached plans."""

    def __init__(self, context: SparkContext) -> None:
        self._context = context
        self._tables: dict[Plan, Cached] = {}

    def add(self, plan: Plan, level: StorageLevel) -> None:
        if plan not in self._tables and level != StorageLevel.NONE:
            self._tables[plan] = Cached(self._context, partial(self._used_below, plan), level)

    def level_of(self, plan: Plan) -> StorageLevel:
        return self._tables[plan].level if plan in self._tables else StorageLevel.NONE

    def remove(self, plan: Plan) -> None:
        if (table := self._tables.pop(plan, None)) is not None:
            table.release()

    def refresh(self, has_changed: Callable[[Table], bool]) -> None:
        """Those that read a changed table will be computed again."""
        for plan, table in self._tables.items():
            if list(filter(has_changed, set(_tables_of(plan)))):
                table.release()

    def clear(self) -> None:
        for plan in list(self._tables):
            self.remove(plan)

    def used_in(self, plan: Plan) -> Plan:
        """The plan, with scans of the caches in place of the parts that are cached."""
        if plan not in self._tables:
            return self._used_below(plan) if self._tables else plan
        scan = self._tables[plan].scan()
        return project(scan, zip(plan.output, scan.made, strict=True))

    def _used_below(self, plan: Plan) -> Plan:
        if any(expr.contains(Subquery) for expr in plan.expressions() if expr.args or isinstance(expr, Subquery)):
            plan = plan.map_expressions(lambda expr: expr.rewrite(self._used_in_subquery))
        return plan.with_children(map(self.used_in, plan.children))

    def _used_in_subquery(self, expr: Expr) -> Expr | None:
        return expr.but(plan=self.used_in(expr.plan)) if isinstance(expr, Subquery) else None


def _tables_of(plan: Plan) -> Iterator[Table]:
    for node in plan.walk():
        yield from [node.table] if isinstance(node, Scan) else []
        for part in (part for expr in node.expressions() for part in expr.walk()):
            yield from _tables_of(part.plan) if isinstance(part, Subquery) else []
