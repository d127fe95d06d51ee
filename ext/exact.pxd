from libc.stdint cimport int64_t


cpdef enum Statistic:
    SUM
    MEAN
    VARIANCE
    PVARIANCE
    STDEV
    PSTDEV


# The statistic, correctly rounded, and whether it is exactly a whole number. It needs the GIL, and gives NaN if there
# are too few terms, or one is -0.0, huge or not finite.
cdef double exact_statistic(const double* terms, int64_t count, int64_t which, int64_t* is_whole) noexcept
