"""Loops that move the rows of column buffers: picking them, placing them, and narrowing integers on the way."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef extern from *:
    """
    // Copies up to 16 bytes with no branch, and leaves the rest of the 16 at `to` as they were.
    static inline void blend_short(uint8_t* to, const uint8_t* from, int length) {
        typedef int8_t Bytes __attribute__((vector_size(16), aligned(1), may_alias));
        const Bytes lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        const Bytes wanted = lanes < (int8_t)length;
        *(Bytes*)to = (*(const Bytes*)from & wanted) | (*(Bytes*)to & ~wanted);
    }
    """
    void blend_short(uint8_t*, const uint8_t*, int) noexcept nogil

cdef enum:
    PADDING = 64

ctypedef fused item:
    int8_t
    int32_t
    int64_t

ctypedef fused index:
    int32_t
    int64_t

ctypedef fused narrow:
    int8_t
    int16_t
    int32_t
    int64_t


cdef void* _address(array) except? NULL:
    """Far cheaper than a memoryview, and good for as long as the array lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    PyBuffer_Release(&view)
    return view.buf


def address_of(array):
    return <size_t>_address(array)


cdef void _pick(const item* values, const index* rows, item* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        out[at] = values[rows[at]]


cdef void _pick_sized(int size, void* values, const index* rows, void* out, Py_ssize_t count) noexcept nogil:
    if size == 8:
        _pick(<int64_t*>values, rows, <int64_t*>out, count)
    elif size == 4:
        _pick(<int32_t*>values, rows, <int32_t*>out, count)
    else:
        _pick(<int8_t*>values, rows, <int8_t*>out, count)


def pick(array, rows):
    """`array[rows]`, for items of 1, 4 or 8 bytes and rows that are in range."""
    array, rows = np.ascontiguousarray(array), np.ascontiguousarray(rows, None if rows.itemsize >= 4 else np.int64)
    cdef Py_ssize_t count = len(rows)
    result = np.empty(count, array.dtype)
    cdef void* values = _address(array)
    cdef void* out = _address(result)
    if rows.itemsize == 8:
        _pick_sized(<int>array.itemsize, values, <int64_t*>_address(rows), out, count)
    else:
        _pick_sized(<int>array.itemsize, values, <int32_t*>_address(rows), out, count)
    return result


def pick_ranges(array, const int64_t[::1] starts, const int64_t[::1] ends):
    """The ranges of `array`, end to end."""
    array = np.ascontiguousarray(array)
    cdef Py_ssize_t at, length, total = 0, size = array.itemsize
    for at in range(starts.shape[0]):
        total += ends[at] - starts[at]
    result = np.empty(total, array.dtype)
    cdef char* values = <char*>_address(array)
    cdef char* out = <char*>_address(result)
    for at in range(starts.shape[0]):
        length = (ends[at] - starts[at]) * size
        memcpy(out, values + starts[at] * size, length)
        out += length
    return result


cdef void _place(const item* values, const int32_t* places, narrow* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t row
    if places:
        for row in range(count):
            out[places[row]] = <narrow>values[row]
    else:
        for row in range(count):
            out[row] = <narrow>values[row]


def packed(array, places=None):
    """A copy of `array`, with row `i` at `places[i]`, and with integers in the narrowest type that holds them."""
    array = np.ascontiguousarray(array)
    cdef Py_ssize_t row, count = len(array)
    cdef const int64_t* values = <int64_t*>_address(array)
    cdef const int32_t* to = <int32_t*>(NULL if places is None else _address(places))
    cdef uint64_t bits = 0
    kind = array.dtype
    if kind.kind == "i":
        for row in range(count):
            bits |= values[row] ^ <uint64_t>values[row] << 1
        kind = np.int64 if bits >> 32 else np.int32 if bits >> 16 else np.int16 if bits >> 8 else np.int8
    result = np.empty(count, kind)
    cdef void* out = _address(result)
    cdef int size = result.itemsize
    if array.itemsize == 1:
        _place(<int8_t*>values, to, <int8_t*>out, count)
    elif size == 1:
        _place(values, to, <int8_t*>out, count)
    elif size == 2:
        _place(values, to, <int16_t*>out, count)
    elif size == 4:
        _place(values, to, <int32_t*>out, count)
    else:
        _place(values, to, <int64_t*>out, count)
    return result


def placed_text(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, const int32_t[::1] places):
    """Data and offsets, with row `i` at `places[i]`."""
    cdef Py_ssize_t row, length, rows = starts.shape[0]
    offsets = np.empty(rows + 1, np.int64)
    cdef int64_t* at = <int64_t*>_address(offsets)
    at[0] = 0
    for row in range(rows):
        at[places[row] + 1] = ends[row] - starts[row]
    for row in range(rows):
        at[row + 1] += at[row]
    result = np.empty(at[rows] + PADDING, np.uint8)
    cdef uint8_t* out = <uint8_t*>_address(result)
    for row in range(rows):
        length = ends[row] - starts[row]
        if length <= 16:
            blend_short(out + at[places[row]], &data[starts[row]], length)
        else:
            memcpy(out + at[places[row]], &data[starts[row]], length)
    memset(out + at[rows], 0, PADDING)
    return result, offsets


def inverted(const int32_t[::1] places):
    """The row that goes to each place."""
    rows = np.empty(places.shape[0], np.int32)
    cdef int32_t[::1] out = rows
    cdef Py_ssize_t row
    for row in range(places.shape[0]):
        out[places[row]] = row
    return rows


cdef void _scatter(const item* values, const int64_t* rows, item* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        out[rows[at]] = values[at]


def placed(array, rows, Py_ssize_t length, filler):
    """The inverse of `pick`: an array with the items at `rows`, and `filler` elsewhere."""
    array, rows = np.ascontiguousarray(array), np.ascontiguousarray(rows, np.int64)
    result = np.full(length, filler, array.dtype)
    if array.itemsize == 8:
        _scatter(<int64_t*>_address(array), <int64_t*>_address(rows), <int64_t*>_address(result), len(rows))
    elif array.itemsize == 4:
        _scatter(<int32_t*>_address(array), <int64_t*>_address(rows), <int32_t*>_address(result), len(rows))
    else:
        _scatter(<int8_t*>_address(array), <int64_t*>_address(rows), <int8_t*>_address(result), len(rows))
    return result
