"""A streaming context's checkpoint: its streams, pickled, and the RDDs that they hold, each in a directory."""

from __future__ import annotations

import fcntl
import io
import os
import pickle
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from weakref import WeakKeyDictionary, WeakSet

import cloudpickle

from firesteel.checkpoint import frames
from firesteel.errors import CheckpointRefused, FiresteelError
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Scan
from firesteel.plan.ranges import RangeSource
from firesteel.plan.steps import Operator
from firesteel.rdd.conf import SparkConf
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.shared.accumulators import Accumulator
from firesteel.shared.broadcast import Broadcast

if TYPE_CHECKING:
    from firesteel.columns import Column
    from firesteel.executor.program import Data, Setting

_HEADER = b"firesteel dstreams 1\n"


class _Stored(RangeSource):
    """An RDD's files, which stay for as long as this does. As a source it only stands for the number of rows."""

    def __init__(self, directory: str, rows: int, partitions: int) -> None:
        super().__init__(range(rows), partitions)
        self.directory = directory


class _Pickler(cloudpickle.Pickler):
    """What belongs to a SparkContext is described, and numbered so that it is made again only once."""

    def __init__(self, file: BinaryIO, write: Callable[[RDD], _Stored]) -> None:
        super().__init__(file)
        self.stored: list[_Stored] = []
        self._write = write
        self._references: dict[int, tuple[Any, ...]] = {}

    def persistent_id(self, value: object) -> object:
        if isinstance(value, RDD | Accumulator | Broadcast | SparkContext) and id(value) not in self._references:
            self._references[id(value)] = len(self._references), *self._describe(value)
        return self._references.get(id(value))

    def _describe(self, value: object) -> tuple[Any, ...]:
        if isinstance(value, RDD):
            self.stored.append(self._write(value))
            return "rdd", self.stored[-1], value.partitioner
        if isinstance(value, Accumulator):
            return "accumulator", value.value, value.accum_param
        return ("broadcast", value.value) if isinstance(value, Broadcast) else ("context",)


class Checkpoints:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if "://" in (path := os.fspath(path).removeprefix("file://")):
            raise ValueError(f"A checkpoint directory must be on a mounted file system, not {path}")
        self._root = Path(path, "dstreams").absolute()
        self._graph = self._root / "graph"
        self._files_of: WeakKeyDictionary[RDD, _Stored] = WeakKeyDictionary()
        self._live: WeakSet[_Stored] = WeakSet()
        self._saved: list[_Stored] = []

    def claim(self) -> io.BufferedWriter:
        """A lock, held until it is closed, since two programs would remove each other's files."""
        self._root.mkdir(0o700, parents=True, exist_ok=True)
        frames.check_owner(str(self._root), self._root.stat())
        lock = open(self._root / "lock", "wb")  # noqa: SIM115
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise CheckpointRefused(f"Another program is using the checkpoint in {self._root.parent}") from None
        return lock

    def store(self, rdd: RDD) -> RDD:
        """The same records, with no lineage."""
        return self._read(rdd.ctx, self._write(rdd), rdd.partitioner)

    def _write(self, rdd: RDD) -> _Stored:
        if rdd not in self._files_of:
            (directory := self._root / f"rdd-{os.urandom(8).hex()}").mkdir()
            counts = rdd._run(Operator(partial(_writer, str(directory)), "Store"))
            self._files_of[rdd] = stored = _Stored(str(directory), sum(rows for (rows,) in counts), len(counts))
            self._live.add(stored)
        return self._files_of[rdd]

    def _read(self, sc: SparkContext, stored: _Stored, partitioner: Any) -> RDD:
        rdd = RDD(sc, Lineage([Scan(stored)], (Operator(partial(_reader, stored.directory), "Load"),)), partitioner)
        self._files_of[rdd] = stored
        self._live.add(stored)
        return rdd

    def save(self, settings: list[tuple[str, str]], graph: object) -> None:
        """Replaces the last checkpoint at one stroke, then removes the RDDs that nothing needs."""
        with frames.writing(str(self._graph), is_durable=True) as file:
            file.write(_HEADER)
            pickle.dump(settings, file)
            pickler = _Pickler(file, self._write)
            try:
                pickler.dump(graph)
            except (pickle.PicklingError, TypeError) as error:
                raise FiresteelError(f"With a checkpoint, a stream's functions must be picklable: {error}") from error
        self._saved = pickler.stored
        for directory in set(map(str, self._root.glob("rdd-*"))) - {stored.directory for stored in self._live}:
            shutil.rmtree(directory)

    def load(self) -> Any:
        """What was saved, with a running SparkContext; or None."""
        if not self._graph.exists():
            return None
        frames.check_owner(str(self._graph), self._graph.stat())
        made: dict[int, object] = {}

        def revive(kind: str, *parts: Any) -> object:
            if kind == "rdd":
                self._saved.append(parts[0])
                return self._read(sc, *parts)
            return sc if kind == "context" else getattr(sc, kind)(*parts)

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, reference: tuple[Any, ...]) -> object:
                return made.get(reference[0]) or made.setdefault(reference[0], revive(*reference[1:]))

        with open(self._graph, "rb") as file:
            if file.read(len(expected := frames.header() + _HEADER)) != expected:
                raise CheckpointRefused(f"{self._graph} is not a checkpoint that this version can read")
            conf = SparkConf()
            for name, value in pickle.load(file):
                conf.setIfMissing(name, value)
            sc = SparkContext.getOrCreate(conf)
            graph = Unpickler(file).load()
        made.clear()
        return graph


def _writer(directory: str, setting: Setting) -> Callable[[int, Data], Iterator[Column]]:
    from firesteel.columns import ObjectColumn
    from firesteel.executor.checkpoints import write_part

    return lambda index, data: iter([ObjectColumn([write_part(directory, index, data.batches(), setting.store)])])


def _reader(directory: str, setting: Setting) -> Callable[[int, Data], Iterator[Column]]:
    from firesteel.executor.checkpoints import read_part

    return lambda index, _: read_part(directory, index, setting.store).batches()
