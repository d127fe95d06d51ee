"""What a task does to a partition. The first step of a list may have several inputs; the others have one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel.compiler.steps import RowStep

if TYPE_CHECKING:
    from firesteel.columns import Column
    from firesteel.io.protocols import Output

Reducer = Callable[[Any, Any], Any]


class WithIndex(NamedTuple):
    """A user's function of a partition's index and records. In a barrier all partitions run at once."""

    function: Callable[[int, Iterator[Any]], Iterable[Any]]
    is_barrier: bool = False


class MapBatches(NamedTuple):
    """One of our own functions, of a partition's index and each input's batches.

    It is `row_wise` if it treats each record alone, whatever the partition.
    """

    function: Callable[..., Iterable[Column]]
    row_wise: bool = False


class Operator(NamedTuple):
    """As `MapBatches`, for work that needs the rank's store or compiler, or that keeps something for a whole stage.

    `prepare` is given the stage's `Setting`, and returns a function of a partition's index and its inputs.
    """

    prepare: Callable[[Any], Callable[..., Iterable[Column]]]
    name: str
    row_wise: bool = False


class Combine(NamedTuple):
    """Folds each key's values, from the first or from `start` of it. With no function, keeps just the keys."""

    function: Reducer | None
    start: Callable[[Any], Any] | None = None
    partly: bool = False


class FoldAll(NamedTuple):
    """One record, unless the partition is empty."""

    function: Reducer
    start: Callable[[Any], Any] | None = None


class Group(NamedTuple):
    """groupByKey of one input, cogroup of several."""


class Join(NamedTuple):
    """Rows match if their keys are equal and they pass `test`. See `operators.join.JoinTable`.

    If it `marks`, each left value comes once, with whether it has a match in place of the right value.
    `test` is made on each rank, from its `Setting`.
    """

    keeps_left: bool
    keeps_right: bool
    marks: bool = False
    test: Callable[..., Any] | None = None
    gives_keys: bool = True


class FilterByKeys(NamedTuple):
    """The first input's pairs whose key the second has, or lacks."""

    wanted: bool


class Merge(NamedTuple):
    """Finishes the sort that a `ByRange` shuffle began."""

    descending: bool


class Sort(NamedTuple):
    """One partition's pairs in order of key."""

    descending: bool


class Top(NamedTuple):
    """The first pairs in order of key."""

    limit: int
    descending: bool


class Take(NamedTuple):
    limit: int


class Count(NamedTuple):
    pass


class Write(NamedTuple):
    """Gives one record, the receipt."""

    output: Output


Step = (
    RowStep
    | WithIndex
    | MapBatches
    | Operator
    | Combine
    | FoldAll
    | Group
    | Join
    | FilterByKeys
    | Merge
    | Sort
    | Top
    | Take
    | Count
    | Write
)


def ignores_partitions(step: Step) -> bool:
    """Whether the step would serve as well if its records were divided among partitions in another way."""
    if isinstance(step, RowStep):
        return step.kind != "mapPartitions"
    if isinstance(step, MapBatches | Operator):
        return step.row_wise
    return step.partly if isinstance(step, Combine) else isinstance(step, FoldAll | Count | Top)


def label(step: Step) -> str:
    if isinstance(step, Operator):
        return step.name
    name = step.kind if isinstance(step, RowStep) else type(step).__name__
    function = getattr(step, "function", None)
    function = getattr(function, "func", function)
    if function is None:
        return name
    function_name = getattr(function, "__name__", type(function).__name__)
    return function_name.strip("_") if isinstance(step, MapBatches) else f"{name}({function_name})"
