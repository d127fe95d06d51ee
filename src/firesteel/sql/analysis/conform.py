"""Matching columns, and the fields within them, by name."""

from __future__ import annotations

from collections.abc import Sequence

from firesteel.errors import AnalysisException
from firesteel.sql.builtins.access import field_at, struct_of
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, Lambda, attribute, attribute_for, literal, schema_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import STRING, ArrayType, AtomicType, DataType, StructField, StructType


def conformed(plan: Plan, schema: StructType) -> Plan:
    """`DataFrame.to`."""
    definitions = []
    for field, value in zip(schema, _picked(plan.output, schema_of(plan.output), schema), strict=True):
        if value.type == STRING != field.dataType and isinstance(field.dataType, AtomicType):
            raise AnalysisException(f"[INVALID_COLUMN_OR_FIELD_DATA_TYPE] The string `{field.name}` needs a cast")
        if value.nullable and not field.nullable:
            raise AnalysisException(f"[NULLABLE_COLUMN_OR_FIELD] `{field.name}` may be null, but the schema forbids it")
        metadata = {**(getattr(value, "metadata", None) or {}), **field.metadata}
        definitions.append(
            (attribute(field.name, field.dataType, value.nullable, metadata), cast(value, field.dataType))
        )
    return plans.project(plan, definitions)


def aligned(left: Plan, right: Plan, allows_missing: bool) -> list[Plan]:
    """Both, with the same columns in the same order."""
    both = _combined(schema_of(left.output), schema_of(right.output), allows_missing)
    assert isinstance(both, StructType)
    results = []
    for plan in (left, right):
        values = _picked(plan.output, schema_of(plan.output), both)
        made = [
            value if isinstance(value, Attribute) else attribute_for(value, name)
            for value, name in zip(values, both.names, strict=True)
        ]
        results.append(plan if tuple(values) == plan.output else plans.Project((plan,), tuple(made), tuple(values)))
    return results


def _by_name(struct: StructType) -> dict[str, int]:
    positions = {name.lower(): position for position, name in enumerate(struct.names)}
    if len(positions) < len(struct):
        raise AnalysisException(f"[COLUMN_ALREADY_EXISTS] Columns can't be matched by name among {struct.names}")
    return positions


def _combined(first: DataType, second: DataType, allows_missing: bool) -> DataType:
    """The first type, with any fields that only the second has."""
    if isinstance(first, ArrayType) and isinstance(second, ArrayType):
        return ArrayType(_combined(first.elementType, second.elementType, allows_missing))
    if not (isinstance(first, StructType) and isinstance(second, StructType)):
        return first
    ours, theirs = _by_name(first), _by_name(second)
    if (odd := ours.keys() ^ theirs.keys()) and not allows_missing:
        raise AnalysisException(
            f"[UNRESOLVED_COLUMN_AMONG_FIELD_NAMES] Only one side has {sorted(odd)}; see allowMissingColumns"
        )
    others = [second[theirs[name]] if name in theirs else field for name, field in zip(ours, first, strict=True)]
    fields = [
        StructField(field.name, _combined(field.dataType, other.dataType, allows_missing))
        for field, other in zip(first, others, strict=True)
    ]
    return StructType(fields + [second[position] for name, position in theirs.items() if name not in ours])


def _picked(values: Sequence[Expr], have: StructType, wanted: StructType) -> list[Expr]:
    positions = _by_name(have)
    return [
        _reordered(values[positions[name]], field.dataType)
        if (name := field.name.lower()) in positions
        else literal(None, field.dataType)
        for field in wanted
    ]


def _reordered(value: Expr, wanted: DataType) -> Expr:
    """With the fields that `wanted` has, in its order, but of their own types."""
    have = value.type
    if isinstance(have, ArrayType) and isinstance(wanted, ArrayType):
        item = attribute("item", have.elementType)
        body = _reordered(item, wanted.elementType)
        return (
            value if body is item else apply("transform", value, lambda *_: Lambda(body.type, True, (body,), (item,)))
        )
    if not (isinstance(have, StructType) and isinstance(wanted, StructType)):
        return value
    fields = [field_at(value, position) for position in range(len(have))]
    if (picked := _picked(fields, have, wanted)) == fields and have.names == wanted.names:
        return value
    rebuilt = struct_of(picked, wanted.names)
    return apply("when", apply("isnotnull", value), rebuilt) if value.nullable else rebuilt
