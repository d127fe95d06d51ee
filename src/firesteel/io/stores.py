"""Where files live: the few operations that the formats need, on local disks and behind URLs."""

import errno
import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from typing import BinaryIO, NamedTuple, Protocol

from firesteel.errors import InputError

Settings = Mapping[str, str]
"""Hadoop's configuration keys, without Spark's `spark.hadoop.` prefix."""


def setting(settings: Settings, keys: tuple[str, ...], default: str = "") -> str:
    """The value under the first of a setting's names that has one."""
    return next((settings[key] for key in keys if key in settings), default)


class File(NamedTuple):
    """A file or directory, as it was when listed."""

    store: "Store"
    path: str
    size: int
    modified: int
    is_directory: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def url(self) -> str:
        return self.store.prefix + self.path

    def __str__(self) -> str:
        return self.url.removeprefix(LocalStore.prefix)


class Store(Protocol):
    prefix: str
    """What turns a path into a URL."""
    open_cost: int
    """The bytes that could be read in the time it takes to open a file."""
    renames_directories: bool

    def absolute(self, path: str) -> str: ...
    def find(self, path: str) -> File | None: ...
    def names(self, path: str) -> list[str]: ...
    def children(self, path: str) -> list[File]: ...
    def open(self, path: str) -> BinaryIO: ...
    def create(self, path: str) -> BinaryIO: ...
    def sync(self, file: BinaryIO) -> None: ...
    def make_directories(self, path: str) -> None: ...
    def move(self, targets: Mapping[str, str]) -> None: ...
    def remove(self, path: str) -> None: ...
    def remove_tree(self, path: str) -> None: ...


class LocalStore:
    """Anything mounted, shared file systems included."""

    prefix = "file:"
    open_cost = 32 << 10
    renames_directories = True

    def __reduce__(self) -> str:
        return "LOCAL"

    def absolute(self, path: str) -> str:
        # Not abspath: it would collapse "link/..", which the kernel resolves differently.
        whole = path if path.startswith("/") else f"{os.getcwd()}/{path}"
        parts = [part for part in whole.split("/") if part not in ("", ".")]
        if ".." in parts:
            climbed = len(parts) - parts[::-1].index("..")
            return os.path.join(os.path.realpath("/" + "/".join(parts[:climbed])), *parts[climbed:])
        return "/" + "/".join(parts)

    def find(self, path: str) -> File | None:
        try:
            found = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            # A dangling link is kept, so that reading it fails rather than skips it.
            return File(self, path, 0, 0) if os.path.islink(path) else None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:  # as a pattern with many alternatives is
                return None
            raise
        return File(self, path, found.st_size, found.st_mtime_ns, stat.S_ISDIR(found.st_mode))

    def names(self, path: str) -> list[str]:
        return os.listdir(path)

    def children(self, path: str) -> list[File]:
        return [file for name in self.names(path) if (file := self.find(os.path.join(path, name)))]

    def open(self, path: str) -> BinaryIO:
        # Without O_NONBLOCK, opening a named pipe waits for a writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise InputError(f"{path} is a pipe or a device, which ranks cannot share. Copy it to a file first.")
        os.set_blocking(descriptor, True)
        return open(descriptor, "rb", buffering=4096)

    def create(self, path: str) -> BinaryIO:
        return open(path, "xb")

    def sync(self, file: BinaryIO) -> None:
        file.flush()
        os.fsync(file.fileno())

    def make_directories(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def move(self, targets: Mapping[str, str]) -> None:
        for source, target in targets.items():
            os.rename(source, target)

    def remove(self, path: str) -> None:
        os.remove(path)

    def remove_tree(self, path: str) -> None:
        import shutil

        # Moved first, so that a task that is still running cannot add a file behind the removal.
        with suppress(OSError):
            os.rename(path, doomed := path + "~")
            path = doomed
        shutil.rmtree(path, ignore_errors=True)


LOCAL = LocalStore()


def locate(location: str, settings: Settings) -> tuple[Store, str]:
    """The store that a path or URL names, and the path within it. As in Hadoop, `%` is not an escape."""
    if local := re.match(r"file:(//(localhost)?(?=/)|(?!//))", location, re.IGNORECASE):
        return LOCAL, location[local.end() :]
    if url := re.match(r"([A-Za-z][\w+.-]*)://([^/]*)", location):
        from firesteel.io.remote import RemoteStore

        return RemoteStore.at(url[1].lower(), url[2], settings), location[url.end() :]
    return LOCAL, location
