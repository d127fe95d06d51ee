"""Those functions of the statistics module that work in exact fractions. The others are inlined."""

from __future__ import annotations

import statistics
from functools import partial

from firesteel._ext.exact import Statistic
from firesteel.compiler.library.maths import exactly
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Value


def _statistic(which: Statistic, t: Trace, data: Value) -> Value:
    return exactly(t, which, data)


for _name in ("mean", "variance", "pvariance", "stdev", "pstdev"):
    function(getattr(statistics, _name))(partial(_statistic, Statistic[_name.upper()]))
