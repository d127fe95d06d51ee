"""A table's definition, as DESCRIBE and SHOW CREATE TABLE give it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from firesteel.sql.catalog.namespace import CATALOG
from firesteel.sql.catalog.warehouse import Entry
from firesteel.sql.types import StructField


def _name(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else f"`{name.replace('`', '``')}`"


def _text(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _pairs(values: Mapping[str, str]) -> str:
    return "(" + ",".join(f"\n  {_text(key)} = {_text(value)}" for key, value in sorted(values.items())) + ")"


def _column(field: StructField) -> str:
    comment = field.metadata.get("comment")
    return f"\n  {_name(field.name)} {field.dataType._sql()}" + (f" COMMENT {_text(comment)}" if comment else "")


def create_statement(entry: Entry) -> str:
    if entry.kind == "VIEW":
        lines = [f"CREATE VIEW {entry} ({', '.join(map(_name, entry.schema.names))})"]
    else:
        lines = [f"CREATE TABLE {CATALOG}.{entry} ({','.join(map(_column, entry.schema))})", f"USING {entry.format}"]
    clauses = {
        "OPTIONS": entry.options and _pairs(entry.options),
        "PARTITIONED BY": entry.partitions and f"({', '.join(map(_name, entry.partitions))})",
        "COMMENT": entry.comment and _text(entry.comment),
        "LOCATION": entry.location and _text(entry.location),
        "TBLPROPERTIES": entry.properties and _pairs(entry.properties),
        "AS": entry.query,
    }
    return "\n".join([*lines, *[f"{words} {value}" for words, value in clauses.items() if value], ""])


def details(entry: Entry, directory: str) -> dict[str, str]:
    def listed(values: Mapping[str, str]) -> str:
        return f"[{', '.join(f'{key}={value}' for key, value in sorted(values.items()))}]" * bool(values)

    is_table = entry.kind != "VIEW"
    known = {
        "Catalog": CATALOG,
        "Database": entry.database,
        "Table": entry.name,
        "Type": entry.kind,
        "Provider": entry.format * is_table,
        "Comment": entry.comment,
        "View Text": entry.query,
        "Table Properties": listed(entry.properties),
        "Location": directory * is_table,
        "Storage Properties": listed(entry.options),
    }
    return {name: value for name, value in known.items() if value}
