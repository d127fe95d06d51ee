"""Runs one query's batches, so that a kill at any point neither loses a row nor doubles one.

A batch is planned (its offers are saved), run (state and output go to files that nothing refers to yet), committed
(one file is replaced), and published. A restart publishes the last commit again, and then repeats what was planned.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import TYPE_CHECKING, Any

from firesteel.errors import CheckpointDamaged, CheckpointRefused, IllegalArgumentException
from firesteel.sql.explain import logical_text
from firesteel.sql.settings import flag, setting
from firesteel.sql.streaming.epoch import Epoch, Run, Summary
from firesteel.sql.streaming.incremental import Incremental
from firesteel.sql.streaming.listener import StreamingQueryProgress, progress_of, timestamp_text
from firesteel.sql.streaming.location import Location, fingerprint
from firesteel.sql.streaming.sinks import Sink

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

_POLICY = "spark.sql.streaming.multipleWatermarkPolicy"


class Batches:
    def __init__(self, session: SparkSession, sink: Sink, mode: str, name: str | None, checkpoint: str | None) -> None:
        context, self._sink, self.name = session.sparkContext, sink, name
        self._run = Run(context, is_durable=checkpoint is not None)
        self.query = Incremental(self._run, session._caches.used_in(sink.plan), mode)
        self._feeds = list(self.query.feeds.values())
        if (policy := (setting(_POLICY) or "min").lower()) not in ("min", "max"):
            raise IllegalArgumentException(f"{_POLICY} must be min or max, not {policy!r}")
        self._follows_slowest = policy == "min"
        self._runs_without_rows = flag("spark.sql.streaming.noDataMicroBatches.enabled", True)
        # For each withWatermark, how far it has come.
        self._watermarks: list[int | None] = [None] * len(self.query.delays)
        self.run_id, self._durations, self._last_start = str(uuid.uuid4()), dict[str, int](), time.time_ns() // 1000
        with ExitStack() as undo:
            self._location = Location(checkpoint, len(set(context._scheduler.cluster.nodes)))
            undo.callback(self._location.close)
            self.id = self._identify(fingerprint(sink.plan, mode, sink.description))
            self._commit, self._planned = self._location.read("commit"), self._location.read("planned")
            self._restore()
            sink.open(self.id)
            self._undo = undo.pop_all()

    def _identify(self, query: str) -> str:
        """A query may be changed until it has committed something."""
        found, location = self._location.read("query"), self._location
        if location.read("commit") is None and (found is None or found["query"] != query):
            location.write("planned", None)
            location.write("query", found := {"id": str(uuid.uuid4()), "query": query})
        if found is None:
            raise CheckpointDamaged(f"{location.path}/query", "is missing")
        if found["query"] != query:
            raise CheckpointRefused(
                f"The checkpoint at {location.path} is of another query: the sources, steps, output mode or sink "
                "differ. Run that query, or use a new checkpointLocation to begin again."
            )
        return str(found["id"])

    def _restore(self) -> None:
        if commit := self._commit:
            self._run.epoch, self._watermarks = Epoch(*commit["epoch"]), commit["watermarks"]
            for operator, saved in zip(self.query.operators, commit["state"], strict=True):
                operator.restore(saved, self._location.state)
        ahead = self._planned["epoch"][0] - self._run.epoch.number if self._planned else 0
        if ahead not in (0, 1):
            raise CheckpointDamaged(f"{self._location.path}/commit", "is missing, or of another time than the rest")
        self._planned = self._planned if ahead else None

    def open(self) -> None:
        for at, feed in enumerate(self._feeds):
            self._undo.callback(feed.source.close)
            feed.source.open(self._commit and self._commit["sources"][at])
        self._settle(self._commit and self._commit["receipt"])

    def explained(self) -> str:
        return logical_text(self.query.plan)

    def close(self) -> None:
        self._undo.close()

    def bound(self) -> None:
        """From now on, only what has come already is read."""
        for feed in self._feeds:
            feed.source.bound()

    @property
    def has_unfinished(self) -> bool:
        return self._planned is not None

    def plan(self, ignores_limits: bool) -> bool:
        """Whether there is a batch to run."""
        self._durations, self._began = {}, time.perf_counter()
        if self._planned is None:
            last, now, watermark = self._run.epoch, time.time_ns() // 1_000_000 * 1000, self._watermark()
            with self._timing("latestOffset"):
                offers = [feed.source.offer(ignores_limits) for feed in self._feeds]
            is_due = self._runs_without_rows and any(each.has_work(watermark, now) for each in self.query.operators)
            if not is_due and all(offer is None for offer in offers):
                return False
            self._planned = {"epoch": (last.number + 1, now, watermark, last.watermark), "offers": offers}
            with self._timing("walCommit"):
                self._location.write("planned", self._planned)
        return True

    def run(self) -> StreamingQueryProgress:
        run, planned, self._planned = self._run, self._planned, None
        run.epoch, run.observed = Epoch(*planned["epoch"]), {}
        run.state_prefix = f"{self._location.state}/{run.epoch.number}-{self.run_id[:8]}"
        run.tally.clear()
        starts = [feed.source.offset for feed in self._feeds]
        with self._timing("getBatch"):
            for feed, offer in zip(self._feeds, planned["offers"], strict=True):
                feed.rows = None if offer is None else feed.source.accept(offer)
        with self._timing("addBatch"):
            count, receipt = self._sink.add(run.epoch.number, self.query.rows())
        for at, delay in enumerate(self.query.delays):
            if (times := run.tally["time", at]).rows:
                reached, old = times.greatest // 1000 * 1000 - delay // 1000 * 1000, self._watermarks[at]
                self._watermarks[at] = reached if old is None else max(old, reached)
        with self._timing("commitOffsets"):
            commit = {
                "epoch": tuple(run.epoch),
                "watermarks": self._watermarks,
                "sources": [feed.source.position() for feed in self._feeds],
                "state": [operator.saved() for operator in self.query.operators],
                "receipt": receipt,
            }
            self._location.write("commit", commit)
            self._settle(receipt)
        return self._progress(starts, count)

    def _settle(self, receipt: Any) -> None:
        self._sink.publish(receipt)
        for feed in self._feeds:
            feed.source.tidy()
        self._location.keep_only(name for operator in self.query.operators for name in operator.files())

    def _watermark(self) -> int | None:
        known, last = [each for each in self._watermarks if each is not None], self._run.epoch.watermark
        if not known or (self._follows_slowest and len(known) < len(self._watermarks)):
            return last
        return max((min if self._follows_slowest else max)(known), -(2**62) if last is None else last)

    @contextmanager
    def _timing(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._durations[name] = round(1000 * (time.perf_counter() - began))

    def _progress(self, starts: list[int], output_rows: int) -> StreamingQueryProgress:
        epoch, tally, seconds = self._run.epoch, self._run.tally, time.perf_counter() - self._began
        interval, self._last_start = max(1000, epoch.time - self._last_start) / 1e6, epoch.time

        def rates(rows: int) -> dict[str, float]:
            return {
                "numInputRows": rows,
                "inputRowsPerSecond": rows / interval,
                "processedRowsPerSecond": rows / seconds,
            }

        event_time = {"watermark": epoch.watermark or 0} if self._watermarks else {}
        times = reduce(Summary.joined, [tally["time", at] for at in range(len(self._watermarks))], Summary())
        if times.rows:
            event_time |= {"avg": round(times.total / times.rows), "max": times.greatest, "min": times.least}
        sources: list[dict[str, Any]] = [
            {"description": feed.describe(), "startOffset": start or None, "endOffset": feed.source.offset}
            | {"latestOffset": None, "metrics": {}, **rates(tally[feed.key].rows)}
            for feed, start in zip(self._feeds, starts, strict=True)
        ]
        return progress_of(
            id=self.id,
            runId=self.run_id,
            name=self.name,
            timestamp=timestamp_text(epoch.time),
            batchId=epoch.number,
            batchDuration=round(1000 * seconds),
            **rates(sum(tally[feed.key].rows for feed in self._feeds)),
            durationMs=self._durations | {"triggerExecution": round(1000 * seconds)},
            eventTime={name: timestamp_text(value) for name, value in sorted(event_time.items())},
            stateOperators=[operator.progress() for operator in reversed(self.query.operators)],
            sources=sources,
            sink={"description": self._sink.description, "numOutputRows": output_rows, "metrics": {}},
            observedMetrics=self._run.observed,
        )
