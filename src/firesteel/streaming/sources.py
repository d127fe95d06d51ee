"""Where streams come from. Each gives a batch a bounded amount, and leaves the rest where it is."""

from __future__ import annotations

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from firesteel.errors import InputError
from firesteel.io.listing import Listed, list_files
from firesteel.io.protocols import Source
from firesteel.io.receiver import LineReceiver
from firesteel.io.watcher import NewFiles
from firesteel.plan.nodes import Given
from firesteel.plan.steps import MapBatches
from firesteel.streaming.graph import Batch, Flow

if TYPE_CHECKING:
    from firesteel.columns import Column
    from firesteel.rdd.context import SparkContext
    from firesteel.rdd.rdd import RDD

_SOCKET_BYTES, _FILE_BYTES, _TASK_BYTES = 64 << 20, 1 << 30, 1 << 20


class Queue(Flow):
    def __init__(self, rdds: Iterable[RDD], one_at_a_time: bool, default: RDD | None) -> None:
        super().__init__()
        self._waiting, self._one_at_a_time, self._default = deque(rdds), one_at_a_time, default

    def compute(self, batch: Batch) -> RDD:
        if not self._waiting:
            return self._default or batch.sc.emptyRDD()
        if self._one_at_a_time:
            return self._waiting.popleft()
        rdds, self._waiting = list(self._waiting), deque()
        return batch.sc.union(rdds)


class Socket(Flow):
    """As in Spark, it connects again whenever the server is away."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__()
        self._host, self._port, self._has_warned = host, port, False
        self._receiver: LineReceiver | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_receiver": None, "_has_warned": False}

    def open(self, sc: SparkContext) -> None:
        try:
            self._receiver, self._has_warned = LineReceiver(self._host, self._port, sc._is_strict, _SOCKET_BYTES), False
        except InputError as error:
            if not self._has_warned:
                print(f"firesteel: {error}; trying again at each batch", file=sys.stderr)
            self._has_warned = True

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()
        self._receiver = None

    def compute(self, batch: Batch) -> RDD:
        texts = [arrival.text for arrival in self._receiver.take()] if self._receiver else []
        if not self._receiver or self._receiver.has_ended:
            self.close()
            self.open(batch.sc)
        if not texts:
            return batch.sc.emptyRDD()
        pieces = list(_pieces(b"".join(texts)))
        count = min(len(pieces), batch.sc.defaultParallelism)
        slices = [pieces[len(pieces) * n // count : len(pieces) * (n + 1) // count] for n in range(count)]
        rows = sum(piece.count(b"\n") for piece in pieces)
        given = Given([[pickle.dumps([piece]) for piece in own] for own in slices], rows)
        return batch.sc._rdd(given)._then(MapBatches(_lines))


def _pieces(text: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _TASK_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def _lines(_index: int, batches: Iterator[Column]) -> Iterator[Column]:
    from firesteel.io.line_reader import lines_in

    return (lines_in(text) for batch in batches for text in batch.to_list())


class Files(Flow):
    """The files that appear in a directory after the stream first starts."""

    def __init__(self, directory: str | os.PathLike[str], source: Callable[[SparkContext, Listed], Source]) -> None:
        super().__init__()
        self._directory, self._source = os.fspath(directory), source
        self._files: NewFiles | None = None

    def open(self, sc: SparkContext) -> None:
        seen = self._files.seen if self._files else None
        self._files = NewFiles(partial(list_files, self._directory, sc._hadoop_settings()), seen or ())
        if seen is None:
            self._files.look()
            self._files.take()

    def compute(self, batch: Batch) -> RDD:
        assert self._files
        self._files.look()
        if not (files := self._files.take(most_bytes=_FILE_BYTES)):
            return batch.sc.emptyRDD()
        return batch.sc._scan(self._source(batch.sc, Listed(self._directory, files)))


def text_source(sc: SparkContext, files: Listed) -> Source:
    from firesteel.io.text import TextSource

    return TextSource(files, *sc._cuts(None), True, sc._is_strict, sc._encoding(None))


def record_source(length: int, sc: SparkContext, files: Listed) -> Source:
    from firesteel.io.binary import FixedRecordSource

    return FixedRecordSource(files, length, sc.defaultParallelism)
