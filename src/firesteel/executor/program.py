"""Runs a closure's steps on one partition after another."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from types import BuiltinFunctionType
from typing import Any, NamedTuple

from firesteel.columns import Column, ObjectColumn, Stream
from firesteel.columns.stream import sliced
from firesteel.compiler.fold import Fold
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.policy import has_loop
from firesteel.compiler.report import Report
from firesteel.compiler.steps import FromZero, RowStep
from firesteel.operators import aggregate, group, join, sort
from firesteel.operators.buckets import Buckets, keep
from firesteel.operators.store import Store
from firesteel.plan import steps as plan
from firesteel.plan.stage import Code

Data = Stream | Buckets
# Takes the task's own copy of a segment's steps, the partition's index, and the inputs.
Runner = Callable[..., Data]

_MOST_FUSED = 24
# Segments call each other, so after this many the records are stored and the stack unwinds.
_MOST_NESTED = 48


class Setting(NamedTuple):
    store: Store
    report: Report
    compile_mode: str | None
    # How many records this rank may see in the whole stage.
    expected_rows: int
    # Every function in the stage.
    functions: Sequence[Any] = ()
    # Whether a reducer must take each record before the next is made.
    row_by_row: bool = False
    # Whether the next step only counts the records.
    is_counted: bool = False
    # Whether the stage has failed elsewhere, for a step that may wait long.
    is_cancelled: Callable[[], bool] = bool


class Program:
    """Serves one stage. Each task gets its own copy of the functions, so that none sees another's changes."""

    def __init__(self, code: Code, setting: Setting) -> None:
        self._pickled, self._store = code.pickled, setting.store
        steps = pickle.loads(code.pickled)
        if isinstance(steps[-1], plan.Take):
            setting = setting._replace(expected_rows=min(setting.expected_rows, steps[-1].limit))
        setting = setting._replace(functions=[getattr(step, "function", None) for step in steps])
        if _reducer_reads_changes(steps):
            setting = setting._replace(compile_mode="off", row_by_row=True)
        self._segments = []
        for span in _segments(steps):
            is_counted = any(isinstance(step, plan.Count) for step in steps[span.stop : span.stop + 1])
            self._segments.append((span, _prepare(steps[span], code, setting._replace(is_counted=is_counted))))

    def run(self, partition: int, inputs: Sequence[Data]) -> Data:
        steps = pickle.loads(self._pickled)
        for number, (span, runner) in enumerate(self._segments, 1):
            data = runner(steps[span], partition, *inputs)
            inputs = [data if number % _MOST_NESTED else keep(data.batches(), self._store)]
        return inputs[0]


def _reducer_reads_changes(steps: Sequence[Any]) -> bool:
    """Whether a reducer and the functions that feed it share something that one of them changes."""
    folds = [step for step in steps if isinstance(step, plan.Combine | plan.FoldAll)]
    reducers = [
        own for step in folds for own in (step.function, step.start) if own and type(own) is not BuiltinFunctionType
    ]
    others = [step.function for step in steps if isinstance(step, RowStep | plan.WithIndex)]
    if not (reducers and others):
        return False
    from firesteel.compiler.purity import are_entangled

    return are_entangled(others, [own.function if isinstance(own, FromZero) else own for own in reducers])


def _paced(data: Data, setting: Setting) -> Data:
    if setting.row_by_row and isinstance(data, Stream) and data.is_rows:
        return Stream.of_batches(ObjectColumn([record]) for record in data.rows())
    return data


def _segments(steps: Sequence[plan.Step]) -> Iterator[slice]:
    """Runs of row steps, which compile together, and the other steps one by one."""
    start = 0
    for stop in range(1, len(steps) + 1):
        fuses = all(isinstance(step, RowStep) for step in steps[stop - 1 : stop + 1])
        if stop == len(steps) or not fuses or stop - start == _MOST_FUSED:
            yield slice(start, stop)
            start = stop


