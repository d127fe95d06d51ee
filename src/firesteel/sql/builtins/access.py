"""Making structs, and taking their fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.coercion import Mismatch, expect, refuse
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.logical.syntax import split_name
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.values import field_of
from firesteel.sql.types import NULL, ArrayType, MapType, StructField, StructType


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


@builtin("named_struct")
def _named_struct(*args: Expr) -> Expr:
    if len(args) % 2:
        raise AnalysisException(f"[WRONG_NUM_ARGS] named_struct takes names and values in pairs, not {len(args)}")
    return struct_of(args[1::2], list(map(_name_in, args[::2])))


def _name_in(name: Expr) -> str:
    if not isinstance(text := constant(name, "The name of a field"), str):
        raise refuse(name, "the name of a field")
    return text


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
        return fields_at(container, index_of(kind.elementType, constant(key, "The name of a field")))
    if not isinstance(kind, ArrayType | MapType):
        raise refuse(container, "a struct, an array or a map")
    return apply("subscript", container, key)


def fields_at(structs: Expr, index: int) -> Expr:
    """A field of each struct in an array."""
    kind = expect(structs, ArrayType, "an array of structs")
    field = kind.elementType[index]
    result = ArrayType(field.dataType, kind.containsNull or field.nullable)
    return call("fields", partial(_fields, index), [structs], result, detail=index)


def _fields(index: int, arrays: SeqColumn) -> Column:
    return arrays.with_children([field_of(arrays.items, index)])


def _updated(struct: Expr, path: Sequence[str], value: Expr | None) -> Expr:
    """With the field at `path` set to `value`, or dropped for None. A null struct stays null."""
    kind, name = expect(struct, StructType, "a struct"), path[0]
    if len(path) > 1:
        value = _updated(field_at(struct, index_of(kind, name)), path[1:], value)
    fields = [
        (name, value) if old.lower() == name.lower() else (old, field_at(struct, at))
        for at, old in enumerate(kind.names)
    ]
    if name.lower() not in map(str.lower, kind.names):
        fields.append((name, value))
    if not (kept := [(label, part) for label, part in fields if part is not None]):
        raise Mismatch("[CANNOT_DROP_ALL_FIELDS] a struct must keep at least one field")
    made = struct_of([part for _, part in kept], [label for label, _ in kept])
    return apply("when", apply("isnull", struct), literal(None, NULL), made) if struct.nullable else made


def _update_shown(struct: str, path: Sequence[str], change: str) -> str:
    if len(path) > 1:
        change = f"WithField({_update_shown(f'{struct}.{path[0]}', path[1:], change)})"
    return f"update_fields({struct}, {change})"


@builtin("with_field", shown=lambda struct, name, value: _update_shown(struct, split_name(name), f"WithField({value})"))
def _with_field(struct: Expr, name: Expr, value: Expr) -> Expr:
    return _updated(struct, split_name(_name_in(name)), value)


@builtin("drop_fields", shown=lambda struct, *names: f"update_fields({struct}{', dropfield()' * len(names)})")
def _drop_fields(struct: Expr, *names: Expr) -> Expr:
    for name in names:
        struct = _updated(struct, split_name(_name_in(name)), None)
    return struct
