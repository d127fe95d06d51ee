"""The operators that remember something between batches. Each is the `build` of an opaque node of the plan.

One that is keyed merges its state with a batch's partial states, as any aggregate merges those of its tasks. Finished
keys are given out from the merged records, and dropped when the next batch reads them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from firesteel.columns import Column
from firesteel.errors import IllegalArgumentException
from firesteel.plan import nodes, steps
from firesteel.plan.lineage import Lineage
from firesteel.plan.routes import ByHash
from firesteel.sql.builtins.access import field_at, struct_of
from firesteel.sql.builtins.aggregates import FIRST, GREATEST, LEAST
from firesteel.sql.builtins.registry import apply, call, reduce
from firesteel.sql.column import Column as Written
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import (
    TRUE,
    Attribute,
    Expr,
    Literal,
    Reduce,
    Reducer,
    attribute,
    attribute_for,
    literal,
    schema_of,
)
from firesteel.sql.logical.plans import Attributes, Plan
from firesteel.sql.lowering.aggregates import folds_of, value_of_key
from firesteel.sql.lowering.flow import Flow, gathered, key_of
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.batch import Layout
from firesteel.sql.runtime.keys import is_own_key
from firesteel.sql.runtime.steps import Accumulate, Fold
from firesteel.sql.streaming import store
from firesteel.sql.streaming.epoch import Run
from firesteel.sql.tables.table import Records
from firesteel.sql.types import BOOLEAN, LONG, NULL, StructType

_OLD, _NEW = literal(0, LONG), literal(1, LONG)


class Stateful:
    name: str

    def __init__(self, run: Run, number: int) -> None:
        self._run, self._number = run, number

    def __call__(self, rows: Lineage) -> Lineage:
        raise NotImplementedError

    def saved(self) -> Any:
        raise NotImplementedError

    def restore(self, saved: Any, directory: str) -> None:
        raise NotImplementedError

    def files(self) -> list[str]:
        return []

    def has_work(self, watermark: int | None, now: int) -> bool:
        """Whether a batch is due even with no rows."""
        return False

    def progress(self) -> dict[str, Any]:
        raise NotImplementedError

    def _report(self, total: int, updated: int, removed: int, nbytes: int, partitions: int) -> dict[str, Any]:
        return {
            "operatorName": self.name,
            "numRowsTotal": total,
            "numRowsUpdated": updated,
            "numRowsRemoved": removed,
            "memoryUsedBytes": nbytes,
            "numRowsDroppedByWatermark": self._run.tally["late", self._number].rows,
            "numShufflePartitions": partitions,
            "numStateStoreInstances": partitions,
            "customMetrics": {},
        }


def is_after(time: Expr | None, watermark: int | None, delay: int = 0) -> tuple[Expr, ...]:
    """The conditions under which a time, or a window's end, hasn't been passed. A null never has."""
    if time is None or watermark is None:
        return ()
    time = field_at(time, 1) if isinstance(time.type, StructType) else time
    limit = literal(watermark - delay, time.type)
    return (apply("coalesce", call(">", _GREATER, [time, limit], BOOLEAN), TRUE),)


def _greater(times: Any, limit: Any) -> Any:
    return times > limit


_GREATER = OnNumbers(_greater)


class Keyed(Stateful):
    """Its records are pairs of `keys` and `fields`. Each of the fields has a reducer that merges it."""

    def __init__(self, run: Run, number: int, keys: Attributes, fields: dict[Attribute, Reducer]) -> None:
        super().__init__(run, number)
        self._keys, self._fields = keys, tuple(fields)
        self._key: Layout = keys[0] if len(keys) == 1 else keys or None
        self._layout = self._key, self._fields
        self._key_values = tuple([key if is_own_key(key.type) else value_of_key(key) for key in keys])
        folds = [Fold(reducer, [at], [field.type], False) for at, (field, reducer) in enumerate(fields.items())]
        self._merge = steps.Operator(Accumulate(folds, bool(keys), partly=False), "MergeState")
        self._state: store.Kept | None = None

    def _arrivals(self, rows: Lineage) -> Lineage:
        """A batch's rows as records."""
        raise NotImplementedError

    def _carried(self) -> tuple[Expr, ...]:
        """The fields, as they go from one batch to the next."""
        raise NotImplementedError

    def _lasting(self, watermark: int | None) -> tuple[Expr, ...]:
        raise NotImplementedError

    def _changed(self) -> tuple[Expr, ...]:
        raise NotImplementedError

    def _results(self, state: Flow) -> Lineage:
        raise NotImplementedError

    def __call__(self, rows: Lineage) -> Lineage:
        epoch, inputs = self._run.epoch, [self._arrivals(rows).close()]
        if self._state:
            lasting = Flow(self._state.records, self._layout, self._lasting(epoch.previous_watermark))
            inputs.insert(0, lasting.records((self._key, self._carried())).close())
        tests = self._lasting(epoch.watermark), self._changed()
        self._state = store.kept(self._run, self._number, self._merged(inputs), self._layout, tests)
        return self._results(Flow(self._state.records, self._layout))

    def _merged(self, inputs: list[nodes.Node]) -> Lineage:
        if all(node.partitions == 1 for node in inputs) and self._partitions(inputs) == 1:
            return Lineage(inputs, (steps.MapBatches(_in_turn), self._merge))
        return self._shuffled(Lineage([nodes.Union(inputs)]))

    def _shuffled(self, pairs: Lineage) -> Lineage:
        return pairs.shuffle(ByHash(), self._partitions(pairs.inputs)).then(self._merge)

    def _partitions(self, inputs: Sequence[nodes.Node]) -> int:
        rows = Records(StructType(), Lineage(inputs), "State", sum(node.expected_rows for node in inputs))
        return Planner(self._run.context).partitions_for(rows.scan()) if self._keys else 1

    def _on_time(self, time: Expr | None) -> tuple[Expr, ...]:
        tests = is_after(time, self._run.epoch.previous_watermark)
        return tuple([self._run.tally.counting_failures(("late", self._number), test) for test in tests])

    def saved(self) -> Any:
        return self._state and tuple(self._state.snapshot)

    def restore(self, saved: Any, directory: str) -> None:
        snapshot = store.Snapshot(*saved)
        self._state = store.Kept(store.loaded(directory, snapshot), snapshot, 0, [])

    def files(self) -> list[str]:
        return self._state.snapshot.files() if self._state else []

    def progress(self) -> dict[str, Any]:
        assert self._state
        _, snapshot, nbytes, (total, updated) = self._state
        return self._report(total, updated, snapshot.rows - total, nbytes, snapshot.partitions)


