"""Numbering integers that lie close together, with no hashing."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

import numpy as np

cdef extern from *:
    """
    static inline uint32_t ones_in(uint32_t bits) {
        bits -= bits >> 1 & 0x55555555;
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
        return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
    }
    """
    uint32_t ones_in(uint32_t) noexcept nogil

ctypedef fused integer:
    int32_t
    int64_t

cdef struct Word:
    uint32_t bits
    # How many members come before this word's.
    int32_t before


@cython.final
cdef class Bitmap:
    """A bit for each integer from `least` to `greatest`. A member's id is its rank."""

    cdef object array
    cdef Word* words
    cdef int64_t least
    # The bit after the last, which is never set, stands for everything out of range.
    cdef uint64_t size
    cdef readonly int32_t count

    def __init__(self, const int64_t[::1] members, int64_t least, int64_t greatest):
        self.least, self.size = least, <uint64_t>greatest - <uint64_t>least + 1
        self.array = np.zeros((self.size >> 5) + 1, np.uint64)
        cdef uint64_t[::1] view = self.array
        cdef Word* words = <Word*>&view[0]
        cdef Py_ssize_t at
        cdef uint64_t bit
        cdef int32_t count = 0
        for at in range(members.shape[0]):
            bit = members[at] - least
            words[bit >> 5].bits |= 1U << (bit & 31)
        for at in range(view.shape[0]):
            words[at].before = count
            count += ones_in(words[at].bits)
        self.words, self.count = words, count

    def matching(self, const int64_t[::1] keys):
        """The rows whose keys are members, and their ids."""
        cdef Py_ssize_t at, found = 0, count = keys.shape[0]
        rows_array = np.empty(count + 1, np.int64)
        cdef int64_t[::1] rows_view = rows_array
        cdef int64_t* rows = &rows_view[0]
        cdef const int64_t* values = &keys[0]
        cdef const Word* words = self.words
        cdef uint64_t bit, least = self.least, size = self.size
        for at in range(count):
            bit = min(<uint64_t>values[at] - least, size)
            rows[found] = at
            found += words[bit >> 5].bits >> (bit & 31) & 1
        ids_array = np.empty(found + 1, np.int32)
        cdef int32_t[::1] ids_view = ids_array
        cdef int32_t* ids = &ids_view[0]
        for at in range(found):
            bit = <uint64_t>values[rows[at]] - least
            ids[at] = words[bit >> 5].before + ones_in(words[bit >> 5].bits & (1U << (bit & 31)) - 1)
        return rows_array[:found], ids_array[:found]


def append_digit(int32_t[::1] codes, const integer[::1] digits, int64_t least, int64_t greatest):
    """Adds a place to mixed-radix numbers. Tells whether all the digits were within the bounds."""
    cdef int32_t* out = &codes[0]
    cdef const integer* values = &digits[0]
    cdef uint32_t base = greatest - least + 1
    cdef uint64_t digit, outside = 0
    cdef Py_ssize_t row
    for row in range(codes.shape[0]):
        digit = <uint64_t>values[row] - <uint64_t>least
        outside |= digit | (base - 1 - digit)
        out[row] = <uint32_t>out[row] * base + <uint32_t>digit
    return not outside >> 63


def look_up(const int32_t[::1] codes, int32_t[::1] table):
    """`table[codes]`, and the first row of each code whose entry is -1. Those entries are changed."""
    cdef Py_ssize_t row, unknown = 0, rows = codes.shape[0]
    result, firsts = np.empty(rows, np.int32), np.empty(rows, np.int64)
    cdef int32_t[::1] ids = result
    cdef int64_t[::1] new_rows = firsts
    cdef int32_t* entries = &table[0]
    for row in range(rows):
        ids[row] = entries[codes[row]]
        if ids[row] == -1:
            entries[codes[row]], new_rows[unknown] = -2, row
            unknown += 1
    return result, firsts[:unknown]
