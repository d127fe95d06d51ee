"""The life of a context, and what its families of methods build on."""

from __future__ import annotations

import re
from itertools import count
from typing import TYPE_CHECKING, ClassVar, NoReturn, Self, cast

from firesteel.errors import FiresteelError
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Node
from firesteel.rdd.conf import SparkConf
from firesteel.rdd.rdd import RDD
from firesteel.scheduler.scheduler import Options, Scheduler
from firesteel.transport.cluster import start_cluster

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext


class ContextBase:
    _active_spark_context: ClassVar[ContextBase | None] = None

    def __init__(self, master: str | None = None, appName: str | None = None, conf: SparkConf | None = None) -> None:
        if ContextBase._active_spark_context is not None:
            raise ValueError("Cannot run multiple SparkContexts at once; stop the other, or use getOrCreate")
        self._conf = conf or SparkConf()
        if master:
            self._conf.setMaster(master)
        if appName:
            self._conf.setAppName(appName)
        threads = re.fullmatch(r"local(?:\[(\d+).*)?", self._conf.get("spark.master") or "")
        cluster = start_cluster("firesteel.executor.service:Service", int(threads[1] or 1) if threads else None)
        options = Options(attempts=int(self._conf.get("spark.task.maxFailures") or 4), most_result_bytes=None)
        self._running: Scheduler | None = Scheduler(cluster, options)
        self.defaultParallelism = int(self._conf.get("spark.default.parallelism") or cluster.size)
        self._next_rdd_id = count().__next__
        ContextBase._active_spark_context = self

    @property
    def _scheduler(self) -> Scheduler:
        if self._running is None:
            raise FiresteelError("This SparkContext has been stopped")
        return self._running

    def _rdd(self, node: Node) -> RDD:
        return RDD(cast("SparkContext", self), Lineage([node]))

    def stop(self) -> None:
        if self._running is not None:
            cluster, self._running, ContextBase._active_spark_context = self._running.cluster, None, None
            cluster.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __reduce__(self) -> NoReturn:
        raise FiresteelError("a SparkContext can be used only on the driver")
