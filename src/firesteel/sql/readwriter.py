"""`spark.read` and `df.write`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NoReturn, Self

from firesteel.errors import AnalysisException, IllegalArgumentException, NeedsJvm, NotSupportedYet, PySparkTypeError
from firesteel.io.listing import Location
from firesteel.rdd.rdd import RDD
from firesteel.sql.settings import setting
from firesteel.sql.types import DataType, StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

Paths = Location | Sequence[Location]
Option = str | bool | int | float | None

_MODES = {"error": "error", "errorifexists": "error", "default": "error"} | {
    mode: mode for mode in ("append", "overwrite", "ignore")
}

# The options that each method also takes by position, after its named parameters.
_FILES = "pathGlobFilter recursiveFileLookup modifiedBefore modifiedAfter"
_READ_POSITIONS = {
    "csv": "sep encoding quote escape comment header inferSchema ignoreLeadingWhiteSpace",
    "json": "primitivesAsString prefersDecimal allowComments allowUnquotedFieldNames allowSingleQuotes",
    "orc": f"mergeSchema {_FILES}",
    "text": f"wholetext lineSep {_FILES}",
}
_WRITE_POSITIONS = {
    "csv": "mode compression sep quote escape header nullValue escapeQuotes quoteAll dateFormat timestampFormat",
    "json": "mode compression dateFormat timestampFormat lineSep encoding ignoreNullFields",
    "orc": "mode partitionBy compression",
    "parquet": "mode partitionBy compression",
    "text": "compression lineSep",
}


def _named(positions: str, values: Sequence[Any]) -> dict[str, Any]:
    if len(values) > len(names := positions.split()):
        raise PySparkTypeError(f"Pass the options after {names[-1]} by name")
    return dict(zip(names, values, strict=False))


def _names(columns: Sequence[Any]) -> list[str]:
    names = [name for each in columns for name in (each if isinstance(each, list | tuple) else [each])]
    if not all(isinstance(name, str) for name in names):
        raise PySparkTypeError(f"Expected the names of columns, not {names!r}")
    return names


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

    def jdbc(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NeedsJvm("JDBC needs a JVM; use pandas' read_sql and to_sql, with createDataFrame and toPandas")

    def xml(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotSupportedYet("XML is not supported; parse it in a function of wholeTextFiles, or convert it to JSON")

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
        return self._load(path, format or self._format, schema, options)

    def _load(
        self, path: Paths | RDD | None, format: str, schema: StructType | str | None, options: dict[str, Any]
    ) -> DataFrame:
        from firesteel.sql.dataframe import DataFrame
        from firesteel.sql.tables.files import FileTable, table_of_texts

        self.format(format)._given(**options)
        if schema is not None:
            self.schema(schema)
        named, others = self._path_and_options()
        if isinstance(path, DataFrame):
            path = path.rdd.map(itemgetter(0))
        if isinstance(path, RDD):
            return DataFrame(self._session, table_of_texts(path, format, self._schema, others).scan())
        if (path := named if path is None else path) is None:
            raise AnalysisException("[UNABLE_TO_INFER_SCHEMA] load() needs a path")
        paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
        return DataFrame(
            self._session, FileTable(self._session.sparkContext, format, paths, self._schema, others).scan()
        )

    def csv(
        self, path: Paths | RDD, schema: StructType | str | None = None, *more: Option, **options: Option
    ) -> DataFrame:
        return self._load(path, "csv", schema, _named(_READ_POSITIONS["csv"], more) | options)

    def json(
        self, path: Paths | RDD, schema: StructType | str | None = None, *more: Option, **options: Option
    ) -> DataFrame:
        return self._load(path, "json", schema, _named(_READ_POSITIONS["json"], more) | options)

    def parquet(self, *paths: Location, **options: Option) -> DataFrame:
        return self._load(paths, "parquet", None, options)

    def orc(self, path: Paths, *more: Option, **options: Option) -> DataFrame:
        return self._load(path, "orc", None, _named(_READ_POSITIONS["orc"], more) | options)

    def text(self, paths: Paths, *more: Option, **options: Option) -> DataFrame:
        return self._load(paths, "text", None, _named(_READ_POSITIONS["text"], more) | options)

    def table(self, tableName: str) -> DataFrame:
        if self._options or self._schema is not None:
            raise AnalysisException(f"A table has its own schema and options, so none can be given to read {tableName}")
        return self._session.table(tableName)


class DataFrameWriter(_Configurable):
    """Unlike in Spark, a save that fails leaves the old data as it was, and a query may overwrite what it reads."""

    def __init__(self, df: DataFrame) -> None:
        super().__init__()
        self._frame, self._mode = df, "error"
        self._partition_by: list[str] = []
        self._buckets: tuple[int, list[str]] | None = None
        self._sort_by: list[str] = []

    def mode(self, saveMode: str | None) -> Self:
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                raise IllegalArgumentException(f"[INVALID_SAVE_MODE] {saveMode!r} is not one of {', '.join(_MODES)}")
            self._mode = _MODES[saveMode.lower()]
        return self

    def partitionBy(self, *cols: str | Sequence[str]) -> Self:
        self._partition_by = _names(cols)
        return self

    def bucketBy(self, numBuckets: int, col: str | Sequence[str], *cols: str) -> Self:
        """Rows with equal values share a file. Unlike in Spark, the table doesn't remember its buckets."""
        if not isinstance(numBuckets, int) or numBuckets < 1:
            raise IllegalArgumentException(f"[INVALID_BUCKET_COUNT] {numBuckets!r} is no number of buckets")
        self._buckets = numBuckets, _names([col, *cols])
        return self

    def sortBy(self, col: str | Sequence[str], *cols: str) -> Self:
        self._sort_by = _names([col, *cols])
        return self

    def clusterBy(self, *cols: str | Sequence[str]) -> NoReturn:
        raise NotSupportedYet("DataFrameWriter.clusterBy is not supported; use partitionBy, or sort before writing")

    def _configured(
        self, format: str | None, mode: str | None, partition_by: Any, options: dict[str, Any]
    ) -> DataFrame:
        """The rows to write."""
        self.format(format or self._format).mode(mode)._given(**options)
        if partition_by is not None:
            self.partitionBy(partition_by)
        if self._buckets is None:
            if self._sort_by:
                raise AnalysisException(
                    "[SORT_BY_WITHOUT_BUCKETING] sortBy needs bucketBy; or use sortWithinPartitions"
                )
            return self._frame
        frame = self._frame.repartition(self._buckets[0], *self._buckets[1])
        return frame.sortWithinPartitions(*self._sort_by) if self._sort_by else frame

    def save(
        self,
        path: Location | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Option,
    ) -> None:
        from firesteel.sql.tables.saving import save

        frame = self._configured(format, mode, partitionBy, options)
        named, others = self._path_and_options()
        if (path := named if path is None else path) is None:
            raise IllegalArgumentException("save() needs a path")
        save(frame, os.fspath(path), self._format, self._mode, self._partition_by, others)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: Option,
    ) -> None:
        frame = self._configured(format, mode, partitionBy, options)
        frame.sparkSession.catalog.save_table(frame, name, self._format, self._mode, self._partition_by, self._options)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        if self._partition_by or self._buckets or set(map(str.lower, self._options)) - {"partitionoverwritemode"}:
            raise AnalysisException(
                f"insertInto uses the layout and options that {tableName} has, and can't be given others"
            )
        replaces = self._mode == "overwrite" if overwrite is None else overwrite
        self._frame.sparkSession.catalog.insert_into(self._frame, tableName, replaces, **self._options)

    def _save_as(self, format: str, path: Location, more: Sequence[Any], options: dict[str, Any]) -> None:
        self.save(path, format, **_named(_WRITE_POSITIONS[format], more), **options)

    def csv(self, path: Location, *more: Any, **options: Any) -> None:
        self._save_as("csv", path, more, options)

    def json(self, path: Location, *more: Any, **options: Any) -> None:
        self._save_as("json", path, more, options)

    def parquet(self, path: Location, *more: Any, **options: Any) -> None:
        self._save_as("parquet", path, more, options)

    def orc(self, path: Location, *more: Any, **options: Any) -> None:
        self._save_as("orc", path, more, options)

    def text(self, path: Location, *more: Any, **options: Any) -> None:
        self._save_as("text", path, more, options)
