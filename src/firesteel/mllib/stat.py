"""Summaries, correlations and chi-squared tests over RDDs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.column_statistics import Summary, summary_of
from firesteel.ml.linalg import Matrix
from firesteel.ml.linalg.vectors import as_vector
from firesteel.ml.significance import Tests, chi_squared, chi_squared_tests
from firesteel.ml.stat import correlations_of
from firesteel.mllib.common import points_frame, vectors_frame
from firesteel.rdd.rdd import RDD

__all__ = ["ChiSqTestResult", "MultivariateStatisticalSummary", "Statistics"]

_FITS = "observed follows the same distribution as expected."
_INDEPENDENT = "the occurrence of the outcomes is statistically independent."
_PRESUMPTIONS = {0.01: "Very strong", 0.05: "Strong", 0.1: "Low"}


def _metric(name: str) -> Any:
    return lambda self: np.array(getattr(self._summary, name))


class MultivariateStatisticalSummary:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    def count(self) -> int:
        return int(self._summary.count)

    max = _metric("max")
    mean = _metric("mean")
    min = _metric("min")
    normL1 = _metric("normL1")
    normL2 = _metric("normL2")
    numNonzeros = _metric("numNonZeros")
    variance = _metric("variance")


@dataclass(frozen=True)
class ChiSqTestResult:
    pValue: float
    degreesOfFreedom: int
    statistic: float
    nullHypothesis: str
    method: str = "pearson"

    def __str__(self) -> str:
        strength = next((words for level, words in _PRESUMPTIONS.items() if self.pValue <= level), "No")
        return (
            f"Chi squared test summary:\nmethod: {self.method}\ndegrees of freedom = {self.degreesOfFreedom} \n"
            f"statistic = {self.statistic} \npValue = {self.pValue} \n"
            f"{strength} presumption against null hypothesis: {self.nullHypothesis}."
        )


def _results(tests: Tests, hypothesis: str) -> list[ChiSqTestResult]:
    rows = zip(*[each.tolist() for each in tests], strict=True)
    return [ChiSqTestResult(p_value, freedom, statistic, hypothesis) for p_value, freedom, statistic in rows]


class Statistics:
    @staticmethod
    def colStats(rdd: RDD) -> MultivariateStatisticalSummary:
        return MultivariateStatisticalSummary(summary_of(vectors_frame(rdd), "features"))

    @staticmethod
    def corr(x: RDD, y: RDD | None = None, method: str | None = None) -> Any:
        """The matrix for an RDD of vectors, or the one number for two RDDs of numbers."""
        if isinstance(y, str):
            raise TypeError(f"The second argument is an RDD; write method={y!r}")
        matrix = correlations_of(vectors_frame(x if y is None else x.zip(y)), "features", method or "pearson")
        return matrix if y is None else float(matrix[0, 1])

    @staticmethod
    def chiSqTest(observed: Any, expected: Any = None) -> Any:
        """Of a vector's fit to what is expected, of independence in a matrix, or of each feature of labelled points."""
        if isinstance(observed, RDD | Matrix) and expected is not None:
            raise IllegalArgumentException("Only a vector of counts can be tested against what is expected")
        if isinstance(observed, RDD):
            return _results(chi_squared(points_frame(observed), "features", "label"), _INDEPENDENT)
        if isinstance(observed, Matrix):
            counts = observed.toArray()
            rows, columns = counts.sum(axis=1), counts.sum(axis=0)
            if not (rows.all() and columns.all()):
                raise IllegalArgumentException("Every row and column of the matrix must have some count")
            return _test(counts, np.outer(rows, columns), (len(rows) - 1) * (len(columns) - 1), _INDEPENDENT)
        counts = as_vector(observed).toArray()
        shares = np.ones(len(counts)) if expected is None else as_vector(expected).toArray()
        if len(shares) != len(counts):
            raise IllegalArgumentException(f"{len(counts)} counts are observed, but {len(shares)} are expected")
        return _test(counts, shares, len(counts) - 1, _FITS)


def _test(counts: Array, shares: Array, freedom: int, hypothesis: str) -> ChiSqTestResult:
    if not ((counts >= 0).all() and (shares >= 0).all() and (counts + shares).all()):
        raise IllegalArgumentException("No count may be negative or NaN, or be zero both as observed and as expected")
    expected = shares * counts.sum() / shares.sum()
    with np.errstate(divide="ignore"):
        statistic = ((counts - expected) ** 2 / expected).sum()
    return _results(chi_squared_tests(np.array([statistic]), np.array([freedom])), hypothesis)[0]
