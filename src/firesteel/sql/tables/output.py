"""A table's directory as the output of a save. What was there stays until all the new files are written."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from firesteel._ext import vectors
from firesteel.columns import Column, Stream, StructColumn
from firesteel.errors import AnalysisException, OutputError, OutputExists
from firesteel.io.commit import Receipt, StagedOutput
from firesteel.io.stores import LOCAL, File, Settings
from firesteel.sql.formats.format import Writer
from firesteel.sql.runtime.values import filled
from firesteel.sql.tables.directories import directory_name
from firesteel.sql.types import STRING

# For one task: its files, by their paths within the table.
Written = dict[str, Receipt]


class PathExists(OutputExists, AnalysisException):
    pass


class Layout(NamedTuple):
    """Records end with the text of each of the `partition_columns`, and those with equal texts come together."""

    partition_columns: Sequence[str] = ()
    most_rows: int = 0


class TableOutput(StagedOutput):
    """`mode` is "error", "append", "overwrite", or "dynamic": overwrite just the partitions that get rows."""

    def __init__(
        self, path: str, settings: Settings, mode: str, writer: Writer, layout: Layout, is_resumable: bool
    ) -> None:
        super().__init__(os.path.realpath(path) if os.path.islink(path.rstrip("/")) else path, settings)
        self._mode, self._writer, self._layout = mode, writer, layout
        self._is_resumable = is_resumable

    def _refuse_existing(self) -> None:
        found = self._store.find(self._target)
        if found and self._mode == "error":
            raise PathExists(f"[PATH_ALREADY_EXISTS] {self} already exists. Pass mode='overwrite' or mode='append'.")
        if found and not found.is_directory and self._mode != "overwrite":
            raise OutputError(f"Cannot add files to {self}, which is not a directory.")
        if self._mode == "overwrite":
            self._refuse_working_directory()

    def write(self, index: int, stream: Stream) -> Written:
        written: Written = {}
        for (directory, _), pieces in groupby(self._pieces(stream), itemgetter(0)):
            encoded = self._writer.encode(Stream.of_batches(map(itemgetter(1), pieces)))
            written[directory + self._file_name(index, len(written))] = self._write_file(index, encoded)
        if not (written or index or self._layout.partition_columns):  # Even an empty table has its columns.
            written[self._file_name(0, 0)] = self._write_file(0, self._writer.encode(Stream.of_batches([])))
        return written

    def _file_name(self, index: int, number: int) -> str:
        return f"part-{index:05}-{self._token}-c{number:03}{self._writer.suffix}"

    def _pieces(self, stream: Stream) -> Iterator[tuple[tuple[str, int], Column]]:
        """Batches, each after its directory and its file's number there."""
        latest, count, most = "", 0, self._layout.most_rows or 1 << 62
        for batch in stream.batches():
            for directory, rows in self._by_directory(batch):
                latest, count = directory, count if directory == latest else 0
                while rows.length:
                    length = min(rows.length, most - count % most)
                    yield (directory, count // most), rows.slice(0, length)
                    rows, count = rows.slice(length, rows.length), count + length

    def _by_directory(self, batch: Column) -> Iterator[tuple[str, Column]]:
        if not (names := self._layout.partition_columns):
            yield "", batch
            return
        rows, length = StructColumn(batch.children[: -len(names)], batch.length), batch.length
        keys = [filled(column, STRING)[1] for column in batch.children[-len(names) :]]
        is_same = np.logical_and.reduce(
            [vectors.equal_texts(key.slice(1, length), key.slice(0, length - 1)) for key in keys]
        )
        starts = np.flatnonzero(np.append(True, ~is_same))
        values = zip(*[key.take(starts).to_list() for key in keys], strict=True)
        for start, stop, texts in zip(starts.tolist(), [*starts[1:].tolist(), length], values, strict=True):
            yield (
                "".join([f"{directory_name(*pair)}/" for pair in zip(names, texts, strict=True)]),
                rows.slice(start, stop),
            )

    def can_finish(self, receipts: Sequence[Written]) -> bool:
        return not self._missing(self._pending(_merged(receipts))) and (
            self.is_committed(receipts) or self._has_begun()
        )

    def is_committed(self, receipts: Sequence[Written]) -> bool:
        written = _merged(receipts)
        is_marked = self._store.find(f"{self._target}/_SUCCESS") is not None
        return is_marked and not self._pending(written) and not self._replaced(written)

    def _has_begun(self) -> bool:
        return self._store.find(self._staging) is not None

    def _pending(self, written: Written) -> Written:
        """The files that aren't in their places yet."""
        directories = {posixpath.dirname(f"{self._target}/{name}") for name in written}
        sizes = {path: size for directory in directories for path, size in self._sizes(directory).items()}
        return {name: each for name, each in written.items() if sizes.get(f"{self._target}/{name}") != each.nbytes}

    def _missing(self, pending: Written) -> list[int]:
        return self._lost(list(pending.values()))

    def _replaced(self, written: Written) -> list[str]:
        """The files that must go. Among them are those of an earlier run of this very save."""
        if self._mode == "append" and not self._is_resumable:
            return []
        kept = {f"{self._target}/{name}" for name in [*written, "_SUCCESS"]}
        directories = {posixpath.dirname(f"{self._target}/{name}") for name in written if self._mode == "dynamic"}
        return [
            path
            for file in self._files_in(self._target)
            if (path := file.path) not in kept
            and (self._mode == "overwrite" or self._token in file.name or posixpath.dirname(path) in directories)
        ]

    def _files_in(self, path: str) -> Iterator[File]:
        pending = [found] if (found := self._store.find(path)) else []
        while pending:
            if not (file := pending.pop()).is_directory:
                yield file
            elif not (self._store is LOCAL and os.path.islink(file.path)):
                pending += self._store.children(file.path)

    def commit(self, receipts: Sequence[Written]) -> None:
        written = _merged(receipts)
        with self._reporting():
            staged = self._sizes(self._attempts)
            pending = self._pending(written) | {name: each for name, each in written.items() if each.attempt in staged}
            if lost := self._missing(pending):
                raise OutputError(f"Cannot save {self}: partition {lost[0]} was written, but is missing or cut short.")
            if len(pending) == len(written):
                self._refuse_existing()
            if (
                self._mode in ("error", "overwrite")
                and self._store.renames_directories
                and len(pending) == len(written)
            ):
                self._move_in(written, finished := f"{self._staging}/_finished")
                self._swap_in(finished)
            else:
                self._move_in(pending, self._target)
                for path in self._replaced(written):
                    self._store.remove(path)
        if self._mode in ("append", "dynamic"):
            self.abort()  # Other saves may be under way, so their files stay.
        else:
            self._sweep()

    def _move_in(self, written: Written, directory: str) -> None:
        targets = {each.attempt: f"{directory}/{name}" for name, each in written.items()}
        try:
            for parent in {directory, *map(posixpath.dirname, targets.values())}:
                self._store.make_directories(parent)
            self._store.move(targets)
            with suppress(FileExistsError):
                self._store.create(f"{directory}/_SUCCESS").close()
        except BaseException:
            for path in targets.values():
                with suppress(OSError):
                    self._store.remove(path)
            raise


def _merged(receipts: Sequence[Written]) -> Written:
    return {name: receipt for written in receipts for name, receipt in written.items()}
