"""A DataFrame's features, labels and weights, checked and cut into blocks on the ranks.

    with TrainingSet(dataset, "features", "label", labels=CLASSES) as data:
        gradient = data.sum(lambda block, w: block.features.T @ (block.features @ w - block.labels), w)

`blocks` has the contract of a round. Nothing collects the rows. Where a block ends depends only on its partition's
rows, so neither do sums depend on how the rows arrived. An algorithm that needs one pass can leave out the `with`,
and then nothing is cached.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns import Column, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import feature_of, features_of, size_of
from firesteel.ml.blocks import Blocks
from firesteel.ml.kernels import input_column, name_of, number_column, unpacked, vector_column
from firesteel.ml.linalg import VECTOR
from firesteel.ml.linalg.columns import Rows, stored_values
from firesteel.ml.param import Rule
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.types import DOUBLE, DataType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_BLOCK_VALUES = 1 << 18
_BLOCK_ROWS = range(256, 1 << 14)
_MOST_CLASSES = 1 << 20

# These rules take an array, and say which of its values are allowed.
FINITE = Rule("finite", np.isfinite)
NOT_NEGATIVE = Rule("finite and not negative", lambda values: (values >= 0) & (values < np.inf))
BINARY = Rule("0 or 1", lambda values: (values == 0) | (values == 1))


def classes(count: int) -> Rule:
    return Rule(
        f"whole numbers from 0 to {count - 1}",
        lambda values: (values >= 0) & (values < count) & (values == values // 1),
    )


CLASSES = classes(_MOST_CLASSES)


def checked(values: Array, rule: Rule, name: str) -> Array:
    with np.errstate(invalid="ignore"):
        allowed = np.asarray(rule.accepts(values))
    if not allowed.all():
        raise IllegalArgumentException(
            f"The column {name} has the value {values[~allowed][0]}, but its values must be {rule.wanted}"
        )
    return values


class Block(NamedTuple):
    """Rows of a partition, from its row `start` on. Without a column for them, labels are 0 and weights are 1."""

    features: Rows
    labels: Array
    weights: Array
    partition: int
    start: int

    def random(self, *seeds: int) -> np.random.Generator:
        """A generator of this block's own."""
        return np.random.default_rng([*[seed % (1 << 64) for seed in seeds], self.partition, self.start])


class Totals(NamedTuple):
    rows: int
    weight: float
    largest_label: float


class TrainingSet(Blocks):
    """`Block`s whose features all have the size `width`. `described` is what the metadata says of each, if anything."""

    def __init__(
        self,
        dataset: DataFrame,
        featuresCol: str,
        labelCol: str | None = None,
        weightCol: str | None = None,
        *,
        labels: Rule = FINITE,
        features: Rule | None = FINITE,
    ) -> None:
        vectors = vector_column(dataset, featuresCol)
        self.described = features_of(vectors)
        self.declared_classes = feature_of(input_column(dataset, labelCol)).categories if labelCol else None
        if labels is CLASSES and self.declared_classes:
            labels = classes(self.declared_classes)
        numbers = [number_column(dataset, name) for name in (labelCol, weightCol) if name]
        rows = dataset.select(*map(known, [vectors, *numbers]))._stored_rdd()
        if not (first := rows.take(1)):
            raise IllegalArgumentException("The training set is empty")
        if first[0][0] is None:
            raise IllegalArgumentException(f"The column {featuresCol} has a null")
        _, size, _, values = first[0][0]
        self.width: int = size_of(vectors) or size or len(values)
        columns = _Columns(featuresCol, labelCol, weightCol, self.width, features, labels)
        super().__init__(rows.context, rows._lineage, partial(_read, columns))

    @cached_property
    def totals(self) -> Totals:
        """Takes a round, the first time."""
        totals: Totals = self.reduce(_totals, _joined)
        if not totals.weight:
            raise IllegalArgumentException("The weights of the training set are all zero")
        return totals

    @property
    def classes(self) -> int:
        """As the labels' metadata has it, or else one more than the largest label."""
        return self.declared_classes or int(self.totals.largest_label) + 1


def _totals(block: Block) -> Totals:
    return Totals(len(block.labels), float(block.weights.sum()), float(block.labels.max()))


def _joined(left: Totals, right: Totals) -> Totals:
    return Totals(left.rows + right.rows, left.weight + right.weight, max(left.largest_label, right.largest_label))


class _Columns(NamedTuple):
    features: str
    label: str | None
    weight: str | None
    width: int
    feature_rule: Rule | None
    label_rule: Rule


def _read(columns: _Columns, partition: int, batches: Iterable[Column]) -> Iterator[Block]:
    start = 0
    for rows in _recut(batches, _rows_like):
        assert isinstance(rows, StructColumn)
        vectors, *numbers = rows.fields
        features = unpacked(vectors, VECTOR, columns.features, columns.width)
        if columns.feature_rule:
            checked(stored_values(features), columns.feature_rule, columns.features)
        # At this density the zeros take little more room than the indices do, and dense loops are far quicker.
        if not isinstance(features, np.ndarray) and 3 * features.nnz > rows.length * columns.width:
            features = features.toarray()
        labels = _numbers(numbers[0], columns.label, columns.label_rule) if columns.label else np.zeros(rows.length)
        weights = _numbers(numbers[-1], columns.weight, NOT_NEGATIVE) if columns.weight else np.ones(rows.length)
        yield Block(features, labels, weights, partition, start)
        start += rows.length


def _numbers(column: Column, name: str, rule: Rule) -> Array:
    return checked(unpacked(column, DOUBLE, name), rule, name)


def _rows_like(first: Column) -> int:
    """How many rows a block has, going by the values in the partition's first vector."""
    vector = first.to_list()[0][0]
    values = len(vector[-1]) if vector else 0
    return min(max(_BLOCK_VALUES // max(values, 1), _BLOCK_ROWS.start), _BLOCK_ROWS.stop)


def columns_of(dataset: DataFrame, *columns: Expr) -> Blocks:
    """Blocks that are lists with a part of each column, as `kernels.unpacked` gives it."""
    rows = dataset.select(*map(known, columns))._stored_rdd()
    return Blocks(rows.context, rows._lineage, partial(_unpack, [(each.type, name_of(each)) for each in columns]))


def _unpack(columns: list[tuple[DataType, str]], _partition: int, batches: Iterable[Column]) -> Iterator[list[Any]]:
    for rows in _recut(batches, lambda _: _BLOCK_ROWS.stop):
        yield [unpacked(field, *about) for field, about in zip(rows.children, columns, strict=True)]


def _recut(batches: Iterable[Column], size_for: Callable[[Column], int]) -> Iterator[Column]:
    """Into equal numbers of rows, which `size_for` chooses from the first row."""
    held: list[Column] = []
    size = room = 0
    for batch in batches:
        if not size:
            size = room = size_for(batch.slice(0, 1))
        while batch.length >= room:
            yield concat([*held, batch.slice(0, room)])
            batch, held, room = batch.slice(room, batch.length), [], size
        if batch.length:
            held.append(batch)
            room -= batch.length
    if held:
        yield concat(held)
