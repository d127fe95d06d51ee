"""Saving and loading stages, in the format of `storage`, and what a model knows of its training."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Self

from firesteel.io.listing import Location
from firesteel.io.stores import Settings
from firesteel.ml.param import Identifiable, Params

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext
    from firesteel.sql import SparkSession

__all__ = [
    "DefaultParamsReadable", "DefaultParamsReader", "DefaultParamsWritable", "DefaultParamsWriter",
    "HasTrainingSummary", "Identifiable", "MLReadable", "MLReader", "MLWritable", "MLWriter",
]  # fmt: skip


class BaseReadWrite:
    _session: SparkSession | None = None

    def session(self, sparkSession: SparkSession) -> Self:
        self._session = sparkSession
        return self

    @property
    def sparkSession(self) -> SparkSession:
        from firesteel.sql import SparkSession

        return self._session or SparkSession.builder.getOrCreate()

    @property
    def sc(self) -> SparkContext:
        return self.sparkSession.sparkContext

    def _store_settings(self, path: str) -> Settings:
        # A local path needs no ranks to be started.
        return self.sc._hadoop_settings() if "://" in path else {}


class MLWriter(BaseReadWrite):
    shouldOverwrite = False

    def overwrite(self) -> Self:
        self.shouldOverwrite = True
        return self

    def save(self, path: Location) -> None:
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        raise NotImplementedError(f"{type(self).__name__} must implement saveImpl()")


class DefaultParamsWriter(MLWriter):
    def __init__(self, instance: Params) -> None:
        self.instance = instance

    def saveImpl(self, path: str) -> None:
        from firesteel.ml import storage

        storage.save(self.instance, path, self._store_settings(path), self.shouldOverwrite)


class MLReader(BaseReadWrite):
    def load(self, path: Location) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement load()")


class DefaultParamsReader(MLReader):
    def __init__(self, cls: type) -> None:
        self.cls = cls

    def load(self, path: Location) -> Any:
        from firesteel.ml import storage

        path = os.fspath(path)
        stage = storage.load(path, self._store_settings(path), lambda: self.sparkSession)
        if not isinstance(stage, self.cls):
            raise TypeError(f"{path} holds a {type(stage).__name__}, not a {self.cls.__name__}")
        return stage


class MLWritable:
    def write(self) -> MLWriter:
        raise NotImplementedError(f"{type(self).__name__} must implement write()")

    def save(self, path: Location) -> None:
        self.write().save(path)


class MLReadable:
    @classmethod
    def read(cls) -> MLReader:
        raise NotImplementedError(f"{cls.__name__} must implement read()")

    @classmethod
    def load(cls, path: Location) -> Self:
        stage: Self = cls.read().load(path)
        return stage


class DefaultParamsWritable(MLWritable):
    def write(self) -> MLWriter:
        if not isinstance(self, Params):
            raise TypeError(f"{type(self).__name__} must be a Params to be DefaultParamsWritable")
        return DefaultParamsWriter(self)


class DefaultParamsReadable(MLReadable):
    @classmethod
    def read(cls) -> MLReader:
        return DefaultParamsReader(cls)


class Saved(DefaultParamsReadable, DefaultParamsWritable):
    """Each of our stages. Its parameters and `_learned` attributes are saved; loading skips its `__init__`."""

    _learned: tuple[str, ...] = ()


class HasTrainingSummary:
    """A model that was loaded has none."""

    _summary: Any = None

    @property
    def hasSummary(self) -> bool:
        return self._summary is not None

    @property
    def summary(self) -> Any:
        if self._summary is None:
            raise RuntimeError(f"No training summary available for this {type(self).__name__}")
        return self._summary
