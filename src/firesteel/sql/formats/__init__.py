"""The file formats of DataFrames. Each is imported on first use, to keep start-up short."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from firesteel.errors import NotSupportedYet

if TYPE_CHECKING:
    from firesteel.sql.formats.format import Format

_FORMATS = {"csv": "Csv", "json": "Json", "libsvm": "Libsvm", "orc": "Orc", "parquet": "Parquet", "text": "Text"}
_ALIASES = {"com.databricks.spark.csv": "csv"} | {f"org.apache.spark.sql.{name}": name for name in _FORMATS}


def format_named(name: str) -> type[Format]:
    short = _ALIASES.get(name.lower(), name.lower())
    if short not in _FORMATS:
        raise NotSupportedYet(
            f"[DATA_SOURCE_NOT_FOUND] The format {name!r} is not supported; there are {', '.join(_FORMATS)}"
        )
    found: type[Format] = getattr(import_module(f"{__name__}.{short}"), _FORMATS[short])
    return found
