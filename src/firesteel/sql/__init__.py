"""SparkSession and Row. DataFrames are not supported yet."""

from typing import NoReturn

from firesteel.records import Row
from firesteel.sql.session import SparkSession, not_yet

__all__ = ["Row", "SparkSession"]


def __getattr__(name: str) -> NoReturn:
    if name[0].isupper() or name in ("functions", "types", "window"):
        not_yet(f"pyspark.sql.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
