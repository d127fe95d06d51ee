"""The random numbers of Spark SQL: Java's doubles and Gaussians, drawn from an XORShift generator."""

from libc.math cimport log, sqrt
from libc.stdint cimport uint64_t

import numpy as np


cdef class Generator:
    cdef uint64_t state
    cdef double spare
    cdef bint has_spare

    def __init__(self, uint64_t state):
        self.state = state

    def uniform(self, Py_ssize_t count):
        result = np.empty(count)
        cdef double[::1] out = result
        cdef uint64_t state = self.state
        cdef Py_ssize_t row
        for row in range(count):
            out[row] = next_double(&state)
        self.state = state
        return result

    def integers(self, Py_ssize_t count):
        """Java's ints."""
        result = np.empty(count, np.int32)
        cdef int[::1] out = result
        cdef Py_ssize_t row
        for row in range(count):
            out[row] = <int>next_bits(&self.state, 32)
        return result

    def normal(self, Py_ssize_t count):
        """By the polar method, which gives two at a time."""
        result = np.empty(count)
        cdef double[::1] out = result
        cdef double x, y, square, factor
        cdef Py_ssize_t row
        for row in range(count):
            if self.has_spare:
                out[row] = self.spare
            else:
                square = 0
                while not 0 < square < 1:
                    x = 2 * next_double(&self.state) - 1
                    y = 2 * next_double(&self.state) - 1
                    square = x * x + y * y
                factor = sqrt(-2 * log(square) / square)
                out[row], self.spare = x * factor, y * factor
            self.has_spare = not self.has_spare
        return result


cdef inline uint64_t next_bits(uint64_t* state, int bits) noexcept nogil:
    state[0] ^= state[0] << 21
    state[0] ^= state[0] >> 35
    state[0] ^= state[0] << 4
    return state[0] & (1ULL << bits) - 1


cdef inline double next_double(uint64_t* state) noexcept nogil:
    cdef uint64_t high = next_bits(state, 26) << 27
    return <long long>(high + next_bits(state, 27)) / 9007199254740992.0