def _in_turn(_index: int, *inputs: Iterable[Column]) -> Iterable[Column]:
    return chain(*inputs)


class Aggregation(Keyed):
    """`time` is the position of the key that the watermark bounds. The node gives it the values of `inputs`."""

    name = "stateStoreSave"

    def __init__(
        self, run: Run, number: int, keys: Sequence[Expr], reductions: Sequence[Reduce], mode: str, time: int | None
    ) -> None:
        args = tuple(dict.fromkeys(arg for reduction in reductions for arg in reduction.args))
        given = {value: attribute_for(value) for value in (*keys, *args) if not isinstance(value, Literal)}
        self.inputs, self._given = tuple(given), tuple(given.values())
        self._pair = key_of([given.get(key, key) for key in keys]), tuple([given.get(arg, arg) for arg in args])
        self._fold = Accumulate(folds_of(reductions, args), bool(keys), partly=True)
        fields = {attribute_for(each): each.reducer.merge or each.reducer for each in reductions}
        self._states, self._age, self._mode = tuple(fields), attribute("age", LONG), mode
        super().__init__(run, number, tuple(map(attribute_for, keys)), fields | {self._age: self._age_merger()})
        self._time = None if time is None or mode == "complete" else self._keys[time]

    def _age_merger(self) -> Reducer:
        return GREATEST

    def _admitted(self) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        """The conditions on the rows, and on their partial states, which are fewer."""
        return (), self._on_time(self._time)

    def _arrivals(self, rows: Lineage) -> Lineage:
        before, after = self._admitted()
        states = (
            Flow(rows, self._given, before).records(self._pair).then(steps.Operator(self._fold, "PartialAggregate"))
        )
        return Flow(states, (self._key, self._states), after).records((self._key, (*self._states, _NEW)))

    def _carried(self) -> tuple[Expr, ...]:
        return *self._states, _OLD

    def _lasting(self, watermark: int | None) -> tuple[Expr, ...]:
        return is_after(self._time, watermark)

    def _changed(self) -> tuple[Expr, ...]:
        return (call(">", _GREATER, [self._age, _OLD], BOOLEAN),)

    def _results(self, state: Flow) -> Lineage:
        if self._mode == "append":
            state = state._replace(conditions=(apply("not", *self._lasting(self._run.epoch.watermark) or [TRUE]),))
        elif self._mode == "update":
            state = state._replace(conditions=self._changed())
        return state.records((*self._key_values, *self._states))

    def has_work(self, watermark: int | None, now: int) -> bool:
        return self._time is not None and watermark != self._run.epoch.watermark


