"""Collaborative filtering, under PySpark's names."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.base import Estimator, Model
from firesteel.ml.factorising import Factors, factorise
from firesteel.ml.kernels import computed, number_column, with_columns
from firesteel.ml.metrics.inputs import numbers
from firesteel.ml.param import Rule, at_least, defaults, one_of, param, shared
from firesteel.ml.training import checked
from firesteel.ml.util import Saved
from firesteel.sql import SparkSession
from firesteel.sql.dataframe.base import known
from firesteel.sql.functions import isnan, lit
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import BOOLEAN, FLOAT, INTEGER, ArrayType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

__all__ = ["ALS", "ALSModel"]

_ID = Rule("whole numbers that fit in an int", lambda ids: (ids == np.floor(ids)) & (ids >= -(2**31)) & (ids < 2**31))
_RATING = Rule("finite as floats", lambda ratings: np.abs(ratings) <= np.finfo(np.float32).max)
_SCORES_AT_ONCE = 1 << 18


class _ModelParams(shared.HasPredictionCol, shared.HasBlockSize):
    userCol = param(str, "user", "the column of users' ids")
    itemCol = param(str, "item", "the column of items' ids")
    coldStartStrategy = param(str, "nan", "what becomes of a row with an unknown user or item", one_of("nan", "drop"))
    _defaults = defaults(blockSize=4096)


def _ids(dataset: DataFrame, name: str) -> Expr:
    return computed(name, lambda ids: checked(ids, _ID, name).astype(int), [number_column(dataset, name)], INTEGER)


class ALSModel(Model, _ModelParams, Saved):
    """The factors are held by the driver, and sent to the ranks whole."""

    _learned = ("_users", "_items")

    def __init__(self, users: tuple[Array, Array], items: tuple[Array, Array]) -> None:
        super().__init__()
        self._users, self._items = users, items

    @property
    def rank(self) -> int:
        return int(self._users[1].shape[1])

    @property
    def userFactors(self) -> DataFrame:
        return _table(Factors(*self._users))

    @property
    def itemFactors(self) -> DataFrame:
        return _table(Factors(*self._items))

    def recommendForAllUsers(self, numItems: int) -> DataFrame:
        return self._recommend(None, numItems, for_users=True)

    def recommendForAllItems(self, numUsers: int) -> DataFrame:
        return self._recommend(None, numUsers, for_users=False)

    def recommendForUserSubset(self, dataset: DataFrame, numItems: int) -> DataFrame:
        return self._recommend(dataset, numItems, for_users=True)

    def recommendForItemSubset(self, dataset: DataFrame, numUsers: int) -> DataFrame:
        return self._recommend(dataset, numUsers, for_users=False)

    def _recommend(self, subset: DataFrame | None, count: int, for_users: bool) -> DataFrame:
        if count < 1:
            raise IllegalArgumentException(f"The number of recommendations must be at least 1, not {count}")
        settings = self._settings()
        sides = [(settings.userCol, Factors(*self._users)), (settings.itemCol, Factors(*self._items))]
        (name, own), (other_name, others) = sides if for_users else sides[::-1]
        if subset is None:
            owners = _id_table(own, name)
        else:
            owners = subset.select(known(_ids(subset, name)).alias(name)).distinct()
            owners = owners.filter(known(computed(name, lambda ids: own.find(ids)[1], owners._plan.output, BOOLEAN)))
        kind = ArrayType(StructType([StructField(other_name, INTEGER), StructField("rating", FLOAT)]))
        lists = computed("recommendations", partial(best, own, others, count), owners._plan.output, kind)
        return with_columns(owners, {"recommendations": lists})

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, predict = self._settings(), partial(_predict, Factors(*self._users), Factors(*self._items))
        ratings = computed(
            "ALSModel", predict, [_ids(dataset, settings.userCol), _ids(dataset, settings.itemCol)], FLOAT
        )
        if settings.coldStartStrategy == "drop":
            dataset = dataset.filter(~isnan(known(ratings)))
        return with_columns(dataset, {settings.predictionCol: ratings})

    def __repr__(self) -> str:
        return f"ALSModel: uid={self.uid}, rank={self.rank}"


def _id_table(factors: Factors, name: str) -> DataFrame:
    rows, ids = SparkSession.builder.getOrCreate().range(len(factors.ids)), factors.ids
    return rows.select(known(computed(name, ids.take, rows._plan.output, INTEGER)).alias(name))


def _table(factors: Factors) -> DataFrame:
    ids = _id_table(factors, "id")
    values = computed("features", partial(_features, factors), ids._plan.output, ArrayType(FLOAT, False))
    return with_columns(ids, {"features": values})


def _features(factors: Factors, ids: Array) -> Column:
    values = factors.values[factors.find(ids)[0]]
    return SeqColumn.of_offsets(of_numbers(values.ravel().astype(float)), np.arange(len(ids) + 1) * values.shape[1])


def _predict(users: Factors, items: Factors, user_ids: Array, item_ids: Array) -> Array:
    (user_rows, has_user), (item_rows, has_item) = users.find(user_ids), items.find(item_ids)
    ratings = np.einsum("ij,ij->i", users.values[user_rows], items.values[item_rows], dtype=float)
    return np.where(has_user & has_item, ratings, np.nan).astype(np.float32).astype(float)


def best(own: Factors, others: Factors, count: int, ids: Array) -> Column:
    """Scores are summed as doubles and then rounded, so that they don't depend on how BLAS cuts the work."""
    count, step = min(count, len(others.ids)), max(4, _SCORES_AT_ONCE // len(others.ids))
    rows, columns = own.values[own.find(ids)[0]], others.values.T.astype(float)
    found, ratings = np.empty((len(ids), count), np.intp), np.empty((len(ids), count))
    for start in range(0, len(ids), step):
        scores = (rows[start : start + step] @ columns).astype(np.float32)
        top = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:])
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), kind="stable"), 1)
        found[start : start + step], ratings[start : start + step] = top, np.take_along_axis(scores, top, 1)
    pairs = StructColumn([of_numbers(others.ids[found.ravel()]), of_numbers(ratings.ravel())], found.size)
    return SeqColumn.of_offsets(pairs, np.arange(len(ids) + 1) * count)


