"""What the driver shares with tasks: broadcast values, accumulators and files."""

from __future__ import annotations

import importlib
import os
import pickle
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from firesteel.errors import FiresteelError, PathNotFound
from firesteel.plan.stage import JobFile
from firesteel.rdd.context_base import ContextBase
from firesteel.shared.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from firesteel.shared.broadcast import Broadcast
from firesteel.shared.files import SparkFiles
from firesteel.transport import job


class Sharing(ContextBase):
    PACKAGE_EXTENSIONS = (".zip", ".egg", ".jar")

    def _begin(self, py_files: list[str]) -> None:
        super()._begin(py_files)
        self.listFiles: list[str] = []
        self.listArchives: list[str] = []
        self._root = Path(job.current().root(), f"files-{os.urandom(4).hex()}")
        self._root.mkdir()
        SparkFiles.root = str(self._root)
        self._undo.callback(self._remove_files)
        for path in self._conf._list("spark.files"):
            self.addFile(path)
        for path in self._conf._list("spark.archives"):
            self.addArchive(path)
        for path in [*py_files, *self._conf._list("spark.submit.pyFiles")]:
            self.addPyFile(path)

    def broadcast(self, value: Any) -> Broadcast:
        """NumPy arrays in the value are shared by the ranks of a node."""
        scheduler = self._scheduler
        buffers: list[pickle.PickleBuffer] = []
        pickled = cloudpickle.dumps(value, buffer_callback=buffers.append)

        def release(id: int) -> None:
            scheduler.inventory.drop_broadcast(id)

        broadcast = Broadcast(value, (pickled, [bytes(buffer.raw()) for buffer in buffers]), release)
        weakref.finalize(broadcast, release, broadcast.id)
        return broadcast

    def accumulator(self, value: Any, accum_param: AccumulatorParam | None = None) -> Accumulator:
        if accum_param is None:
            kind = next((kind for kind in (int, float, complex) if isinstance(value, kind)), None)
            if kind is None:
                raise TypeError(f"An accumulator of {type(value).__name__} needs an AccumulatorParam")
            accum_param = AddingAccumulatorParam(kind())
        return Accumulator(value, accum_param)

    def addFile(self, path: str, recursive: bool = False) -> None:
        self._share(path, self.listFiles, list(self._read(path, recursive)))

    def addPyFile(self, path: str) -> None:
        """A module, an archive of modules, or a directory of them."""
        files = [file._replace(importable=True) for file in self._read(path, recursive=True)]
        self._share(path, self.listFiles, files)
        sys.path[1:1] = {file.import_root(self._root) for file in files}.difference(sys.path)
        importlib.invalidate_caches()

    def addArchive(self, path: str) -> None:
        """Unpacked into a directory of the archive's name, or of the name after a `#`."""
        location, _, alias = os.fspath(path).partition("#")
        (archive,) = self._read(location, recursive=False)
        files = [JobFile(f"{alias or archive.name}/{name}", content, False) for name, content in _unpacked(archive)]
        self._share(path, self.listArchives, files)

    def _read(self, location: str, recursive: bool) -> Iterator[JobFile]:
        from firesteel.io.stores import locate

        location = os.fspath(location)
        if location.startswith(("http://", "https://", "ftp://")):
            from urllib.request import urlopen

            with urlopen(location, timeout=60) as response:
                yield JobFile(os.path.basename(location.partition("?")[0]), response.read(), False)
            return
        store, path = locate(location, self._conf._under("spark.hadoop."))
        if (top := store.find(store.absolute(path))) is None:
            raise PathNotFound(f"There is no file {location}")
        if top.is_directory and not recursive:
            raise IsADirectoryError(f"{location} is a directory; add it with addFile(path, recursive=True)")
        pending = [(top.name, top)]
        for name, file in pending:
            if file.is_directory:
                pending += [(f"{name}/{child.name}", child) for child in store.children(file.path)]
            else:
                with store.open(file.path) as stream:
                    yield JobFile(name, stream.read(), False)

    def _share(self, location: str, listing: list[str], files: list[JobFile]) -> None:
        known = {file.name: file.content for file in self._scheduler.files}
        for file in files:
            if not Path(os.path.normpath(self._root / file.name)).is_relative_to(self._root):
                raise FiresteelError(f"{location} names a file outside its own directory: {file.name}")
            if known.get(file.name, file.content) != file.content:
                raise FiresteelError(f"Can't add {location}: the job already has another file named {file.name}")
        for file in files:
            file.write_in(self._root)
        self._scheduler.files += [file for file in files if file.importable or file.name not in known]
        url = str(location) if "://" in str(location) else f"file:{os.path.abspath(location)}"
        listing += [] if url in listing else [url]

    def _remove_files(self) -> None:
        SparkFiles.root = None
        sys.path[:] = [entry for entry in sys.path if not str(entry).startswith(str(self._root))]
        if any(self._root.iterdir()):
            import shutil

            shutil.rmtree(self._root)
        else:
            self._root.rmdir()


def _unpacked(archive: JobFile) -> Iterator[tuple[str, bytes]]:
    import io
    import tarfile
    import zipfile

    if archive.name.lower().endswith((".zip", ".jar")):
        with zipfile.ZipFile(io.BytesIO(archive.content)) as zipped:
            yield from ((entry.filename, zipped.read(entry)) for entry in zipped.infolist() if not entry.is_dir())
    else:
        with tarfile.open(fileobj=io.BytesIO(archive.content)) as tar:
            yield from ((entry.name, stream.read()) for entry in tar if (stream := tar.extractfile(entry)))
