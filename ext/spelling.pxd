# What Spark SQL's readers of numbers and of times share.

from libc.stdint cimport uint8_t


cdef inline bint is_digit(char byte) noexcept nogil:
    return c"0" <= byte <= c"9"


cdef inline void trim(const char** p, const char** end) noexcept nogil:
    """Drops spaces and control characters."""
    while p[0] < end[0] and <uint8_t>p[0][0] <= 32:
        p[0] += 1
    while p[0] < end[0] and <uint8_t>(end[0] - 1)[0] <= 32:
        end[0] -= 1


cdef inline char lowered(char byte) noexcept nogil:
    return byte | 32 if c"A" <= byte <= c"Z" else byte


cdef inline bint is_word(const char* p, const char* end, const char* word) noexcept nogil:
    """`word` is in lower case."""
    while p < end and word[0] and lowered(p[0]) == word[0]:
        p += 1
        word += 1
    return p == end and not word[0]
