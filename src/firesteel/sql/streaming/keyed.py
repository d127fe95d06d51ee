"""What the operators that remember something between batches share. Each is the `build` of an opaque node of the plan.

One that is keyed merges its state with a batch's partial states, as any aggregate merges those of its tasks. Finished
keys are given out from the merged records, and dropped when the next batch reads them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from firesteel.columns import Column
from firesteel.plan import nodes, steps
from firesteel.plan.lineage import Lineage
from firesteel.plan.routes import ByHash
from firesteel.sql.builtins.access import field_at
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical.expressions import (
    TRUE,
    Attribute,
    Expr,
    Reducer,
    literal,
)
from firesteel.sql.logical.plans import Attributes
from firesteel.sql.lowering.aggregates import value_of_key
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.batch import Layout
from firesteel.sql.runtime.keys import is_own_key
from firesteel.sql.runtime.steps import Accumulate, Fold
from firesteel.sql.streaming import layers, store
from firesteel.sql.streaming.epoch import Run
from firesteel.sql.tables.table import Records
from firesteel.sql.types import BOOLEAN, StructType

# State has two layers if it has this many records, and this many times more than the batches since have brought.
_LEAST_BASE, _BASE_RATIO = 1 << 15, 16
# The keys of the recent layer are in memory.
_BUDGET_A_RECENT = 1 << 10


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
    return (apply("coalesce", call(">", GREATER, [time, limit], BOOLEAN), TRUE),)


def _greater(times: Any, limit: Any) -> Any:
    return times > limit


GREATER = OnNumbers(_greater)


class Keyed(Stateful):
    """Its records are pairs of `keys` and `fields`. Each of the fields has a reducer that merges it."""

    # Whether a key's record changes only by its own arrivals, or by ceasing to last. Then it can be in `layers`.
    _can_layer = False

    def __init__(self, run: Run, number: int, keys: Attributes, fields: dict[Attribute, Reducer]) -> None:
        super().__init__(run, number)
        self._keys, self._fields = keys, tuple(fields)
        self._key: Layout = keys[0] if len(keys) == 1 else keys or None
        self._layout = self._key, self._fields
        self._key_values = tuple([key if is_own_key(key.type) else value_of_key(key) for key in keys])
        folds = [Fold(reducer, [at], [field.type], False) for at, (field, reducer) in enumerate(fields.items())]
        self._merge = steps.Operator(Accumulate(folds, bool(keys), partly=False), "MergeState")
        self._base: store.Kept | None = None
        self._recent: store.Kept | None = None
        # How many of the base's records last, and aren't superseded. None count after a restart, so that the first
        # batch merges all, and partitions the base as this run will look it up.
        self._in_base = 0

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
        arrivals, room = self._arrivals(rows), self._room_for_recent()
        if room > 0:
            arrivals, count, _ = Planner(self._run.context).stored(arrivals)
            if count <= room:
                self._recent = self._kept(self._layered(arrivals))
                self._in_base = self._run.tally["base", self._number].rows
                return self._results(Flow(self._recent.records, self._layout))
        state = [self._going_on(layer) for layer in (self._recent, self._base) if layer]
        if self._recent:
            state = [Lineage(state, (steps.MapBatches(layers.flattened),)).close()]
        self._base, self._recent = self._kept(self._merged([*state, arrivals.close()])), None
        self._in_base = self._base.counts[0]
        return self._results(Flow(self._base.records, self._layout))

    def _kept(self, records: Lineage) -> store.Kept:
        tests = self._lasting(self._run.epoch.watermark), self._changed()
        return store.kept(self._run, self._number, records, self._layout, tests)

    def _going_on(self, layer: store.Kept, *more: Expr) -> nodes.Node:
        lasting = Flow(layer.records, self._layout, self._lasting(self._run.epoch.previous_watermark))
        return lasting.records((self._key, self._carried(), *more)).close()

    def _room_for_recent(self) -> int:
        if not (self._can_layer and self._base and self._in_base >= max(_LEAST_BASE, self._base.snapshot.rows // 2)):
            return 0
        fitting = self._base.snapshot.partitions * self._run.context._scheduler.cluster.memory // _BUDGET_A_RECENT
        return min(self._in_base // _BASE_RATIO, fitting) - (self._recent.counts[0] if self._recent else 0)

    def _layered(self, arrivals: Lineage) -> Lineage:
        assert self._base
        placed = arrivals.shuffle(ByHash(), self._base.snapshot.partitions).close()
        base = self._going_on(self._base, *self._lasting(self._run.epoch.watermark) or [TRUE])
        inputs = [base, placed, placed, *([self._going_on(self._recent)] if self._recent else [])]
        touched = partial(layers.touched, self._run.tally, ("base", self._number))
        return Lineage(inputs, (steps.MapBatches(touched), self._merge))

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
        return [layer and tuple(layer.snapshot) for layer in (self._base, self._recent)]

    def restore(self, saved: Any, directory: str) -> None:
        self._base, self._recent = (each and store.restored(directory, store.Snapshot(*each)) for each in saved)

    def files(self) -> list[str]:
        return [name for layer in (self._base, self._recent) if layer for name in layer.snapshot.files()]

    def progress(self) -> dict[str, Any]:
        assert self._base
        _, snapshot, nbytes, (lasting, updated) = self._recent or self._base
        removed = snapshot.rows - lasting
        if self._recent:
            lasting, nbytes = lasting + self._in_base, nbytes + self._base.nbytes
        return self._report(lasting, updated, removed, nbytes, snapshot.partitions)


def _in_turn(_index: int, *inputs: Iterable[Column]) -> Iterable[Column]:
    return chain(*inputs)
