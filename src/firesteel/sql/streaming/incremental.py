"""Turns a query on streams into the plan of one batch, or says why that can't be done."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import NamedTuple, NoReturn

from firesteel.columns import Column
from firesteel.errors import AnalysisException
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import MapBatches
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Call, Expr, Subquery, is_call, literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.optimizer import optimize
from firesteel.sql.optimizer.read_clock import read_at, reads_clock
from firesteel.sql.runtime.batch import Batch, Task
from firesteel.sql.streaming import operators
from firesteel.sql.streaming.epoch import Run
from firesteel.sql.streaming.keyed import Stateful
from firesteel.sql.streaming.observing import Observed
from firesteel.sql.streaming.sources import Source, Unbounded
from firesteel.sql.streaming.state import GroupStateTimeout, GroupsWithState, WithState
from firesteel.sql.tables.local import of_stored_rows
from firesteel.sql.tables.table import Table
from firesteel.sql.types import STRING, TIMESTAMP, StructField, StructType

_RANDOM = ("rand", "randn", "randstr", "uuid")


class Gives(Enum):
    """What a part of the plan gives in each batch."""

    STATIC = 1
    NEW_ROWS = 2
    CHANGED_ROWS = 3
    ALL_ROWS = 4


class Part(NamedTuple):
    """`times` are the columns that a watermark bounds, timestamps or windows, each with its delay."""

    plan: Plan
    gives: Gives
    times: dict[Attribute, int]


class Feed(Table):
    """The rows that a source gives in the current batch."""

    def __init__(self, run: Run, stream: Unbounded, number: int) -> None:
        self.source: Source = stream.begin()
        self.schema, self.names_files, self.key = stream.schema, stream.names_files, ("rows", number)
        self._tally = run.tally
        self._empty = of_stored_rows(run.context, [], StructType([*stream.schema, StructField("file", STRING)]))
        self.rows: Table | None = None

    def expected_rows(self) -> int:
        return (self.rows or self._empty).expected_rows()

    def read(self, scan: plans.Scan) -> Flow:
        if self.rows is None:
            return self._empty.read(scan)
        # The columns that directories' names give may be in other places than the stream has them.
        places = {name.lower(): at for at, name in enumerate(self.rows.schema.names)}
        fields = [*[places[name.lower()] for name in self.schema.names], len(places)]
        flow = self.rows.read(scan.but(fields=tuple([fields[field] for field in scan.fields])))
        return flow._replace(lineage=flow.lineage.then(MapBatches(partial(self._tally.count_rows, self.key), True)))

    def describe(self) -> str:
        return self.source.description


class Incremental:
    def __init__(self, run: Run, plan: Plan, mode: str) -> None:
        self._run, self._mode = run, mode
        self.feeds: dict[Table, Feed] = {}
        self.operators: list[Stateful] = []
        # For each watermark, its delay.
        self.delays: list[int] = []
        self._has_reductions = any(
            isinstance(node, plans.Aggregate) and node.is_streaming and node.reductions for node in plan.walk()
        )
        self.plan, gives, _ = self._part(plan)
        if mode == "complete" and gives != Gives.ALL_ROWS:
            _refuse("Complete output mode needs an aggregation of the stream", "Use append or update.")
        parts = [part for node in self.plan.walk() for expr in node.expressions() for part in expr.walk()]
        self._is_timed, self._is_random = reads_clock(self.plan), any(is_call(part, *_RANDOM) for part in parts)
        self._best: Plan | None = None

    def rows(self) -> Lineage:
        """The current batch's results. To find them, it brings the state up to date."""
        if self._best is None or self._is_timed:
            now = literal(self._run.epoch.time, TIMESTAMP)
            self._best = optimize(read_at(now, self.plan) if self._is_timed else self.plan).rewrite_upwards(
                self._noting
            )
        best = self._best
        if self._is_random:
            best = best.rewrite_upwards(lambda node: node.map_expressions(lambda expr: expr.rewrite(self._reseeded)))
        return Planner(self._run.context).lower(best).records(best.output)

    def _noting(self, plan: Plan) -> Plan:
        if isinstance(plan, _Numbered):
            return plans.where(plan.child, [self._run.tally.noting(("time", plan.number), plan.time)])
        return plan

    def _reseeded(self, expr: Expr) -> Expr | None:
        if isinstance(expr, Call) and expr.name in _RANDOM:
            return expr.but(kernel=partial(_draw_afresh, expr.kernel, self._run.epoch.number))
        return None

    def _part(self, plan: Plan, is_per_batch: bool = False) -> Part:
        for term in (term for expr in plan.expressions() for term in expr.walk()):
            if isinstance(term, Subquery) and term.plan.is_streaming:
                _refuse("A subquery can't read a stream", "Join with the stream instead.")
        if not plan.is_streaming:
            return Part(plan.with_children([self._part(child).plan for child in plan.children]), Gives.STATIC, {})
        if isinstance(plan, plans.Scan):
            assert isinstance(plan.table, Unbounded)
            if plan.table not in self.feeds:
                self.feeds[plan.table] = Feed(self._run, plan.table, len(self.feeds))
            return Part(plan.but(table=self.feeds[plan.table]), Gives.NEW_ROWS, {})
        # As in Spark, applyInPandas sees the groups of one batch at a time.
        sees_one_batch = isinstance(plan, plans.Opaque) and plan.label.startswith("FlatMapGroups")
        passes_on = is_per_batch and not isinstance(plan, plans.Aggregate)
        parts = [self._part(child, sees_one_batch or passes_on) for child in plan.children]
        plan = plan.with_children([part.plan for part in parts])
        kinds = {part.gives for part in parts}
        if isinstance(plan, plans.Join):
            _check_join(plan, parts)
        if isinstance(plan, plans.Union) and len(kinds) > 1 and kinds != {Gives.NEW_ROWS, Gives.CHANGED_ROWS}:
            _refuse("A union can't mix a stream with a batch DataFrame, or with a complete aggregation")
        gives = max(kinds, key=lambda kind: kind.value)
        part = Part(plan, gives, _times(plan, {time: delay for each in parts for time, delay in each.times.items()}))
        return part if is_per_batch and isinstance(plan, plans.Aggregate) else self._remembering(part, parts[0])

    def _remembering(self, part: Part, child: Part) -> Part:
        plan, is_whole = part.plan, part.gives == Gives.ALL_ROWS
        match plan:
            case plans.Watermark():
                self.delays.append(plan.delay)
                numbered = _Numbered(plan.children, (), plan.time, plan.delay, len(self.delays) - 1)
                return Part(numbered, part.gives, {plan.time: plan.delay})
            case plans.Opaque(build=Observed() as observed):
                return Part(plan.but(build=replace(observed, run=self._run)), part.gives, child.times)
            case plans.Opaque(build=WithState() as task):
                return self._with_state(plan, task, child)
            case plans.Deduplicate():
                return self._deduplicated(plan, plan.by, child, plan.within_watermark)
            case plans.Aggregate() if not is_whole:
                return self._aggregated(plan, part, child)
            case plans.Sort(within_partitions=False) if not is_whole:
                _refuse("Sorting a stream needs an aggregation before it, and complete output mode")
            case plans.Window() if not is_whole:
                _refuse("A window function can't be applied to a stream", "Group by window(time, duration) instead.")
            case plans.Limit() if not is_whole:
                if self._mode == "update" or plan.offset or plan.count is None:
                    _refuse("A stream can't have an offset, or a limit in update output mode")
                limit = operators.Limit(self._run, len(self.operators), plan.count)
                return part._replace(plan=self._node(plan, limit, plan.output))
        return part

    def _node(self, plan: Plan, operator: Stateful, inputs: tuple[Expr, ...], child: Plan | None = None) -> Plan:
        self.operators.append(operator)
        return plans.Opaque((child or plan.child,), plan.output, (inputs,), operator.name, operator)

    def _aggregated(self, plan: plans.Aggregate, part: Part, child: Part) -> Part:
        columns = tuple([key for key in plan.keys if isinstance(key, Attribute)])
        is_distinct = (
            not plan.reductions and columns == plan.keys and columns and not isinstance(plan.child, plans.Sessions)
        )
        if is_distinct and (self._mode != "complete" or self._has_reductions):
            return self._deduplicated(plan, columns, child, False)._replace(times=part.times)
        _check_input(child, "An aggregation")
        if any(reduction.is_distinct for reduction in plan.reductions):
            _refuse(
                "Distinct aggregations are not supported on streams", "Use approx_count_distinct, or dropDuplicates."
            )
        time = next((at for at, key in enumerate(plan.made[: len(plan.keys)]) if key in part.times), None)
        if self._mode == "append" and time is None:
            _refuse(
                "Append output mode needs to know when a group is finished",
                "Call withWatermark, and group by that column or a window of it; or use update or complete.",
            )
        rows, number = plan.child, len(self.operators)
        if isinstance(rows, plans.Sessions):
            operator: operators.Aggregation = operators.Sessions(self._run, number, plan, rows, self._mode, time)
            rows = rows.child
        else:
            operator = operators.Aggregation(self._run, number, plan.keys, plan.reductions, self._mode, time)
        gives = {"append": Gives.NEW_ROWS, "update": Gives.CHANGED_ROWS, "complete": Gives.ALL_ROWS}[self._mode]
        return Part(self._node(plan, operator, operator.inputs, rows), gives, part.times)

    def _deduplicated(self, plan: Plan, by: plans.Attributes, child: Part, within_watermark: bool) -> Part:
        _check_input(child, "Dropping duplicates")
        columns = by if isinstance(plan, plans.Aggregate) else plan.output
        times = [column for column in (*by, *columns) if column in child.times]
        if not by or (within_watermark and not times):
            _refuse("dropDuplicatesWithinWatermark needs withWatermark before it, and at least one column")
        time = times[0] if times else None
        delay = child.times[times[0]] if within_watermark else None
        operator = operators.Deduplication(self._run, len(self.operators), columns, by, time, delay)
        return Part(self._node(plan, operator, operator.inputs), Gives.NEW_ROWS, child.times)

    def _with_state(self, plan: plans.Opaque, task: WithState, child: Part) -> Part:
        _check_input(child, "applyInPandasWithState")
        time = next((at for at, column in enumerate(plan.child.output) if column in child.times), None)
        if task.mode != self._mode:
            _refuse(f"applyInPandasWithState in {task.mode} mode needs the query's output mode to be the same")
        if task.timeouts == GroupStateTimeout.EventTimeTimeout and time is None:
            _refuse("Timeouts by event time need withWatermark before applyInPandasWithState")
        operator = GroupsWithState(self._run, len(self.operators), task, time)
        gives = Gives.NEW_ROWS if task.mode == "append" else Gives.CHANGED_ROWS
        return Part(self._node(plan, operator, plan.inputs[0]), gives, {})


