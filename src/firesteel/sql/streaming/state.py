"""`applyInPandasWithState`: a user's function of each group's new rows and of what it has kept for the group."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from firesteel.columns import Column, NoneColumn, ObjectColumn, SeqColumn, StructColumn, concat
from firesteel.errors import AnalysisException, PySparkRuntimeError, PySparkTypeError, PySparkValueError
from firesteel.operators.keys import paired
from firesteel.plan import nodes, steps
from firesteel.plan.lineage import Lineage
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.access import struct_of
from firesteel.sql.builtins.aggregates import COLLECT, FIRST
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, attribute, attribute_for, attributes_of, schema_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.lowering.flow import Flow, key_of
from firesteel.sql.runtime.keys import from_key
from firesteel.sql.runtime.python import to_python
from firesteel.sql.runtime.steps import Accumulate, Fold
from firesteel.sql.runtime.storing import Accepts, from_python
from firesteel.sql.runtime.values import field_of, filled, of_numbers, of_values
from firesteel.sql.streaming.epoch import Run, Summary, Tally
from firesteel.sql.streaming.keyed import Keyed
from firesteel.sql.types import BOOLEAN, LONG, ArrayType, StructType
from firesteel.sql.udfs.batches import Exchange, groups_in
from firesteel.sql.udfs.captured import Captured


class GroupStateTimeout:
    NoTimeout = "NoTimeout"
    ProcessingTimeTimeout = "ProcessingTimeTimeout"
    EventTimeTimeout = "EventTimeTimeout"


class Clock(NamedTuple):
    """In milliseconds. There is a `watermark` if the stream has one."""

    timeouts: str
    now: int
    watermark: int | None

    @property
    def reading(self) -> int:
        """The timeouts before this are due."""
        return self.watermark or 0 if self.timeouts == GroupStateTimeout.EventTimeTimeout else self.now


class GroupState:
    NO_TIMESTAMP = -1

    def __init__(self, value: tuple[Any, ...] | None, timeout: int | None, has_timed_out: bool, clock: Clock) -> None:
        self._value, self._clock, self.hasTimedOut = value, clock, has_timed_out
        self.oldTimeoutTimestamp = self.NO_TIMESTAMP if timeout is None else timeout
        self._timeout: int | None = None

    @property
    def exists(self) -> bool:
        return self._value is not None

    @property
    def get(self) -> tuple[Any, ...]:
        if self._value is None:
            raise PySparkValueError("[STATE_NOT_EXISTS] The state is either not defined or has been removed")
        return self._value

    @property
    def getOption(self) -> tuple[Any, ...] | None:
        return self._value

    def update(self, newValue: Sequence[Any]) -> None:
        if newValue is None:
            raise PySparkValueError("[CANNOT_BE_NONE] The state can't be None; use remove()")
        self._value = tuple(newValue)

    def remove(self) -> None:
        self._value = None

    def setTimeoutDuration(self, durationMs: int) -> None:
        self._require(GroupStateTimeout.ProcessingTimeTimeout)
        if isinstance(durationMs, str):
            raise PySparkTypeError("[NOT_INT] The duration must be a number of milliseconds")
        if durationMs <= 0:
            raise PySparkValueError(f"[VALUE_NOT_POSITIVE] The duration must be positive, not {durationMs}")
        self._timeout = self._clock.now + int(durationMs)

    def setTimeoutTimestamp(self, timestampMs: int | datetime) -> None:
        self._require(GroupStateTimeout.EventTimeTimeout)
        timeout = int(timestampMs.timestamp() * 1000 if isinstance(timestampMs, datetime) else timestampMs)
        if timeout <= 0 or timeout < self._clock.reading:
            raise PySparkValueError(
                f"[INVALID_TIMEOUT_TIMESTAMP] {timeout} must be positive, and not before the watermark, "
                f"{self._clock.reading}"
            )
        self._timeout = timeout

    def getCurrentWatermarkMs(self) -> int:
        if self._clock.watermark is None:
            raise PySparkRuntimeError("[CANNOT_WITHOUT] There is no watermark without withWatermark")
        return self._clock.watermark

    def getCurrentProcessingTimeMs(self) -> int:
        return self._clock.now

    def _require(self, timeouts: str) -> None:
        if self._clock.timeouts != timeouts:
            raise PySparkRuntimeError(f"[CANNOT_WITHOUT] This needs applyInPandasWithState's timeoutConf={timeouts!r}")


@dataclass(frozen=True, eq=False)
class WithState:
    """The `build` of the node, until a query replaces it. The node's inputs are the keys, and then the `row`."""

    function: Captured
    exchange: Exchange
    keys: StructType
    row: StructType
    output: StructType
    state: StructType
    mode: str
    timeouts: str

    def __call__(self, rows: Lineage) -> Lineage:
        raise AnalysisException("applyInPandasWithState is only for streams; use applyInPandas")


def with_state(
    plan: Plan,
    keys: Sequence[Syntax],
    function: Callable[..., Any],
    output: StructType,
    state: StructType,
    mode: str,
    timeouts: str,
) -> Plan:
    if mode.lower() not in ("append", "update") or timeouts not in vars(GroupStateTimeout):
        raise PySparkValueError(f"Expected append or update, and a GroupStateTimeout, not {mode!r} and {timeouts!r}")
    if not (values := [named.expr for named in Resolver(Scope(plan)).all(keys)]):
        raise AnalysisException("applyInPandasWithState needs at least one key to group by")
    schemas = schema_of(map(attribute_for, values)), schema_of(plan.output), output, state
    build = WithState(Captured(function), Exchange("pandas"), *schemas, mode.lower(), timeouts)
    label = f"WithState {state.simpleString()}, {timeouts}"
    return plans.Opaque((plan,), attributes_of(output), ((*values, *plan.output),), label, build)


