"""DStream: each method applies the RDD method of its name to every batch, or looks back over several."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from inspect import signature
from operator import add, sub
from typing import TYPE_CHECKING, Any, Self

from firesteel.plan.steps import Count
from firesteel.rdd.partitioner import portable_hash
from firesteel.rdd.rdd import RDD
from firesteel.rdd.storagelevel import StorageLevel
from firesteel.streaming.graph import Flow, Output, Stateful, Window

if TYPE_CHECKING:
    from firesteel.streaming.context import StreamingContext

Function = Callable[..., Any]
# As in Spark, a window of fewer slides is reduced afresh, and its inverse function isn't called.
_SLIDES_WORTH_INVERTING = 5


class DStream:
    def __init__(self, context: StreamingContext, flow: Flow) -> None:
        context._check_not_started()
        self._context, self._flow = context, flow

    def __class_getitem__(cls, _: object) -> type[Self]:
        return cls

    def context(self) -> StreamingContext:
        return self._context

    def transform(self, func: Function) -> DStream:
        """`func` takes an RDD, or the time and an RDD."""
        return self._context._combine([self], _with_time(func, 1))

    def transformWith(self, func: Function, other: DStream, keepSerializer: bool = False) -> DStream:
        return self._context._combine([self, other], _with_time(func, 2))

    def _each(self, method: str, *arguments: Any) -> DStream:
        return self.transform(lambda rdd: getattr(rdd, method)(*arguments))

    def _with(self, method: str, other: DStream, asked: int | None) -> DStream:
        partitions = self._partitions(asked)
        return self.transformWith(lambda left, right: getattr(left, method)(right, partitions), other)

    def _partitions(self, asked: int | None) -> int:
        return self._context.sparkContext.defaultParallelism if asked is None else asked

    def map(self, f: Function, preservesPartitioning: bool = False) -> DStream:
        return self._each("map", f, preservesPartitioning)

    def flatMap(self, f: Function, preservesPartitioning: bool = False) -> DStream:
        return self._each("flatMap", f, preservesPartitioning)

    def mapPartitions(self, f: Function, preservesPartitioning: bool = False) -> DStream:
        return self._each("mapPartitions", f, preservesPartitioning)

    def mapPartitionsWithIndex(self, f: Function, preservesPartitioning: bool = False) -> DStream:
        return self._each("mapPartitionsWithIndex", f, preservesPartitioning)

    def filter(self, f: Function) -> DStream:
        return self._each("filter", f)

    def mapValues(self, f: Function) -> DStream:
        return self._each("mapValues", f)

    def flatMapValues(self, f: Function) -> DStream:
        return self._each("flatMapValues", f)

    def glom(self) -> DStream:
        return self._each("glom")

    def repartition(self, numPartitions: int) -> DStream:
        return self._each("repartition", numPartitions)

    def partitionBy(self, numPartitions: int, partitionFunc: Function = portable_hash) -> DStream:
        return self._each("partitionBy", numPartitions, partitionFunc)

    def reduceByKey(self, func: Function, numPartitions: int | None = None) -> DStream:
        return self._each("reduceByKey", func, self._partitions(numPartitions))

    def combineByKey(
        self, createCombiner: Function, mergeValue: Function, mergeCombiners: Function, numPartitions: int | None = None
    ) -> DStream:
        return self._each("combineByKey", createCombiner, mergeValue, mergeCombiners, self._partitions(numPartitions))

    def groupByKey(self, numPartitions: int | None = None) -> DStream:
        return self._each("groupByKey", self._partitions(numPartitions))

    def reduce(self, func: Function) -> DStream:
        return self.map(lambda record: (0, record)).reduceByKey(func, 1)._each("values")

    def count(self) -> DStream:
        return self.transform(lambda rdd: rdd._then(Count())).reduce(add)

    def countByValue(self) -> DStream:
        return self.map(lambda record: (record, 1)).reduceByKey(add)

    def union(self, other: DStream) -> DStream:
        return self._context.union(self, other)

    def cogroup(self, other: DStream, numPartitions: int | None = None) -> DStream:
        return self._with("cogroup", other, numPartitions)

    def join(self, other: DStream, numPartitions: int | None = None) -> DStream:
        return self._with("join", other, numPartitions)

    def leftOuterJoin(self, other: DStream, numPartitions: int | None = None) -> DStream:
        return self._with("leftOuterJoin", other, numPartitions)

    def rightOuterJoin(self, other: DStream, numPartitions: int | None = None) -> DStream:
        return self._with("rightOuterJoin", other, numPartitions)

    def fullOuterJoin(self, other: DStream, numPartitions: int | None = None) -> DStream:
        return self._with("fullOuterJoin", other, numPartitions)

    def cache(self) -> Self:
        return self.persist(StorageLevel.MEMORY_ONLY)

    def persist(self, storageLevel: StorageLevel) -> Self:
        self._flow.level = storageLevel
        return self

    def checkpoint(self, interval: float) -> Self:
        """Stores every batch, whatever the `interval`."""
        self._flow.is_stored = True
        return self

    def slice(self, begin: datetime | float, end: datetime | float) -> list[RDD]:
        """The RDDs of the batches in that time, ends included, that are still remembered."""
        zero, interval = self._context._zero, self._context._interval
        first, last = (
            (round(1000 * (time.timestamp() if isinstance(time, datetime) else time)) - zero) // interval
            for time in (begin, end)
        )
        return self._flow.between(first - 1, last)

    def _window(self, length: float, slide: float | None) -> tuple[int, int]:
        """Both in batches."""
        step = self._flow.slide * self._context._interval
        milliseconds = round(length * 1000), step if slide is None else round(slide * 1000)
        for name, duration in zip(("windowDuration", "slideDuration"), milliseconds, strict=True):
            if duration <= 0 or duration % step:
                raise ValueError(f"{name} must be a multiple of the stream's own slide duration ({step} ms)")
        return milliseconds[0] // self._context._interval, milliseconds[1] // self._context._interval

    def window(self, windowDuration: float, slideDuration: float | None = None) -> DStream:
        return DStream(self._context, Window(self._flow, *self._window(windowDuration, slideDuration)))

    def reduceByKeyAndWindow(
        self,
        func: Function,
        invFunc: Function | None,
        windowDuration: float,
        slideDuration: float | None = None,
        numPartitions: int | None = None,
        filterFunc: Function | None = None,
    ) -> DStream:
        partitions, (length, slide) = self._partitions(numPartitions), self._window(windowDuration, slideDuration)
        reduced = self.reduceByKey(func, partitions)
        if invFunc is None or length < _SLIDES_WORTH_INVERTING * slide:
            afresh = reduced.window(windowDuration, slideDuration).reduceByKey(func, partitions)
            return afresh.filter(filterFunc) if filterFunc else afresh

        def total(rdds: list[RDD]) -> RDD:
            return rdds[0].ctx.union(rdds).reduceByKey(func, partitions)

        def update(state: RDD | None, entered: list[RDD], left: list[RDD]) -> RDD:
            if state and left:
                both = state.leftOuterJoin(total(left), partitions)
                state = both.mapValues(lambda pair: pair[0] if pair[1] is None else invFunc(pair[0], pair[1]))
            state = total([state, *entered] if state else entered)
            return state.filter(filterFunc) if filterFunc else state

        return DStream(self._context, Stateful(reduced._flow, update, window=(length, slide)))

    def reduceByWindow(
        self, reduceFunc: Function, invReduceFunc: Function | None, windowDuration: float, slideDuration: float
    ) -> DStream:
        pairs = self.map(lambda record: (0, record))
        return pairs.reduceByKeyAndWindow(reduceFunc, invReduceFunc, windowDuration, slideDuration, 1)._each("values")

    def countByWindow(self, windowDuration: float, slideDuration: float) -> DStream:
        return self.map(lambda _: 1).reduceByWindow(add, sub, windowDuration, slideDuration)

    def countByValueAndWindow(
        self, windowDuration: float, slideDuration: float, numPartitions: int | None = None
    ) -> DStream:
        ones = self.map(lambda record: (record, 1))
        return ones.reduceByKeyAndWindow(add, sub, windowDuration, slideDuration, numPartitions, lambda kv: kv[1] > 0)

    def groupByKeyAndWindow(
        self, windowDuration: float, slideDuration: float, numPartitions: int | None = None
    ) -> DStream:
        return self.window(windowDuration, slideDuration).groupByKey(numPartitions)

    def updateStateByKey(
        self, updateFunc: Function, numPartitions: int | None = None, initialRDD: RDD | Iterable[Any] | None = None
    ) -> DStream:
        """`updateFunc` takes a key's new values and its state or None. If it returns None, the key is dropped."""
        partitions = self._partitions(numPartitions)
        if initialRDD is not None and not isinstance(initialRDD, RDD):
            initialRDD = self._context.sparkContext.parallelize(initialRDD)

        def step(groups: tuple[Any, Any]) -> Any:
            states = list(groups[0])
            return updateFunc(list(groups[1]), states[0] if states else None)

        def update(state: RDD | None, entered: list[RDD], _left: list[RDD]) -> RDD:
            groups = (state or entered[0].ctx.emptyRDD()).cogroup(entered[0], partitions)
            return groups.mapValues(step).filter(lambda pair: pair[1] is not None)

        return DStream(self._context, Stateful(self._flow, update, initialRDD))

    def foreachRDD(self, func: Function) -> None:
        """`func` takes an RDD, or the time and an RDD, and runs on the driver."""
        self._context._check_not_started()
        self._context._outputs.append(Output([self._flow], _with_time(func, 1)))

    def pprint(self, num: int = 10) -> None:
        def show(time: datetime, rdd: RDD) -> None:
            records, rule = rdd.take(num + 1), "-" * 43
            print(
                rule, f"Time: {time}", rule, *records[:num], *["..."] * (len(records) > num), "", sep="\n", flush=True
            )

        self.foreachRDD(show)

    def saveAsTextFiles(self, prefix: str, suffix: str | None = None) -> None:
        """A directory for each batch, named prefix-MILLISECONDS.suffix."""

        def save(time: datetime, rdd: RDD) -> None:
            rdd.saveAsTextFile(f"{prefix}-{round(time.timestamp() * 1000)}" + (f".{suffix}" if suffix else ""))

        self.foreachRDD(save)


def _with_time(function: Function, rdds: int) -> Function:
    """A function of the time and some RDDs, from one that may not want the time."""
    with suppress(TypeError):
        signature(function).bind(*[None] * rdds)
        return lambda _, *given: function(*given)
    return function
