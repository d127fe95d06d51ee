"""The small least-squares problems of matrix factorisation."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from .lanes cimport add_products, run_widest

import numpy as np

cdef enum:
    # Ratings whose factors are gathered at once.
    TILE = 64
    MOST_SWEEPS = 1000


cdef struct Equations:
    Py_ssize_t count, rank, padded
    const int64_t *starts
    const int32_t *others
    const float *ratings
    const float *factors
    bint is_implicit
    double alpha
    double *plain
    double *weighted
    double *out


cdef inline void add_ratings(Equations *job, int width) noexcept nogil:
    cdef Py_ssize_t owner, first, count, k, i, j, rank = job.rank, padded = job.padded
    cdef const float *factor
    cdef double *out
    cdef double rating, weight
    for owner in range(job.count):
        first, out = job.starts[owner], job.out + owner * padded * padded
        while first < job.starts[owner + 1]:
            count = min(<Py_ssize_t>TILE, job.starts[owner + 1] - first)
            for k in range(count):
                factor, rating, weight = job.factors + job.others[first + k] * rank, job.ratings[first + k], 1
                if job.is_implicit:
                    weight = job.alpha * fabs(rating)
                    rating = 1 + weight if rating > 0 else 0
                for j in range(rank):
                    job.plain[k * padded + j] = factor[j]
                    job.weighted[k * padded + j] = weight * factor[j]
                job.weighted[k * padded + rank] = rating
            for i in range((rank + 3) // 4):
                for j in range(i // 2, padded // 8):
                    add_products(
                        width, job.plain + 4 * i, padded, job.weighted + 8 * j, padded, count,
                        out + 4 * i * padded + 8 * j, padded,
                    )
            first += count
        for i in range(rank):
            for j in range(i):
                out[i * padded + j] = out[j * padded + i]


def normal_equations(
    const int64_t[::1] starts, const int32_t[::1] others, const float[::1] ratings, const float[:, ::1] factors,
    bint is_implicit, double alpha,
):
    """A matrix and a right-hand side for each run of ratings between `starts`, before any regularisation."""
    cdef Py_ssize_t count = starts.shape[0] - 1, rank = factors.shape[1], padded = rank // 8 * 8 + 8
    result = np.zeros((count, padded, padded))
    cdef double[:, :, ::1] out = result, tiles = np.zeros((2, TILE, padded))
    cdef Equations job = Equations(
        count, rank, padded, &starts[0], &others[0], &ratings[0], &factors[0, 0], is_implicit, alpha,
        &tiles[0, 0, 0], &tiles[1, 0, 0], &out[0, 0, 0],
    )
    with nogil:
        run_widest(add_ratings, &job, 64)
    return result[:, :rank, :rank], result[:, :rank, rank]


def solve_nonnegative(const double[:, :, :] matrices, const double[:, :] sides):
    """Each x >= 0 that minimises x'Ax / 2 - b'x, by coordinate descent, to the precision of a float."""
    result = np.zeros((sides.shape[0], sides.shape[1]))
    cdef double[:, ::1] x = result
    cdef double[::1] residual = np.empty(sides.shape[1])
    cdef Py_ssize_t n, i, j, _sweep, rank = sides.shape[1]
    cdef double step, longest, largest
    with nogil:
        for n in range(sides.shape[0]):
            residual[:] = sides[n]
            for _sweep in range(MOST_SWEEPS):
                longest = largest = 0
                for i in range(rank):
                    step = max(residual[i] / matrices[n, i, i], -x[n, i]) if matrices[n, i, i] > 0 else 0
                    if step:
                        x[n, i] += step
                        for j in range(rank):
                            residual[j] -= step * matrices[n, i, j]
                    longest, largest = max(longest, fabs(step)), max(largest, x[n, i])
                if longest <= 1e-7 * largest:
                    break
    return result
