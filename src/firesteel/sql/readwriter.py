"""`spark.read` and `df.write`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from firesteel.errors import AnalysisException, PySparkTypeError
from firesteel.io.listing import Location
from firesteel.sql.settings import setting
from firesteel.sql.types import DataType, StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

Paths = Location | Sequence[Location]


class _Configurable:
    def __init__(self) -> None:
        self._format = setting("spark.sql.sources.default") or "parquet"
        self._options: dict[str, Any] = {}

    def format(self, source: str) -> Self:
        self._format = source
        return self

    def option(self, key: str, value: Any) -> Self:
        self._options = {name: old for name, old in self._options.items() if name.lower() != key.lower()}
        self._options[key] = value
        return self

    def options(self, **options: Any) -> Self:
        for key, value in options.items():
            self.option(key, value)
        return self

    def _given(self, **options: Any) -> Self:
        return self.options(**{key: value for key, value in options.items() if value is not None})

    def _path_and_options(self) -> tuple[Any, dict[str, Any]]:
        path = next((value for key, value in self._options.items() if key.lower() == "path"), None)
        return path, {key: value for key, value in self._options.items() if key.lower() != "path"}


class DataFrameReader(_Configurable):
    """The formats and their options are in docs/tables.md. Unlike in Spark, an unknown option is an error."""

    def __init__(self, spark: SparkSession) -> None:
        super().__init__()
        self._session = spark
        self._schema: StructType | None = None

    def schema(self, schema: StructType | str) -> Self:
        parsed = DataType.fromDDL(schema) if isinstance(schema, str) else schema
        if not isinstance(parsed, StructType):
            raise PySparkTypeError(f"A schema is a StructType, or text such as 'id INT, name STRING', not {schema!r}")
        self._schema = parsed
        return self

    def load(
        self,
        path: Paths | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: Any,
    ) -> DataFrame:
        from firesteel.sql.dataframe import DataFrame
        from firesteel.sql.tables.files import FileTable

        self.format(format or self._format)._given(**options)
        if schema is not None:
            self.schema(schema)
        named, others = self._path_and_options()
        if (path := named if path is None else path) is None:
            raise AnalysisException("[UNABLE_TO_INFER_SCHEMA] load() needs a path")
        paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
        table = FileTable(self._session.sparkContext, self._format, paths, self._schema, others)
        return DataFrame(self._session, table.scan())

    def parquet(self, *paths: Location, **options: Any) -> DataFrame:
        return self.load(paths, "parquet", **options)

    def text(self, paths: Paths, **options: Any) -> DataFrame:
        return self.load(paths, "text", **options)
