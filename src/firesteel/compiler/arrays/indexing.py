"""Reading and setting the parts of an array."""

from __future__ import annotations

from functools import reduce
from operator import mul

import numpy as np

from firesteel.compiler.arrays.elementwise import assign, operand
from firesteel.compiler.arrays.making import as_array, as_vector, cast
from firesteel.compiler.arrays.ndarray import Dense, NdArray, common_length, formula, mutable
from firesteel.compiler.dispatch import call_method, contains, integer, name_of, number
from firesteel.compiler.ir import I1, I64, Reg
from firesteel.compiler.library.lists import position, slice_bounds
from firesteel.compiler.sequences import collected
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Number, Static, Tuple, Unsupported, Value

_INDICES = (int, np.int64)

method(np.ndarray, "__len__")(lambda t, array: array.length(t))
method(np.ndarray, "__iter__")(lambda t, array: array.iterate(t))
method(np.ndarray, "__contains__")(lambda t, array, x: contains(t, collected(t, as_vector(t, array)), x))


class Transposed(Static):
    """A matrix in the other layout, of use only in a product."""

    def __init__(self, base: NdArray) -> None:
        self.kind = Transposed
        self.array = NdArray(base.shape[::-1], base.element, lambda i, j: base.at(j, i), base.site)


@function(np.transpose)
@method(np.ndarray, "transpose")
@attribute(np.ndarray, "T")
def _transpose(t: Trace, a: Value) -> Value:
    array = as_array(t, a)
    return Transposed(array) if len(array.shape) > 1 else array


@function(np.reshape)
@method(np.ndarray, "reshape")
def _reshape(t: Trace, a: Value, /, *lengths: Value) -> NdArray:
    array = as_array(t, a).dense(t)
    with t.uncaught():
        given = lengths[0].items if len(lengths) == 1 and isinstance(lengths[0], Tuple) else lengths
        shape = [integer(t, length) for length in given]
    if len(shape) not in (1, 2):
        raise Unsupported(f"an array of {len(shape)} dimensions")
    for length in shape:
        t.guard((length + 1).below(2**28) & length.ne(0))
    product = reduce(mul, shape)
    t.guard((product < 0) | (shape[0] > 0))
    shape = [t.select(length.eq(-1), array.size / t.most(-product, 1), length) for length in shape]
    t.guard(reduce(mul, shape).eq(array.size))
    return array.part(t.reg(0), tuple(shape))


@method(np.ndarray, "ravel")
def _ravel(t: Trace, array: NdArray) -> NdArray:
    return array.dense(t).part(t.reg(0), (array.size,)) if len(array.shape) > 1 else array


method(np.ndarray, "flatten")(lambda t, array: call_method(t, _ravel(t, array), "copy"))


@method(np.ndarray, "__bool__")
def _truth(t: Trace, array: NdArray) -> Reg:
    t.guard(as_vector(t, array).size.eq(1))
    return array.at(t.reg(0)).ne(0)


def _strided(t: Trace, base: NdArray, view: NdArray) -> NdArray:
    if t.hints.is_mutated(base.site):
        raise Unsupported("a view with gaps of an array that is changed")
    return view


def _slice(t: Trace, array: NdArray, bounds: Tuple) -> NdArray:
    with t.uncaught():
        start, count, step = slice_bounds(t, bounds, array.length(t))
    shape = (count, *array.shape[1:])
    if isinstance(array, Dense) and step.literal == 1:
        return array.part(start * array.shape[1] if array.shape[1:] else start, shape)
    at = as_vector(t, array).at
    return _strided(t, array, NdArray(shape, array.element, lambda i: at(start + i * step), array.site, array.cost + 1))


def _selected(t: Trace, vector: NdArray, mask: NdArray) -> NdArray:
    count, found = common_length(t, vector.size, mask.size), t.slot(0)
    data = t.allocate(count * 8)
    with t.counting(count) as index:
        data.store(vector.at(index), found.get())
        found.set(found.get() + mask.at(index).to(I64))
    return Dense(data, (found.get(),), vector.element, t.site())


