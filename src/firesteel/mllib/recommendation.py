"""Collaborative filtering, over an RDD of ratings."""

from __future__ import annotations

from array import array
from typing import Any, NamedTuple

import numpy as np

from firesteel.errors import IllegalArgumentException
from firesteel.ml import recommendation
from firesteel.ml.factorising import Factors
from firesteel.mllib.common import SavedModel, frame_of
from firesteel.rdd.rdd import RDD

__all__ = ["ALS", "MatrixFactorizationModel", "Rating"]


class Rating(NamedTuple):
    user: int
    product: int
    rating: float


class MatrixFactorizationModel(SavedModel):
    _learned = ("_model",)

    def __init__(self, model: recommendation.ALSModel) -> None:
        super().__init__()
        self._model = model

    @property
    def rank(self) -> int:
        return self._model.rank

    def predict(self, user: int, product: int) -> float:
        users, products = Factors(*self._model._users), Factors(*self._model._items)
        return float(
            users.values[_row(users, user, "user")].astype(float) @ products.values[_row(products, product, "product")]
        )

    def predictAll(self, user_product: RDD) -> RDD:
        """Leaves out pairs with an unknown user or product."""
        pairs = frame_of(user_product.map(_pair), "user long, item long")
        return self._model.transform(pairs).rdd.map(lambda row: Rating(row[0], row[1], row[2]))

    def userFeatures(self) -> RDD:
        return self._model.userFactors.rdd.map(_features)

    def productFeatures(self) -> RDD:
        return self._model.itemFactors.rdd.map(_features)

    def recommendProducts(self, user: int, num: int) -> list[Rating]:
        best = _best(Factors(*self._model._users), user, "user", Factors(*self._model._items), num)
        return [Rating(user, product, rating) for product, rating in best]

    def recommendUsers(self, product: int, num: int) -> list[Rating]:
        best = _best(Factors(*self._model._items), product, "product", Factors(*self._model._users), num)
        return [Rating(user, product, rating) for user, rating in best]

    def recommendProductsForUsers(self, num: int) -> RDD:
        rows = self._model.recommendForAllUsers(num).rdd
        return rows.map(lambda row: (row[0], tuple(Rating(row[0], *each) for each in row[1])))

    def recommendUsersForProducts(self, num: int) -> RDD:
        rows = self._model.recommendForAllItems(num).rdd
        return rows.map(lambda row: (row[0], tuple(Rating(user, row[0], rating) for user, rating in row[1])))


def _row(factors: Factors, id: int, kind: str) -> int:
    rows, is_known = factors.find(np.array([id]))
    if not is_known[0]:
        raise IllegalArgumentException(f"The model has no {kind} {id}")
    return int(rows[0])


def _best(own: Factors, id: int, kind: str, others: Factors, count: int) -> list[tuple[int, float]]:
    _row(own, id, kind)
    best: list[tuple[int, float]] = recommendation.best(own, others, count, np.array([id])).to_list()[0]
    return best


def _pair(pair: Any) -> tuple[int, int]:
    user, product = pair
    return int(user), int(product)


def _triple(triple: Any) -> tuple[int, int, float]:
    user, product, rating = triple
    return int(user), int(product), float(rating)


def _features(row: Any) -> tuple[int, array[float]]:
    return row[0], array("d", row[1])


def _train(ratings: RDD, blocks: int, **params: Any) -> MatrixFactorizationModel:
    least = 1 if blocks == -1 else blocks
    learner = recommendation.ALS(numUserBlocks=least, numItemBlocks=least, coldStartStrategy="drop", **params)
    return MatrixFactorizationModel(learner.fit(frame_of(ratings.map(_triple), "user long, item long, rating double")))


class ALS:
    @staticmethod
    def train(
        ratings: RDD,
        rank: int,
        iterations: int = 5,
        lambda_: float = 0.01,
        blocks: int = -1,
        nonnegative: bool = False,
        seed: int | None = None,
    ) -> MatrixFactorizationModel:
        return _train(
            ratings, blocks, rank=rank, maxIter=iterations, regParam=lambda_, nonnegative=nonnegative, seed=seed
        )

    @staticmethod
    def trainImplicit(
        ratings: RDD,
        rank: int,
        iterations: int = 5,
        lambda_: float = 0.01,
        blocks: int = -1,
        alpha: float = 0.01,
        nonnegative: bool = False,
        seed: int | None = None,
    ) -> MatrixFactorizationModel:
        params = {"rank": rank, "maxIter": iterations, "regParam": lambda_, "nonnegative": nonnegative, "seed": seed}
        return _train(ratings, blocks, implicitPrefs=True, alpha=alpha, **params)
