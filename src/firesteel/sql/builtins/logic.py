"""Three-valued logic, and the functions that choose. Each evaluates an argument only on the rows that need it."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.sql.builtins.coercion import coerced, unified
from firesteel.sql.builtins.registry import apply, builtin, call, scalar
from firesteel.sql.logical.expressions import FALSE, TRUE, Expr, literal, operands
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.values import dense, filled, interleaved, nulled, nulls_of, of_numbers, truths
from firesteel.sql.types import BOOLEAN, INTEGER, NULL

scalar("not", [BOOLEAN], BOOLEAN, OnNumbers(np.logical_not), shown="(NOT {})")


def _connective(name: str, *terms: Expr) -> Expr:
    args = [part for term in terms for part in operands(coerced(term, BOOLEAN), name)]
    if len(args) <= 1:
        return args[0] if args else TRUE if name == "and" else FALSE
    return call(name, partial(_until, name == "or"), args, BOOLEAN, "lazy")


def _until(decisive: bool, batch: Batch, *terms: Expr) -> Column:
    result, unknown = np.full(batch.length, decisive), None
    rows = np.arange(batch.length)
    for term in terms:
        nulls, values = filled(batch.evaluate(term), BOOLEAN)
        undecided = values.values != decisive
        if nulls is not None:
            undecided |= nulls
            unknown = np.zeros(len(result), bool) if unknown is None else unknown
            unknown[rows[nulls]] = True
        if not undecided.all():
            left = np.flatnonzero(undecided)
            batch, rows = batch.take(left), rows[left]
    result[rows] = not decisive
    return nulled(of_numbers(result), None if unknown is None else unknown & (result != decisive))


def _nested(word: str, *terms: str) -> str:
    return "(" * (len(terms) - 1) + terms[0] + "".join(f" {word} {term})" for term in terms[1:])


builtin("and", shown=partial(_nested, "AND"))(partial(_connective, "and"))
builtin("or", shown=partial(_nested, "OR"))(partial(_connective, "or"))


def _null_test(name: str, value: Expr) -> Expr:
    return call(name, partial(_are_null, name == "isnull"), [value], BOOLEAN, "nulls", nullable=False)


def _are_null(wanted: bool, column: Column) -> Column:
    nulls = nulls_of(column)
    return of_numbers(np.full(column.length, not wanted) if nulls is None else nulls == wanted)


builtin("isnull", shown="({} IS NULL)")(partial(_null_test, "isnull"))
builtin("isnotnull", shown="({} IS NOT NULL)")(partial(_null_test, "isnotnull"))


def _case_shown(*args: str) -> str:
    branches = "".join(f" WHEN {test} THEN {value}" for test, value in zip(args[::2], args[1::2], strict=False))
    return f"CASE{branches}{f' ELSE {args[-1]}' * (len(args) % 2)} END"


@builtin("when", shown=_case_shown)
def _when(*args: Expr) -> Expr:
    """A test and a value, any number of times, and then perhaps the value for when no test passes."""
    args = args if len(args) % 2 else (*args, literal(None, NULL))
    tests, values = [coerced(test, BOOLEAN) for test in args[:-1:2]], unified([*args[1::2], args[-1]])
    ordered = [*[arg for branch in zip(tests, values, strict=False) for arg in branch], values[-1]]
    return call("when", _choose, ordered, values[0].type, "lazy", any(value.nullable for value in values))


def _choose(batch: Batch, *args: Expr) -> Column:
    length, rows = batch.length, np.arange(batch.length)
    parts: list[tuple[Array, Column]] = []
    for test, value in zip(args[:-1:2], args[1::2], strict=True):
        passed = truths(batch.evaluate(test))
        if len(chosen := np.flatnonzero(passed)):
            parts.append((rows[chosen], batch.take(chosen).evaluate(value)))
            left = np.flatnonzero(~passed)
            batch, rows = batch.take(left), rows[left]
    return interleaved([*parts, (rows, batch.evaluate(args[-1]))], length)


@builtin("if", shown="(IF({}, {}, {}))")
def _if(test: Expr, chosen: Expr, otherwise: Expr) -> Expr:
    return _when(test, chosen, otherwise)


@builtin("coalesce")
def _coalesce(first: Expr, *others: Expr) -> Expr:
    args = unified([first, *others])
    return call("coalesce", _first_present, args, args[0].type, "lazy", all(arg.nullable for arg in args))


def _first_present(batch: Batch, *args: Expr) -> Column:
    length, rows = batch.length, np.arange(batch.length)
    parts: list[tuple[Array, Column]] = []
    for arg in args:
        if (nulls := nulls_of(values := batch.evaluate(arg))) is None:
            return interleaved([*parts, (rows, values)], length)
        there, left = np.flatnonzero(~nulls), np.flatnonzero(nulls)
        parts.append((rows[there], dense(values.take(there), arg.type)))
        batch, rows = batch.take(left), rows[left]
    return interleaved(parts, length)


@builtin("nvl", "ifnull")
def _nvl(value: Expr, otherwise: Expr) -> Expr:
    return _coalesce(value, otherwise)


@builtin("nvl2")
def _nvl2(test: Expr, present: Expr, absent: Expr) -> Expr:
    return _when(apply("isnotnull", test), present, absent)


@builtin("nullif")
def _nullif(value: Expr, other: Expr) -> Expr:
    return _when(apply("=", value, other), literal(None, value.type), value)


builtin("nullifzero")(lambda value: _nullif(value, literal(0, INTEGER)))
builtin("zeroifnull")(lambda value: _coalesce(value, literal(0, INTEGER)))
