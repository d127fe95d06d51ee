"""`Observation`: aggregates of a DataFrame that a program reads beside its result."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from firesteel.errors import PySparkAssertionError

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Observation:
    """Unlike in Spark, the metrics take a query of their own, which runs when they are first read."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self._metrics: DataFrame | None = None

    def _watch(self, metrics: DataFrame) -> None:
        if self._metrics is not None:
            raise PySparkAssertionError("[REUSE_OBSERVATION] An Observation can be used with a DataFrame only once")
        self._metrics = metrics

    @cached_property
    def get(self) -> dict[str, Any]:
        if self._metrics is None:
            raise PySparkAssertionError("[NO_OBSERVE_BEFORE_GET] Pass the Observation to DataFrame.observe first")
        return self._metrics.collect()[0].asDict()