class GroupsWithState(Keyed):
    """The first field has a group's new rows before the function is called, and its results afterwards."""

    name = "applyInPandasWithState"

    def __init__(self, run: Run, number: int, task: WithState, time: int | None) -> None:
        assert COLLECT.merge
        fields = {
            attribute("rows", ArrayType(task.row)): COLLECT.merge,
            attribute("state", task.state): FIRST,
            attribute("timeout", LONG): FIRST,
            attribute("was_called", BOOLEAN): FIRST,
        }
        super().__init__(run, number, attributes_of(task.keys), fields)
        self._task, self._row = task, attributes_of(task.row)
        self._time: Attribute | None = None if time is None else self._row[time]
        self._next_timeout: int | None = None

    def _clock(self, watermark: int | None, now: int) -> Clock:
        return Clock(self._task.timeouts, now // 1000, (watermark or 0) // 1000 if self._time else None)

    def _arrivals(self, rows: Lineage) -> Lineage:
        time = self._time if self._task.timeouts == GroupStateTimeout.EventTimeTimeout else None
        row = struct_of(self._row, self._task.row.names)
        pairs = Flow(rows, (*self._keys, *self._row), self._on_time(time)).records((key_of(self._keys), (row,)))
        collect = Accumulate([Fold(COLLECT, [0], [row.type], False)], has_keys=True, partly=True)
        groups = Flow(pairs.then(steps.Operator(collect, "PartialAggregate")), (self._key, self._fields[:1]))
        return groups.records((self._key, (self._fields[0], None, None, None)))

    def _carried(self) -> tuple[Any, ...]:
        return None, *self._fields[1:3], None

    def _lasting(self, watermark: int | None) -> tuple[Expr, ...]:
        return (apply("or", *[apply("isnotnull", field) for field in self._fields[1:3]]),)

    def _changed(self) -> tuple[Expr, ...]:
        return self._fields[3:]

    def _merged(self, inputs: list[nodes.Node]) -> Lineage:
        clock = self._clock(self._run.epoch.watermark, self._run.epoch.time)
        calls = _Calls(self._task, clock, self._run.tally, ("timeout", self._number))
        return super()._merged(inputs).then(steps.MapBatches(calls))

    def _results(self, state: Flow) -> Lineage:
        timeouts = self._run.tally["timeout", self._number]
        self._next_timeout = timeouts.least if timeouts.rows else None
        return state.records(self._fields[0]).then(steps.MapBatches(partial(_items, self._task.output)))

    def has_work(self, watermark: int | None, now: int) -> bool:
        return self._next_timeout is not None and self._next_timeout < self._clock(watermark, now).reading

    def saved(self) -> Any:
        return super().saved(), self._next_timeout

    def restore(self, saved: Any, directory: str) -> None:
        super().restore(saved[0], directory)
        self._next_timeout = saved[1]


def _items(kind: StructType, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (filled(arrays, ArrayType(kind))[1].flatten()[0] for arrays in batches)


@dataclass(frozen=True, eq=False)
class _Calls:
    task: WithState
    clock: Clock
    tally: Tally
    key: Any

    def __call__(self, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
        function = self.task.function.copy()
        for batch in batches:
            keys, fields = field_of(batch, 0), field_of(batch, 1)
            rows = filled(field_of(fields, 0), ArrayType(self.task.row))[1]
            is_unset, timeouts = filled(field_of(fields, 2), LONG)
            is_set = np.ones(batch.length, bool) if is_unset is None else ~is_unset
            is_due = (rows.ends > rows.starts) | (is_set & (timeouts.values < self.clock.reading))
            self._note(timeouts.values[is_set & ~is_due].tolist())
            if len(idle := np.flatnonzero(~is_due)):
                lasting, nothing = [field_of(fields, at).take(idle) for at in (1, 2)], NoneColumn(len(idle))
                yield paired(keys.take(idle), paired(nothing, *lasting, nothing))
            if len(due := np.flatnonzero(is_due)):
                yield paired(keys.take(due), self._called(function, keys.take(due), fields.take(due)))

    def _called(self, function: Callable[..., Any], keys: Column, fields: Column) -> Column:
        task, exchange = self.task, self.task.exchange
        keys = from_key(paired(keys) if len(task.keys) == 1 else keys, task.keys)
        groups = zip(
            to_python(keys, task.keys).to_list(),
            groups_in(exchange, field_of(fields, 0), ArrayType(task.row)),
            to_python(field_of(fields, 1), task.state).to_list(),
            field_of(fields, 2).to_list(),
            strict=True,
        )
        results, offsets, states = [of_values([], task.output)], [0], []
        for key, rows, value, timeout in groups:
            states.append(state := GroupState(value and tuple(value), timeout, not len(rows), self.clock))
            tables = [exchange.stored_table(table, task.output) for table in function(tuple(key), iter([rows]), state)]
            results += tables
            offsets.append(offsets[-1] + sum(map(len, tables)))
        timeouts = [state._timeout for state in states]
        self._note([timeout for timeout in timeouts if timeout is not None])
        values = from_python(ObjectColumn([state.getOption for state in states]), task.state, Accepts.CONVERTIBLE)
        made = SeqColumn.of_offsets(concat(results), np.array(offsets))
        return StructColumn(
            [made, values, of_values(timeouts, LONG), of_numbers(np.ones(len(states), bool))], len(states)
        )

    def _note(self, timeouts: list[int]) -> None:
        if timeouts:
            self.tally.add(self.key, Summary(len(timeouts), least=min(timeouts)))
