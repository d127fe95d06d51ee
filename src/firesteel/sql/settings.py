"""The `spark.sql.*` settings of the running context, for code that builds plans."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import cache

from firesteel.errors import NotSupportedYet
from firesteel.rdd.context_base import ContextBase

# These change results, and only Spark's default is supported. Those that only tune Spark are accepted, to no effect.
_FIXED = {
    "ansi.enabled": "true",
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
_ADVICE = {"ansi.enabled": " Where a bad value should give NULL, use try_cast, try_divide or another try_ function."}
# With these, Spark lets something pass that is an error here. A program that never meets it gives the same results.
_LENIENT = {
    ("files.ignoreCorruptFiles", "true"): "a corrupt file",
    ("files.ignoreMissingFiles", "true"): "a file that has gone",
    ("legacy.allowCreatingManagedTableUsingNonemptyLocation", "true"): "a new table whose directory has files",
    ("legacy.allowNonEmptyLocationInCTAS", "true"): "a new table whose directory has files",
    ("storeAssignmentPolicy", "legacy"): "inserting a value that doesn't fit its column",
}
# The old behaviours that are Firesteel's in any case, or that concern only the JVM.
_HARMLESS = ("legacy.allowUntypedScalaUDF", "legacy.charVarcharAsString")
_OTHER_DEFAULTS = {
    "adaptive.coalescePartitions.enabled": "true",
    "adaptive.enabled": "true",
    "adaptive.skewJoin.enabled": "true",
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


def setting(key: str, default: str | None = None) -> str | None:
    context = ContextBase._active_spark_context
    return context._conf._values.get(key, default) if context else default


def flag(key: str, default: bool) -> bool:
    return str(setting(key, str(default))).lower() == "true"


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
        if fault := _LENIENT.get((name, value.lower())):
            _say_once(f"{key}={value} has no effect here: {fault} is still an error")
        elif is_legacy or value.lower() != _FIXED.get(name, value.lower()):
            raise NotSupportedYet(f"{key}={value} is not supported.{_ADVICE.get(name, '')}")


@cache
def _say_once(remark: str) -> None:
    print(f"firesteel: {remark}", file=sys.stderr)
