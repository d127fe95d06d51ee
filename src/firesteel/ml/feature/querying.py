"""A stage written in SQL."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from firesteel.ml.base import Transformer
from firesteel.ml.feature.stage import Stage
from firesteel.ml.param import param

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class SQLTransformer(Stage, Transformer):
    statement = param(str, None, "a query, in which __THIS__ is the input")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        statement, view = self._required("statement"), f"this_{os.urandom(6).hex()}"
        # To drop a view of the dataset itself would also drop its cache.
        dataset.select("*").where("true").createTempView(view)
        try:
            return dataset.sparkSession.sql(statement.replace("__THIS__", view))
        finally:
            dataset.sparkSession.catalog.dropTempView(view)
