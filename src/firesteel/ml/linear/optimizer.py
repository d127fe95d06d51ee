"""SciPy's L-BFGS-B, with an L1 penalty or a preconditioner if wanted."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from firesteel.columns.column import Array

# A value, and its gradient.
Objective = Callable[[Array], tuple[float, Array]]
Limits = tuple[Array, Array]


class Stopping(NamedTuple):
    """It stops when no slope is steeper than `tol`, or an iteration gains less than a thousandth of that."""

    maxIter: int
    tol: float


class Minimum(NamedTuple):
    """`history` has the objective at the start, and after each iteration."""

    point: Array
    history: list[float]


@cache
def _thread_pools() -> Any:
    import scipy.optimize  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """BLAS's idle threads spin, and the cores are the ranks'."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def minimize(objective: Objective, start: Array, stopping: Stopping, limits: Limits | None = None) -> Minimum:
    from scipy import optimize

    history: list[float] = []

    def noted(point: Array) -> tuple[float, Array]:
        value, gradient = objective(point)
        if not history:
            history.append(float(value))
        return value, gradient

    if not (stopping.maxIter and len(start)):
        noted(start)
        return Minimum(start, history)
    result = optimize.minimize(
        noted,
        start,
        method="L-BFGS-B",
        jac=True,
        bounds=limits and optimize.Bounds(*limits),
        callback=lambda intermediate_result: history.append(float(intermediate_result.fun)),
        options={"maxiter": stopping.maxIter, "maxfun": np.inf, "gtol": stopping.tol, "ftol": stopping.tol / 1000},
    )
    return Minimum(result.x, history)


def minimize_with_l1(objective: Objective, start: Array, stopping: Stopping, l1: Array) -> Minimum:
    """Adds `l1 @ abs(point)`. A variable is the difference of two that aren't negative, so zeros come out exact."""
    split = np.flatnonzero(l1)

    def joined(parts: Array) -> Array:
        point = parts[: len(start)].copy()
        point[split] -= parts[len(start) :]
        return point

    def of_parts(parts: Array) -> tuple[float, Array]:
        value, gradient = objective(joined(parts))
        return value + costs @ parts, np.append(gradient, -gradient[split]) + costs

    costs = np.append(l1, l1[split])
    lower = np.where(costs > 0, 0, -np.inf)
    first = np.maximum(np.append(start, -start[split]), lower)
    parts, history = minimize(of_parts, first, stopping, (lower, np.full(len(lower), np.inf)))
    return Minimum(joined(parts), history)


def minimize_near(objective: Objective, start: Array, stopping: Stopping, hessian: Array) -> Minimum:
    """Works in variables in which `hessian` is the identity. If it is about right, each step is nearly Newton's."""
    from scipy.linalg import cholesky, solve_triangular

    value, gradient = objective(start)
    if abs(gradient).max() <= stopping.tol:
        return Minimum(start, [float(value)])
    basis = solve_triangular(cholesky(hessian), np.eye(len(start)))
    # L-BFGS-B's first step has length 1, so that is made the length of Newton's.
    length = float(np.linalg.norm(gradient @ basis))

    def transformed(steps: Array) -> tuple[float, Array]:
        there, slopes = objective(start + basis @ steps * length) if steps.any() else (value, gradient)
        slopes = slopes @ basis
        # Here the slope tells what the next step would gain, which saves the round that would find it too little.
        return (there - value) / length, slopes * (slopes @ slopes / 2 > stopping.tol / 1000)

    steps, history = minimize(transformed, np.zeros(len(start)), stopping)
    return Minimum(start + basis @ steps * length, [float(value + gain * length) for gain in history])
