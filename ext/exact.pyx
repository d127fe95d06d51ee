"""Sums and moments of floats with no rounding but the last, as `math.fsum` and `statistics` give them."""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from math import isqrt

cdef extern from *:
    ctypedef long long int128 "__int128"

cdef enum:
    BIAS = 1075  # a float is its integer mantissa times 2 ** (exponent - BIAS)
    MOST_EXPONENT = 1500
    MOST_TERMS = 1 << 20  # whose squares fit in 128 bits


cdef inline int decompose(double term, int64_t* mantissa) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &term, 8)
    cdef int exponent = bits >> 52 & 0x7FF
    mantissa[0] = bits & (<uint64_t>1 << 52) - 1 | <uint64_t>(exponent > 0) << 52
    if bits >> 63:
        mantissa[0] = -mantissa[0]
    return MOST_EXPONENT if bits == <uint64_t>1 << 63 else max(exponent, 1)


cdef object as_int(int128 number):
    if number == <int64_t>number:
        return <int64_t>number
    return (<object><int64_t>(number >> 64) << 64) + <uint64_t>number


cdef tuple power_sums(const double* terms, int64_t count, int low, int high, bint wants_squares):
    """The sum in units of the exponent `low`, and the sum of squares in the square of those units."""
    cdef int128 sums[MOST_EXPONENT]
    cdef int128 squares[MOST_EXPONENT]
    cdef int64_t first = 0, at, mantissa
    cdef int exponent
    cdef object total = 0, total_of_squares = 0
    while first < count:
        for exponent in range(low, high + 1):
            sums[exponent] = squares[exponent] = 0
        for at in range(first, min(count, first + MOST_TERMS)):
            exponent = decompose(terms[at], &mantissa)
            if mantissa:
                sums[exponent] += mantissa
                squares[exponent] += <int128>mantissa * mantissa
        for exponent in range(low, high + 1):
            if sums[exponent]:
                total += as_int(sums[exponent]) << exponent - low
            if wants_squares and squares[exponent]:
                total_of_squares += as_int(squares[exponent]) << 2 * (exponent - low)
        first += MOST_TERMS
    return total, total_of_squares


cdef double root_of_ratio(top, bottom):
    # With bits to spare, and the last one set if any were lost, the division rounds as the true root would.
    shift = max(0, 65 - (top.bit_length() - bottom.bit_length()) // 2)
    top <<= 2 * shift
    root = isqrt(top // bottom)
    return (root | (root * root * bottom != top)) / (<object>1 << shift)


cdef double exact_statistic(const double* terms, int64_t count, int64_t which, int64_t* is_whole) noexcept:
    cdef int exponent, low = BIAS, high = 0
    cdef int64_t at, mantissa
    cdef bint is_spread = which > MEAN, is_sample = which == VARIANCE or which == STDEV
    for at in range(count):
        exponent = decompose(terms[at], &mantissa)
        if exponent >= MOST_EXPONENT:
            return NAN
        if mantissa:
            low, high = min(low, exponent), max(high, exponent)
    if count < (which != SUM) + is_sample:
        return NAN
    top, squares = power_sums(terms, count, low, high, is_spread)
    bottom = <object>(1 if which == SUM else count) << BIAS - low
    if is_spread:
        top, bottom = squares * count - top * top, bottom * (count - is_sample) << BIAS - low
    is_whole[0] = which != SUM and which < STDEV and not top % bottom
    return root_of_ratio(top, bottom) if which >= STDEV else top / bottom