@function(np.flatnonzero)
def _nonzero(t: Trace, a: Value) -> NdArray:
    vector = as_vector(t, a)
    places = NdArray(vector.shape, I64, lambda index: index, vector.site)
    return _selected(t, places, NdArray(vector.shape, I1, lambda index: vector.at(index).ne(0), vector.site))


function(np.nonzero)(method(np.ndarray, "nonzero")(lambda t, a: Tuple([_nonzero(t, a)])))
function(np.flip)(lambda t, m: _slice(t, as_vector(t, m), Tuple([NONE, NONE, t.constant(-1)], slice)))


@function(np.delete)
def _delete(t: Trace, arr: Value, obj: Value) -> NdArray:
    vector = as_vector(t, arr)
    if obj.kind not in _INDICES:
        raise Unsupported("deleting in many places")
    gap = position(t, obj, vector.size)
    return formula(t, (vector.size - 1,), vector.element, lambda i: vector.at(i + (i >= gap).to(I64)), [vector])


@method(np.ndarray, "__getitem__")
def _get_item(t: Trace, array: NdArray, key: Value) -> Value:
    if key.kind in _INDICES:
        return array.item(t, position(t, key, array.length(t)))
    if isinstance(key, Tuple) and key.kind is slice:
        return _slice(t, array, key)
    if isinstance(key, Tuple) and key.kind is tuple and len(key.items) == len(array.shape) == 2:
        return _get_pair(t, array, *key.items)
    if isinstance(key, Tuple) and key.kind is tuple and len(array.shape) == 1 and (axis := _new_axis(key)) is not None:
        return array.dense(t).part(t.reg(0), (array.size, t.reg(1)) if axis else (t.reg(1), array.size))
    if key.kind in (list, np.ndarray):
        vector, picks = as_vector(t, array), as_vector(t, key)
        if picks.element == I1:
            return _selected(t, vector, picks)
        if picks.element == I64:
            return formula(
                t,
                picks.shape,
                vector.element,
                lambda i: vector.at(position(t, Number(picks.at(i)), vector.size)),
                is_cheap=False,
            )
    raise Unsupported(f"an array's item at {name_of(key)}")


def _new_axis(key: Tuple) -> int | None:
    """0 for `[None, :]` and 1 for `[:, None]`."""
    is_whole = [isinstance(own, Tuple) and own.kind is slice and {*own.items} == {NONE} for own in key.items]
    return is_whole.index(False) if sorted(is_whole) == [False, True] and NONE in key.items else None


def _get_pair(t: Trace, matrix: NdArray, first: Value, second: Value) -> Value:
    if first.kind in _INDICES and second.kind in (*_INDICES, slice):
        row = _get_item(t, matrix, first)
        assert isinstance(row, NdArray)
        return _get_item(t, row, second)
    if isinstance(first, Tuple) and first.kind is slice and {*first.items} == {NONE} and second.kind in _INDICES:
        at = position(t, second, matrix.shape[1])
        column = NdArray(matrix.shape[:1], matrix.element, lambda row: matrix.at(row, at), matrix.site, matrix.cost)
        return _strided(t, matrix, column)
    raise Unsupported("this subscript of a matrix")


@method(np.ndarray, "__setitem__")
def _set_item(t: Trace, array: NdArray, key: Value, value: Value) -> None:
    target = mutable(t, array)
    keys = key.items if isinstance(key, Tuple) and key.kind is tuple else (key,)
    if any(own.kind not in (*_INDICES, slice) for own in keys):
        raise Unsupported(f"setting an array's item at {name_of(key)}")
    with t.uncaught():
        if len(keys) == len(target.shape) and all(own.kind in _INDICES for own in keys):
            indices = [position(t, own, length) for own, length in zip(keys, target.shape, strict=True)]
            target.data.store(cast(t, number(value), target.element), target.offset(*indices))
            return
        part, source = _get_item(t, target, key), operand(t, value)
        assert isinstance(part, Dense)
        # After `a[i:j] += b` the part is assigned to itself.
        source = source.copy(t, source.site) if isinstance(source, Dense) else source
        assign(t, part, source, lambda _, x: cast(t, x, target.element))
