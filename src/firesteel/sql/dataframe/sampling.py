"""Random samples. A row is picked by the number that `rand(seed)` draws for it, as in Spark."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from firesteel.errors import IllegalArgumentException, PySparkTypeError
from firesteel.rdd.rdd import RDD
from firesteel.sql.column import Column, as_column
from firesteel.sql.dataframe.base import DataFrameBase, known, opaque
from firesteel.sql.functions.calling import call, lit
from firesteel.sql.types import MapType, parts_of

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Sampling(DataFrameBase):
    def sample(self, withReplacement: Any = None, fraction: Any = None, seed: int | None = None) -> DataFrame:
        """`withReplacement` may be left out, as in `sample(0.1, 42)`."""
        if isinstance(withReplacement, float):
            withReplacement, fraction, seed = False, withReplacement, seed if fraction is None else fraction
        if not isinstance(fraction, int | float) or not isinstance(withReplacement, bool | None):
            raise PySparkTypeError("[NOT_BOOL_OR_FLOAT_OR_INT] sample takes [withReplacement,] fraction [, seed]")
        if not withReplacement:
            return self._frame.filter(_draws(seed) < _checked(fraction))
        context, seed = self.sparkSession.sparkContext, _fixed(seed)
        plan = self._plan
        return self._derive(
            opaque(plan, plan.output, "Sample", lambda rows: RDD(context, rows).sample(True, fraction, seed)._lineage)
        )

    def sampleBy(self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        key = Column(as_column(col))
        cases = [part for value, share in fractions.items() for part in (key.eqNullSafe(value), _checked(share))]
        return self._frame.filter(_draws(seed) < (call("when", *cases, 0.0) if cases else 0.0))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[DataFrame]:
        """Each partition is sorted first, so that the splits are disjoint in whatever order its rows come."""
        if not all(weight >= 0 for weight in weights) or not sum(weights) > 0:
            raise IllegalArgumentException(f"The weights must not be negative or all zero, but are {weights}")
        keys = [known(c) for c in self._plan.output if not any(isinstance(part, MapType) for part in parts_of(c.type))]
        ordered, draws = self._frame.sortWithinPartitions(keys) if keys else self._frame, _draws(seed)
        drawn = ordered.select("*", draws.alias("draw"))
        draw, sums = known(drawn._plan.output[-1]), list(accumulate(weights, initial=0))
        return [
            drawn.filter((draw >= low / sums[-1]) & (draw < high / sums[-1])).select(*map(known, self._plan.output))
            for low, high in pairwise(sums)
        ]


def _fixed(seed: int | None) -> int:
    return random.SystemRandom().getrandbits(63) if seed is None else int(seed)


def _draws(seed: int | None) -> Column:
    return call("rand", lit(_fixed(seed)))


def _checked(fraction: float) -> float:
    if not 0 <= fraction <= 1:
        raise IllegalArgumentException(f"Without replacement, a fraction must be from 0 to 1, not {fraction}")
    return float(fraction)
