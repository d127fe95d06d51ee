"""The `spark.sql.*` settings of the running context, for code that builds plans."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from firesteel.errors import IllegalArgumentException, NotSupportedYet
from firesteel.rdd.context_base import ContextBase

# These change results, and only Spark's default is supported. Those that only tune Spark are accepted, to no effect.
_FIXED = {
    "ansi.doubleQuotedIdentifiers": "false",
    "caseSensitive": "false",
    "decimalOperations.allowPrecisionLoss": "true",
    "groupByAliases": "true",
    "groupByOrdinal": "true",
    "orderByOrdinal": "true",
    "parquet.binaryAsString": "false",
    "parser.escapedStringLiterals": "false",
    "parser.quotedRegexColumnNames": "false",
    "retainGroupColumns": "true",
    "timestampType": "timestamp_ltz",
}
# With these, Spark lets something pass that is an error here. A program that never meets it gives the same results.
_LENIENT = {
    ("files.ignoreCorruptFiles", "true"): "a corrupt file",
    ("files.ignoreMissingFiles", "true"): "a file that has gone",
    ("legacy.allowCreatingManagedTableUsingNonemptyLocation", "true"): "a new table whose directory has files",
    ("legacy.allowNonEmptyLocationInCTAS", "true"): "a new table whose directory has files",
    ("storeAssignmentPolicy", "legacy"): "inserting a value that doesn't fit its column",
}
# The old behaviours that are Firesteel's in any case, or that concern only the JVM.
_HARMLESS = ("legacy.allowUntypedScalaUDF", "legacy.charVarcharAsString", "legacy.sizeOfNull")
_OTHER_DEFAULTS = {
    "adaptive.coalescePartitions.enabled": "true",
    "adaptive.enabled": "true",
    "adaptive.skewJoin.enabled": "true",
    "ansi.enabled": "true",
    "autoBroadcastJoinThreshold": "10485760b",
    "broadcastTimeout": "300000ms",
    "catalogImplementation": "in-memory",
    "cbo.enabled": "false",
    "crossJoin.enabled": "true",
    "execution.arrow.maxRecordsPerBatch": "10000",
    "execution.arrow.pyspark.enabled": "true",
    "files.ignoreCorruptFiles": "false",
    "files.ignoreMissingFiles": "false",
    "files.maxPartitionBytes": "134217728b",
    "files.maxRecordsPerFile": "0",
    "legacy.sizeOfNull": "true",
    "legacy.timeParserPolicy": "CORRECTED",
    "mapKeyDedupPolicy": "EXCEPTION",
    "parquet.compression.codec": "snappy",
    "parquet.mergeSchema": "false",
    "pivotMaxValues": "10000",
    "repl.eagerEval.enabled": "false",
    "shuffle.partitions": "200",
    "sources.default": "parquet",
    "sources.partitionOverwriteMode": "STATIC",
    "storeAssignmentPolicy": "ANSI",
}
_PREFIX = "spark.sql."
WAREHOUSE = "spark-warehouse"
_view_is_ansi: ContextVar[bool | None] = ContextVar("view_is_ansi", default=None)


def setting(key: str, default: str | None = None) -> str | None:
    context = ContextBase._active_spark_context
    return context._conf._values.get(key, default) if context else default


def flag(key: str, default: bool) -> bool:
    return str(setting(key, str(default))).lower() == "true"


def is_ansi() -> bool:
    """Only binders may ask, so that a DataFrame keeps the mode that it was made in."""
    return flag("spark.sql.ansi.enabled", True) if (mode := _view_is_ansi.get()) is None else mode


@contextmanager
def in_view_mode(is_on: bool) -> Iterator[None]:
    """A view's text is bound anew for each query, but with ANSI mode as it was when the view was made."""
    token = _view_is_ansi.set(is_on)
    try:
        yield
    finally:
        _view_is_ansi.reset(token)


def spark_default(key: str) -> str | None:
    """What a program that asks for a setting that it hasn't set expects."""
    if key == "spark.sql.session.timeZone":
        from firesteel.sql.runtime.zones import system_zone

        return system_zone()
    if key == "spark.sql.warehouse.dir":
        return f"file:{os.path.abspath(WAREHOUSE)}"
    return (_FIXED | _OTHER_DEFAULTS).get(key.removeprefix(_PREFIX)) if key.startswith(_PREFIX) else None


def refuse_unsupported(settings: Mapping[str, str]) -> None:
    for key, value in settings.items():
        name = key.removeprefix(_PREFIX) if key.startswith(_PREFIX) else ""
        is_legacy = name.startswith("legacy.") and value.lower() == "true" and name not in _HARMLESS
        if name == "ansi.enabled" and value.lower() not in ("true", "false"):
            raise IllegalArgumentException(f"[INVALID_CONF_VALUE] {key} must be true or false, not {value!r}")
        if fault := _LENIENT.get((name, value.lower())):
            _say_once(f"{key}={value} has no effect here: {fault} is still an error")
        elif is_legacy or value.lower() != _FIXED.get(name, value.lower()):
            raise NotSupportedYet(f"{key}={value} is not supported")


@cache
def _say_once(remark: str) -> None:
    print(f"firesteel: {remark}", file=sys.stderr)
