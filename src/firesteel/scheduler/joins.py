"""Better plans for a join whose consumer doesn't mind how the records are divided among partitions.

The choices go by the numbers of rows and partitions, never of ranks, so results are the same on any cluster.
"""

from __future__ import annotations

from collections.abc import Callable

from firesteel.plan.nodes import Node, Only, Pipe, Shuffle, Union
from firesteel.plan.routes import ByHash, RoundRobin, Whole

# A side goes to every rank if it is this small, and the other is so many times larger.
_SHARED_ROWS = 1 << 20
_SHARED_RATIO = 8
# A partition is split if it is this large, and so many times the mean.
_HOT_RATIO = 3
_WORTHWHILE_ROWS = 1 << 16


class NeedsFirst(Exception):
    """The plan depends on the size of a shuffle that has yet to run."""

    def __init__(self, shuffle: Shuffle) -> None:
        self.shuffle = shuffle


def improved(join: Pipe, expected_rows: Callable[[Node], int], most_shared_bytes: int) -> Node:
    """A node with the same records as `join`, which may be `join` itself."""
    assert join.closure.join is not None
    side = int(expected_rows(join.parents[1]) <= expected_rows(join.parents[0]))
    small, large = join.parents[side], join.parents[1 - side]
    # Every rank would find a shared side's unmatched records anew.
    if join.closure.join[side] or not isinstance(small, Shuffle) or not isinstance(large, Shuffle):
        return join
    if small.rows is None:
        raise NeedsFirst(small)

    def can_share(rows: int) -> bool:
        # Tasks would see each other's changes to objects.
        return rows <= _SHARED_ROWS and rows * small.row_bytes <= most_shared_bytes and not small.has_objects

    def shared_join(shared: Node, other: Node) -> Node:
        everywhere = Shuffle(shared, Whole(everywhere=True), 1)
        return Pipe([other, everywhere] if side else [everywhere, other], join.closure, shared_side=side)

    if large.rows is None:
        is_own = isinstance(large.route, ByHash) and not large.route.keeps_order
        if (
            is_own
            and can_share(small.rows)
            and expected_rows(large) >= max(_WORTHWHILE_ROWS, _SHARED_RATIO * small.rows)
        ):
            return shared_join(small, large.parents[0])
        raise NeedsFirst(large)
    limit = max(_WORTHWHILE_ROWS, _HOT_RATIO * large.rows // large.partitions)
    hot = [index for index, rows in enumerate(large.partition_rows) if rows > limit]
    if not hot or not can_share(sum(small.partition_rows[index] for index in hot)):
        return join
    pieces = sum(large.partition_rows[index] for index in hot) * large.partitions // large.rows
    spread = shared_join(Only(small, hot), Shuffle(Only(large, hot), RoundRobin(), pieces))
    return Union([Only(join, sorted(set(range(join.partitions)) - set(hot))), spread])
