"""Floating-point sums for kernels."""

from libc.stdint cimport int64_t

cdef enum:
    LANES = 8
    BLOCK = 128


cdef double pairwise_sum(const double* terms, int64_t count) noexcept nogil:
    cdef double[LANES] lanes
    cdef double total = -0.0
    cdef int64_t lane, done = 0, half = count // 2 & -LANES
    if count > BLOCK:
        return pairwise_sum(terms, half) + pairwise_sum(terms + half, count - half)
    if count >= LANES:
        for lane in range(LANES):
            lanes[lane] = -0.0
        while done + LANES <= count:
            for lane in range(LANES):
                lanes[lane] += terms[done + lane]
            done += LANES
        total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
    for lane in range(done, count):
        total += terms[lane]
    return total
