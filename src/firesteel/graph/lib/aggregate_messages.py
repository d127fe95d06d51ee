"""One round of messages along the edges."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from firesteel.sql import Column, DataFrame
from firesteel.sql import functions as F

MESSAGE = "MSG"


class AggregateMessages:
    """The columns that the arguments of `GraphFrame.aggregateMessages` may use."""

    src, dst, edge, msg = map(F.col, ("src", "dst", "edge", MESSAGE))

    @staticmethod
    def getCachedDataFrame(df: DataFrame) -> DataFrame:
        """The same rows, stored, so that a loop's plans don't grow."""
        return df.localCheckpoint(eager=False)


def expression(value: Column | str) -> Column:
    if not isinstance(value, Column | str):
        raise TypeError(f"Expected a Column or a string of SQL, not {value!r}")
    return F.expr(value) if isinstance(value, str) else value


def messages(triplets: DataFrame, sent: Sequence[tuple[str, Column]], name: str) -> DataFrame:
    """Each message, in the column `name`, and the `id` of the end that it is sent to."""
    each = [triplets.select(F.col(f"{end}.id").alias("id"), message.alias(name)) for end, message in sent]
    return reduce(DataFrame.union, each)
