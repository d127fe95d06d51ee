"""The `spark.sql.*` settings of the running context, for code that builds plans."""

from __future__ import annotations

from firesteel.rdd.context_base import ContextBase


def setting(key: str, default: str | None = None) -> str | None:
    context = ContextBase._active_spark_context
    return context._conf._values.get(key, default) if context else default


def flag(key: str, default: bool) -> bool:
    return str(setting(key, str(default))).lower() == "true"
