"""A query's checkpointLocation: a lock, the latest batch that was planned, the latest committed, and the state."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from firesteel.checkpoint import UNFINISHED, frames
from firesteel.checkpoint.directory import locked
from firesteel.checkpoint.fingerprint import digest
from firesteel.errors import CheckpointRefused, OutputError
from firesteel.io.stores import LOCAL, locate
from firesteel.sql.logical.expressions import Attribute, Call, Expr, Subquery
from firesteel.sql.logical.plans import Plan
from firesteel.sql.tables.table import Table
from firesteel.sql.types import DataType

# Of what the records hold, and of the operators' state. The files themselves have the version of `frames`.
VERSION = 1
_FOR_NAMES_ONLY = ("role", "written")


class Location:
    """Without a path it is temporary, and holds only state, for the case that ranks are lost."""

    def __init__(self, path: str | None, nodes: int) -> None:
        self.is_durable = path is not None
        if path is None:
            # Other nodes can't see this one's temporary files.
            path = tempfile.mkdtemp(prefix=".firesteel-stream-", dir=os.getcwd() if nodes > 1 else None)
        store, inside = locate(path, {})
        if store is not LOCAL or not inside:
            raise CheckpointRefused(f"A checkpointLocation must be a path on a mounted file system, not {path!r}")
        self.path = LOCAL.absolute(inside)
        self.state = f"{self.path}/state"
        if os.path.isdir(f"{self.path}/offsets"):
            raise CheckpointRefused(f"{self.path} is a checkpoint of Spark's, which can't be continued here")
        try:
            os.makedirs(self.state, 0o700, exist_ok=True)
            lock = locked(self.path)
        except OSError as error:
            raise OutputError(f"Cannot use the checkpointLocation {self.path}: {error.strerror}") from None
        if lock is None:
            raise CheckpointRefused(f"Another query is running with the checkpointLocation {self.path}")
        self._lock = lock
        for name in os.listdir(self.path):
            if name.endswith(UNFINISHED):
                os.unlink(f"{self.path}/{name}")

    def read(self, name: str) -> Any:
        if not os.path.exists(path := f"{self.path}/{name}"):
            return None
        with frames.Reader(path) as reader:
            if (version := reader.read()) != VERSION:
                raise CheckpointRefused(f"{path} has format {version}, but this Firesteel reads format {VERSION}")
            return reader.read()

    def write(self, name: str, record: Any) -> None:
        if self.is_durable:
            with frames.writing(f"{self.path}/{name}", is_durable=True) as file:
                frames.write(file, VERSION)
                frames.write(file, record)

    def keep_only(self, state: Iterable[str]) -> None:
        for name in set(os.listdir(self.state)).difference(state):
            with suppress(FileNotFoundError):
                os.unlink(f"{self.state}/{name}")

    def close(self) -> None:
        os.close(self._lock)
        if not self.is_durable:
            shutil.rmtree(self.path, ignore_errors=True)


def fingerprint(plan: Plan, *others: object) -> str:
    """The same in each run of a program. It leaves out the code of Python functions, and what static tables hold."""
    numbers: dict[Attribute, int] = {}

    def of(item: Any) -> object:
        if isinstance(item, Attribute):
            return numbers.setdefault(item, len(numbers)), of(item.type)
        if isinstance(item, Subquery):
            return item.kind, of(item.plan), of(item.args)
        if isinstance(item, Expr):
            identity = item.name if isinstance(item, Call) and item.is_volatile else item._identity()
            return (
                type(item).__name__,
                of(identity),
                of((item.type, item.args)),
            )
        if isinstance(item, Plan):
            fields = [getattr(item, name) for name in item.__match_args__ if name not in _FOR_NAMES_ONLY]
            return type(item).__name__, of(tuple(fields))
        if isinstance(item, Table):
            return item.describe() if item.is_streaming else None
        if isinstance(item, DataType):
            return item.simpleString()
        if isinstance(item, tuple):
            return tuple(map(of, item))
        return item if isinstance(item, str | bytes | int | float) else None

    return digest(of(plan), others)