def _prepare(steps: Sequence[Any], code: Code, setting: Setting) -> Runner:
    store, batches = setting.store, Stream.of_batches
    match steps[0]:
        case RowStep():
            pipeline = _pipeline(steps, [step.function for step in steps], setting)
            return lambda own, _, data: pipeline.run(_as_stream(data), own, setting.expected_rows)
        case plan.WithIndex(is_barrier=False) if has_loop(steps[0].function):
            return lambda own, index, data: _compiled_with_index(steps[0], own[0], index, data, setting)
        case plan.WithIndex():
            return lambda own, index, data: _with_index(own[0].function, index, data)
        case plan.MapBatches():
            return lambda own, index, *inputs: batches(own[0].function(index, *[data.batches() for data in inputs]))
        case plan.Operator(prepare):
            run = prepare(setting)
            return lambda _, index, *inputs: batches(run(index, *inputs))
        case plan.Combine(function, start, partly):
            begin, combiner = _folder(steps[0], setting), aggregate.Combiner(store)
            combine = partial(combiner.partly, values_are_states=not (function and start)) if partly else combiner.fully
            return lambda own, _, data: batches(combine(_paced(data, setting), partial(begin, own[0])))
        case plan.FoldAll():
            begin = _folder(steps[0], setting)
            return lambda own, _, data: batches(aggregate.fold_all(_paced(data, setting).batches(), begin(own[0])))
        case plan.Group():
            return lambda _, __, *inputs: batches(group.group(inputs, store))
        case plan.Join() if code.shared_side is None:
            return lambda _, __, left, right: batches(join.join(left, right, _join_kind(steps[0], setting), store))
        case plan.Join():
            return _SharedJoin(_join_kind(steps[0], setting), code.shared_side == 0, store)
        case plan.FilterByKeys(wanted):
            return lambda _, __, pairs, others: batches(join.filter_by_keys(pairs, others, wanted, store))
        case plan.Merge(descending):
            return lambda _, __, data: batches(sort.merge(data, descending, store))
        case plan.Sort(descending):
            return lambda _, __, data: batches(sort.sort(data.batches(), descending, store))
        case plan.Top(limit, descending):
            return lambda _, __, data: batches(sort.top(data.batches(), limit, descending))
        case plan.Take(limit):
            return lambda _, __, data: _take(_as_stream(data), limit)
        case plan.Count():
            return lambda _, __, data: Stream.of_rows([_count(data)])
        case plan.Write(output):
            return lambda _, index, data: Stream.of_rows([output.write(index, _as_stream(data))])
    raise TypeError(f"Unknown step {steps[0]!r}")


def _pipeline(steps: Sequence[RowStep], functions: Sequence[Any], setting: Setting) -> Pipeline:
    others = [other for other in setting.functions if all(other is not function for function in functions)]
    return Pipeline(steps, setting.report, setting.compile_mode, others, setting.store.room, setting.is_counted)


def _as_stream(data: Data) -> Stream:
    return data if isinstance(data, Stream) else Stream.of_batches(data.batches())


def _folder(step: plan.Combine | plan.FoldAll, setting: Setting) -> Callable[[Any], aggregate.States]:
    """Makes empty states from a task's own copy of the step."""
    if step.function is None:
        return lambda _: aggregate.NoStates()
    fold = Fold(step.function, step.start, setting.report, setting.compile_mode)
    return lambda own: fold.begin(own.function, own.start, setting.expected_rows)


def _join_kind(step: Any, setting: Setting) -> join.Kind:
    return join.Kind(*step._replace(test=step.test and step.test(setting)))


class _SharedJoin:
    """A join with a side that every rank holds whole, and whose table serves all of the rank's tasks."""

    def __init__(self, kind: join.Kind, left_is_shared: bool, store: Store) -> None:
        self._kind, self._left_is_shared, self._store = kind, left_is_shared, store
        self._table: join.JoinTable | None = None

    def __call__(self, _own: Any, _index: int, left: Any, right: Any) -> Stream:
        shared, other = (left, right) if self._left_is_shared else (right, left)
        self._table = self._table or join.shared_table(shared, self._left_is_shared, self._kind, self._store)
        return Stream.of_batches(self._table.probe(other.batches()))


def _compiled_with_index(step: plan.WithIndex, own: plan.WithIndex, index: int, data: Data, setting: Setting) -> Stream:
    """The index is a capture, so each task has a pipeline of its own, though all share one kernel."""
    unused, used = ([RowStep("mapPartitions", partial(each.function, index))] for each in (step, own))
    return _pipeline(unused, [step.function], setting).run(_as_stream(data), used, setting.expected_rows)


def _with_index(function: Callable[[int, Iterator[Any]], Iterable[Any]], index: int, data: Data) -> Stream:
    if isinstance(data, Stream) and data.is_rows:
        return Stream.of_rows(function(index, data.rows()))
    lots = (lot for batch in data.batches() for lot in sliced(batch, 4096))
    begun: list[Iterator[Any]] = [iter(())]

    def open_lot(lot: Column) -> Iterator[Any]:
        begun[0] = iter(lot.to_list())
        return begun[0]

    records = chain.from_iterable(map(open_lot, lots))
    result = function(index, records)
    # A function that only skips a header hands back its iterator, the rest of which can stay typed.
    if result is records:
        return Stream.of_batches(chain([ObjectColumn(list(begun[0]))], lots))
    return Stream.of_rows(result)


def _take(stream: Stream, limit: int) -> Stream:
    def first_batches(left: int) -> Iterator[Column]:
        for batch in stream.batches() if left else ():
            yield batch.slice(0, min(left, batch.length))
            if (left := left - batch.length) <= 0:
                return

    return Stream.of_rows(islice(stream.rows(), limit)) if stream.is_rows else Stream.of_batches(first_batches(limit))


def _count(data: Data) -> int:
    return data.length if isinstance(data, Buckets) else sum([batch.length for batch in data.batches()])
