"""JSON, CSV and XML within strings."""

from __future__ import annotations

from collections.abc import Mapping

from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, unary
from firesteel.sql.types import DataType

__all__ = [
    "from_csv", "from_json", "get_json_object", "json_array_length", "json_object_keys", "json_tuple", "schema_of_csv",
    "schema_of_json", "to_csv", "to_json", "xpath", "xpath_boolean", "xpath_double", "xpath_float", "xpath_int",
    "xpath_long", "xpath_number", "xpath_short", "xpath_string",
]  # fmt: skip

Options = Mapping[str, object] | None

json_array_length, json_object_keys = map(unary, ["json_array_length", "json_object_keys"])


def _as_map(options: Options) -> Column | None:
    pairs = [(name, value) for name, value in (options or {}).items() if value is not None]
    return call("map", *[lit(str(part)) for pair in pairs for part in pair]) if pairs else None


def get_json_object(col: ColumnOrName, path: str) -> Column:
    return call("get_json_object", col, lit(path))


def json_tuple(col: ColumnOrName, *fields: str) -> Column:
    return call("json_tuple", col, *map(lit, fields))


def from_json(col: ColumnOrName, schema: DataType | Column | str, options: Options = None) -> Column:
    return call("from_json", col, lit(schema.json() if isinstance(schema, DataType) else schema), _as_map(options))


def from_csv(col: ColumnOrName, schema: Column | str, options: Options = None) -> Column:
    return call("from_csv", col, lit(schema), _as_map(options))


def to_json(col: ColumnOrName, options: Options = None) -> Column:
    return call("to_json", col, _as_map(options))


def to_csv(col: ColumnOrName, options: Options = None) -> Column:
    return call("to_csv", col, _as_map(options))


def schema_of_json(json: Column | str, options: Options = None) -> Column:
    return call("schema_of_json", lit(json), _as_map(options))


def schema_of_csv(csv: Column | str, options: Options = None) -> Column:
    return call("schema_of_csv", lit(csv), _as_map(options))


def xpath(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath", xml, path)


def xpath_boolean(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_boolean", xml, path)


def xpath_double(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_double", xml, path)


def xpath_float(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_float", xml, path)


def xpath_int(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_int", xml, path)


def xpath_long(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_long", xml, path)


def xpath_number(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_number", xml, path)


def xpath_short(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_short", xml, path)


def xpath_string(xml: ColumnOrName, path: ColumnOrName) -> Column:
    return call("xpath_string", xml, path)
