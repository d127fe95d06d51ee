"""The steps that work on one record at a time, and how CPython runs them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import Any, Literal, NamedTuple

from firesteel._ext import rows

Kind = Literal["map", "filter", "flatMap", "mapValues", "flatMapValues", "keyBy", "mapPartitions"]


def _map_partition(function: Callable[[Any], Any], records: Iterable[Any]) -> Iterator[Any]:
    return chain.from_iterable(function(source) for source in [iter(records)])


_INTERPRETERS = {
    "map": rows.Map,
    "filter": rows.Filter,
    "flatMap": rows.FlatMap,
    "mapValues": rows.MapValues,
    "flatMapValues": rows.FlatMapValues,
    "keyBy": rows.KeyBy,
    "mapPartitions": _map_partition,
}


class RowStep(NamedTuple):
    kind: Kind
    function: Callable[[Any], Any]


class FromZero:
    """Starts a group's state by folding its first value into a copy of `zero`."""

    def __init__(self, zero: Any, function: Callable[[Any, Any], Any]) -> None:
        self.zero, self.function = zero, function

    def __call__(self, value: Any) -> Any:
        return self.function(deepcopy(self.zero), value)


def interpret(steps: Sequence[RowStep], records: Iterable[Any]) -> Iterator[Any]:
    for step in steps:
        records = _INTERPRETERS[step.kind](step.function, records)
    return iter(records)
