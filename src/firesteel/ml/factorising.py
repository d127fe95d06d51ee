"""Alternating least squares. The ratings stay on the ranks, once by user and once by item.

Each half of a round sends one side's factors to every rank, and collects the other side's.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from types import SimpleNamespace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel._ext.factors import normal_equations, solve_nonnegative
from firesteel.columns import Column, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import Blocks
from firesteel.shared.broadcast import Broadcast
from firesteel.sql.runtime.values import dense
from firesteel.sql.types import DOUBLE, INTEGER

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

# A partition is sorted in memory, where a rating takes about this much of a rank's budget.
_BUDGET_A_RATING, _MOST_RATINGS = 512, 1 << 21
# A rank holds the factors that it was sent and those that it solves, each also pickled.
_COPIES = 4
_EQUATION_VALUES = 1 << 17


class Factors(NamedTuple):
    """A row of `values` for each of the ascending `ids`."""

    ids: Array
    values: Array

    def find(self, ids: Array) -> tuple[Array, Array]:
        """The row of each id, and whether that is really its own."""
        rows = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        return rows, self.ids[rows] == ids


class _Ratings(NamedTuple):
    """Owner `i` has those from `starts[i]` to `starts[i + 1]`. `others` are ids at first, and then rows of factors."""

    owners: Array
    starts: Array
    others: Array
    ratings: Array


def factorise(ratings: DataFrame, settings: SimpleNamespace) -> tuple[Factors, Factors]:
    """Users' and items'. `ratings` has the columns user, item and rating, already checked. `settings` are ALS's."""
    with ExitStack() as held:
        by_user = held.enter_context(_grouped(ratings, "user", "item", settings.numUserBlocks))
        by_item = held.enter_context(_grouped(ratings, "item", "user", settings.numItemBlocks))
        user_ids, item_ids = _owners(by_user), _owners(by_item)
        what = f"The factors of rank {settings.rank} for {len(user_ids):,} users and {len(item_ids):,} items"
        by_user.require_room(_COPIES * 4 * (settings.rank + 1) * (len(user_ids) + len(item_ids)), what)
        random = np.random.default_rng(settings.seed % (1 << 64))
        users, items = [_random_factors(ids, settings, random) for ids in (user_ids, item_ids)]
        of_users = held.enter_context(by_user.map(_numbered, item_ids))
        of_items = held.enter_context(by_item.map(_numbered, user_ids))
        for _ in range(settings.maxIter):
            _update(items, of_items, users.values, settings)
            by_item.release()
            _update(users, of_users, items.values, settings)
            by_user.release()
    return users, items


def _grouped(ratings: DataFrame, owner: str, other: str, least_partitions: int) -> Blocks:
    source = ratings._stored_rdd()
    most_ratings = min(_MOST_RATINGS, source.context._scheduler.cluster.memory // _BUDGET_A_RATING)
    needed = math.ceil(source._lineage.close().expected_rows / most_ratings)
    partitions = max(least_partitions, source.context.defaultParallelism, min(needed, 1 << 14))
    rows = ratings.select(owner, other, "rating").repartition(partitions, owner)._stored_rdd()
    return Blocks(rows.context, rows._lineage, _sorted)


def _sorted(_partition: int, batches: Iterable[Column]) -> Iterator[_Ratings]:
    if not (parts := [batch for batch in batches if batch.length]):
        return
    rows = concat(parts)
    assert isinstance(rows, StructColumn)
    owners, others, ratings = [
        dense(*each).values for each in zip(rows.fields, (INTEGER, INTEGER, DOUBLE), strict=True)
    ]
    order = np.argsort((owners << 32) + (others + (1 << 31)))
    owners = owners[order]
    starts = np.append(np.flatnonzero(np.diff(owners, prepend=owners[0] - 1)), len(owners))
    yield _Ratings(owners[starts[:-1]], starts, others[order].astype(np.int32), ratings[order].astype(np.float32))


def _owners(data: Blocks) -> Array:
    if not (owners := data.collect(lambda block: block.owners.astype(np.int32))):
        raise IllegalArgumentException("The training set is empty")
    return np.sort(np.concatenate(owners))


def _numbered(block: _Ratings, ids: Array) -> _Ratings:
    rows, is_known = Factors(ids, ids).find(block.others)
    if not is_known.all():
        raise IllegalArgumentException("The ratings differ each time that they are read. Cache them first.")
    return block._replace(others=rows.astype(np.int32))


def _random_factors(ids: Array, settings: SimpleNamespace, random: np.random.Generator) -> Factors:
    values = random.standard_normal((len(ids), settings.rank), np.float32)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return Factors(ids, np.abs(values) if settings.nonnegative else values)


def _update(factors: Factors, data: Blocks, fixed: Array, settings: SimpleNamespace) -> None:
    # With implicit feedback every pair counts, rated or not, and the unrated ones are the same for every owner.
    shared = np.matmul(fixed.T, fixed, dtype=float) if settings.implicitPrefs else None
    sent = data.context.broadcast(fixed)
    try:
        for owners, values in data.collect(_solve, sent, shared, settings):
            factors.values[factors.ids.searchsorted(owners)] = values
    finally:
        sent.destroy()


def _solve(block: _Ratings, fixed: Broadcast, shared: Array | None, settings: SimpleNamespace) -> tuple[Array, Array]:
    """The penalty grows with an owner's ratings, of which only the positive count if they are implicit."""
    rank, is_implicit = settings.rank, shared is not None
    counts = np.add.reduceat(block.ratings > 0, block.starts[:-1]) if is_implicit else np.diff(block.starts)
    solved, step = np.empty((len(counts), rank), np.float32), max(1, _EQUATION_VALUES // (rank + 8) ** 2)
    for first in range(0, len(counts), step):
        starts, part = block.starts[first : first + step + 1], slice(first, first + step)
        matrices, sides = normal_equations(
            starts, block.others, block.ratings, fixed.value, is_implicit, settings.alpha
        )
        if is_implicit:
            matrices += shared
        penalties = settings.regParam * counts[part]
        np.einsum("nii->ni", matrices)[...] += penalties[:, None]
        if settings.nonnegative:
            solved[part] = solve_nonnegative(matrices, sides)
        else:
            solved[part] = _solved(matrices, sides, penalties > 0)
    return block.owners, solved


def _solved(matrices: Array, sides: Array, is_penalised: Array) -> Array:
    """Without a penalty there may be many solutions, of which this gives the shortest."""
    solved, free = np.empty((*sides.shape, 1)), ~is_penalised
    solved[is_penalised] = np.linalg.solve(matrices[is_penalised], sides[is_penalised, :, None])
    if free.any():
        solved[free] = np.linalg.pinv(matrices[free], rtol=1e-10, hermitian=True) @ sides[free, :, None]
    return solved[..., 0]
