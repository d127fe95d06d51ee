"""The output directory: tasks write into a hidden sibling, and the driver renames it when all have finished."""

from __future__ import annotations

import errno
import os
import posixpath
import time
from binascii import crc32
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from firesteel.errors import OutputError, OutputExists
from firesteel.io.codecs import Bytes
from firesteel.io.listing import STAGING_MARK, Location
from firesteel.io.stores import LOCAL, File, Settings, locate

if TYPE_CHECKING:
    from firesteel.columns import Stream


class Receipt(NamedTuple):
    partition: int
    attempt: str
    nbytes: int


class StagedOutput:
    """The hidden sibling, and the files that tasks write there."""

    def __init__(self, path: Location, settings: Settings | None = None) -> None:
        if not (location := os.fspath(path)):
            raise OutputError("The output path is empty.")
        self._store, inside = locate(location, settings or {})
        self._target = self._store.absolute(inside)
        self._parent, name = posixpath.split(self._target)
        self._staging_prefix = f".{name[:40]}{STAGING_MARK}{crc32(os.fsencode(name)):08x}-"
        # Tokens sort by time, so that files appended to a table are read in the same order in every run.
        token = f"{time.time_ns() // 1000:013x}{os.urandom(4).hex()}"
        self.staging = posixpath.join(self._parent, self._staging_prefix + token), os.uname().nodename

    @property
    def staging(self) -> tuple[str, str]:
        return self._staging, self._driver_host

    @staging.setter
    def staging(self, staging: tuple[str, str]) -> None:
        self._staging, self._driver_host = staging
        self._attempts = self._staging + "/_attempts"

    def __str__(self) -> str:
        return str(File(self._store, self._target, 0, 0))

    def exists(self) -> bool:
        return self._store.find(self._target) is not None

    def holds(self, url: str) -> bool:
        """Whether a file is within the output."""
        path = url.removeprefix("file://")
        if self._store is LOCAL:
            return f"{os.path.realpath(path)}/".startswith(posixpath.join(os.path.realpath(self._target), ""))
        return path.startswith(f"{self._store.prefix}{self._target}/")

    @property
    def _token(self) -> str:
        """In the name of each of this save's files, so that no two saves' clash."""
        return self._staging.rpartition("-")[2]

    def begin(self) -> bool:
        with self._reporting():
            self._refuse_existing()
            had_begun = self._store.find(self._attempts) is not None
            self._store.make_directories(self._attempts)
        return had_begun

    def _lost(self, receipts: Sequence[Receipt]) -> list[int]:
        sizes = self._sizes(self._attempts)
        return [receipt.partition for receipt in receipts if sizes.get(receipt.attempt) != receipt.nbytes]

    def _sizes(self, directory: str) -> dict[str, int]:
        found = self._store.find(directory)
        return (
            {file.path: file.size for file in self._store.children(directory)} if found and found.is_directory else {}
        )

    def _write_file(self, index: int, chunks: Iterator[Bytes]) -> Receipt:
        attempt, nbytes = f"{self._attempts}/{index}-{os.urandom(6).hex()}", 0
        with self._reporting():
            file = self._store.create(attempt)
        try:
            # The user's functions run as the chunks are made, and their OSErrors must keep their class.
            for chunk in chunks:
                with self._reporting():
                    file.write(chunk)
                nbytes += len(chunk)
            with self._reporting():
                if os.uname().nodename != self._driver_host:
                    self._store.sync(file)  # this node may die with the data still in its cache
                file.close()
        except BaseException:
            with suppress(OSError):
                file.close()
            raise
        return Receipt(index, attempt, nbytes)

    def abort(self) -> None:
        with suppress(OSError):  # the failure that led here is the one to report
            self._store.remove_tree(self._staging)

    def _swap_in(self, finished: str) -> None:
        if not self.exists():
            self._store.move({finished: self._target})
            return
        # Not within the staging directory, which a later save would sweep away if this process died in between.
        old = f"{self._parent}/.{posixpath.basename(self._target)[:40]}.replaced-{self._token}"
        self._store.move({self._target: old})
        try:
            self._store.move({finished: self._target})
        except BaseException:
            if not self.exists():
                self._store.move({old: self._target})
            raise
        self._store.move({old: f"{self._staging}/_replaced"})

    def _refuse_working_directory(self) -> None:
        if self.holds(os.getcwd()):
            raise OutputError(f"Cannot overwrite {self}, as the working directory would go with it. Save below it.")

    def _sweep(self) -> None:
        """Any other save to this path was killed, or can now only fail, so its files go with ours."""
        self.abort()
        with suppress(OSError):
            for name in self._store.names(self._parent):
                if name.startswith(self._staging_prefix):
                    self._store.remove_tree(posixpath.join(self._parent, name))

    def _refuse_existing(self) -> None:
        if self._store.find(self._target):
            raise OutputExists(f"Output directory {self} already exists. Remove it, or save to another path.")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OutputError:
            raise
        except OSError as error:
            cause = error.strerror or str(error)
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                cause += ". Free some space, save elsewhere, or compress the output"
            elif error.errno == errno.ENOENT:
                cause = f"its directory is missing on {os.uname().nodename}. Every node must see the output path"
            raise OutputError(f"Cannot save {self}: {cause}.") from None


class DirectoryOutput(StagedOutput):
    """All of an Output with a file for each partition but the format, which is `_encode`."""

    suffix = ""
    part_prefix = "part-"

    def _encode(self, stream: Stream) -> Iterator[Bytes]:
        """One part file's bytes. A chunk need only stay valid until the next is asked for."""
        raise NotImplementedError

    def _name(self, receipt: Receipt) -> str:
        return f"{self.part_prefix}{receipt.partition:05}{self.suffix}"

    def write(self, index: int, stream: Stream) -> Receipt:
        return self._write_file(index, self._encode(stream))

    def can_finish(self, receipts: Sequence[Receipt]) -> bool:
        return self.is_committed(receipts) or (bool(receipts) and not self._lost(receipts))

    def is_committed(self, receipts: Sequence[Receipt]) -> bool:
        expected = {f"{self._target}/{self._name(receipt)}": receipt.nbytes for receipt in receipts}
        return self._sizes(self._target).items() >= (expected | {self._target + "/_SUCCESS": 0}).items()

    def commit(self, receipts: Sequence[Receipt]) -> None:
        if sorted(receipt.partition for receipt in receipts) != list(range(len(receipts))):
            raise OutputError(f"Cannot save {self}: it needs exactly one receipt for each partition.")
        store = self._store
        with self._reporting():
            if lost := self._lost(receipts):
                raise OutputError(f"Cannot save {self}: partition {lost[0]} was written, but is missing or cut short.")
            self._refuse_existing()
            if store.renames_directories:
                self._assemble(receipts, finished := self._staging + "/_finished")
                self._move_in_place(finished)
            else:
                try:
                    self._assemble(receipts, self._target)
                except BaseException:
                    store.remove_tree(self._target)
                    raise
        self._sweep()

    def _move_in_place(self, finished: str) -> None:
        self._store.move({finished: self._target})

    def _assemble(self, receipts: Sequence[Receipt], directory: str) -> None:
        self._store.make_directories(directory)
        self._store.move({receipt.attempt: f"{directory}/{self._name(receipt)}" for receipt in receipts})
        self._store.create(directory + "/_SUCCESS").close()
