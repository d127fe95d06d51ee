"""SciPy's distances between two vectors."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import distance

from firesteel.compiler.arrays.making import as_vector
from firesteel.compiler.dispatch import builtin, number
from firesteel.compiler.ir import F64
from firesteel.compiler.library.arithmetic import is_finite
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Number, Unsupported, Value

_FORMULAS: dict[Callable[..., Any], Callable[[Any, Any], Any]] = {
    distance.euclidean: lambda u, v: np.linalg.norm(u - v),
    distance.sqeuclidean: lambda u, v: np.dot(u - v, u - v),
    distance.cityblock: lambda u, v: abs(u - v).sum(),
    distance.chebyshev: lambda u, v: abs(u - v).max(),
    distance.cosine: lambda u, v: np.clip(1.0 - np.dot(u, v) / np.sqrt(np.dot(u, u) * np.dot(v, v)), 0.0, 2.0),
}


def _distance(original: Callable[..., Any], t: Trace, u: Value, v: Value) -> Value:
    with t.uncaught():
        first, second = as_vector(t, u), as_vector(t, v)
        if {first.element, second.element} != {F64}:
            raise Unsupported("a distance between vectors of anything but floats")
        t.guard(first.size.eq(second.size) & (first.size > 0))
        found = number(builtin(t, _FORMULAS[original], first, second))
    # SciPy checks for infinities, and takes care over squares that are very large or small.
    t.guard(is_finite(t, found) & ((found > 1e-140) | number(builtin(t, np.array_equal, first, second))))
    # Its class has changed from one SciPy to another.
    return Number(found, type(original([1.0], [2.0])))


for _original in _FORMULAS:
    function(_original)(partial(_distance, _original))
