"""The `spark.sql.*` settings of the running context, for code that builds plans."""

from __future__ import annotations

import os
from collections.abc import Mapping

from firesteel.errors import NotSupportedYet
from firesteel.rdd.context_base import ContextBase

# These change results, and only Spark's default is supported. Those that only tune Spark are accepted, to no effect.
_FIXED = {
    "ansi.enabled": "true",
    "ansi.doubleQuotedIdentifiers": "false",
    "caseSensitive": "false",
    "decimalOperations.allowPrecisionLoss": "true",
    "files.ignoreCorruptFiles": "false",
    "files.ignoreMissingFiles": "false",
    "groupByAliases": "true",
    "groupByOrdinal": "true",
    "orderByOrdinal": "true",
    "parquet.binaryAsString": "false",
    "parser.escapedStringLiterals": "false",
    "parser.quotedRegexColumnNames": "false",
    "retainGroupColumns": "true",
    "storeAssignmentPolicy": "ansi",
    "timestampType": "timestamp_ltz",
}
_ADVICE = {"ansi.enabled": " Where a bad value should give NULL, use try_cast, try_divide or another try_ function."}
_OTHER_DEFAULTS = {
    "adaptive.enabled": "true",
    "autoBroadcastJoinThreshold": "10485760b",
    "execution.arrow.pyspark.enabled": "true",
    "files.maxPartitionBytes": "134217728b",
    "files.maxRecordsPerFile": "0",
    "mapKeyDedupPolicy": "EXCEPTION",
    "shuffle.partitions": "200",
    "sources.default": "parquet",
    "sources.partitionOverwriteMode": "STATIC",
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
        is_legacy = name.startswith("legacy.") and value.lower() == "true"
        if is_legacy or value.lower() != _FIXED.get(name, value.lower()):
            raise NotSupportedYet(f"{key}={value} is not supported.{_ADVICE.get(name, '')}")
