"""Readers of columns, and writers of text, for the kernels of SQL's string functions."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    PADDING = 64
    LONGEST = 0x7FFFFFFF  # as in Spark


@cython.final
cdef class Ints:
    """An array of one item stands for a constant."""

    def __cinit__(self, values):
        self.values, self.varies = values, -(len(values) != 1)


@cython.final
cdef class Texts:
    """A TextColumn of one row stands for a constant."""

    def __cinit__(self, column, bint is_binary):
        cdef const uint8_t[::1] data = column.data
        self.column, self.data, self.starts, self.ends = column, <const char*>&data[0], column.starts, column.ends
        self.varies, self.is_binary = -(column.length != 1), is_binary


@cython.final
cdef class Views:
    def __cinit__(self, Texts source, int64_t expected):
        self.source, self.starts, self.ends = source, np.empty(expected, np.int64), np.empty(expected, np.int64)

    cdef int grow(self) except -1:
        self.starts, self.ends = doubled(self.starts), doubled(self.ends)
        return 0

    cdef tuple result(self):
        return self.source.column.data, self.starts.base[:self.count], self.ends.base[:self.count]


cdef object doubled(int64_t[::1] values):
    longer = np.empty(2 * len(values) + 16, np.int64)
    longer[:len(values)] = values.base
    return longer


@cython.final
cdef class Writer:
    def __cinit__(self, int64_t rows):
        self.offsets, self.failed = np.empty(rows + 1, np.int64), np.empty(rows, np.uint8)
        self.offsets[0] = 0
        self.grow(min(16 * rows, 1 << 20))

    cdef int grow(self, int64_t size) except -1:
        cdef int64_t used = self.next - self.first, rows = len(self.offsets) - 1
        if used - self.offsets[self.count] + size > LONGEST:
            raise ValueError("A string can't be longer than 2 GB")
        # The rows so far foretell the rest, within limits, so that most batches move once.
        cdef int64_t foretold = used // max(self.count, 1) * rows * 9 // 8
        cdef int64_t capacity = size + max(used * 3 // 2, min(foretold, 16 * used))
        cdef uint8_t[::1] data = np.empty(capacity + PADDING, np.uint8)
        if used:
            memcpy(&data[0], self.first, used)
        self.data, self.first = data.base, <char*>&data[0]
        self.next, self.end = self.first + used, self.first + capacity
        return 0

    cdef tuple result(self):
        offsets = self.offsets.base
        return self.data[:self.next - self.first + PADDING], offsets[:self.count], offsets[1:]

    cdef object failures(self):
        return self.failed.base.view(bool)
