"""The table of functions.

An entry's *binder* runs on the driver. It takes typed arguments, casts or refuses them, and returns an expression:
a `call` of a kernel, a `reduce`, or other functions put together with `apply`. For a fixed signature, `scalar` writes
the binder. A kernel runs on ranks, and maps columns (`runtime.values`) to a column; `runtime.adapters` makes most.

    scalar("sqrt", [DOUBLE], DOUBLE, OnNumbers(np.sqrt))

    @builtin("nvl2")
    def _nvl2(test, present, absent):
        return apply("when", apply("isnotnull", test), present, absent)

A binder's parameter whose default is a `Literal` shows in the column's name, as in `round(x, 0)`. One that is a
lambda arrives as a function from its parameters' types to a `Lambda`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cached_property, partial
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from firesteel.columns import Column, NoneColumn
from firesteel.errors import AnalysisException
from firesteel.sql.logical.expressions import (
    Attribute,
    Call,
    Convention,
    Expr,
    Lambda,
    Literal,
    Reduce,
    Reducer,
    is_call,
)
from firesteel.sql.runtime.adapters import Adapter
from firesteel.sql.runtime.batch import Batch, value_of
from firesteel.sql.runtime.values import Constant, dense, nulls_of
from firesteel.sql.types import ArrayType, DataType, MapType

Binder = TypeVar("Binder", bound=Callable[..., Expr])

# Imported in this order, and only until the function is found.
_FAMILIES = [
    "logic",
    "comparison",
    "arithmetic",
    "access",
    "strings",
    "patterns",
    "hashes",
    "digests",
    "encodings",
    "formatting",
    "urls",
    "aggregates",
    "dates",
    "rounding",
    "maths",
    "timestamps",
    "intervals",
    "volatile",
    "bits",
    "time_windows",
    "arrays",
    "generators",
    "windows",
    "statistics",
    "folds",
    "quantiles",
    "lambdas",
    "array_values",
    "maps",
    "sequences",
    "sketches",
    "vectors",
    "environment",
    "xpath",
    "documents",
]
_TABLE: dict[str, Builtin] = {}


class Builtin:
    """`shown` names the result: a format of the arguments' names, or a function of them. By default, `name(a, b)`.

    If it `takes_names`, the binder also gets `names`, the name that each argument would have as a column.
    """

    def __init__(
        self,
        name: str,
        binder: Callable[..., Expr],
        shown: str | Callable[..., str] | None = None,
        takes_names: bool = False,
    ) -> None:
        self.name, self.binder, self.shown, self.takes_names = name, binder, shown, takes_names

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return [each for each in inspect.signature(self.binder).parameters.values() if each.kind != each.KEYWORD_ONLY]

    def defaults_after(self, given: int) -> list[Expr]:
        """Checks the number of arguments."""
        fixed = [each for each in self._parameters if each.kind != each.VAR_POSITIONAL]
        least = sum(each.default is each.empty for each in fixed)
        if given < least or (given > len(fixed) == len(self._parameters)):
            more = " or more" if len(fixed) < len(self._parameters) else f" to {len(fixed)}" * (len(fixed) > least)
            raise AnalysisException(f"[WRONG_NUM_ARGS] {self.name} takes {least}{more} arguments, not {given}")
        return [each.default for each in fixed[given:] if isinstance(each.default, Expr)]

    def show(self, names: Sequence[str], is_distinct: bool = False) -> str:
        if self.shown is None:
            return f"{self.name}({'DISTINCT ' * is_distinct}{', '.join(names)})"
        return self.shown.format(*names) if isinstance(self.shown, str) else self.shown(*names)


def builtin(*names: str, shown: Any = None, takes_names: bool = False) -> Callable[[Binder], Binder]:
    """Registers a binder under each of `names`, which are in lower case."""

    def register(binder: Binder) -> Binder:
        _TABLE.update({name: Builtin(name, binder, shown, takes_names) for name in names})
        return binder

    return register


def scalar(
    names: str, parameters: Sequence[DataType], result: DataType, kernel: Any, shown: Any = None, **options: Any
) -> None:
    """A function of fixed types, under each of the `names` (separated by spaces). `options` are those of `call`."""
    from firesteel.sql.builtins.coercion import coerced

    def binder(*args: Expr) -> Expr:
        if len(args) != len(parameters):
            raise AnalysisException(f"[WRONG_NUM_ARGS] {name} takes {len(parameters)} arguments, not {len(args)}")
        return call(name, kernel, list(map(coerced, args, parameters)), result, **options)

    name = names.split()[0]
    builtin(*names.split(), shown=shown)(binder)


def call(
    name: str,
    kernel: Any,
    args: Sequence[Expr],
    result: DataType,
    convention: Convention = "strict",
    nullable: bool | None = None,
    detail: Any = None,
    is_volatile: bool = False,
) -> Call:
    """Two calls with the same name, arguments, result type and `detail` must have kernels that do the same."""
    kernel = kernel.typed(args, result) if isinstance(kernel, Adapter) else kernel
    nullable = any(arg.nullable for arg in args) if nullable is None else nullable
    made = Call(result, nullable, tuple(args), name, kernel, convention, detail, is_volatile)
    if isinstance(result, ArrayType | MapType) and not made.references and _is_built_in_constant(made):
        return made.but(kernel=partial(_for_every_row, made), convention="lazy")
    return made


def _is_built_in_constant(expr: Expr) -> bool:
    return is_constant(expr) and not any(is_call(part, "udf") for part in expr.walk())


def _for_every_row(made: Call, batch: Batch, *args: Expr) -> Column:
    """A constant array or map, such as a table to look things up in, is made once, and not for each row."""
    if (one := batch.task.stage.get(key := ("constant", made := made.with_args(args)))) is None:
        one = batch.task.stage[key] = batch.take(np.zeros(1, np.int64)).values(made)
    return Constant(dense(one, made.type), batch.length) if nulls_of(one) is None else NoneColumn(batch.length)


def reduce(reducer: Reducer, args: Sequence[Expr], result: DataType, nullable: bool = True) -> Reduce:
    return Reduce(result, nullable, tuple(args), reducer)


def find(name: str) -> Builtin | None:
    for family in _FAMILIES:
        if name.lower() in _TABLE:
            break
        import_module(f"firesteel.sql.builtins.{family}")
    return _TABLE.get(name.lower())


def every_name() -> list[str]:
    find("")
    return list(_TABLE)


def lookup(name: str) -> Builtin:
    if (found := find(name)) is None:
        near = get_close_matches(name.lower(), _TABLE, 3, 0.75)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise AnalysisException(f"[UNRESOLVED_ROUTINE] The function {name} is unknown, or not supported.{hint}")
    return found


def apply(name: str, *args: Any) -> Expr:
    return lookup(name).binder(*args)


def is_constant(expr: Expr) -> bool:
    parts_are_plain = all(isinstance(part, Call | Literal | Lambda | Attribute) for part in expr.walk())
    return parts_are_plain and not expr.references and expr.is_deterministic


def constant(expr: Expr, what: str) -> Any:
    """The stored value of an argument that must be the same for every row."""
    if not is_constant(expr):
        raise AnalysisException(f"[DATATYPE_MISMATCH.NON_FOLDABLE_INPUT] {what} must be a constant, not {expr}")
    return value_of(expr)
