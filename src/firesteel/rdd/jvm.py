"""The parts of SparkContext that speak of Spark's JVM."""

from __future__ import annotations

import os
from types import MappingProxyType
from typing import NoReturn

from firesteel.errors import NeedsJvm
from firesteel.rdd.conf import SparkConf, system_properties
from firesteel.rdd.context_base import ContextBase

_LOG_LEVELS = ("ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN")


class WithoutJvm(ContextBase):
    version = "4.3.0"
    """The version of Spark whose API this is."""
    uiWebUrl = None
    resources: MappingProxyType[str, object] = MappingProxyType({})

    def setLogLevel(self, logLevel: str) -> None:
        """At INFO and below, each stage logs a line to standard error."""
        if logLevel.upper() not in _LOG_LEVELS:
            raise ValueError(f"The log level must be one of {', '.join(_LOG_LEVELS)}, not {logLevel!r}")
        self._scheduler.logs_stages = logLevel.upper() in ("ALL", "TRACE", "DEBUG", "INFO")

    def sparkUser(self) -> str:
        import getpass

        return os.environ.get("SPARK_USER") or getpass.getuser()

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return system_properties.get(key)

    def show_profiles(self) -> NoReturn:
        raise NotImplementedError("Python profiles are not kept; use rdd.explain(), sc.metrics() or --report")

    def dump_profiles(self, path: str) -> NoReturn:
        self.show_profiles()

    @property
    def _jvm(self) -> NoReturn:
        raise NeedsJvm("There is no JVM. For log4j use `logging`, and for Hadoop's FileSystem `pyarrow.fs` or `os`.")

    _gateway = _jvm

    @property
    def _jsc(self) -> JavaContext:
        return JavaContext(self._conf)


class JavaContext:
    """Serves `sc._jsc.hadoopConfiguration()`, which is how programs commonly give the settings for S3."""

    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf

    def hadoopConfiguration(self) -> JavaContext:
        return self

    def set(self, key: str, value: str) -> None:
        self._conf.set(f"spark.hadoop.{key}", value)

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._conf.get(f"spark.hadoop.{key}", default)

    def __getattr__(self, name: str) -> NoReturn:
        raise NeedsJvm(
            f"There is no JVM, so no {name}; use the SparkContext's own methods, and spark.hadoop.* settings"
        )
