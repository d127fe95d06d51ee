"""The format of a saved stage: a directory that appears whole or not at all, and that holds no pickle.

`stage.json` has the format's version, and the stage's class, uid, parameters and `_learned` attributes. Those may be
numbers, strings, lists, tuples, dicts, arrays, vectors, matrices, DataFrames and other stages, nested in any way.
Arrays are in `arrays.npz`, and each DataFrame is a Parquet file.
"""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import InputError, PathNotFound
from firesteel.io.commit import DirectoryOutput, Receipt
from firesteel.io.stores import Settings, locate
from firesteel.ml.linalg import DenseMatrix, DenseVector, SparseMatrix, SparseVector
from firesteel.ml.param import Param, Params
from firesteel.sql.dataframe.base import DataFrameBase

if TYPE_CHECKING:
    from firesteel.sql import SparkSession

_FORMAT, _VERSION = "firesteel.ml", 1
_STAGE, _ARRAYS = "stage.json", "arrays.npz"
_OURS = ("firesteel.ml.", "firesteel.mllib.")
_PUBLIC = (
    "pipeline",
    "feature",
    "classification",
    "regression",
    "clustering",
    "recommendation",
    "evaluation",
    "tuning",
    "tree",
)

# The attributes that are a class's arguments.
_ARGUMENTS: dict[type, list[str]] = {
    DenseVector: ["values"],
    SparseVector: ["size", "indices", "values"],
    DenseMatrix: ["numRows", "numCols", "values", "isTransposed"],
    SparseMatrix: ["numRows", "numCols", "colPtrs", "rowIndices", "values", "isTransposed"],
}


class _Files(DirectoryOutput):
    """Named files, which the driver writes. What they replace is removed only once they are all written."""

    def __init__(self, path: str, settings: Settings, files: dict[str, bytes], replaces: bool) -> None:
        super().__init__(path, settings)
        self._files, self._replaces = files, replaces

    def _name(self, receipt: Receipt) -> str:
        return list(self._files)[receipt.partition]

    def _refuse_existing(self) -> None:
        if self._replaces:
            self._refuse_working_directory()
        else:
            super()._refuse_existing()

    def _move_in_place(self, finished: str) -> None:
        if self._replaces:
            self._swap_in(finished)
        else:
            super()._move_in_place(finished)

    def save(self) -> None:
        self.begin()
        try:
            receipts = [self._write_file(index, iter([data])) for index, data in enumerate(self._files.values())]
            if self._replaces and not self._store.renames_directories:
                self._store.remove_tree(self._target)
            self.commit(receipts)
        except BaseException:
            self.abort()
            raise


def save(stage: Params, path: str, settings: Settings, replaces: bool) -> None:
    encoder = _Encoder()
    document = {"format": _FORMAT, "version": _VERSION, "stage": encoder.stage(stage)}
    np.savez(arrays := io.BytesIO(), *encoder.arrays)
    files = {_STAGE: json.dumps(document).encode(), _ARRAYS: arrays.getvalue(), **encoder.tables}
    _Files(path, settings, files, replaces).save()


def load(path: str, settings: Settings, session: Callable[[], SparkSession]) -> Params:
    store, directory = locate(path, settings)
    directory = store.absolute(directory)

    def read(name: str) -> io.BytesIO:
        with store.open(f"{directory}/{name}") as file:
            return io.BytesIO(file.read())

    if not store.find(directory):
        raise PathNotFound(f"There is no saved model at {path}")
    if not store.find(f"{directory}/{_STAGE}"):
        raise InputError(f"{path} has no {_STAGE}, so Firesteel did not save it. Spark's saved models can't be read.")
    try:
        document = json.load(read(_STAGE))
        if (document["format"], document["version"]) != (_FORMAT, _VERSION):
            raise InputError(f"{path} has version {document['version']} of the format; this reads only {_VERSION}")
        return _Decoder(read, session).stage(document["stage"])
    except (ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"The saved model at {path} is damaged: {error!r}") from error


