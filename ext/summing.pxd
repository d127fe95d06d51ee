from libc.stdint cimport int64_t


# The sum of `count` terms, added in the order that NumPy adds them.
cdef double pairwise_sum(const double* terms, int64_t count) noexcept nogil
