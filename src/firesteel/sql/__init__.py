"""DataFrames and SQL."""

from importlib import import_module
from typing import Any

# Each public name and its module, imported on first use: ranks, and RDD programs, need few of them.
_EXPORTS = {
    "Column": "firesteel.sql.column",
    "DataFrame": "firesteel.sql.dataframe",
    "DataFrameReader": "firesteel.sql.readwriter",
    "DataFrameWriter": "firesteel.sql.readwriter",
    "DataFrameWriterV2": "firesteel.sql.table_writer",
    "GroupedData": "firesteel.sql.group",
    "Catalog": "firesteel.sql.catalog",
    "DataFrameNaFunctions": "firesteel.sql.dataframe",
    "DataFrameStatFunctions": "firesteel.sql.dataframe",
    "HiveContext": "firesteel.sql.context",
    "Observation": "firesteel.sql.observation",
    "PandasCogroupedOps": "firesteel.sql.group",
    "SQLContext": "firesteel.sql.context",
    "UDFRegistration": "firesteel.sql.udf",
    "UDTFRegistration": "firesteel.sql.udtf",
    "Row": "firesteel.records",
    "SparkSession": "firesteel.sql.session",
    "Window": "firesteel.sql.window",
    "WindowSpec": "firesteel.sql.window",
}
_MODULES = ("catalog", "column", "dataframe", "functions", "group", "session", "streaming", "types", "utils", "window")

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_EXPORTS[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
