"""The RDD class, which only gathers the families of operations."""

from __future__ import annotations

from types import GenericAlias

from firesteel.rdd.actions import Actions
from firesteel.rdd.by_key import ByKey
from firesteel.rdd.joins import Joins
from firesteel.rdd.mapping import Mapping
from firesteel.rdd.persistence import Persistence
from firesteel.rdd.saving import Saving
from firesteel.rdd.sorting import Sorting


class RDD(Mapping, Sorting, ByKey, Joins, Actions, Persistence, Saving):
    """A lazy, immutable collection of records, in partitions. Make one with a `SparkContext`."""

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)
