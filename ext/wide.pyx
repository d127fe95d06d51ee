"""Integers of 128 bits, in arrays of 16-byte items. An operand may be of int64 too, and one item is a constant.

What needs more than 127 bits raises OverflowError.
"""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

cdef extern from *:
    ctypedef long long int128 "__int128"
    ctypedef unsigned long long uint128 "unsigned __int128"
    bint add_overflow "__builtin_add_overflow"(int128, int128, int128*) noexcept nogil
    bint sub_overflow "__builtin_sub_overflow"(int128, int128, int128*) noexcept nogil
    bint mul_overflow "__builtin_mul_overflow"(int128, int128, int128*) noexcept nogil
    bint unsigned_mul_overflow "__builtin_mul_overflow"(uint128, uint128, uint128*) noexcept nogil
    bint unlikely(bint) noexcept nogil

ITEM = np.dtype("V16")


cdef struct Items:
    uint8_t* first
    Py_ssize_t step
    bint is_wide


cdef Items _items(array) except *:
    """Of a contiguous array, for as long as it lives."""
    cdef const uint8_t[::1] view = array.view(np.uint8)
    cdef uint8_t* first = <uint8_t*>&view[0] if view.shape[0] else NULL
    return Items(first, array.itemsize if len(array) > 1 else 0, array.itemsize == 16)


cdef inline int128 _get(Items items, Py_ssize_t row) noexcept nogil:
    cdef int128 value = 0
    if not items.is_wide:
        return (<int64_t*>(items.first + row * items.step))[0]
    memcpy(&value, items.first + row * items.step, 16)
    return value


cdef inline void _put(Items items, Py_ssize_t row, int128 value) noexcept nogil:
    memcpy(items.first + row * items.step, &value, 16)


def _rows(*operands):
    lengths = list(map(len, operands))
    return min(lengths) and max(lengths)


def of_list(list values):
    result = np.empty(len(values), ITEM)
    cdef Items out = _items(result)
    cdef Py_ssize_t row
    for row in range(len(values)):
        _put(out, row, values[row])
    return result


def to_list(array):
    cdef Items items = _items(array)
    cdef Py_ssize_t row
    return [_get(items, row) for row in range(len(array))]


def of_big_endian(const uint8_t[::1] data, Py_ssize_t width):
    """Of signed integers of `width` bytes each."""
    result = np.empty(data.shape[0] // width, ITEM)
    cdef Items out = _items(result)
    cdef Py_ssize_t row, at
    cdef uint128 value
    for row in range(len(result)):
        value = <int128><int8_t>data[row * width]
        for at in range(row * width + 1, (row + 1) * width):
            value = value << 8 | data[at]
        _put(out, row, value)
    return result


def narrowed(array):
    """As int64; None if any doesn't fit."""
    result = np.empty(len(array), np.int64)
    cdef int64_t[::1] out = result
    cdef Items items = _items(array)
    cdef Py_ssize_t row
    for row in range(out.shape[0]):
        out[row] = <int64_t>_get(items, row)
        if out[row] != _get(items, row):
            return None
    return result


def extremes(array):
    """The least and the greatest, of at least one."""
    cdef Items items = _items(array)
    cdef int128 least = _get(items, 0), greatest = least
    cdef Py_ssize_t row
    for row in range(len(array)):
        least, greatest = min(least, _get(items, row)), max(greatest, _get(items, row))
    return least, greatest


def compare(left, right):
    """-1, 0 or 1 for each row."""
    result = np.empty(_rows(left, right), np.int8)
    cdef int8_t[::1] out = result
    cdef Items a = _items(left), b = _items(right)
    cdef Py_ssize_t row
    for row in range(out.shape[0]):
        out[row] = (_get(a, row) > _get(b, row)) - (_get(a, row) < _get(b, row))
    return result


def exactly(str operator, left, right):
    """`left + right`, `-` or `*`."""
    result = np.empty(_rows(left, right), ITEM)
    cdef Items a = _items(left), b = _items(right), out = _items(result)
    cdef bint adds = operator == "+", subtracts = operator == "-"
    cdef int128 value = 0
    cdef Py_ssize_t row
    for row in range(len(result)):
        if (
            add_overflow(_get(a, row), _get(b, row), &value) if adds
            else sub_overflow(_get(a, row), _get(b, row), &value) if subtracts
            else mul_overflow(_get(a, row), _get(b, row), &value)
        ):
            raise OverflowError
        _put(out, row, value)
    return result


cdef inline uint128 _magnitude(int128 value) noexcept nogil:
    return -<uint128>value if value < 0 else <uint128>value


cdef inline int128 _rounded_ratio(uint128 a, uint128 b, uint128 c) except -1:
    cdef uint128 top = 0, quotient = 0
    cdef double product
    if unsigned_mul_overflow(a, b, &top) or top >> 126:
        # A double falls a little short of the quotient, and what that leaves of the product fits, and so is exact.
        product = <double>a * <double>b
        if product > 2.0**172 or product / <double>c > 1.5e38 or c >> 126:
            raise OverflowError
        quotient = <uint128>(product / <double>c * (1 - 2.0**-49))
        top -= quotient * c
    cdef uint128 more = top // c, rest = top - more * c
    return quotient + more + (rest >= c - rest)


def fractions(left, right, divisors):
    """`left * right / divisors`, with halves rounded away from zero. The product may have 172 bits."""
    result = np.empty(_rows(left, right, divisors), ITEM)
    cdef Items a = _items(left), b = _items(right), c = _items(divisors), out = _items(result)
    cdef int128 x, y, z, ratio
    cdef Py_ssize_t row
    for row in range(len(result)):
        x, y, z = _get(a, row), _get(b, row), _get(c, row)
        if not z:
            raise ZeroDivisionError
        ratio = _rounded_ratio(_magnitude(x), _magnitude(y), _magnitude(z))
        _put(out, row, -ratio if (x ^ y ^ z) < 0 else ratio)
    return result


def add(const int32_t[::1] ids, values, sums, dict carried):
    """Adds each value to its group's sum. One that would overflow is moved to `carried`, and starts again."""
    cdef Items terms = _items(values), totals = _items(sums)
    cdef int128 total = 0
    cdef Py_ssize_t row
    for row in range(ids.shape[0]):
        if unlikely(add_overflow(_get(totals, ids[row]), _get(terms, row), &total)):
            carried[ids[row]], total = carried.get(ids[row], 0) + <object>_get(totals, ids[row]), _get(terms, row)
        _put(totals, ids[row], total)
