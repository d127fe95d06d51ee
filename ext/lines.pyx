"""Lines in and out: finding and validating them in a block of text, and joining values into one."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .simd cimport count_bits, mask_first, prefetch

import numpy as np


cdef struct Scan:
    const char* text
    int64_t size
    uint32_t* ends
    int64_t capacity
    int64_t count
    bint has_returns
    bint is_utf8


cdef extern from "widest.h" nogil:
    uint64_t wide_between(int width, const char* p, uint8_t low, uint8_t high)
    void run_widest(void (*loop)(Scan*, int) noexcept nogil, Scan* state, int limit)
    int trailing_zeros(uint64_t mask)


cdef enum:
    LF = 10
    CR = 13


cdef inline uint64_t equal(int width, const char* p, uint8_t byte) noexcept nogil:
    return wide_between(width, p, byte, byte)


cdef inline uint64_t at_least(int width, const char* p, uint8_t byte) noexcept nogil:
    return wide_between(width, p, byte, 255)


cdef inline uint64_t utf8_faults(int width, const char* p, uint64_t high, uint64_t* owed) noexcept nogil:
    """The bytes among 64 that break UTF-8. `owed` carries the continuation bytes that the next 64 must start with."""
    cdef uint64_t two = at_least(width, p, 0xC0), three = at_least(width, p, 0xE0), four, next_a0, next_90
    cdef uint64_t expected = owed[0] | two << 1
    cdef uint64_t faults = two & ~at_least(width, p, 0xC2)
    owed[0] = two >> 63
    if three:
        # The second byte tells overlong forms, surrogates and code points past U+10FFFF.
        next_a0 = at_least(width, p + 1, 0xA0)
        faults |= equal(width, p, 0xE0) & ~next_a0 | equal(width, p, 0xED) & next_a0
        expected |= three << 2
        owed[0] |= three >> 62
        four = at_least(width, p, 0xF0)
        if four:
            next_90 = at_least(width, p + 1, 0x90)
            faults |= equal(width, p, 0xF0) & ~next_90 | equal(width, p, 0xF4) & next_90 | at_least(width, p, 0xF5)
            expected |= four << 3
            owed[0] |= four >> 61
    return faults | expected ^ (high & ~two)


cdef inline void scan_lines(Scan* scan, int width) noexcept nogil:
    cdef const char* text = scan.text
    cdef uint32_t* out = scan.ends
    cdef uint32_t* full = scan.ends + scan.capacity - 68
    cdef uint32_t* after
    cdef int64_t size = scan.size, at = 0
    cdef uint64_t live, feeds, returns, high, ends
    cdef uint64_t any_returns = 0, after_return = 0, faults = 0, owed = 0
    cdef int k
    while at < size and out <= full:
        live = mask_first(size - at)
        feeds = equal(width, text + at, LF)
        returns = equal(width, text + at, CR) & live
        high = at_least(width, text + at, 0x80)
        if high | owed:
            faults |= utf8_faults(width, text + at, high, &owed) & live
        ends = (returns | feeds & ~(returns << 1 | after_return)) & live
        after_return = returns >> 63
        any_returns |= returns

        # Writing four at a time, spare ones included, keeps the branch predictable.
        after = out + count_bits(ends)
        while True:
            for k in range(4):
                out[k] = <uint32_t>at + trailing_zeros(ends)
                ends &= ends - 1
            if not ends:
                break
            out += 4
        out = after
        at += 64
    scan.count = out - scan.ends if at >= size else -1
    scan.has_returns = any_returns != 0
    scan.is_utf8 = faults == 0


def find_lines(const uint8_t[::1] text, int64_t size, uint32_t[::1] scratch, int max_width=64):
    """The starts and ends of the lines of text[:size], and whether it is UTF-8.

    That text ends in a line break and has 64 more bytes after it. `scratch` has 128 more entries than it has lines.
    """
    if not 0 < size <= min(text.shape[0] - 64, <int64_t>1 << 31) or scratch.shape[0] < 128:
        raise ValueError("the text is empty, too long or unpadded")
    cdef Scan scan = Scan(<const char*>&text[0], size, &scratch[0], scratch.shape[0], 0, False, False)
    with nogil:
        run_widest(scan_lines, &scan, max_width)
    if scan.count <= 0:
        raise ValueError("the text has no lines, or more than the scratch space holds")

    bounds = np.empty((2, scan.count), np.int64)
    cdef int64_t[:, ::1] view = bounds
    cdef int64_t* starts = &view[0, 0]
    cdef int64_t* ends = &view[1, 0]
    cdef const uint32_t* found = scan.ends
    cdef int64_t row, count = scan.count
    starts[0], ends[0] = 0, found[0]
    for row in range(1, count):
        starts[row] = found[row - 1] + 1
        ends[row] = found[row]
    if scan.has_returns:
        for row in range(1, count):
            starts[row] += (text[starts[row] - 1] == CR) & (text[starts[row]] == LF)
    return bounds[0], bounds[1], scan.is_utf8


def join_lines(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, int64_t row, uint8_t[::1] out
):
    """Write values from `row` on into `out`, a line each, while they fit. Returns the next row and the bytes used."""
    cdef int64_t count = starts.shape[0], room = out.shape[0] - 64, used = 0, length
    cdef const uint8_t* value
    with nogil:
        while row < count:
            if row + 16 < count:  # after a sort, values lie all over memory
                prefetch(&data[starts[row + 16]])
                prefetch(&data[ends[row + 16]])
            value, length = &data[starts[row]], ends[row] - starts[row]
            if used + length >= room:
                break
            if length <= 64:
                memcpy(&out[used], value, 64)  # a fixed size needs no call; both sides are padded
            else:
                memcpy(&out[used], value, length)
            out[used + length] = LF
            used += length + 1
            row += 1
    return row, used


def join_objects(rows, uint8_t[::1] out):
    """Write records from an iterator into `out`, a line each. Returns the bytes used and the line that did not fit.

    That line is None when the iterator is exhausted.
    """
    cdef Py_ssize_t used = 0, length
    cdef const char* text
    for record in rows:
        if isinstance(record, bytes):
            text, length = PyBytes_AS_STRING(record), PyBytes_GET_SIZE(record)
        else:
            if not isinstance(record, str):
                record = str(record)
            text = PyUnicode_AsUTF8AndSize(record, &length)
        if used + length >= out.shape[0]:
            return used, text[:length]
        memcpy(&out[used], text, length)
        out[used + length] = LF
        used += length + 1
    return used, None
