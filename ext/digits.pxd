# Numbers of up to eight bytes, read as one word. Eight bytes must be readable, however few there are.

from libc.stdint cimport int64_t, uint8_t, uint64_t

from .simd cimport load_word, lowest_bit


cdef extern from *:
    """
    static const double EIGHT_POWERS[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
    """
    const double* EIGHT_POWERS
    const uint64_t ZEROS "0x3030303030303030ULL"
    const uint64_t TOPS "0x8080808080808080ULL"
    const uint64_t ABOVE_NINE "0x7676767676767676ULL"


cdef inline uint64_t non_digits(uint64_t digits) noexcept nogil:
    """Marks the bytes above nine. A byte outside ASCII may mark its successor too."""
    return (digits + ABOVE_NINE | digits) & TOPS


cdef inline uint64_t value_of(uint64_t digits) noexcept nogil:
    """The number spelt by eight digit values, the first in the lowest byte."""
    digits = (digits * 2561) >> 8 & 0x00FF00FF00FF00FFULL
    digits = (digits * 6553601) >> 16 & 0x0000FFFF0000FFFFULL
    return (digits * 42949672960001ULL) >> 32


cdef inline uint64_t last_digits(const char* p, int64_t n) noexcept nogil:
    """The digit values of 1 to 8 bytes, with zeros in front."""
    return (load_word(p) ^ ZEROS) << (64 - 8 * n)


cdef inline bint read_short_int(const char* p, int64_t n, int64_t* value) noexcept nogil:
    """Only digits."""
    if not 0 < n <= 8 or non_digits(last_digits(p, n)):
        return False
    value[0] = value_of(last_digits(p, n))
    return True


cdef inline bint read_short_float(const char* p, int64_t n, double* value) noexcept nogil:
    """Digits, perhaps with a point, and perhaps after a minus."""
    cdef int64_t negative = p[0] == c"-"
    cdef int64_t size = n - negative, point = 56
    cdef uint64_t digits, marks, before
    if not 0 < size <= 8:
        return False
    digits = last_digits(p + negative, size)
    marks = non_digits(digits)
    if marks:
        point = lowest_bit(marks) - 7
        if marks & (marks - 1) or <uint8_t>(digits >> point) != c"." ^ c"0" or size == 1:
            return False
        before = (1ULL << point) - 1
        digits = (digits & before) << 8 | digits & ~before << 8
    value[0] = <int64_t>value_of(digits) / EIGHT_POWERS[point >> 3] * (1 - 2 * negative)
    return True
