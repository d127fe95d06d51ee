"""Loops over whole columns for SQL's operators. An operand of one item stands for a constant."""

from libc.math cimport NAN
from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

cdef extern from *:
    bint __builtin_add_overflow(int64_t, int64_t, int64_t*) noexcept nogil
    bint __builtin_sub_overflow(int64_t, int64_t, int64_t*) noexcept nogil
    bint __builtin_mul_overflow(int64_t, int64_t, int64_t*) noexcept nogil
    uint64_t swapped "__builtin_bswap64"(uint64_t) noexcept nogil

cdef enum:
    PADDING = 64


def exactly(str operator, const int64_t[::1] left, const int64_t[::1] right):
    """`left + right`, `-` or `*`; None if any result overflows."""
    cdef Py_ssize_t row, rows = max(left.shape[0], right.shape[0])
    cdef Py_ssize_t left_step = left.shape[0] > 1, right_step = right.shape[0] > 1
    result = np.empty(rows, np.int64)
    cdef int64_t[::1] view = result
    cdef const int64_t* a = &left[0]
    cdef const int64_t* b = &right[0]
    cdef int64_t* out = &view[0]
    cdef bint overflows = False
    if operator == "+":
        for row in range(rows):
            overflows |= __builtin_add_overflow(a[row * left_step], b[row * right_step], out + row)
    elif operator == "-":
        for row in range(rows):
            overflows |= __builtin_sub_overflow(a[row * left_step], b[row * right_step], out + row)
    else:
        for row in range(rows):
            overflows |= __builtin_mul_overflow(a[row * left_step], b[row * right_step], out + row)
    return None if overflows else result


def ordinals(const double[::1] reals):
    result = np.empty(reals.shape[0], np.int64)
    cdef int64_t[::1] view = result
    cdef const double* values = &reals[0] if reals.shape[0] else NULL
    cdef int64_t* out = &view[0] if reals.shape[0] else NULL
    cdef Py_ssize_t row
    cdef double value
    cdef int64_t bits = 0
    for row in range(reals.shape[0]):
        value = values[row] + 0.0 if values[row] == values[row] else NAN
        memcpy(&bits, &value, 8)
        out[row] = bits ^ <int64_t>(<uint64_t>(bits >> 63) >> 1)
    return result


cdef class _Texts:
    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends
    cdef Py_ssize_t step

    def __init__(self, column):
        self.data, self.starts, self.ends, self.step = column.data, column.starts, column.ends, column.length > 1


cdef inline uint64_t _head(const uint8_t* text, int64_t length) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, text, 8)
    return word & (1ULL << 8 * length) - 1 if length < 8 else word


cdef void _equal_to_one(_Texts many, _Texts one, Py_ssize_t rows, uint8_t* out) noexcept:
    cdef const uint8_t* data = &many.data[0]
    cdef const int64_t* starts = &many.starts[0]
    cdef const int64_t* ends = &many.ends[0]
    cdef const uint8_t* wanted = &one.data[one.starts[0]]
    cdef int64_t length = one.ends[0] - one.starts[0]
    # Three words cover up to 24 bytes with no branch. They may be read past a shorter text, within the padding.
    cdef int64_t last = max(0, min(length, 24) - 8), middle = last >> 1
    cdef uint64_t head = _head(wanted, length), body = _head(wanted + middle, length)
    cdef uint64_t tail = _head(wanted + last, length)
    cdef const uint8_t* text
    cdef Py_ssize_t row
    for row in range(rows):
        text = data + starts[row]
        out[row] = not (
            <uint64_t>(ends[row] - starts[row] ^ length)
            | _head(text, length) ^ head
            | _head(text + middle, length) ^ body
            | _head(text + last, length) ^ tail
        )
    for row in range(rows if length > 24 else 0):
        out[row] = out[row] and memcmp(data + starts[row], wanted, length) == 0


def equal_texts(left, right):
    cdef _Texts a = _Texts(left), b = _Texts(right)
    cdef Py_ssize_t row, rows = max(left.length, right.length)
    result = np.empty(rows, np.uint8)
    cdef uint8_t[::1] out = result
    cdef const uint8_t* first
    cdef const uint8_t* second
    cdef int64_t length
    cdef bint same
    if rows == 1 or not (a.step and b.step):
        _equal_to_one(a if a.step else b, b if a.step else a, rows, &out[0])
        return result.view(bool)
    for row in range(rows):
        first, second, length = &a.data[a.starts[row]], &b.data[b.starts[row]], b.ends[row] - b.starts[row]
        same = (a.ends[row] - a.starts[row] == length) & (_head(first, length) == _head(second, length))
        out[row] = same if length <= 8 else same and memcmp(first, second, length) == 0
    return result.view(bool)


def compare_texts(left, right):
    """-1, 0 or 1 for each row."""
    cdef _Texts a = _Texts(left), b = _Texts(right)
    cdef Py_ssize_t row, rows = max(left.length, right.length)
    result = np.empty(rows, np.int8)
    cdef int8_t[::1] out = result
    cdef const uint8_t* first
    cdef const uint8_t* second
    cdef int64_t length, other_length, order
    cdef uint64_t head, other_head
    for row in range(rows):
        first, length = &a.data[a.starts[row * a.step]], a.ends[row * a.step] - a.starts[row * a.step]
        second, other_length = &b.data[b.starts[row * b.step]], b.ends[row * b.step] - b.starts[row * b.step]
        head, other_head = swapped(_head(first, length)), swapped(_head(second, other_length))
        order = (head > other_head) - (head < other_head)
        if not order and min(length, other_length) > 8:
            order = memcmp(first, second, min(length, other_length))
        order = order or length - other_length
        out[row] = (order > 0) - (order < 0)
    return result


def heads(column):
    """Integers that are in the order of the texts' first eight bytes."""
    cdef _Texts texts = _Texts(column)
    result = np.empty(column.length, np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t row
    for row in range(out.shape[0]):
        out[row] = swapped(_head(&texts.data[texts.starts[row]], texts.ends[row] - texts.starts[row])) ^ 1ULL << 63
    return result


def reverse_order(column):
    """Data and offsets of bytes that sort the other way round from the strings. UTF-8 has no byte 255."""
    cdef _Texts texts = _Texts(column)
    cdef Py_ssize_t row, at, rows = column.length, size = 0
    data = np.empty((column.ends - column.starts).sum() + rows + PADDING, np.uint8)
    offsets = np.zeros(rows + 1, np.int64)
    cdef uint8_t[::1] out = data
    cdef int64_t[::1] ends = offsets
    for row in range(rows):
        for at in range(texts.starts[row], texts.ends[row]):
            out[size] = 254 - texts.data[at]
            size += 1
        out[size] = 255
        size += 1
        ends[row + 1] = size
    return data, offsets