class Sessions(Aggregation):
    """One key is each row's own span when it arrives, and its session in the state."""

    name = "sessionWindowStateStoreSaveExec"

    def __init__(
        self, run: Run, number: int, plan: plans.Aggregate, sessions: plans.Sessions, mode: str, time: int | None
    ) -> None:
        self._span = plan.keys.index(sessions.made[0])
        keys = [sessions.span if key == sessions.made[0] else key for key in plan.keys]
        super().__init__(run, number, keys, plan.reductions, mode, time)

    def _merged(self, inputs: list[nodes.Node]) -> Lineage:
        rows = Flow(Lineage([nodes.Union(inputs)]), self._layout).records((*self._key_values, *self._fields))
        size = sum(node.expected_rows for node in inputs)
        scan = Records(schema_of((*self._keys, *self._fields)), rows, "State", size).scan()
        keys, fields = list(scan.made[: len(self._keys)]), scan.made[len(self._keys) :]
        span = keys.pop(self._span)
        sessions = plans.Sessions((scan,), (attribute_for(span),), span, tuple(keys))
        keys.insert(self._span, sessions.made[0])
        rows = Planner(self._run.context).rows(plans.only(sessions, [*keys, *fields]))
        pairs = Flow(rows, (*keys, *fields)).records((key_of(keys), fields))
        return pairs.then(self._merge) if pairs.partitions == 1 else self._shuffled(pairs)


class Deduplication(Aggregation):
    """Gives a row when its key is new. With a `delay`, a key is remembered until so long after its first row's time."""

    name = "dedupe"

    def __init__(
        self, run: Run, number: int, columns: Attributes, by: Attributes, time: Attribute | None, delay: int | None
    ) -> None:
        others = [column for column in columns if column not in by]
        row = struct_of(others or [TRUE], [f"_{at}" for at in range(len(others) or 1)])
        reductions = [reduce(FIRST, [row], row.type)]
        if time and delay is not None:
            reductions.append(reduce(FIRST, [time], time.type))
            self.name = "dedupeWithinWatermark"
        super().__init__(run, number, by, reductions, "update", by.index(time) if time in by else None)
        if time and time not in self.inputs:
            self.inputs, self._given = (*self.inputs, time), (*self._given, attribute_for(time))
        self._row_time, self._delay = time and self._given[self.inputs.index(time)], delay or 0
        self._time = self._time if delay is None else self._states[1]
        self._row = tuple(
            [
                self._key_values[by.index(column)] if column in by else field_at(self._states[0], others.index(column))
                for column in columns
            ]
        )

    def _age_merger(self) -> Reducer:
        return LEAST

    def _admitted(self) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        return self._on_time(self._row_time), ()

    def _carried(self) -> tuple[Expr, ...]:
        return literal(None, NULL), *self._states[1:], _OLD

    def _lasting(self, watermark: int | None) -> tuple[Expr, ...]:
        return is_after(self._time, watermark, self._delay)

    def _results(self, state: Flow) -> Lineage:
        return state._replace(conditions=self._changed()).records(self._row)


class Limit(Stateful):
    name = "globalLimit"

    def __init__(self, run: Run, number: int, count: int) -> None:
        super().__init__(run, number)
        self._left = count

    def __call__(self, rows: Lineage) -> Lineage:
        take = steps.Take(self._left)
        rows, count, _ = Planner(self._run.context).stored(gathered(rows.then(take)).then(take))
        self._left -= count
        return rows

    def saved(self) -> int:
        return self._left

    def restore(self, saved: int, directory: str) -> None:
        self._left = saved

    def progress(self) -> dict[str, Any]:
        return self._report(1, 1, 0, 0, 1)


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
