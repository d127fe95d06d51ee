# Writing the pieces of a text as views, 64 bytes of it at a time, in a loop that `run_viewing` runs.

from libc.stdint cimport int64_t, uint8_t, uint64_t

from .simd cimport count_bits, leading_zeros
from .utf8 cimport Text

cdef enum:
    SPARE_VIEWS = 12  # this many after the last one may be overwritten


cdef extern from "views.h" nogil:
    uint64_t wide_between(int width, const char* p, uint8_t low, uint8_t high)

    # A view for each bit of `ends`, from the matching bit of `starts`. The first starts `carry` bytes sooner.
    void write_views(int width, Text* out, const char* p, uint64_t starts, uint64_t ends, int64_t carry)


cdef inline int64_t carried(uint64_t breaks, int64_t carry) noexcept nogil:
    """The bytes since the last break, at the end of this block."""
    return leading_zeros(breaks) if breaks else carry + 64


cdef inline Text* add_runs(int width, Text* out, const char* p, uint64_t inside, int64_t* carry) noexcept nogil:
    """Adds the runs of ones that end in this block."""
    cdef uint64_t unfinished = carry[0] > 0
    cdef uint64_t ends = ~inside & (inside << 1 | unfinished)
    write_views(width, out, p, inside & ~(inside << 1) | unfinished, ends, carry[0])
    carry[0] = carried(~inside, carry[0])
    return out + count_bits(ends)


cdef inline Text* add_fields(int width, Text* out, const char* p, uint64_t ends, int64_t* carry) noexcept nogil:
    """Adds the fields, empty ones too, that end in this block."""
    write_views(width, out, p, ends << 1 | 1, ends, carry[0])
    carry[0] = carried(ends, carry[0])
    return out + count_bits(ends)
