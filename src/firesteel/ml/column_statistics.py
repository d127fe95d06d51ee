"""Statistics of each place in a column's vectors, as an SQL aggregate, and of each pair of places."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel._ext import features
from firesteel.columns import Column, SeqColumn, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import size_of
from firesteel.ml.blocks import Blocks
from firesteel.ml.kernels import name_of, unpacked, vector_column
from firesteel.ml.linalg import VECTOR
from firesteel.ml.linalg.columns import densified, layout_of, stored_values
from firesteel.ml.linear.moments import Moments
from firesteel.ml.param import Rule
from firesteel.ml.training import FINITE, NOT_NEGATIVE, TrainingSet, checked
from firesteel.sql.builtins.registry import call, reduce
from firesteel.sql.dataframe.base import known
from firesteel.sql.functions import inline
from firesteel.sql.logical.expressions import Expr, Reducer, literal
from firesteel.sql.runtime.accumulators import Accumulator, Groups
from firesteel.sql.runtime.items import Items, allowed, lengths_of
from firesteel.sql.runtime.values import dense, field_of, of_numbers
from firesteel.sql.types import DOUBLE, INTEGER, ArrayType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

# The fields of `Moments` in ext/features.pyx, before any value has come.
_UNSEEN = np.array([0, 0, 0, 0, 0, 0, np.inf, -np.inf])
_UNIT_WEIGHT = literal(1.0, DOUBLE)
_ENTRIES = ArrayType(StructType([StructField("place", INTEGER, False), StructField("value", DOUBLE, False)]), False)
MOST_COVARIED = 10_000


class Summary:
    """Of a group's vectors, or of several groups' along the first axis."""

    def __init__(self, table: Array) -> None:
        places, rows = np.moveaxis(table[..., :-1, :], -1, 0), np.moveaxis(table[..., -1:, :], -1, 0)
        self.numNonZeros, self._weights, self._means, self._deviations, self._squares, self.normL1 = places[:6]
        self._least, self._greatest = places[6:]
        self._rows, self._weight, self._weight_squares = rows[0], rows[1], rows[4]
        self.count, self.weightSum = self._rows[..., 0].astype(np.int64), self._weight[..., 0]

    @classmethod
    def of_states(cls, states: SeqColumn, name: str) -> Summary:
        """Of what `summarised` gives."""
        if lengths_of(states).all() and (summary := cls(_tables(states, name))).count.all():
            return summary
        raise IllegalArgumentException(f"The column {name} has no vectors to summarise")

    @property
    def mean(self) -> Any:
        return self._means * (self._weights / self._weight)

    @property
    def sum(self) -> Any:
        return self._means * self._weights

    @property
    def variance(self) -> Any:
        """Unbiased, and 0 for a single row."""
        freedom = self._weight - self._weight_squares / self._weight
        of_zeros = self._means * self._means * self._weights * (self._weight - self._weights) / self._weight
        return np.maximum((self._deviations + of_zeros) / np.where(freedom > 0, freedom, np.inf), 0)

    @property
    def std(self) -> Any:
        return np.sqrt(self.variance)

    @property
    def min(self) -> Any:
        return np.where(self.numNonZeros < self._rows, np.minimum(self._least, 0), self._least)

    @property
    def max(self) -> Any:
        return np.where(self.numNonZeros < self._rows, np.maximum(self._greatest, 0), self._greatest)

    @property
    def normL2(self) -> Any:
        return np.sqrt(self._squares)


def _tables(states: SeqColumn, name: str) -> Array:
    items = Items(states)
    if len(sizes := np.unique(items.lengths) // len(_UNSEEN) - 1) > 1:
        raise _unequal(name, *sizes[:2])
    tables: Array = dense(items.values, DOUBLE).values.reshape(states.length, -1, len(_UNSEEN))
    return tables


def _unequal(name: str, size: int, other: int) -> IllegalArgumentException:
    return IllegalArgumentException(f"The column {name} has vectors of size {size} and of size {other}")


class _Moments(Accumulator):
    """A row at a time, so that the rounding doesn't depend on where batches end."""

    def __init__(self, name: str) -> None:
        self._name, self._table = name, np.empty((0, 0, len(_UNSEEN)))

    def _room(self, count: int, width: int) -> Array:
        held = len(self._table)
        if held and self._table.shape[1] != width + 1:
            raise _unequal(self._name, self._table.shape[1] - 1, width)
        if count > held:
            more = np.tile(_UNSEEN, (max(count - held, held), width + 1, 1))
            self._table = np.concatenate([self._table, more]) if held else more
            self.nbytes = self._table.nbytes
        return self._table

    def update(self, groups: Groups, *columns: Any) -> None:
        if len(rows := np.flatnonzero(lengths_of(columns[0]))):
            others = _tables(columns[0].take(rows), self._name)
            features.merge_moments(self._room(groups.count, others.shape[1] - 1), groups.ids[rows], others)

    def finish(self, count: int) -> Column:
        table = self._room(count, self._table.shape[1] - 1)[:count] if len(self._table) else self._table
        return SeqColumn.of_offsets(of_numbers(table.ravel()), np.arange(count + 1) * table.shape[1] * len(_UNSEEN))


