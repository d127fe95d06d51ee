"""Arrays, maps and structs, and the generators that turn them into rows."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from itertools import count
from typing import Any

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, as_column, unpacked
from firesteel.sql.functions.calling import ColumnOrName, call, lit, optional, unary
from firesteel.sql.logical import syntax

__all__ = [
    "aggregate", "array", "array_append", "array_compact", "array_contains", "array_distinct", "array_except",
    "array_insert", "array_intersect", "array_join", "array_max", "array_min", "array_position", "array_prepend",
    "array_remove", "array_repeat", "array_size", "array_sort", "array_union", "arrays_overlap", "arrays_zip",
    "cardinality", "create_map", "element_at", "exists", "explode", "explode_outer", "filter", "flatten", "forall",
    "get", "inline", "inline_outer", "map_concat", "map_contains_key", "map_entries", "map_filter", "map_from_arrays",
    "map_from_entries", "map_keys", "map_values", "map_zip_with", "named_struct", "posexplode", "posexplode_outer",
    "reduce", "sequence", "shuffle", "size", "slice", "sort_array", "stack", "str_to_map", "struct", "transform",
    "transform_keys", "transform_values", "try_element_at", "vector_cosine_similarity", "vector_inner_product",
    "vector_l2_distance", "vector_norm", "vector_normalize", "zip_with",
]  # fmt: skip

Function = Callable[..., Column]
_lambdas = count()

size, cardinality, array_size, flatten = map(unary, ["size", "cardinality", "array_size", "flatten"])
array_min, array_max = map(unary, ["array_min", "array_max"])
array_distinct, array_compact = map(unary, ["array_distinct", "array_compact"])
map_keys, map_values = map(unary, ["map_keys", "map_values"])
map_entries, map_from_entries = map(unary, ["map_entries", "map_from_entries"])
explode, posexplode, inline = map(unary, ["explode", "posexplode", "inline"])
explode_outer, posexplode_outer, inline_outer = map(unary, ["explode_outer", "posexplode_outer", "inline_outer"])


def _lambda(function: Function) -> Column:
    parameters = signature(function).parameters.values()
    if not 1 <= len(parameters) <= 3 or any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise PySparkValueError("[WRONG_NUM_ARGS_FOR_HIGHER_ORDER_FUNCTION] It must take 1 to 3 positional arguments")
    # Names of their own keep the variables of nested lambdas apart.
    number = next(_lambdas)
    names = tuple([f"{letter}_{number}" for letter in "xyz"[: len(parameters)]])
    if not isinstance(body := function(*[Column(syntax.Name((name,))) for name in names]), Column):
        raise PySparkValueError(f"[HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN] It gave {type(body).__name__}")
    return Column(syntax.Lambda(names, as_column(body)))


def struct(*cols: ColumnOrName | list[ColumnOrName]) -> Column:
    return call("struct", *unpacked(cols))


def array(*cols: ColumnOrName | list[ColumnOrName]) -> Column:
    return call("array", *unpacked(cols))


def arrays_zip(*cols: ColumnOrName | list[ColumnOrName]) -> Column:
    return call("arrays_zip", *unpacked(cols))


def create_map(*cols: ColumnOrName | list[ColumnOrName]) -> Column:
    return call("map", *unpacked(cols))


def map_concat(*cols: ColumnOrName | list[ColumnOrName]) -> Column:
    return call("map_concat", *unpacked(cols))


def named_struct(*cols: ColumnOrName) -> Column:
    return call("named_struct", *cols)


def stack(*cols: ColumnOrName) -> Column:
    return call("stack", *cols)


def element_at(col: ColumnOrName, extraction: Any) -> Column:
    return call("element_at", col, lit(extraction))


def try_element_at(col: ColumnOrName, extraction: ColumnOrName) -> Column:
    return call("try_element_at", col, extraction)


def get(col: ColumnOrName, index: ColumnOrName | int) -> Column:
    return call("get", col, index)


def slice(x: ColumnOrName, start: ColumnOrName | int, length: ColumnOrName | int) -> Column:
    return call("slice", x, start, length)


def array_contains(col: ColumnOrName, value: Any) -> Column:
    return call("array_contains", col, lit(value))


def array_position(col: ColumnOrName, value: Any) -> Column:
    return call("array_position", col, lit(value))


def array_remove(col: ColumnOrName, element: Any) -> Column:
    return call("array_remove", col, lit(element))


def array_append(col: ColumnOrName, value: Any) -> Column:
    return call("array_append", col, lit(value))


def array_prepend(col: ColumnOrName, value: Any) -> Column:
    return call("array_prepend", col, lit(value))


def array_insert(arr: ColumnOrName, pos: ColumnOrName | int, value: Any) -> Column:
    return call("array_insert", arr, pos, lit(value))


def array_repeat(col: ColumnOrName, count: ColumnOrName | int) -> Column:
    return call("array_repeat", col, count)


def array_join(col: ColumnOrName, delimiter: str, null_replacement: str | None = None) -> Column:
    return call("array_join", col, lit(delimiter), optional(null_replacement))


def array_union(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("array_union", col1, col2)


def array_intersect(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("array_intersect", col1, col2)


def array_except(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("array_except", col1, col2)


def arrays_overlap(a1: ColumnOrName, a2: ColumnOrName) -> Column:
    return call("arrays_overlap", a1, a2)


def sort_array(col: ColumnOrName, asc: bool = True) -> Column:
    return call("sort_array", col, asc)


def array_sort(col: ColumnOrName, comparator: Function | None = None) -> Column:
    return call("array_sort", col, comparator and _lambda(comparator))


def shuffle(col: ColumnOrName, seed: Column | int | None = None) -> Column:
    return call("shuffle", col, seed)


def sequence(start: ColumnOrName, stop: ColumnOrName, step: ColumnOrName | None = None) -> Column:
    return call("sequence", start, stop, step)


def map_from_arrays(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("map_from_arrays", col1, col2)


def map_contains_key(col: ColumnOrName, value: Any) -> Column:
    return call("map_contains_key", col, lit(value))


def transform(col: ColumnOrName, f: Function) -> Column:
    return call("transform", col, _lambda(f))


def filter(col: ColumnOrName, f: Function) -> Column:
    return call("filter", col, _lambda(f))


def exists(col: ColumnOrName, f: Function) -> Column:
    return call("exists", col, _lambda(f))


def forall(col: ColumnOrName, f: Function) -> Column:
    return call("forall", col, _lambda(f))


def aggregate(col: ColumnOrName, initialValue: ColumnOrName, merge: Function, finish: Function | None = None) -> Column:
    return call("aggregate", col, initialValue, _lambda(merge), finish and _lambda(finish))


def reduce(col: ColumnOrName, initialValue: ColumnOrName, merge: Function, finish: Function | None = None) -> Column:
    return call("reduce", col, initialValue, _lambda(merge), finish and _lambda(finish))


def zip_with(left: ColumnOrName, right: ColumnOrName, f: Function) -> Column:
    return call("zip_with", left, right, _lambda(f))


def transform_keys(col: ColumnOrName, f: Function) -> Column:
    return call("transform_keys", col, _lambda(f))


def transform_values(col: ColumnOrName, f: Function) -> Column:
    return call("transform_values", col, _lambda(f))


def map_filter(col: ColumnOrName, f: Function) -> Column:
    return call("map_filter", col, _lambda(f))


def map_zip_with(col1: ColumnOrName, col2: ColumnOrName, f: Function) -> Column:
    return call("map_zip_with", col1, col2, _lambda(f))


def vector_inner_product(left: ColumnOrName, right: ColumnOrName) -> Column:
    return call("vector_inner_product", left, right)


def vector_l2_distance(left: ColumnOrName, right: ColumnOrName) -> Column:
    return call("vector_l2_distance", left, right)


def vector_cosine_similarity(left: ColumnOrName, right: ColumnOrName) -> Column:
    return call("vector_cosine_similarity", left, right)


def vector_norm(vector: ColumnOrName, degree: Column | float | None = None) -> Column:
    return call("vector_norm", vector, degree)


def vector_normalize(vector: ColumnOrName, degree: Column | float | None = None) -> Column:
    return call("vector_normalize", vector, degree)


def str_to_map(
    text: ColumnOrName, pairDelim: ColumnOrName | None = None, keyValueDelim: ColumnOrName | None = None
) -> Column:
    return call("str_to_map", text, lit(",") if pairDelim is None else pairDelim, keyValueDelim)
