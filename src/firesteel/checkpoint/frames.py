"""The format of every checkpoint file and journal: a header with the version, then checksummed frames.

A frame is one value: a pickle of its structure, followed by its arrays as they are in memory. Nothing is unpickled
before the file's owner, its version and the frame's checksum have been checked.
"""

from __future__ import annotations

import os
import pickle
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from zlib_ng.zlib_ng import crc32

from firesteel.checkpoint import UNFINISHED
from firesteel.errors import CheckpointDamaged, CheckpointRefused

VERSION = 1
_BUFFER_BYTES = 256 << 10
_MAGIC = b"FIRESTEEL\r\n\x1a"
# The magic, the version and its checksum.
_HEADER = struct.Struct("<12sII")
# The number of parts, and a checksum of their sizes and bytes, which follow.
_FRAME = struct.Struct("<II")


def header(version: int = VERSION) -> bytes:
    return _HEADER.pack(_MAGIC, version, crc32(version.to_bytes(4, "little")))


def create(path: str) -> BinaryIO:
    file = open(path, "xb", _BUFFER_BYTES, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    file.write(header())
    return file


@contextmanager
def writing(path: str, is_durable: bool) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all. A durable one outlasts a crash of this machine."""
    temporary = f"{path}-{os.urandom(4).hex()}{UNFINISHED}"
    try:
        with create(temporary) as file:
            yield file
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def write(file: BinaryIO, value: Any) -> None:
    buffers: list[pickle.PickleBuffer] = []
    structure = pickle.dumps(value, 5, buffer_callback=buffers.append)
    parts = [memoryview(structure), *[buffer.raw() for buffer in buffers]]
    sizes = struct.pack(f"<{len(parts)}Q", *map(len, parts))
    file.writelines([_FRAME.pack(len(parts), _checksum(sizes, parts)) + sizes, *parts])


def _checksum(sizes: bytes | bytearray, parts: list[Any]) -> int:
    checksum = crc32(sizes)
    for part in parts:
        checksum = crc32(part, checksum)
    return checksum


def check_owner(path: str, status: os.stat_result) -> None:
    if status.st_uid != os.geteuid():
        raise CheckpointRefused(f"{path} belongs to another user, and reading it could run their code")


class Reader:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self._file = open(path, "rb")  # noqa: SIM115
        except FileNotFoundError:
            raise CheckpointDamaged(path, f"is missing on {os.uname().nodename}") from None
        try:
            self._check_header()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @property
    def position(self) -> int:
        return self._file.tell()

    def read(self) -> Any:
        count, checksum = _FRAME.unpack(self._take(_FRAME.size))
        sizes = self._take(8 * count)
        parts = [self._take(size) for size in struct.unpack(f"<{count}Q", sizes)]
        if not parts or _checksum(sizes, parts) != checksum:
            raise CheckpointDamaged(self._path, "is corrupt")
        return pickle.loads(parts[0], buffers=parts[1:])

    def _check_header(self) -> None:
        status = os.fstat(self._file.fileno())
        check_owner(self._path, status)
        self._left = status.st_size
        found = self._take(_HEADER.size)
        version = _HEADER.unpack(found)[1]
        if found != header(version):
            raise CheckpointDamaged(self._path, "is corrupt")
        if version != VERSION:
            raise CheckpointRefused(f"{self._path} has format {version}, but this Firesteel reads format {VERSION}")

    def _take(self, size: int) -> bytearray:
        # A corrupt size must not be allocated.
        if size > self._left or self._file.readinto(part := bytearray(size)) < size:
            raise CheckpointDamaged(self._path, "is cut short")
        self._left -= size
        return part
