"""Weighted means and variances, in a form that merges without losing precision."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.linalg.columns import Rows, sparse_products, with_values

# A deviation this much smaller than the mean is rounding noise.
_NOISE = 1e-13
_GLANCE = 32


class Moments(NamedTuple):
    """`scatter` sums squared differences from the mean: a vector, or a matrix with those of each pair of columns."""

    rows: int
    weight: float
    squared_weight: float
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, rows: Rows, weights: Array, last: Array | None = None, in_pairs: bool = False) -> Moments:
        """`last` is one more column."""
        weight = float(weights.sum())
        shift, sums, squares = (_dense_sums if isinstance(rows, np.ndarray) else _sparse_sums)(
            rows, weights, last, in_pairs
        )
        offset = sums / (weight or 1)
        scatter = squares - (np.outer(sums, offset) if in_pairs else sums * offset)
        constant = (np.diag(scatter) <= _NOISE * np.diag(squares)) if in_pairs else scatter <= _NOISE * squares
        scatter[constant] = scatter[..., constant] = 0
        return cls(len(weights), weight, float(weights @ weights), shift + offset, scatter)

    def merged(self, other: Moments) -> Moments:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or 1)
        spread = gap * (share * self.weight)
        scatter = self.scatter + other.scatter + (np.outer(gap, spread) if self.scatter.ndim == 2 else gap * spread)
        squared = self.squared_weight + other.squared_weight
        return Moments(self.rows + other.rows, weight, squared, self.mean + gap * share, scatter)

    def deviation(self, is_unbiased: bool = True) -> Array:
        divisor = self.weight - is_unbiased * self.squared_weight / self.weight
        squares = np.diag(self.scatter) if self.scatter.ndim == 2 else self.scatter
        deviation = np.sqrt(squares / divisor) if divisor > 0 else np.zeros_like(squares)
        return np.where(deviation > _NOISE * abs(self.mean), deviation, 0)


def _dense_sums(rows: Array, weights: Array, last: Array | None, in_pairs: bool) -> tuple[Array, Array, Array]:
    if (weights == 1).all() and _is_near_zero(rows) and (last is None or _is_near_zero(last)):
        return _plain_sums(rows, weights, last, in_pairs)
    # Differences from a typical row keep their digits, however far the mean is from zero.
    typical = weights.argmax()
    if last is None:
        shift = rows[typical]
        shifted = rows - shift
    else:
        shift, shifted = np.append(rows[typical], last[typical]), np.empty((len(rows), rows.shape[1] + 1))
        np.subtract(rows, shift[:-1], out=shifted[:, :-1])
        np.subtract(last, shift[-1], out=shifted[:, -1])
    sums = weights @ shifted
    if not in_pairs:
        return shift, sums, weights @ np.square(shifted, out=shifted)
    if (weights != 1).any():
        shifted *= np.sqrt(weights)[:, None]
    return shift, sums, shifted.T @ shifted


def _is_near_zero(rows: Array) -> bool:
    """Whether, going by a few rows, plain sums of squares would lose only a few digits."""
    first = rows[:_GLANCE]
    return bool((abs(first[0]) <= _GLANCE * abs(first - first[0]).mean(axis=0)).all())


def _plain_sums(rows: Array, ones: Array, last: Array | None, in_pairs: bool) -> tuple[Array, Array, Array]:
    """With no copy of the rows."""
    return _with_last(rows, ones, last, ones @ rows, rows.T @ rows if in_pairs else np.einsum("ij,ij->j", rows, rows))


def _sparse_sums(rows: Rows, weights: Array, last: Array | None, in_pairs: bool) -> tuple[Array, Array, Array]:
    sums = weights @ rows
    squares = sparse_products(rows, weights) if in_pairs else weights @ with_values(rows, rows.data**2)
    return _with_last(rows, weights, last, sums, squares)


def _with_last(
    rows: Rows, weights: Array, last: Array | None, sums: Array, squares: Array
) -> tuple[Array, Array, Array]:
    """For sums that are from zero."""
    if last is not None:
        weighted = weights * last
        sums, squares, square = np.append(sums, weighted.sum()), np.pad(squares, (0, 1)), weighted @ last
        squares[-1] = squares[..., -1] = np.append(weighted @ rows, square) if squares.ndim == 2 else square
    return np.zeros(len(sums)), sums, squares
