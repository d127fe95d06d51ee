# int(s) and float(s). These need the GIL. text.pxd says what a string is.

from libc.stdint cimport int64_t

cdef enum:
    PARSED = 0
    INVALID = 1  # CPython raises ValueError
    UNSURE = 2  # replay the row: the integer needs more than 64 bits, say

# Each gives one of the statuses above, and sets `value` if that is PARSED.
cdef int64_t parse_int(const char* p, int64_t n, int64_t* value) noexcept
cdef int64_t parse_int_base(const char* p, int64_t n, int64_t base, int64_t* value) noexcept
cdef int64_t parse_float(const char* p, int64_t n, double* value) noexcept