class _MomentsOfRows(_Moments):
    def __init__(self, name: str, weights_name: str, rule: Rule | None) -> None:
        super().__init__(name)
        self._weights_name, self._rule = weights_name, rule

    def update(self, groups: Groups, *columns: Any) -> None:
        matrix = unpacked(columns[0], VECTOR, self._name)
        weights = checked(unpacked(columns[1], DOUBLE, self._weights_name), NOT_NEGATIVE, self._weights_name)
        if self._rule:
            checked(stored_values(matrix), self._rule, self._name)
        features.add_moments(self._room(groups.count, matrix.shape[1]), groups.ids, *layout_of(matrix), weights)


def summarised(vectors: Expr, weights: Expr = _UNIT_WEIGHT, rule: Rule | None = None) -> Expr:
    """An aggregate, whose values `Summary.of_states` reads."""
    name = name_of(vectors)
    merge = Reducer("merge_vector_moments", partial(_Moments, name))
    begin = partial(_MomentsOfRows, name, name_of(weights), rule)
    reducer = Reducer("vector_moments", begin, merge, skips_nulls=False, detail=rule and rule.wanted)
    return reduce(reducer, [vectors, weights], ArrayType(DOUBLE, False), nullable=False)


def summary_of(dataset: DataFrame, name: str, rule: Rule | None = FINITE) -> Summary:
    (states,) = collected(dataset.agg(known(summarised(vector_column(dataset, name), rule=rule))))
    Summary.of_states(states, name)
    return Summary(_tables(states, name)[0])


def collected(small: DataFrame) -> list[Any]:
    """The dense columns of a result with no nulls."""
    blocks = Blocks(small.sparkSession.sparkContext, small._stored_rows(), lambda _, batches: batches)
    rows = concat(blocks.collect(lambda batch: batch.compact()))
    return [dense(field_of(rows, at), field.dataType) for at, field in enumerate(small.schema)]


def entries_of(vectors: Expr, width: int, rule: Rule | None, with_zeros: bool) -> Any:
    """A generator of `place` and `value`, a row for each value of each vector."""
    kernel = partial(_entries, name_of(vectors), width, rule, with_zeros)
    return inline(known(call("entries", kernel, [vectors], _ENTRIES, "nulls", False, kernel)))


def _entries(name: str, width: int, rule: Rule | None, with_zeros: bool, vectors: Column) -> Column:
    matrix = unpacked(vectors, VECTOR, name, width)
    if with_zeros:
        allowed(np.array([vectors.length * width]))
    offsets, places, values = layout_of(densified(matrix) if with_zeros else matrix)
    places = np.tile(np.arange(width), vectors.length) if places is None else places
    fields = [of_numbers(places), of_numbers(checked(values, rule, name) if rule else values)]
    entries = SeqColumn.of_offsets(StructColumn(fields, len(values)), offsets)
    return entries if with_zeros else Items(entries).only(values != 0)


def covariance_of(data: TrainingSet) -> Array:
    if data.width > MOST_COVARIED:
        raise IllegalArgumentException(f"A covariance may have {MOST_COVARIED:,} features at most, not {data.width:,}")
    moments: Moments = data.reduce(
        lambda block: Moments.of(block.features, block.weights, in_pairs=True), Moments.merged
    )
    if moments.rows < 2:
        raise IllegalArgumentException("A covariance needs at least two rows")
    return moments.scatter / (moments.rows - 1)


def width_of(dataset: DataFrame, vectors: Expr) -> int:
    """As the metadata has it, or else the size of the first vector."""
    if (size := size_of(vectors)) is not None:
        return size
    if (first := dataset.select(known(vectors)).where(known(vectors).isNotNull()).first()) is None:
        raise IllegalArgumentException(f"The column {name_of(vectors)} has no vector that would tell its size")
    return len(first[0])
