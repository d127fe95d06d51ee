"""Types read from their JSON, and drawn as the tree that `printSchema` shows."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from firesteel.errors import PySparkValueError
from firesteel.sql.types import ArrayType, AtomicType, DataType, MapType, StructType, UserDefinedType


def from_json(value: Any) -> DataType:
    """The inverse of `jsonValue`."""
    if isinstance(value, str):
        return DataType.fromDDL(value)
    if value["type"] == "array":
        return ArrayType(from_json(value["elementType"]), value["containsNull"])
    if value["type"] == "map":
        return MapType(from_json(value["keyType"]), from_json(value["valueType"]), value["valueContainsNull"])
    if value["type"] == "struct":
        return StructType.fromJson(value)
    if value["type"] == "udt":
        # The name may come from a file, so it must not make anyone else's code be imported.
        module, _, name = (value["pyClass"] or "").rpartition(".")
        is_ours = module in ("pyspark.ml.linalg", "pyspark.mllib.linalg")
        home = import_module(module.replace("pyspark", "firesteel")) if is_ours else sys.modules.get(module)
        found = getattr(home, name, None)
        return (
            found() if isinstance(found, type) and issubclass(found, UserDefinedType) else from_json(value["sqlType"])
        )
    raise PySparkValueError(f"Unknown type {value['type']!r}")


def tree_lines(kind: DataType, lead: str, depth: int) -> Iterator[str]:
    parts: list[tuple[str, DataType, str]] = []
    if isinstance(kind, StructType):
        parts = [(field.name, field.dataType, f" (nullable = {field.nullable})") for field in kind.fields]
    elif isinstance(kind, ArrayType):
        parts = [("element", kind.elementType, f" (containsNull = {kind.containsNull})")]
    elif isinstance(kind, MapType):
        parts = [
            ("key", kind.keyType, ""),
            ("value", kind.valueType, f" (valueContainsNull = {kind.valueContainsNull})"),
        ]
    for name, part, remark in parts if depth else ():
        shown = part.jsonValue() if isinstance(part, AtomicType) else part.typeName()
        shown = part.simpleString() if isinstance(part, UserDefinedType) else shown
        yield f"{lead}-- {name}: {shown}{remark.replace('True', 'true').replace('False', 'false')}\n"
        yield from tree_lines(part, lead + "    |", depth - 1)
