"""Loops over a graph's rows. The neighbours of row `r` are `neighbours[offsets[r]:offsets[r + 1]]`, in order."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np


def pack(const int64_t[::1] vertices, const int64_t[::1] neighbours, uint32_t partitions):
    """Each pair's partition, and an integer that sorts by the vertex's row there, then by the neighbour."""
    cdef Py_ssize_t at, count = vertices.shape[0]
    homes_array, packed_array = np.empty(count, np.int64), np.empty(count, np.int64)
    cdef int64_t[::1] homes = homes_array, packed = packed_array
    cdef uint32_t vertex
    with nogil:
        for at in range(count):
            vertex = vertices[at]
            homes[at], packed[at] = vertex % partitions, <int64_t>(vertex // partitions) << 32 | neighbours[at]
    return homes_array, packed_array


def unpack(const int64_t[::1] packed, int32_t[::1] offsets, int32_t[::1] neighbours):
    """Fills in the rows from the sorted results of `pack`."""
    cdef Py_ssize_t at = 0, row, count = packed.shape[0]
    with nogil:
        for row in range(offsets.shape[0]):
            offsets[row] = at
            while at < count and packed[at] >> 32 == row:
                neighbours[at] = <int32_t>packed[at]
                at += 1


def total(const int32_t[::1] offsets, const int32_t[::1] neighbours, const double[::1] values):
    """The sum of each row's neighbours' values."""
    result = np.empty(offsets.shape[0] - 1)
    cdef double[::1] out = result
    cdef Py_ssize_t row, at
    cdef double sum
    with nogil:
        for row in range(out.shape[0]):
            sum = 0
            for at in range(offsets[row], offsets[row + 1]):
                sum += values[neighbours[at]]
            out[row] = sum
    return result


def least(const int32_t[::1] offsets, const int32_t[::1] neighbours, const int32_t[::1] values):
    """The least of each row's neighbours' values, or the greatest int32."""
    result = np.empty(offsets.shape[0] - 1, np.int32)
    cdef int32_t[::1] out = result
    cdef Py_ssize_t row, at
    cdef int32_t best
    with nogil:
        for row in range(out.shape[0]):
            best = INT32_MAX
            for at in range(offsets[row], offsets[row + 1]):
                best = min(best, values[neighbours[at]])
            out[row] = best
    return result


def any_bits(const int32_t[::1] offsets, const int32_t[::1] neighbours, const uint64_t[::1] values):
    """The bits that are set in some of each row's neighbours' values."""
    result = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] out = result
    cdef Py_ssize_t row, at
    cdef uint64_t bits
    with nogil:
        for row in range(out.shape[0]):
            bits = 0
            for at in range(offsets[row], offsets[row + 1]):
                bits |= values[neighbours[at]]
            out[row] = bits
    return result


def commonest(const int32_t[::1] offsets, const int32_t[::1] neighbours, const int32_t[::1] values):
    """The least of the commonest values among each row's neighbours, or -1."""
    result = np.empty(offsets.shape[0] - 1, np.int32)
    cdef int32_t[::1] out = result
    cdef vector[int32_t] seen
    cdef Py_ssize_t row, at, longest
    with nogil:
        for row in range(out.shape[0]):
            seen.clear()
            for at in range(offsets[row], offsets[row + 1]):
                seen.push_back(values[neighbours[at]])
            sort(seen.begin(), seen.end())
            out[row], longest = -1, 0
            for at in range(<Py_ssize_t>seen.size()):
                if seen[at - longest] == seen[at]:
                    out[row], longest = seen[at], longest + 1
    return result


def count_triangles(
    const int32_t[::1] offsets,
    const int32_t[::1] neighbours,
    Py_ssize_t partition,
    const int32_t[::1] other_offsets,
    const int32_t[::1] other_neighbours,
    uint32_t partitions,
    const int32_t[::1] rows,
    const int32_t[::1] middles,
    uint8_t[::1] marks,
    int64_t[::1] counts,
):
    """Adds to `counts` the triangles on the edges from `rows` of one partition to the vertices `middles` of another.

    `marks` has a zero for each vertex, and is left so.
    """
    cdef Py_ssize_t edge = 0, at, row, other_row, found
    with nogil:
        while edge < rows.shape[0]:
            row = rows[edge]
            for at in range(offsets[row], offsets[row + 1]):
                marks[neighbours[at]] = 1
            while edge < rows.shape[0] and rows[edge] == row:
                other_row, found = <uint32_t>middles[edge] // partitions, 0
                for at in range(other_offsets[other_row], other_offsets[other_row + 1]):
                    if marks[other_neighbours[at]]:
                        counts[other_neighbours[at]] += 1
                        found += 1
                counts[middles[edge]] += found
                counts[row * partitions + partition] += found
                edge += 1
            for at in range(offsets[row], offsets[row + 1]):
                marks[neighbours[at]] = 0
