"""The life of a context, and what its families of methods build on."""

from __future__ import annotations

import atexit
import os
import re
import sys
import threading
import time
from contextlib import ExitStack
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, cast

from firesteel import __version__
from firesteel.errors import FiresteelError, NeedsJvm
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Node
from firesteel.rdd.conf import SparkConf
from firesteel.rdd.rdd import RDD
from firesteel.reporting.progress import Progress
from firesteel.reporting.tracebacks import trim_in_ipython
from firesteel.scheduler.recovery import Checkpoints
from firesteel.scheduler.scheduler import Options, Scheduler
from firesteel.shared.task import TaskContext
from firesteel.transport import on_time_limit
from firesteel.transport.cluster import start_cluster

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext

_LOCAL_MASTER = re.compile(r"local(?:\[\s*(?P<ranks>\d+|\*)\s*(?:,\s*(?P<attempts>\d+)\s*)?\])?")
_NO_BEARING_ON_RESULTS = ("spark.app.", "spark.master", "spark.ui.", "firesteel.checkpoint.", "firesteel.report")


class ContextBase:
    _active_spark_context: ClassVar[ContextBase | None] = None
    _lock: ClassVar = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: list[str] | None = None,
        environment: dict[str, Any] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
        gateway: None = None,
        jsc: None = None,
        profiler_cls: type | None = None,
        udf_profiler_cls: type | None = None,
        memory_profiler_cls: type | None = None,
    ) -> None:
        """Records travel as typed columns, so `batchSize` and `serializer` have no effect."""
        if gateway is not None or jsc is not None:
            raise NeedsJvm("There is no JVM to attach to; leave out `gateway` and `jsc`")
        if TaskContext.get() is not None:
            raise FiresteelError("A SparkContext can be made only on the driver, not inside a task")
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        named = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll(item for item in named.items() if item[1])
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "pyspark-shell")
        self.master, self.appName = self._conf._values["spark.master"], self._conf._values["spark.app.name"]
        self.sparkHome, self.environment = self._conf.get("spark.home"), self._conf._under("spark.executorEnv.")
        self.startTime = time.time_ns() // 1_000_000
        self.applicationId = f"local-{self.startTime}"
        self._conf.set("spark.app.id", self.applicationId)
        self._next_rdd_id = count().__next__
        self._running: Scheduler | None = None
        with ContextBase._lock, ExitStack() as self._undo:
            if (other := ContextBase._active_spark_context) is not None:
                raise ValueError(f"Cannot run multiple SparkContexts at once; stop {other}, or use getOrCreate")
            self._start()
            self._begin(pyFiles or [])
            self._undo = self._undo.pop_all()

    def _start(self) -> None:
        conf, local = self._conf, _LOCAL_MASTER.fullmatch(self.master)
        if not local and self.master.startswith("local["):
            raise ValueError(f"A local master looks like local[4] or local[*], not {self.master!r}")
        ranks = int(local["ranks"] or 1) if local and local["ranks"] != "*" else None
        attempts = conf._count("spark.task.maxFailures") or int((local and local["attempts"]) or 0) or 4
        options = Options(attempts, conf._bytes("spark.driver.maxResultSize"), _checkpoints(conf))
        parallelism = conf._count("spark.default.parallelism")
        # The ranks copy the driver's environment.
        for name, value in self.environment.items():
            self._undo.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)
        cluster = start_cluster("firesteel.executor.service:Service", ranks)
        self._undo.callback(cluster.close)
        self._running, ContextBase._active_spark_context = Scheduler(cluster, options), self
        self._undo.callback(self._forget)
        self.defaultParallelism = parallelism or cluster.size
        if journal := self._running.recovery.journal:
            settings = sorted(item for item in conf.getAll() if not item[0].startswith(_NO_BEARING_ON_RESULTS))
            self.defaultParallelism = journal.choose((__version__, sys.version, settings), self.defaultParallelism)
            self._undo.callback(on_time_limit(journal.hurry))
        if (conf.get("spark.ui.showConsoleProgress") or "").lower() != "false":
            self._running.jobs.watcher = (progress := Progress(self._running)).showing
            self._undo.callback(progress.stop)
        trim_in_ipython()
        if path := conf.get("firesteel.report"):
            from firesteel.reporting.report import Report

            # Written at once too, so that a bad path doesn't wait for the end of the job.
            (report := Report(os.path.abspath(path), self.appName, self._running)).write()
            self._undo.callback(report.write)
            atexit.register(self.stop)
            self._undo.callback(atexit.unregister, self.stop)

    def _begin(self, py_files: list[str]) -> None:
        """For a family of methods that has something to set up. It leaves its cleaning up with `self._undo`."""

    def _forget(self) -> None:
        self._running = ContextBase._active_spark_context = None

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> Self:
        with ContextBase._lock:
            return cast(Self, ContextBase._active_spark_context or cls(conf=conf))

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @property
    def _scheduler(self) -> Scheduler:
        if self._running is None:
            raise FiresteelError("This SparkContext has been stopped")
        return self._running

    def _rdd(self, node: Node) -> RDD:
        return RDD(cast("SparkContext", self), Lineage([node]))

    def stop(self) -> None:
        with ContextBase._lock:
            if self._running is not None:
                self._running.jobs.cancel(lambda job: True, "the SparkContext was stopped")
            self._undo.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise FiresteelError("a SparkContext can be used only on the driver")


def _checkpoints(conf: SparkConf) -> Checkpoints:
    directory, resume, interval = (conf.get(f"firesteel.checkpoint.{name}") for name in ("dir", "resume", "interval"))
    if (resume := (resume or "false").lower()) not in ("true", "false"):
        raise ValueError(f"firesteel.checkpoint.resume must be true or false, not {resume!r}")
    if resume == "true" and not directory:
        raise ValueError("firesteel.checkpoint.resume needs the firesteel.checkpoint.dir of the run to continue")
    if directory and "://" in directory:
        raise ValueError(f"firesteel.checkpoint.dir must be a path on a mounted file system, not {directory}")
    if interval is not None and not (interval.replace(".", "", 1).isdecimal() and float(interval) > 0):
        raise ValueError(f"firesteel.checkpoint.interval must be a number of seconds above 0, not {interval!r}")
    return Checkpoints(directory, resume == "true", float(interval) if interval else None)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
