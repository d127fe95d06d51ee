"""A round of k-means over dense or sparse rows, in one pass."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .lanes cimport add_products, keep_least, run_widest
from .simd cimport prefetch

import numpy as np


cdef struct Round:
    Py_ssize_t count, size, centres
    const double *rows
    const double *weights
    const double *origin
    const double *factors
    const double *offsets
    double *tile
    int32_t *nearest
    double *distances
    double *sums


cdef inline void assign_rows(Round *job, int width) noexcept nogil:
    """Eight rows at a time are turned on their side, so that each has a lane, and meet four centres at a time."""
    cdef double[4][8] scores
    cdef double[8] least, which, squares
    cdef Py_ssize_t group, first, count, quartet, i, j, size = job.size
    cdef double *tile = job.tile
    cdef const double *origin = job.origin
    cdef const double *row
    cdef double *sums
    cdef double weight
    for group in range((job.count + 7) // 8):
        first = 8 * group
        count = min(8, job.count - first)
        row = job.rows + first * size
        for i in range(8):
            least[i], which[i], squares[i] = INFINITY, 0, 0
        if count == 8:
            for j in range(size):
                # Eight rows have a cache line for each column. The processor doesn't foresee reads across rows.
                prefetch(row + 16 * size + 8 * j)
                turn(row + j, size, origin[j], tile + 8 * j, squares, 8)
        else:
            for j in range(size):
                turn(row + j, size, origin[j], tile + 8 * j, squares, count)
        for quartet in range(job.centres // 4):
            for j in range(4):
                for i in range(8):
                    scores[j][i] = job.offsets[4 * quartet + j]
            add_products(width, job.factors + 4 * quartet, job.centres, tile, 8, size, scores[0], 8)
            for j in range(4):
                keep_least(width, scores[j], 4 * quartet + j, least, which)
        for i in range(count):
            job.nearest[first + i] = <int32_t>which[i]
            job.distances[first + i] = max(least[i] + squares[i], 0.0)
        if job.sums:
            for i in range(count):
                sums, weight = job.sums + <Py_ssize_t>which[i] * size, job.weights[first + i]
                for j in range(size):
                    sums[j] += weight * row[i * size + j]


cdef inline void turn(
    const double *values, Py_ssize_t step, double origin, double *lanes, double *squares, Py_ssize_t count
) noexcept nogil:
    cdef double[8] column = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef Py_ssize_t i
    for i in range(count):
        column[i] = values[i * step]
    for i in range(8):
        lanes[i] = column[i] - origin
        squares[i] += (column[i] - origin) * (column[i] - origin)


def assign(
    const double[:, ::1] rows, const double[::1] origin, const double[:, ::1] factors, const double[::1] offsets,
    const double[::1] weights=None, double[:, ::1] sums=None,
):
    """Each row's nearest centre and squared distance to it. If there are `sums`, adds the weighted row to its centre's.

    With the centres measured from `origin`, `factors[:, c]` is -2 times centre c and `offsets[c]` its squared length.
    They must be padded to a multiple of 4 centres.
    """
    results = np.empty(rows.shape[0], np.int32), np.empty(rows.shape[0])
    cdef int32_t[::1] nearest = results[0]
    cdef double[::1] distances = results[1], tile = np.empty(8 * rows.shape[1] + 8)
    if not rows.shape[0]:
        return results
    cdef Round job = Round(
        rows.shape[0], rows.shape[1], offsets.shape[0], &rows[0, 0], NULL, &origin[0], &factors[0, 0], &offsets[0],
        &tile[-(<size_t>&tile[0] // 8) % 8], &nearest[0], &distances[0], NULL,
    )
    if sums is not None:
        job.weights, job.sums = &weights[0], &sums[0, 0]
    with nogil:
        run_widest(assign_rows, &job, 64)
    return results


def assign_sparse(
    const int64_t[::1] starts, const int64_t[::1] places, const double[::1] values, const double[:, ::1] factors,
    const double[::1] offsets, const double[::1] weights=None, double[:, ::1] sums=None,
):
    """As `assign`, for compressed sparse rows, with centres that are measured from zero."""
    results = np.empty(starts.shape[0] - 1, np.int32), np.empty(starts.shape[0] - 1)
    cdef int32_t[::1] nearest = results[0]
    cdef double[::1] distances = results[1], scores = np.empty(offsets.shape[0])
    cdef Py_ssize_t row, at, centre, best, centres = offsets.shape[0]
    cdef const double *own
    cdef double *score = &scores[0]
    cdef double square, value
    cdef bint adds = sums is not None
    with nogil:
        for row in range(nearest.shape[0]):
            for centre in range(centres):
                score[centre] = offsets[centre]
            square, best = 0, 0
            for at in range(starts[row], starts[row + 1]):
                own, value = &factors[places[at], 0], values[at]
                square += value * value
                for centre in range(centres):
                    score[centre] += value * own[centre]
            for centre in range(centres):
                if score[centre] < score[best]:
                    best = centre
            nearest[row], distances[row] = best, max(score[best] + square, 0.0)
            if adds:
                for at in range(starts[row], starts[row + 1]):
                    sums[best, places[at]] += weights[row] * values[at]
    return results
