"""How a shuffle assigns records to partitions."""

from __future__ import annotations

from typing import NamedTuple


class ByHash(NamedTuple):
    """Pairs, by key. If it `keeps_order`, a partition's records stay in the order of the input."""

    keeps_order: bool = False


class ByNumber(NamedTuple):
    """Pairs of a partition's index and a record; the record goes there."""


class ByRange(NamedTuple):
    """Pairs, by sampled ranges of their keys. A `Merge` step must follow.

    If it is `numbered`, keys are ascending tuples that start with their partition's index.
    """

    descending: bool
    numbered: bool = False


class RoundRobin(NamedTuple):
    pass


class Whole(NamedTuple):
    """Partitions stay whole, and neighbours are joined if there are to be fewer. `everywhere`, every rank gets all."""

    everywhere: bool = False


Route = ByHash | ByNumber | ByRange | RoundRobin | Whole
