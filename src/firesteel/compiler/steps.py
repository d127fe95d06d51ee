"""The steps that work on one record at a time, and how CPython runs them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from firesteel._ext import rows

Kind = Literal["map", "filter", "flatMap", "mapValues", "flatMapValues", "keyBy"]

_INTERPRETERS = {
    "map": rows.Map,
    "filter": rows.Filter,
    "flatMap": rows.FlatMap,
    "mapValues": rows.MapValues,
    "flatMapValues": rows.FlatMapValues,
    "keyBy": rows.KeyBy,
}


class RowStep(NamedTuple):
    kind: Kind
    function: Callable[[Any], Any]


def interpret(steps: Sequence[RowStep], records: Iterable[Any]) -> Iterator[Any]:
    for step in steps:
        records = _INTERPRETERS[step.kind](step.function, records)
    return iter(records)
