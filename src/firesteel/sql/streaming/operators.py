"""Aggregates, sessions, deduplication and limits of a stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from firesteel.plan import nodes, steps
from firesteel.plan.lineage import Lineage
from firesteel.sql.builtins.access import field_at, struct_of
from firesteel.sql.builtins.aggregates import FIRST, GREATEST, LEAST
from firesteel.sql.builtins.registry import apply, call, reduce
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
from firesteel.sql.logical.plans import Attributes
from firesteel.sql.lowering.aggregates import folds_of
from firesteel.sql.lowering.flow import Flow, gathered, key_of
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.runtime.steps import Accumulate
from firesteel.sql.streaming.epoch import Run
from firesteel.sql.streaming.keyed import GREATER, Keyed, Stateful, is_after
from firesteel.sql.tables.table import Records
from firesteel.sql.types import BOOLEAN, LONG, NULL

_OLD, _NEW = literal(0, LONG), literal(1, LONG)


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
        self._can_layer = mode != "complete"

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
        return (call(">", GREATER, [self._age, _OLD], BOOLEAN),)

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
        self._can_layer = False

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
