"""Making arrays, and converting them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from firesteel.compiler.arrays.ndarray import CLASSES, Dense, NdArray, common_length, element_of, formula, width
from firesteel.compiler.dispatch import builtin, call_method, get_item, integer, name_of, number, truth
from firesteel.compiler.ir import F64, I1, I64, PTR, Reg
from firesteel.compiler.library.arithmetic import as_numpy
from firesteel.compiler.library.numeric import truncated
from firesteel.compiler.sequences import List, Literal, Seq, as_seq, collected
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import (
    NONE,
    NUMBERS,
    SCALARS,
    Const,
    Dead,
    Number,
    ScalarType,
    Static,
    Tuple,
    UnionType,
    Unsupported,
    Value,
)

_NUMBER_TYPES = {SCALARS[kind] for kind in NUMBERS}


def widest(*elements: str) -> str:
    return max(elements, key=[I1, I64, F64].index)


def cast(t: Trace, x: Reg, element: str) -> Reg:
    if x.type == element:
        return x
    return x.ne(0) if element == I1 else truncated(t, x) if element == I64 else x.to(F64)


def _converted(t: Trace, value: Value, element: str) -> Reg:
    def convert(option: Value) -> Value:
        if option.kind is str and element != I1:
            option = builtin(t, float if element == F64 else int, option)
        return Number(cast(t, number(option), element))

    with t.uncaught():
        return number(t.split(convert, value))


def as_array(t: Trace, value: Value, dtype: Value = NONE) -> NdArray:
    """`np.asarray`."""
    wanted = None if dtype is NONE else element_of(dtype)
    if isinstance(value, NdArray):
        return value if wanted in (None, value.element) else _astype(t, value, dtype)
    items = collected(t, value) if value.kind is range else as_seq(t, value) if value.kind in (list, tuple) else None
    if items is None:
        raise Unsupported(f"an array made from {name_of(value)}")
    item = items.type.item_type(t)
    if item is None:
        return _full(t, t.constant(0), t.constant(0.0), dtype)
    options = item.options if isinstance(item, UnionType) else (item,)
    if not all(isinstance(option, ScalarType) for option in options):
        return _stacked(t, items, dtype)
    if wanted is None and not _NUMBER_TYPES.issuperset(options):
        raise Unsupported("an array of strings")
    element = wanted or widest(*[option.layout[0] for option in options])
    if isinstance(items, Literal):
        made = Dense(t.allocate(len(items.items) * 8), (items.length(t),), element, t.site())
        for index, own in enumerate(items.items):
            made.data.store(_converted(t, own, element), index)
    else:
        made = _from_numbers(t, items, element, item.layout == (element,))
    if wanted is None and (len(options) > 1 or element != F64):
        _require_some(t, items, element)
    return made


def as_vector(t: Trace, value: Value) -> NdArray:
    if len((array := as_array(t, value)).shape) > 1:
        raise Unsupported("this use of a matrix")
    return array


def _from_numbers(t: Trace, items: Seq, element: str, is_same: bool) -> Dense:
    site, shape = t.site(), (items.length(t),)
    if is_same and element != I1 and isinstance(items, List) and not any(map(t.hints.is_mutated, (site, items.site))):
        return Dense(items.header.load(PTR), shape, element, site)
    return NdArray(shape, element, lambda index: _converted(t, items.item(t, index), element), site).dense(t)


def _require_some(t: Trace, items: Seq, element: str) -> None:
    """NumPy picks the dtype from the items that are really there."""
    is_found = t.slot(False)
    with t.counting(items.length(t)) as index:
        fits = t.split(lambda option: t.constant(number(option).type == element), items.item(t, index))
        is_found.set(is_found.get() | number(fits))
    t.guard(is_found.get())


def _stacked(t: Trace, rows: Seq, dtype: Value) -> NdArray:
    def row(index: Reg) -> NdArray:
        found = as_array(t, rows.item(t, index), dtype)
        if len(found.shape) > 1:
            raise Unsupported("an array of three dimensions")
        return found

    t.guard(rows.length(t) > 0)
    first = row(t.reg(0))
    made = _empty(t, (rows.length(t), *first.shape), first.element)
    with t.counting(rows.length(t)) as index:
        if (found := row(index)).element != made.element:
            raise Dead
        made.part(index * first.size, (common_length(t, first.size, found.size),)).fill(t, found.at)
    return made


def _empty(t: Trace, shape: tuple[Reg, ...], element: str) -> Dense:
    for length in shape:
        t.guard(length.below(2**28))
    return Dense(
        t.allocate((shape[0] * shape[1] if shape[1:] else shape[0]) * width(element)), shape, element, t.site()
    )


class _Strings(Static):
    """An array of strings, on its way to `astype`."""

    def __init__(self, items: Value) -> None:
        self.kind, self.items = _Strings, items


method(_Strings, "astype")(lambda t, strings, dtype: as_array(t, strings.items, dtype))
function(np.asarray)(lambda t, a, dtype=NONE: as_array(t, a, dtype))
function(np.fromiter)(lambda t, items, /, dtype: as_array(t, collected(t, items), dtype))


@function(np.array)
def _array(t: Trace, source: Value, /, dtype: Value = NONE) -> Value:
    items = as_seq(t, source) if dtype is NONE else None
    if items is not None and items.type.item_type(t) is SCALARS[str]:
        return _Strings(collected(t, items))
    array = as_array(t, source, dtype)
    return _copy(t, array) if array is source else array


@function(np.copy)
@method(np.ndarray, "copy")
def _copy(t: Trace, a: Value) -> NdArray:
    array = as_array(t, a)
    return formula(t, array.shape, array.element, array.at, [array])


@method(np.ndarray, "astype")
def _astype(t: Trace, array: NdArray, dtype: Value) -> NdArray:
    element = element_of(dtype)
    is_safe = (array.element, element) != (F64, I64)
    return formula(t, array.shape, element, lambda *at: cast(t, array.at(*at), element), [array], is_safe)


@method(np.ndarray, "tolist")
def _tolist(t: Trace, array: NdArray) -> Value:
    made = List.empty(t)
    with t.counting(array.length(t)) as index:
        item = array.item(t, index)
        made.append(t, _tolist(t, item) if isinstance(item, NdArray) else Number(number(item)))
    return made


def _lengths(t: Trace, shape: Value) -> tuple[Reg, ...]:
    lengths = tuple([integer(t, length) for length in (shape.items if isinstance(shape, Tuple) else [shape])])
    if len(lengths) not in (1, 2):
        raise Unsupported(f"an array of {len(lengths)} dimensions")
    for length in lengths:
        t.guard(length.below(2**28))
    return lengths


def empty_of_shape(t: Trace, shape: Value, element: str) -> Dense:
    return _empty(t, _lengths(t, shape), element)


@function(np.full)
def _full(t: Trace, shape: Value, fill_value: Value, dtype: Value = NONE) -> NdArray:
    lengths = _lengths(t, shape)
    filler = number(fill_value) if dtype is NONE else cast(t, number(fill_value), element_of(dtype))
    return formula(t, lengths, filler.type, lambda *_: filler)


def _filled(filler: float) -> Callable[..., Value]:
    return lambda t, shape, dtype=NONE: _full(t, shape, t.constant(filler), dtype)


def _filled_like(filler: float, t: Trace, a: Value, dtype: Value = NONE) -> Value:
    model = as_array(t, a)
    return _full(t, _shape(t, model), t.constant(filler), Const(CLASSES[model.element]) if dtype is NONE else dtype)


function(np.zeros, np.empty)(_filled(0.0))
function(np.ones)(_filled(1.0))
function(np.eye, np.identity)(lambda t, n, /: formula(t, _lengths(t, Tuple([n, n])), F64, lambda i, j: i.eq(j).to(F64)))
function(np.zeros_like)(partial(_filled_like, 0.0))
function(np.ones_like)(partial(_filled_like, 1.0))


@function(np.arange)
def _arange(t: Trace, /, *bounds: Value) -> Value:
    with t.uncaught():
        start, count, step = builtin(t, range, *bounds).parts
    t.guard(count < 2**28)
    return formula(t, (count,), I64, lambda index: start + index * step)


def _joined(t: Trace, parts: Sequence[Value], takes_scalars: bool) -> Value:
    arrays = [as_array(t, Tuple([part]) if takes_scalars and isinstance(part, Number) else part) for part in parts]
    if not arrays or any(len(array.shape) > 1 for array in arrays):
        raise Unsupported("joining matrices")
    element, first = widest(*[array.element for array in arrays]), t.reg(0)
    made = _empty(t, (sum([array.size for array in arrays], first),), element)
    for array in arrays:
        made.part(first, array.shape).fill(t, lambda index, source=array: source.at(index).to(element))
        first += array.size
    return made


def _fixed_items(t: Trace, parts: Value) -> Sequence[Value]:
    if not isinstance(fixed := as_seq(t, parts), Literal):
        raise Unsupported("joining any number of arrays")
    return fixed.items


@function(np.insert)
def _insert(t: Trace, arr: Value, obj: Value, values: Value) -> Value:
    vector = as_vector(t, arr)
    if obj.kind is not int:
        raise Unsupported("inserting in many places")
    t.guard(number(obj).below(vector.size + 1))
    before, after = [get_item(t, vector, Tuple([*ends, NONE], slice)) for ends in ((NONE, obj), (obj, NONE))]
    return _joined(t, [before, Number(cast(t, number(values), vector.element)), after], True)


@function(np.fromstring)
def _from_text(t: Trace, string: Value, dtype: Value = NONE, *, sep: Value) -> Value:
    is_real = dtype is NONE or element_of(dtype) == F64
    if string.kind is not str or sep.known not in (" ", ",", "\t", ";") or not is_real:
        raise Unsupported("fromstring() with these arguments")
    # NumPy is stricter than `float` and `split`.
    t.guard(~truth(t, call_method(t, string, "lstrip", t.constant("0123456789.+-eE \t,;"))))
    fields = call_method(t, string, "split", *[sep] * (not sep.known.isspace()))
    t.guard(truth(t, fields))
    return as_array(t, fields, Const(float))


function(np.concatenate)(lambda t, parts, /: _joined(t, _fixed_items(t, parts), False))
function(np.hstack)(lambda t, parts, /: _joined(t, _fixed_items(t, parts), True))
function(np.append)(lambda t, arr, values: _joined(t, [arr, values], True))
method(type(np.r_), "__getitem__")(lambda t, _, parts: _joined(t, _fixed_items(t, parts), True))
function(np.float64)(lambda t, x, /: as_numpy(_converted(t, x, F64)))
function(np.int64)(lambda t, x, /: as_numpy(_converted(t, x, I64)))

attribute(np.ndarray, "size")(lambda t, array: array.size)
attribute(np.ndarray, "ndim")(lambda t, array: t.constant(len(array.shape)))


@attribute(np.ndarray, "shape")
def _shape(t: Trace, array: NdArray) -> Value:
    return Tuple([Number(length) for length in array.shape])