class _Encoder:
    """What JSON lacks becomes an object with one key, which says what it is."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.tables: dict[str, bytes] = {}

    def stage(self, stage: Params) -> dict[str, Any]:
        return {
            "module": _public_home(type(stage)),
            "class": type(stage).__qualname__,
            "uid": stage.uid,
            "params": {param.name: self.value(value) for param, value in stage._paramMap.items()},
            "defaults": {param.name: self.value(value) for param, value in stage._defaultParamMap.items()},
            "learned": {name: self.value(getattr(stage, name)) for name in getattr(stage, "_learned", ())},
        }

    def value(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list):
            return list(map(self.value, value))
        if isinstance(value, tuple):
            return {"tuple": self.value(list(value))}
        if isinstance(value, dict):
            return {"dict": [self.value(list(pair)) for pair in value.items()]}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if isinstance(value, Param):
            return {"param": [value.parent, value.name, value.doc]}
        if isinstance(value, Params):
            if not getattr(getattr(type(value), "write", None), "__module__", "").startswith(_OURS):
                raise ValueError(f"{value.uid} can't be saved within another stage unless it is DefaultParamsWritable")
            return {"stage": self.stage(value)}
        if isinstance(value, DataFrameBase):
            from pyarrow import parquet

            parquet.write_table(value._frame.toArrow(), file := io.BytesIO())
            self.tables[f"table-{len(self.tables)}.parquet"] = file.getvalue()
            return {"table": len(self.tables) - 1}
        for kind, names in _ARGUMENTS.items():
            if isinstance(value, kind):
                return {kind.__name__: [self.value(getattr(value, name)) for name in names]}
        raise TypeError(f"A {type(value).__name__} can't be saved: {value!r}")


class _Decoder:
    def __init__(self, read: Callable[[str], io.BytesIO], session: Callable[[], SparkSession]) -> None:
        self._read, self._session = read, session
        self._arrays = np.load(read(_ARRAYS), allow_pickle=False)

    def stage(self, saved: dict[str, Any]) -> Params:
        kind = _class_named(saved["module"], saved["class"])
        if kind.__module__.startswith(_OURS):
            Params.__init__(stage := kind.__new__(kind))
        else:
            stage = kind()
        stage._resetUid(saved["uid"])
        stage._defaultParamMap |= {stage.getParam(name): self.value(each) for name, each in saved["defaults"].items()}
        stage._set(**{name: self.value(each) for name, each in saved["params"].items()})
        for name in getattr(stage, "_learned", ()):
            setattr(stage, name, self.value(saved["learned"][name]))
        return stage

    def value(self, saved: Any) -> Any:
        if not isinstance(saved, dict):
            return list(map(self.value, saved)) if isinstance(saved, list) else saved
        ((tag, content),) = saved.items()
        match tag:
            case "stage":
                return self.stage(content)
            case "array":
                return self._arrays[f"arr_{content}"]
            case "tuple":
                return tuple(self.value(content))
            case "dict":
                return dict(self.value(content))
            case "param":
                parent = Params._dummy()
                parent.uid = content[0]
                return Param(parent, *content[1:])
            case "table":
                from pyarrow import parquet

                return self._session().createDataFrame(parquet.read_table(self._read(f"table-{int(content)}.parquet")))
        return {kind.__name__: kind for kind in _ARGUMENTS}[tag](*self.value(content))


def _public_home(kind: type) -> str:
    """Our classes are saved under the names that users import, which stay as they are when the code moves."""
    if not kind.__module__.startswith(_OURS):
        return kind.__module__
    modules = [f"{package}{name}" for package in _OURS for name in _PUBLIC if find_spec(f"{package}{name}")]
    return next(
        (name for name in modules if getattr(import_module(name), kind.__name__, None) is kind), kind.__module__
    )


def _class_named(module: str, name: str) -> type[Params]:
    """A file must not make anyone else's code be imported."""
    found: Any = import_module(module) if module.startswith(_OURS) else sys.modules.get(module)
    for part in name.split("."):
        # Anyone else's module might import on being asked for a name.
        found = getattr(found, part, None) if module.startswith(_OURS) else getattr(found, "__dict__", {}).get(part)
    if not (isinstance(found, type) and issubclass(found, Params)):
        raise InputError(f"The saved model has a {module}.{name}. Import or define that class before loading it.")
    return found
