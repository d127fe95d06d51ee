"""The RDD class, which only gathers the families of operations."""

from __future__ import annotations

from types import GenericAlias

from firesteel.rdd.checkpointing import Checkpointing
from firesteel.rdd.describing import Describing
from firesteel.rdd.joins import Joins
from firesteel.rdd.mapping import Mapping
from firesteel.rdd.persistence import Persistence
from firesteel.rdd.sampling import Sampling
from firesteel.rdd.saving import Saving
from firesteel.rdd.sorting import Sorting
from firesteel.rdd.statistics import Statistics
from firesteel.rdd.tallies import Tallies
from firesteel.rdd.zipping import Zipping


class RDD(
    Mapping, Sorting, Joins, Zipping, Sampling, Statistics, Tallies, Describing, Persistence, Checkpointing, Saving
):
    """A lazy, immutable collection of records, in partitions. Make one with a `SparkContext`."""

    def __class_getitem__(cls, item: object) -> GenericAlias:
        return GenericAlias(cls, item)
