"""Variance, correlation and regression, as formulas over two reducers of central moments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel.sql.builtins.access import field_at
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, reduce
from firesteel.sql.logical.expressions import Expr, Reducer
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.summaries import Moments
from firesteel.sql.types import DOUBLE, StructField, StructType

# A function of the fields of a state, which gives values and where they are null.
Formula = Callable[..., Any]

_OF_VARIANCE: dict[str, Formula] = {
    "var_pop": lambda n, _, m2: (m2 / n, n == 0),
    "var_samp variance": lambda n, _, m2: (m2 / (n - 1), n <= 1),
    "stddev_pop": lambda n, _, m2: (np.sqrt(m2 / n), n == 0),
    "stddev_samp stddev std": lambda n, _, m2: (np.sqrt(m2 / (n - 1)), n <= 1),
}
_OF_SHAPE: dict[str, Formula] = {
    "skewness": lambda n, _, m2, m3, m4: (np.sqrt(n) * m3 / np.sqrt(m2 * m2 * m2), m2 == 0),
    "kurtosis": lambda n, _, m2, m3, m4: (n * m4 / (m2 * m2) - 3, m2 == 0),
}
# The first argument is y, and the second x.
_OF_PAIRS: dict[str, Formula] = {
    "covar_pop": lambda n, y, x, yy, xx, xy: (xy / n, n == 0),
    "covar_samp": lambda n, y, x, yy, xx, xy: (xy / (n - 1), n <= 1),
    "corr": lambda n, y, x, yy, xx, xy: (xy / np.sqrt(xx * yy), xx * yy == 0),
    "regr_slope": lambda n, y, x, yy, xx, xy: (xy / xx, xx == 0),
    "regr_intercept": lambda n, y, x, yy, xx, xy: (y - xy / xx * x, xx == 0),
    "regr_r2": lambda n, y, x, yy, xx, xy: (np.where(yy == 0, 1.0, xy * xy / (xx * yy)), xx == 0),
    "regr_sxx": lambda n, y, x, yy, xx, xy: (xx, n == 0),
    "regr_syy": lambda n, y, x, yy, xx, xy: (yy, n == 0),
    "regr_sxy": lambda n, y, x, yy, xx, xy: (xy, n == 0),
}
_FORMULAS = _OF_VARIANCE | _OF_SHAPE | _OF_PAIRS


def _statistic(names: str, kernel: str, width: int, args: Sequence[Expr]) -> Expr:
    merge = Reducer(f"merge_{kernel}", partial(Moments, f"merge_{kernel}", width), detail=width)
    reducer = Reducer(kernel, partial(Moments, f"add_{kernel}", width), merge, detail=width)
    kind = StructType([StructField(f"_{at}", DOUBLE, False) for at in range(width)])
    state = reduce(reducer, [coerced(arg, DOUBLE) for arg in args], kind, nullable=False)
    fields = [field_at(state, at) for at in range(width)]
    return call(names.split()[0], OnNumbers(partial(_by_formula, names)), fields, DOUBLE, nullable=True)


def _by_formula(names: str, *fields: Any) -> Any:
    return _FORMULAS[names](*fields)


def _of_one(names: str, value: Expr) -> Expr:
    return _statistic(names, "moments", 5 if names in _OF_SHAPE else 3, [value])


def _of_two(names: str, y: Expr, x: Expr) -> Expr:
    return _statistic(names, "comoments", 6, [y, x])


for _names in _FORMULAS:
    builtin(*_names.split())(partial(_of_two if _names in _OF_PAIRS else _of_one, _names))


def _mean_beside(value: Expr, other: Expr) -> Expr:
    return apply("avg", apply("when", apply("isnotnull", other), value))


builtin("regr_count")(lambda y, x: apply("count", y, x))
builtin("regr_avgy")(lambda y, x: _mean_beside(y, x))
builtin("regr_avgx")(lambda y, x: _mean_beside(x, y))
