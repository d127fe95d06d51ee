"""LIBSVM's text: on each line a label, then `index:value` for the features that aren't zero, counted from 1."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel._ext import slicing
from firesteel.columns import STR, Column, NoneColumn, SeqColumn, StructColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, InputError, OutputError
from firesteel.io.line_reader import Block, LineReader
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.sql.formats.format import Reader, Wanted, Writer
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import Pieces, Textual, brief, lines_writer, trimmed
from firesteel.sql.runtime.items import Items, offsets_of, positions_in
from firesteel.sql.runtime.parsing import parse_doubles, parse_integers
from firesteel.sql.runtime.printing import joined, listed, print_decimals, print_reals, texts_of
from firesteel.sql.runtime.text import cells
from firesteel.sql.runtime.values import Constant, dense, filled, nulls_of, numbers, of_numbers
from firesteel.sql.types import DOUBLE, INTEGER, LONG, STRING, ArrayType, DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext

# By name, because the machine-learning library stands on SQL, and not the other way round.
_VECTOR_TYPE = "firesteel.ml.linalg:VectorUDT"
_SPARSE, _DENSE = 0, 1


class Libsvm(Textual):
    name = "libsvm"
    row_bytes = 256

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        super().__init__(context, listed, options)
        self._size = options.integer("numFeatures", 0)
        self._is_dense = options.choice("vectorType", ("sparse", "dense"), "sparse") == "dense"

    def schema(self, given: StructType | None) -> StructType:
        schema = _checked(super().schema(given))
        self._size = self._size if self._size > 0 else schema[1].metadata.get("numFeatures") or self._widest()
        return schema

    def _inferred(self) -> StructType:
        self._size = self._size if self._size > 0 else self._widest()
        metadata = {"numFeatures": self._size, "ml_attr": {"num_attrs": self._size}}
        return StructType([StructField("label", DOUBLE), StructField("features", _vector_type(), True, metadata)])

    def _widest(self) -> int:
        return max([1, *self.each_partition(partial(_greatest_index, self.encoding), NotImplemented)])

    def reader(self, wanted: Wanted) -> Reader:
        return partial(_rows, self.encoding, self._size, self._is_dense, wanted.fields)

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        return lines_writer(".libsvm", options, partial(_pieces, _checked(schema)))


def _vector_type() -> DataType:
    kind: DataType = resolve_name(_VECTOR_TYPE)()
    return kind


def _checked(schema: StructType) -> StructType:
    if len(schema) != 2 or schema[0].dataType != DOUBLE or not isinstance(schema[1].dataType, type(_vector_type())):
        raise AnalysisException(f"libsvm has a double, the label, and then a vector, not {schema.simpleString()}")
    return schema


class _Examples(NamedTuple):
    labels: Array
    offsets: Array
    indices: Array
    values: Array


def _split(texts: TextColumn, delimiter: str, limit: int) -> SeqColumn:
    constants = [Constant(one, texts.length) for one in (texts_of([delimiter]), of_numbers(np.array([limit])))]
    parts, offsets = slicing.split(texts.length, cells(texts), *map(cells, constants))
    return SeqColumn.of_offsets(TextColumn(STR, *parts), offsets)


def _parsed(block: Block, size: int) -> _Examples:
    """Empty lines, and those that start with #, are skipped."""
    starts, ends = trimmed(block.lines)
    rows = np.flatnonzero((starts < ends) & (block.lines.data[starts] != ord("#")))
    spaced = _split(TextColumn(STR, block.lines.data, starts[rows], ends[rows]), " ", -1)
    words = dense(spaced.items, STRING)
    is_entry = words.starts < words.ends
    is_entry[spaced.starts] = False
    entries = words.take(np.flatnonzero(is_entry))
    offsets = offsets_of(is_entry)[np.append(spaced.starts, words.length)]

    def refuse(faults: Array, texts: TextColumn, bounds: Array, cause: str) -> None:
        if faults.any():
            place = block.place(int(rows[np.searchsorted(bounds, at := int(faults.argmax()), "right") - 1]))
            raise InputError(f"{place}: {brief(texts.slice(at, at + 1).to_list()[0])} {cause}")

    labels, failed = parse_doubles(texts := words.take(spaced.starts))
    refuse(failed, texts, np.arange(len(rows)), "is not a number, as a label must be")
    halves = _split(entries, ":", 2)
    indices, bad_indices = parse_integers(dense(halves.items.take(halves.starts), STRING), INTEGER)
    values, bad_values = parse_doubles(dense(halves.items.take(halves.ends - 1), STRING))
    refuse(bad_indices | bad_values | (halves.ends - halves.starts != 2), entries, offsets, "is not index:value")
    before = np.append(0, indices)
    before[offsets] = 0
    refuse(indices <= before[:-1], entries, offsets, "is out of order: indices must ascend, from 1")
    refuse(indices > size, entries, offsets, f"is beyond numFeatures={size}")
    return _Examples(labels, offsets, indices - 1, values)


def _examples(encoding: str, size: int, splits: Sequence[Split]) -> Iterator[_Examples]:
    return (_parsed(block, size) for block in LineReader(encoding, True, True).blocks(splits))


def _greatest_index(encoding: str, splits: Sequence[Split]) -> int:
    return max((int(each.indices.max(initial=0)) + 1 for each in _examples(encoding, 2**31, splits)), default=0)


def _rows(encoding: str, size: int, is_dense: bool, fields: Sequence[int], splits: Sequence[Split]) -> Iterator[Column]:
    for labels, offsets, indices, values in _examples(encoding, size, splits):
        count = len(labels)
        if is_dense:
            table = np.zeros((count, size))
            table[np.repeat(np.arange(count), np.diff(offsets)), indices] = values
            layout: list[Column] = [NoneColumn(count), NoneColumn(count)]
            offsets, values = np.arange(count + 1) * size, table.ravel()
        else:
            layout = [of_numbers(np.full(count, size)), SeqColumn.of_offsets(of_numbers(indices), offsets)]
        forms = of_numbers(np.full(count, _DENSE if is_dense else _SPARSE))
        vectors = StructColumn([forms, *layout, SeqColumn.of_offsets(of_numbers(values), offsets)], count)
        yield StructColumn([(of_numbers(labels), vectors)[field] for field in fields], count)


def _pieces(schema: StructType, rows: Column) -> Pieces:
    for field, column in zip(schema, rows.children, strict=True):
        if nulls_of(column) is not None:
            raise OutputError(f"The column `{field.name}` has a null, which libsvm can't hold")
    labels, vectors = (dense(column, field.dataType) for field, column in zip(schema, rows.children, strict=True))
    forms, _, stored_indices, stored_values = vectors.fields
    values = Items(dense(stored_values, ArrayType(DOUBLE)))
    indices = positions_in(values.lengths)
    is_sparse = numbers(dense(forms, LONG))[values.owners] == _SPARSE
    if is_sparse.any():
        indices[is_sparse] = numbers(dense(Items(filled(stored_indices, ArrayType(LONG))[1]).values, LONG))
    reals = print_reals(numbers(dense(values.values, DOUBLE)))
    entries = joined([" ", print_decimals(indices + 1), ":", reals], len(indices))
    return [print_reals(numbers(labels)), listed(entries, values.offsets, "")]
