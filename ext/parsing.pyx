"""int(s) and float(s): eight digits at a time for plain numbers, and CPython for the rare spellings."""

from cpython.float cimport PyFloat_FromString
from libc.stdint cimport int64_t, uint8_t, uint64_t

from .digits cimport ZEROS, last_digits, non_digits, read_short_float, read_short_int, value_of
from .simd cimport load_word, lowest_bit
from .utf8 cimport to_str


cdef extern from "charconv.h":
    const char* read_double(const char* p, const char* end, double* value)

cdef extern from *:
    const uint64_t EXACT_IN_DOUBLE "(1ULL << 53)"

cdef uint64_t[20] POWERS
cdef double[20] FLOAT_POWERS
POWERS[:] = [10**exponent for exponent in list(range(20))]
FLOAT_POWERS[:] = [10**exponent for exponent in list(range(20))]


cdef inline const char* read_digits(const char* p, const char* end, uint64_t* number) noexcept nogil:
    """Appends a run of digits to `number`, which wraps past 19 of them, and gives the end of the run."""
    cdef uint64_t stops
    cdef int64_t count = 8
    while count == 8:
        stops = non_digits(load_word(p) ^ ZEROS)
        count = min(end - p, lowest_bit(stops) >> 3 if stops else 8)
        if count:
            number[0] = number[0] * POWERS[count] + value_of(last_digits(p, count))
        p += count
    return p


cdef inline bint is_blank(char byte) noexcept nogil:
    return byte == 32 or 9 <= byte <= 13


cdef inline bint trim(const char** p, const char** end) noexcept nogil:
    """Drops blanks and the sign, and says whether that was a minus."""
    while p[0] < end[0] and is_blank(p[0][0]):
        p[0] += 1
    while p[0] < end[0] and is_blank((end[0] - 1)[0]):
        end[0] -= 1
    if p[0] < end[0] and (p[0][0] == c"-" or p[0][0] == c"+"):
        p[0] += 1
        return (p[0] - 1)[0] == c"-"
    return False


cdef inline bint may_continue(const char* stop, const char* end) noexcept nogil:
    """Whether a number that stops short of the end could still be valid: Unicode has more digits and blanks."""
    return stop[0] == c"_" or <uint8_t>(stop[0] | (end - 1)[0]) >= 0x80


cdef int64_t parse_int_base(const char* p, int64_t n, int64_t base, int64_t* value) noexcept:
    try:
        value[0] = int(to_str(p, n), base)
    except ValueError:
        return INVALID
    except (OverflowError, MemoryError):
        return UNSURE
    return PARSED


cdef int64_t parse_any_int(const char* text, int64_t n, int64_t* value) noexcept:
    cdef const char* p = text
    cdef const char* end = text + n
    cdef bint negative = trim(&p, &end)
    cdef uint64_t number = 0
    cdef const char* stop = read_digits(p, end, &number)
    if p == end or stop < end and not may_continue(stop, end):
        return INVALID
    if stop < end or end - p > 19 or number >> 63:
        return parse_int_base(text, n, 10, value)
    value[0] = -<int64_t>number if negative else <int64_t>number
    return PARSED


cdef int64_t parse_int(const char* p, int64_t n, int64_t* value) noexcept:
    return PARSED if read_short_int(p, n, value) else parse_any_int(p, n, value)


cdef int64_t parse_float_in_python(const char* p, int64_t n, double* value) noexcept:
    try:
        value[0] = PyFloat_FromString(to_str(p, n))  # Cython has a float() of its own, which accepts more
    except ValueError:
        return INVALID
    except MemoryError:
        return UNSURE
    return PARSED


cdef int64_t parse_any_float(const char* text, int64_t n, double* value) noexcept:
    cdef const char* p = text
    cdef const char* end = text + n
    cdef bint negative = trim(&p, &end)
    cdef uint64_t number = 0
    cdef const char* stop = read_digits(p, end, &number)
    cdef const char* fraction = stop + 1
    cdef int64_t digits = stop - p
    cdef int64_t decimals = 0
    cdef double magnitude
    if stop < end and stop[0] == c".":
        stop = read_digits(fraction, end, &number)
        decimals = stop - fraction
        digits += decimals
    if stop < end and may_continue(stop, end):
        return parse_float_in_python(text, n, value)
    if digits == 0:
        if end - p >= 3 and (p[0] | 32 == c"i" or p[0] | 32 == c"n") and (p[2] | 32 == c"f" or p[2] | 32 == c"n"):
            return parse_float_in_python(text, n, value)
        return INVALID
    if stop < end and stop[0] | 32 != c"e":
        return INVALID
    if stop == end and digits <= 19 and number <= EXACT_IN_DOUBLE:
        # Both operands are exact, so the quotient is rounded once.
        magnitude = <int64_t>number / FLOAT_POWERS[decimals]
    elif read_double(p, end, &magnitude) != end:
        return parse_float_in_python(text, n, value)
    value[0] = -magnitude if negative else magnitude
    return PARSED


cdef int64_t parse_float(const char* p, int64_t n, double* value) noexcept:
    return PARSED if read_short_float(p, n, value) else parse_any_float(p, n, value)