class ALS(
    Estimator[ALSModel],
    _ModelParams,
    shared.HasMaxIter,
    shared.HasRegParam,
    shared.HasSeed,
    shared.HasCheckpointInterval,
    shared.HasIntermediateStorageLevel,
    Saved,
):
    """Unlike Spark's, it needs room on every rank for all the factors."""

    ratingCol = param(str, "rating", "the column of ratings; with an empty name, each is 1")
    rank = param(int, 10, "the number of factors", at_least(1))
    implicitPrefs = param(bool, False, "whether ratings measure confidence in a preference, and not its strength")
    alpha = param(float, 1.0, "how much confidence an implicit rating of 1 adds", at_least(0))
    nonnegative = param(bool, False, "whether factors must not be negative")
    numUserBlocks = param(int, 10, "the fewest partitions of the users", at_least(1))
    numItemBlocks = param(int, 10, "the fewest partitions of the items", at_least(1))
    finalStorageLevel = param(
        str, "MEMORY_AND_DISK", "a hint of where to keep the factors, which the driver holds", shared.STORAGE_LEVEL
    )
    _defaults = defaults(maxIter=10, regParam=0.1, checkpointInterval=10)

    def _fit(self, dataset: DataFrame) -> ALSModel:
        settings = self._settings()
        ratings = known(numbers(dataset, settings.ratingCol, _RATING)) if settings.ratingCol else lit(1.0)
        users, items = known(_ids(dataset, settings.userCol)), known(_ids(dataset, settings.itemCol))
        table = dataset.select(users.alias("user"), items.alias("item"), ratings.alias("rating"))
        return self._fitted(ALSModel(*factorise(table, settings)))
