"""Stores behind URLs, through pyarrow.fs."""

import io
import posixpath
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

import pyarrow.fs

from firesteel.errors import InputError
from firesteel.io.stores import File, Settings

S3_SCHEMES = ("s3", "s3a", "s3n")
S3_OPTIONS = {
    "access.key": "access_key",
    "secret.key": "secret_key",
    "session.token": "session_token",
    "endpoint": "endpoint_override",
    "endpoint.region": "region",
    "assumed.role.arn": "role_arn",
}
S3_COPY_LIMIT = 5 << 30
"""The largest object that S3 copies by itself."""

Options = tuple[tuple[str, Any], ...]


def s3_options(bucket: str, settings: Settings) -> Options:
    def setting(key: str) -> str:
        return settings.get(f"fs.s3a.bucket.{bucket}.{key}", settings.get(f"fs.s3a.{key}", ""))

    options: dict[str, Any] = {option: setting(key) for key, option in S3_OPTIONS.items() if setting(key)}
    if setting("connection.ssl.enabled").lower() == "false":
        options["scheme"] = "http"
    if setting("path.style.access").lower() == "false":
        options["force_virtual_addressing"] = True
    if setting("aws.credentials.provider").endswith(".AnonymousAWSCredentialsProvider"):
        options["anonymous"] = True
    return tuple(options.items())


@cache
def connect(scheme: str, authority: str, options: Options) -> Any:
    """One client for each store in each process."""
    if scheme in S3_SCHEMES:
        return pyarrow.fs.S3FileSystem(**dict(options))
    return pyarrow.fs.FileSystem.from_uri(f"{scheme}://{authority}/")[0]


class RemoteStore:
    """A bucket or an HDFS cluster. Paths start at its root, with a slash."""

    open_cost = 1 << 20

    def __init__(self, scheme: str, authority: str, options: Options) -> None:
        self.prefix = f"{scheme}://{authority}"
        self.renames_directories = scheme not in S3_SCHEMES
        self._address = (scheme, authority, options)
        self._root = authority if scheme in S3_SCHEMES else ""

    @classmethod
    def at(cls, scheme: str, authority: str, settings: Settings) -> "RemoteStore":
        if scheme in S3_SCHEMES:
            if "@" in authority:
                raise InputError("Keys in an S3 URL would end up in logs. Set spark.hadoop.fs.s3a.access.key instead.")
            return cls(scheme, authority, s3_options(authority, settings))
        if scheme in ("hdfs", "viewfs"):
            return cls(scheme, authority or "default", ())
        if scheme == "file":
            raise InputError(f"file://{authority} names a host. A local URL has three slashes: file:///{authority}")
        raise InputError(f"The URL scheme {scheme}:// is not supported. Use a path, file://, s3://, s3a:// or hdfs://.")

    @property
    def _client(self) -> Any:
        return connect(*self._address)

    def _file(self, info: Any) -> File:
        path = self.absolute(info.path.removeprefix(self._root))
        return File(self, path, info.size or 0, info.mtime_ns or 0, info.type == pyarrow.fs.FileType.Directory)

    def absolute(self, path: str) -> str:
        return posixpath.normpath("/" + path.lstrip("/"))

    def find(self, path: str) -> File | None:
        info = self._client.get_file_info(self._root + path)
        return None if info.type == pyarrow.fs.FileType.NotFound else self._file(info)

    def names(self, path: str) -> list[str]:
        return [file.name for file in self.children(path)]

    def children(self, path: str) -> list[File]:
        return [self._file(info) for info in self._client.get_file_info(pyarrow.fs.FileSelector(self._root + path))]

    def open(self, path: str) -> BinaryIO:
        # Every read is a request, so they are made large.
        return io.BufferedReader(_Download(self._client.open_input_file(self._root + path)), 4 << 20)

    def create(self, path: str) -> BinaryIO:
        return self._client.open_output_stream(self._root + path, compression=None)

    def sync(self, file: BinaryIO) -> None:
        """Closing a remote file already makes it durable."""

    def make_directories(self, path: str) -> None:
        if self.renames_directories:  # an object store needs none
            self._client.create_dir(self._root + path)

    def move(self, targets: Mapping[str, str]) -> None:
        with ThreadPoolExecutor(16) as pool:  # each is a request that mostly waits
            list(pool.map(self._move, targets, targets.values()))

    def _move(self, source: str, target: str) -> None:
        client, source, target = self._client, self._root + source, self._root + target
        if self.renames_directories:
            client.move(source, target)
        elif client.get_file_info(source).size <= S3_COPY_LIMIT:
            client.copy_file(source, target)
        else:
            pyarrow.fs.copy_files(source, target, client, client, chunk_size=16 << 20)

    def remove(self, path: str) -> None:
        self._client.delete_file(self._root + path)

    def remove_tree(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._client.delete_dir(self._root + path)


class _Download(io.RawIOBase):
    """An Arrow file with the standard library's interface, in which a position past the end is allowed."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size())[whence]
        return self._position

    def readall(self) -> bytes:
        return self.read(max(0, self._file.size() - self._position))

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._file.size():
            return 0
        self._file.seek(self._position)
        count: int = self._file.readinto(buffer)
        self._position += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