@dataclass(frozen=True, eq=False, repr=False)
class _Numbered(plans.Watermark):
    number: int


def _refuse(reason: str, advice: str = "") -> NoReturn:
    raise AnalysisException(f"[UNSUPPORTED_STREAMING_QUERY] {reason}. {advice}".strip())


def _check_input(child: Part, operation: str) -> None:
    if child.gives != Gives.NEW_ROWS:
        _refuse(
            f"{operation} can follow an aggregation only in append output mode, or it would see a group many times",
            "Use foreachBatch for the second step.",
        )


def _check_join(plan: plans.Join, sides: list[Part]) -> None:
    streams = [which for which, side in enumerate(sides) if side.gives != Gives.STATIC]
    if len(streams) > 1:
        _refuse("A join of two streams is not supported", "Write one to files, and join with those in foreachBatch.")
    if sides[streams[0]].gives != Gives.ALL_ROWS and plan.keeps[1 - streams[0]]:
        _refuse(
            f"A {plan.how} join with a stream on the {('left', 'right')[streams[0]]} is not supported, "
            "as a row of the static side could find its match at any time"
        )


def _times(plan: Plan, below: dict[Attribute, int]) -> dict[Attribute, int]:
    def source_of(value: Expr) -> Expr:
        if is_call(value, "window", "session_window"):
            return source_of(value.args[0])
        return next(iter(value.references), value) if is_call(value, "window_time") else value

    values: tuple[Expr, ...] = ()
    match plan:
        case plans.Project():
            values = plan.values
        case plans.Aggregate():
            values = plan.keys
        case plans.Generate():
            values = (plan.array,)
        case plans.Sessions():
            values = (plan.span,)
        case plans.Expand():
            values = plan.projections[0]
        case plans.Union():
            # A branch with no watermark would have its rows dropped by the other's.
            columns = zip(*plan.inputs, strict=True)
            values = tuple([min(each, key=lambda value: source_of(value) in below) for each in columns])
    sources = dict(zip(plan.made, map(source_of, values), strict=False))
    made = {
        column: below[source] for column, source in sources.items() if isinstance(source, Attribute) and source in below
    }
    return {column: delay for column, delay in (below | made).items() if column in plan.columns}


def _draw_afresh(draw: Callable[[Batch], Column], epoch: int, batch: Batch) -> Column:
    """Random numbers are seeded by partition, so each batch is given partition numbers of its own."""
    task = Task(batch.task.partition + (epoch << 24))
    task.state = batch.task.state
    return draw(Batch(NotImplemented, batch.length, task))
