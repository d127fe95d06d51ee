"""SparkSession, its builder and its settings. Whatever DataFrames need is imported on first use."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from firesteel.errors import FiresteelError, NeedsJvm, NotSupportedYet, PySparkTypeError, PySparkValueError
from firesteel.rdd.conf import SparkConf, checked_key
from firesteel.rdd.context import SparkContext
from firesteel.sql.settings import refuse_unsupported, spark_default

if TYPE_CHECKING:
    from firesteel.sql.builtins.registry import Builtin
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.logical.plans import Plan
    from firesteel.sql.readwriter import DataFrameReader
    from firesteel.sql.streaming.manager import StreamingQueryManager
    from firesteel.sql.streaming.readwriter import DataStreamReader
    from firesteel.sql.tables.cached import Caches
    from firesteel.sql.tvf import TableValuedFunction
    from firesteel.sql.udf import UDFRegistration
    from firesteel.sql.udtf import UDTFRegistration

_NO_DEFAULT: Any = object()
_UNSUPPORTED = (
    *("addArtifact", "addArtifacts", "client", "copyFromLocalToFs", "dataSource", "profile"),
    *("addTag", "clearTags", "getTags", "removeTag", "interruptAll", "interruptOperation", "interruptTag"),
    *("clearProgressHandlers", "registerProgressHandler", "removeProgressHandler"),
)


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class RuntimeConfig:
    def __init__(self, conf: SparkConf) -> None:
        self._values = conf._values

    def set(self, key: str, value: Any) -> None:
        refuse_unsupported({key: _as_text(value)})
        self._values[checked_key(key)] = _as_text(value)

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> str | None:
        if default is _NO_DEFAULT and key not in self._values:
            if (usual := spark_default(key)) is None:
                raise FiresteelError(f"The setting {key} has no value")
            return usual
        return self._values.get(key, default)

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._values)

    def unset(self, key: str) -> None:
        self._values.pop(key, None)

    def isModifiable(self, key: str) -> bool:
        return key.startswith(("spark.sql.", "spark.hadoop.", "firesteel.input."))


class Builder:
    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def config(
        self,
        key: str | None = None,
        value: Any = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, Any] | None = None,
    ) -> Self:
        given = dict(conf.getAll()) if conf is not None else map if map is not None else {str(key): value}
        self._options |= {name: _as_text(setting) for name, setting in given.items()}
        return self

    def master(self, master: str) -> Self:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        """Hive's statements always work, on the tables in `spark.sql.warehouse.dir`. No metastore is contacted."""
        return self.config("spark.sql.catalogImplementation", "hive")

    def remote(self, url: str) -> NoReturn:
        raise NeedsJvm("Spark Connect needs a Spark server; leave out remote(), and start with `firesteel submit`")

    def getOrCreate(self) -> SparkSession:
        refuse_unsupported(self._options)
        with SparkContext._lock:
            session = SparkSession.getActiveSession()
            session = session or SparkSession(SparkContext.getOrCreate(SparkConf().setAll(self._options.items())))
            session.sparkContext._conf.setAll(self._options.items())
            return session

    create = getOrCreate


class _NewBuilder:
    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class SparkSession:
    Builder = Builder
    builder = _NewBuilder()
    _active: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        refuse_unsupported(sparkContext._conf._values)
        self.sparkContext = self._sc = sparkContext
        self.conf, self.version = RuntimeConfig(sparkContext._conf), sparkContext.version
        # The functions that users have registered, by name in lower case.
        self._routines: dict[str, Builtin] = {}
        # Plans and expressions are trees, which are walked by recursion.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))
        SparkSession._active = self.getActiveSession() or self

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        session = SparkSession._active
        return session if session and session.sparkContext is SparkContext._active_spark_context else None

    @classmethod
    def active(cls) -> SparkSession:
        if (session := cls.getActiveSession()) is None:
            raise FiresteelError("There is no active SparkSession; make one with SparkSession.builder.getOrCreate()")
        return session

    def newSession(self) -> SparkSession:
        """With views and functions of its own. Unlike in Spark, the settings are shared."""
        return SparkSession(self.sparkContext)

    def _frame(self, plan: Plan) -> DataFrame:
        from firesteel.sql.dataframe import DataFrame

        return DataFrame(self, plan)

    @cached_property
    def _caches(self) -> Caches:
        from firesteel.sql.tables.cached import Caches

        return Caches(self.sparkContext)

    def createDataFrame(
        self, data: Any, schema: Any = None, samplingRatio: float | None = None, verifySchema: bool = True
    ) -> DataFrame:
        """Unless it is to `verifySchema`, an int will do for a real. A value that doesn't fit is never nulled."""
        from firesteel.sql.dataframe import DataFrame
        from firesteel.sql.tables.importing import imported
        from firesteel.sql.types import DataType, as_type

        if isinstance(data, DataFrame):
            raise PySparkTypeError("[INVALID_TYPE] The data is a DataFrame already")
        schema = as_type(schema) if isinstance(schema, DataType | str) else None if schema is None else list(schema)
        return self._frame(imported(self.sparkContext, data, schema, samplingRatio, verifySchema).scan())

    def emptyDataFrame(self, schema: Any) -> DataFrame:
        return self.createDataFrame([], schema)

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        from firesteel.sql.tables.local import of_range

        numbers = range(0, int(start), int(step)) if end is None else range(int(start), int(end), int(step))
        if max(abs(numbers.start), abs(numbers.stop), abs(numbers.step)) >= 2**62:
            raise PySparkValueError(f"[VALUE_OUT_OF_BOUNDS] A range must stay within 2**62 of zero, unlike {numbers}")
        return self._frame(of_range(self.sparkContext, numbers, numPartitions).scan())

    @property
    def udf(self) -> UDFRegistration:
        from firesteel.sql.udf import UDFRegistration

        return UDFRegistration(self)

    @property
    def udtf(self) -> UDTFRegistration:
        from firesteel.sql.udtf import UDTFRegistration

        return UDTFRegistration(self)

    @property
    def tvf(self) -> TableValuedFunction:
        from firesteel.sql.tvf import TableValuedFunction

        return TableValuedFunction(self)

    @property
    def read(self) -> DataFrameReader:
        from firesteel.sql.readwriter import DataFrameReader

        return DataFrameReader(self)

    @property
    def readStream(self) -> DataStreamReader:
        from firesteel.sql.streaming.readwriter import DataStreamReader

        return DataStreamReader(self)

    @cached_property
    def streams(self) -> StreamingQueryManager:
        from firesteel.sql.streaming.manager import StreamingQueryManager

        return StreamingQueryManager(self)

    @cached_property
    def catalog(self) -> Any:
        from firesteel.sql.catalog import Catalog

        return Catalog(self)

    def sql(self, sqlQuery: str, args: Any = None, **kwargs: Any) -> Any:
        from firesteel.sql.statements import execute

        return execute(self, sqlQuery, args, kwargs)

    def table(self, tableName: str) -> DataFrame:
        return self._frame(self.catalog.table_plan(tableName))

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def _jsc(self) -> Any:
        return self.sparkContext._jsc

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("_jvm", "_jsparkSession"):
            raise NeedsJvm(f"There is no JVM, so no {name}; use the Python API")
        if name in _UNSUPPORTED:
            raise NotSupportedYet(f"SparkSession.{name} is not supported yet")
        raise AttributeError(f"'SparkSession' object has no attribute {name!r}", name=name, obj=self)

    def __reduce__(self) -> NoReturn:
        raise FiresteelError("a SparkSession can be used only on the driver")
