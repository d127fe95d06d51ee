"""Making structs, and taking their fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.coercion import refuse
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.values import field_of
from firesteel.sql.types import ArrayType, MapType, StructField, StructType


def struct_of(values: Sequence[Expr], names: Sequence[str]) -> Expr:
    kind = StructType(
        [StructField(name, value.type, value.nullable) for name, value in zip(names, values, strict=True)]
    )
    return call("struct", _struct, values, kind, "lazy", nullable=False)


def _struct(batch: Batch, *values: Expr) -> Column:
    return StructColumn([batch.values(value) for value in values], batch.length)


@builtin("struct", takes_names=True)
def _named_as_columns(*values: Expr, names: Sequence[str | None] = ()) -> Expr:
    return struct_of(values, [name or f"col{at + 1}" for at, name in enumerate(names or [None] * len(values))])


def field_at(struct: Expr, index: int) -> Expr:
    assert isinstance(struct.type, StructType)
    field = struct.type[index]
    nullable = struct.nullable or field.nullable
    return call("field", partial(field_of, index=index), [struct], field.dataType, "nulls", nullable, detail=index)


def index_of(kind: StructType, name: str) -> int:
    found = [index for index, field in enumerate(kind) if field.name.lower() == name.lower()]
    if len(found) != 1:
        fault = "[AMBIGUOUS_REFERENCE_TO_FIELDS] More than one" if found else "[FIELD_NOT_FOUND] No"
        raise AnalysisException(f"{fault} field is named {name} among {', '.join(kind.names)}")
    return found[0]


@builtin("getfield", shown="{}.{}")
@builtin("getitem", shown="{}[{}]")
def _extract(container: Expr, key: Expr) -> Expr:
    kind = container.type
    if isinstance(kind, StructType):
        return field_at(container, index_of(kind, str(constant(key, "The name of a field"))))
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType) and key.type.typeName() == "string":
        index = index_of(kind.elementType, constant(key, "The name of a field"))
        field = kind.elementType[index]
        result = ArrayType(field.dataType, kind.containsNull or field.nullable)
        return call("fields", partial(_fields, index), [container], result, detail=index)
    if not isinstance(kind, ArrayType | MapType):
        raise refuse(container, "a struct, an array or a map")
    return apply("subscript", container, key)


def _fields(index: int, arrays: SeqColumn) -> Column:
    return arrays.with_children([field_of(arrays.items, index)])
