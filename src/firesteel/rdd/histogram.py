"""Counting records by range. None and NaN are left out; only the last bucket includes its upper edge."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from firesteel.plan.steps import MapBatches
from firesteel.rdd.base import RDDBase

if TYPE_CHECKING:
    from firesteel.columns.column import Array
    from firesteel.rdd.reshaping import Batches

# Up to here, floats hold integers and their differences exactly.
_EXACT = 1 << 52


def histogram(rdd: RDDBase, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
    edges: Sequence[Any]
    if isinstance(buckets, int):
        edges, width = _even_edges(rdd, buckets)
    elif isinstance(buckets, list | tuple):
        edges, width = buckets, _even_width(buckets)
    else:
        raise TypeError(f"buckets must be a number of buckets, or a list or tuple of edges, not {buckets!r}")
    counts = rdd._run_in_any_partitions(MapBatches(partial(_histogram, edges, width), row_wise=True))
    *totals, on_last_edge = map(sum, zip([0] * len(edges), *counts, strict=True))
    totals[-1] += on_last_edge
    return edges, totals


def _even_edges(rdd: RDDBase, buckets: int) -> tuple[list[Any], Any]:
    if buckets < 1:
        raise ValueError(f"The number of buckets must be at least 1, not {buckets}")
    if not (extremes := rdd._run_in_any_partitions(MapBatches(_extremes, row_wise=True))):
        raise ValueError("Can not generate buckets from an empty RDD")
    low, high = min(low for low, _ in extremes), max(high for _, high in extremes)
    if low == high or buckets == 1:
        return [low, high], None
    try:
        width = (high - low) / buckets
    except TypeError:
        raise TypeError("Can not generate buckets for records that aren't numbers; give their edges") from None
    if math.isinf(width):
        raise ValueError("Can not generate buckets for infinite values; give their edges")
    if int(width) * buckets == high - low:
        width = int(width)
    return [*[index * width + low for index in range(buckets)], high], width


def _even_width(edges: Sequence[Any]) -> Any:
    """The buckets' common width, if they have one."""
    if len(edges) < 2 or not all(map(_counts, edges)) or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(f"buckets must be two or more increasing edges, with no None or NaN, not {edges!r}")
    with suppress(TypeError):
        widths = [high - low for low, high in pairwise(edges)]
        if max(widths) - min(widths) < 1e-10:
            return (edges[-1] - edges[0]) / len(widths)
    return None


def _counts(value: Any) -> bool:
    return value is not None and value == value


def _parts(batches: Batches) -> Iterator[Array | list[Any]]:
    """The values that count, as arrays where floats can stand for them."""
    import numpy as np

    from firesteel.columns import FLOAT, INT, NP_FLOAT, NP_INT, NumberColumn, UnionColumn, typed

    for batch in map(typed, batches):
        for part in filter(None, batch.used_options() if isinstance(batch, UnionColumn) else [batch]):
            if isinstance(part, NumberColumn) and part.type in (FLOAT, NP_FLOAT):
                is_nan = np.isnan(part.values)
                yield part.values[~is_nan] if is_nan.any() else part.values
            elif isinstance(part, NumberColumn) and part.type in (INT, NP_INT) and _are_exact(part.values):
                yield part.values
            else:
                yield list(filter(_counts, part.to_list()))


def _listed(part: Array | list[Any]) -> list[Any]:
    return part if isinstance(part, list) else part.tolist()


def _are_exact(integers: Array) -> bool:
    return bool(integers.min() > -_EXACT and integers.max() < _EXACT)


def _extremes(_index: int, batches: Batches) -> Batches:
    from firesteel.columns import ObjectColumn

    found: list[Any] = []
    for part in filter(len, _parts(batches)):
        found += part if isinstance(part, list) else [part.min().item(), part.max().item()]
        found = [min(found), max(found)]
    yield ObjectColumn([found] if found else [])


def _histogram(edges: Sequence[Any], width: Any, _index: int, batches: Batches) -> Batches:
    """One count for each edge: the last is of the values equal to it."""
    import numpy as np

    from firesteel.columns import ObjectColumn

    counts, low, high = np.zeros(len(edges), np.int64), edges[0], edges[-1]
    are_floats = all(isinstance(edge, float) or (isinstance(edge, int) and abs(edge) < _EXACT) for edge in edges)
    for part in _parts(batches):
        found: Any
        if are_floats and not isinstance(part, list):
            is_inside = (part >= low) & (part <= high)
            inside = part if is_inside.all() else part[is_inside]
            found = (inside - low) / width if width else np.searchsorted(edges, inside, "right") - 1
        elif width:
            found = [int((value - low) / width) for value in _listed(part) if low <= value <= high]
        else:
            # Comparing objects is dear, and the search tells most of those outside too.
            places = [(bisect_right(edges, value) - 1, value) for value in _listed(part)]
            found = [at for at, value in places if 0 <= at < len(edges) - 1 or (at > 0 and value == high)]
        counts += np.bincount(np.asarray(found, np.intp), minlength=len(edges))
    yield ObjectColumn([counts.tolist()])
