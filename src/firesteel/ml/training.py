"""A DataFrame's features, labels and weights, checked and cut into blocks on the ranks.

    with TrainingSet(dataset, "features", "label", labels=CLASSES) as data:
        gradient = data.sum(lambda block, w: block.features.T @ (block.features @ w - block.labels), w)

`blocks` has the contract of a round. Nothing collects the rows. Where a block ends depends only on its partition's
rows, so neither do sums depend on how the rows arrived. An algorithm that needs one pass can leave out the `with`,
and then nothing is cached.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns import Column, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import feature_of, features_of, size_of
from firesteel.ml.blocks import Blocks
from firesteel.ml.kernels import input_column, name_of, number_column, unpacked, vector_column
from firesteel.ml.linalg import VECTOR, VectorUDT
from firesteel.ml.linalg.columns import Rows, stored_values
from firesteel.ml.param import Rule
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import lengths_of
from firesteel.sql.runtime.values import field_of, filled
from firesteel.sql.types import DOUBLE, ArrayType, DataType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

# The values in a block, the fewest rows and the most.
_USUAL_BLOCK = 1 << 18, 256, 1 << 14
# A block's result is dense, and may have a value for each pair of features, so wide sparse vectors need more.
_WIDE_BLOCK = 1 << 21, 256, 1 << 16
_LEAST_WIDE = 1 << 10
_MOST_CLASSES = 1 << 20

# These rules take an array, and say which of its values are allowed.
FINITE = Rule("finite", np.isfinite)
NOT_NEGATIVE = Rule("finite and not negative", lambda values: (values >= 0) & (values < np.inf))
BINARY = Rule("0 or 1", lambda values: (values == 0) | (values == 1))


def classes(count: int) -> Rule:
    return Rule(
        f"whole numbers from 0 to {count - 1}",
        lambda values: (values >= 0) & (values < count) & (values == np.floor(values)),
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
    for rows in _recut(batches, has_vectors=True):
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


def columns_of(dataset: DataFrame, *columns: Expr) -> Blocks:
    """Blocks that are lists with a part of each column, as `kernels.unpacked` gives it."""
    rows = dataset.select(*map(known, columns))._stored_rdd()
    return Blocks(rows.context, rows._lineage, partial(_unpack, [(each.type, name_of(each)) for each in columns]))


def _unpack(columns: list[tuple[DataType, str]], _partition: int, batches: Iterable[Column]) -> Iterator[list[Any]]:
    for rows in _recut(batches, has_vectors=isinstance(columns[0][0], VectorUDT)):
        yield [unpacked(field, *about) for field, about in zip(rows.children, columns, strict=True)]


def _recut(batches: Iterable[Column], has_vectors: bool) -> Iterator[Column]:
    """By the running total of the rows' sizes, where those that `has_vectors` have them in the first field."""
    held: list[Column] = []
    total, limits = 0, None
    for batch in filter(len, batches):
        values, least_rows, most_rows = limits = limits or (_limits_for(batch) if has_vectors else _USUAL_BLOCK)
        sizes = _value_counts(batch) if has_vectors else np.zeros(batch.length, np.int64)
        totals = total + np.cumsum(sizes.clip(values // most_rows, values // least_rows))
        start = 0
        for stop in (totals.searchsorted(np.arange(values, totals[-1] + 1, values)) + 1).tolist():
            yield concat([*held, batch.slice(start, stop)])
            held, start = [], stop
        if start < batch.length:
            held.append(batch.slice(start, batch.length))
        total = int(totals[-1]) % values
    if held:
        yield concat(held)


def _limits_for(batch: Column) -> tuple[int, int, int]:
    _, sparse_size, *_ = field_of(batch, 0).slice(0, 1).to_list()[0] or (None, None)
    return _WIDE_BLOCK if (sparse_size or 0) >= _LEAST_WIDE else _USUAL_BLOCK


def _value_counts(batch: Column) -> Array:
    vectors = filled(field_of(batch, 0), VECTOR)[1]
    return lengths_of(filled(vectors.fields[-1], ArrayType(DOUBLE))[1])
