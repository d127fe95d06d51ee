"""Functions that give several rows for one. Each is an `Explode` of an array of structs."""

from __future__ import annotations

from functools import partial

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.sql.builtins.access import struct_of
from firesteel.sql.builtins.arrays import array_of
from firesteel.sql.builtins.coercion import Mismatch, coerced, expect, refuse
from firesteel.sql.builtins.lambdas import element_type, holds_nulls
from firesteel.sql.builtins.registry import builtin, call, constant
from firesteel.sql.logical.expressions import Explode, Expr, literal
from firesteel.sql.runtime.items import Items
from firesteel.sql.runtime.values import field_of, of_numbers
from firesteel.sql.types import INTEGER, NULL, ArrayType, MapType, StructField, StructType


def _inline(is_outer: bool, structs: Expr) -> Expr:
    kind = element_type(structs)
    if not isinstance(kind, StructType):
        raise refuse(structs, "an array of structs")
    if holds_nulls(structs):
        structs = coerced(structs, structs.type._as_nullable())
    return Explode(kind[0].dataType if len(kind) == 1 else kind, True, (structs,), is_outer)


def _explode(has_positions: bool, is_outer: bool, collection: Expr) -> Expr:
    kind = expect(collection, ArrayType | MapType, "an array or a map")
    is_map = isinstance(kind, MapType)
    fields = kind._entry().fields if is_map else [StructField("col", kind.elementType, kind.containsNull)]
    rows = ArrayType(StructType([StructField("pos", INTEGER, False)] * has_positions + fields), False)
    return _inline(is_outer, call("rows_of", partial(_as_structs, has_positions, is_map), [collection], rows))


def _as_structs(has_positions: bool, is_map: bool, collections: SeqColumn) -> Column:
    items = Items(collections)
    fields = [field_of(items.values, 0), field_of(items.values, 1)] if is_map else [items.values]
    positions = [of_numbers(items.positions)] if has_positions else []
    return items.replaced(StructColumn(positions + fields, items.values.length))


for _suffix in ("", "_outer"):
    builtin(f"explode{_suffix}")(partial(_explode, False, bool(_suffix)))
    builtin(f"posexplode{_suffix}")(partial(_explode, True, bool(_suffix)))
    builtin(f"inline{_suffix}")(partial(_inline, bool(_suffix)))


@builtin("stack")
def _stack(count: Expr, first: Expr, *others: Expr) -> Expr:
    rows = constant(coerced(count, INTEGER), "The number of rows")
    if not rows or rows < 0:
        raise Mismatch("the number of rows must be positive")
    width = -(-(len(others) + 1) // rows)
    values = [first, *others, *[literal(None, NULL)] * (rows * width - len(others) - 1)]
    names = [f"col{at}" for at in range(width)]
    structs = array_of(*[struct_of(values[at : at + width], names) for at in range(0, len(values), width)])
    return _inline(False, coerced(structs, structs.type._as_nullable()))
