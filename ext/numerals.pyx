"""Numbers from text and to text, as Spark SQL spells them.

A reader takes a text column's buffers, and gives values and where it failed. A printer gives data and offsets.
"""

from libc.math cimport INFINITY, NAN, fabs, isinf, isnan, signbit
from libc.stdint cimport INT64_MAX, UINT64_MAX, int64_t, uint8_t, uint64_t
from libc.stdlib cimport atoi
from libc.string cimport memcpy, memset, strlen

import numpy as np

from .digits cimport read_short_float, read_short_int
from .parsing cimport PARSED, parse_float
from .spelling cimport is_digit, is_word, trim


cdef extern from "charconv.h" nogil:
    char* write_int(char* p, int64_t value)

cdef extern from * nogil:
    """
    template <class T> static char* write_shortest(char* p, T value) {
        return std::to_chars(p, p + 32, value, std::chars_format::scientific).ptr;
    }
    """
    char* write_shortest[T](char* p, T value)
    ctypedef long long int128 "__int128"
    bint add_overflows "__builtin_add_overflow"(uint64_t a, uint64_t b, uint64_t* result)
    bint product_overflows "__builtin_mul_overflow"(uint64_t a, uint64_t b, uint64_t* result)

cpdef enum:
    MALFORMED = 1
    TOO_WIDE = 2

cdef enum:
    PADDING = 64


cdef inline bint read_sign(const char** p, const char* end) noexcept nogil:
    cdef bint negative = p[0] < end and p[0][0] == c"-"
    p[0] += negative or p[0] < end and p[0][0] == c"+"
    return negative


cdef inline bint append_overflows(uint64_t* number, uint64_t digit) noexcept nogil:
    return product_overflows(number[0], 10, number) or add_overflows(number[0], digit, number)


cdef inline bint read_integer(const char* p, const char* end, int64_t* value) noexcept nogil:
    if read_short_int(p, end - p, value):
        return True
    trim(&p, &end)
    cdef bint negative = read_sign(&p, end)
    cdef uint64_t number = 0
    if p == end:
        return False
    while p < end:
        if not is_digit(p[0]) or append_overflows(&number, p[0] - c"0"):
            return False
        p += 1
    value[0] = -number if negative else number
    return number < (1ULL << 63) + negative


cdef inline int read_decimal(const char* p, const char* end, int64_t scale, int128* value) noexcept nogil:
    trim(&p, &end)
    cdef bint negative = read_sign(&p, end)
    cdef const char* stop = p
    cdef int64_t whole = 0, digits = 0, exponent = 0, wanted
    cdef bint has_point = False
    cdef int128 number = 0
    while stop < end and (is_digit(stop[0]) or stop[0] == c"." and not has_point):
        has_point |= stop[0] == c"."
        digits += stop[0] != c"."
        whole += not has_point
        stop += 1
    if not digits:
        return MALFORMED
    if stop < end and (stop[0] | 32 != c"e" or stop[1] <= 32 or not read_integer(stop + 1, end, &exponent)):
        return MALFORMED
    wanted = whole + max(-(1 << 30), min(exponent, 1 << 30)) + scale
    while wanted > 0 and (p < stop or number):
        if p < stop and p[0] == c".":
            p += 1
        elif number >> 123:  # It has 38 digits already.
            return TOO_WIDE
        else:
            number, wanted = 10 * number + (p[0] - c"0" if p < stop else 0), wanted - 1
            p += 1
    p += p < stop and p[0] == c"."
    number += wanted == 0 and p < stop and p[0] >= c"5"
    value[0] = -number if negative else number
    return 0


def read_decimals(const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, int64_t scale):
    """Unscaled and rounded half up. A failure is MALFORMED, or TOO_WIDE for 64 bits."""
    result, failed = np.zeros(len(starts), np.int64), np.empty(len(starts), np.uint8)
    cdef int64_t[::1] out = result
    cdef uint8_t[::1] bad = failed
    cdef const char* text = <const char*>&data[0]
    cdef int128 value = 0
    cdef Py_ssize_t row
    for row in range(starts.shape[0]):
        bad[row] = read_decimal(text + starts[row], text + ends[row], scale, &value)
        out[row] = <int64_t>value
        if not bad[row] and value != out[row]:
            bad[row] = TOO_WIDE
    return result, failed


def read_wide_decimals(const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, int64_t scale):
    """Of those that were TOO_WIDE, as Python's ints. One that is too wide for any decimal becomes 2**127 - 1."""
    cdef const char* text = <const char*>&data[0]
    cdef int128 value = 0
    cdef Py_ssize_t row
    cdef list result = []
    for row in range(starts.shape[0]):
        if read_decimal(text + starts[row], text + ends[row], scale, &value):
            value = <int128>INT64_MAX << 64 | UINT64_MAX
        result.append((<object><int64_t>(value >> 64) << 64) + <uint64_t>value)
    return result


cdef inline bint read_double(const char* p, const char* end, double* value) noexcept:
    if read_short_float(p, end - p, value):
        return True
    trim(&p, &end)
    cdef const char* rest = p
    cdef bint negative
    if p == end:
        return False
    if (end - 1)[0] > c"9":
        negative = read_sign(&rest, end)
        if is_word(rest, end, b"inf") or is_word(rest, end, b"infinity"):
            value[0] = -INFINITY if negative else INFINITY
            return True
        if is_word(rest, end, b"nan"):
            value[0] = NAN
            return rest == p or rest[0] == c"N" and rest[1] == c"a" and rest[2] == c"N"
        end -= (end - 1)[0] | 32 == c"d" or (end - 1)[0] | 32 == c"f"
    # Python's float, unlike Java's, takes underscores and the digits of other scripts.
    while rest < end:
        if not c"+" <= rest[0] <= c"9" and rest[0] | 32 != c"e":
            return False
        rest += 1
    return parse_float(p, end - p, value) == PARSED


def read_numbers(const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, bint are_reals):
    result, failed = np.zeros(len(starts), np.int64), np.empty(len(starts), bool)
    cdef int64_t[::1] out = result
    cdef uint8_t[::1] bad = failed
    cdef const char* text = <const char*>&data[0]
    cdef Py_ssize_t row
    for row in range(starts.shape[0]):
        if are_reals:
            bad[row] = not read_double(text + starts[row], text + ends[row], <double*>&out[row])
        else:
            bad[row] = not read_integer(text + starts[row], text + ends[row], &out[row])
    return result.view(np.float64) if are_reals else result, failed


cdef inline bint read_span(
    const char* p, const char* end, const int64_t[::1] units, const char* separators, int64_t* value
) noexcept:
    trim(&p, &end)
    cdef bint negative = read_sign(&p, end)
    cdef uint64_t total = 0, count = 0, unit = 0
    cdef const char* start
    cdef Py_ssize_t field
    for field in range(units.shape[0]):
        if field and (p == end or p[0] != separators[field - 1]):
            return False
        p += field > 0
        start, count, unit = p, 0, units[field]
        while p < end and is_digit(p[0]) and p - start < (2 if field else 19):
            count, p = 10 * count + p[0] - c"0", p + 1
        if p == start or product_overflows(count, unit, &count) or add_overflows(total, count, &total):
            return False
        if total >> 63 or field and count >= <uint64_t>units[field - 1]:
            return False
    if unit == 1_000_000 and end - p > 1 and p[0] == c".":
        start = p = p + 1
        while p < end and is_digit(p[0]) and p - start < 9:
            unit //= 10
            total, p = total + unit * (p[0] - c"0"), p + 1
    value[0] = -total if negative else total
    return p == end and not total >> 63


def read_spans(const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, units, bytes separators):
    """Such as `-1 02:03`: a count of each of the `units`, added up. Seconds may have a fraction."""
    result, failed = np.zeros(len(starts), np.int64), np.empty(len(starts), bool)
    cdef const int64_t[::1] sizes = np.array(units, np.int64)
    cdef int64_t[::1] out = result
    cdef uint8_t[::1] bad = failed
    cdef const char* text = <const char*>&data[0]
    cdef Py_ssize_t row
    for row in range(starts.shape[0]):
        bad[row] = not read_span(text + starts[row], text + ends[row], sizes, separators, &out[row])
    return result, failed


def find_words(const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, list words):
    """Which of the lower-case words each text is, whatever its case and the blanks around it; -1 if none."""
    result = np.full(len(starts), -1, np.int64)
    cdef int64_t[::1] out = result
    cdef const char* text = <const char*>&data[0]
    cdef const char* p
    cdef const char* end
    cdef Py_ssize_t row, index
    for row in range(starts.shape[0]):
        p, end = text + starts[row], text + ends[row]
        trim(&p, &end)
        for index in range(len(words)):
            if is_word(p, end, <bytes>words[index]):
                out[row] = index
                break
    return result


cdef inline char* write_point(char* out, const char* digits, int64_t count, int64_t whole) noexcept nogil:
    """Puts a point after `whole` of the digits, with zeros as needed to have something on each side."""
    if whole <= 0:
        memset(out, c"0", 2 - whole)
        out[1] = c"."
        return <char*>memcpy(out + 2 - whole, digits, count) + count
    memset(out, c"0", whole + 2)
    memcpy(out, digits, min(count, whole))
    out[whole] = c"."
    if count <= whole:
        return out + whole + 2
    return <char*>memcpy(out + whole + 1, digits + whole, count - whole) + count - whole


def print_decimals(const int64_t[:] values, int64_t scale):
    data, offsets = np.empty(len(values) * (22 + scale) + PADDING, np.uint8), np.zeros(len(values) + 1, np.int64)
    cdef uint8_t[::1] room = data
    cdef int64_t[::1] ends = offsets
    cdef char* start = <char*>&room[0]
    cdef char* out = start
    cdef char digits[32]
    cdef int64_t count, negative
    cdef Py_ssize_t row
    for row in range(values.shape[0]):
        if scale:
            out[0], negative = c"-", values[row] < 0
            count = write_int(digits, values[row]) - <char*>digits - negative
            out = write_point(out + negative, digits + negative, count, count - scale)
        else:
            out = write_int(out, values[row])
        ends[row + 1] = out - start
    return data[: out - start + PADDING], offsets


cdef inline char* write_real(char* out, double value, bint is_single) noexcept nogil:
    cdef char digits[40]
    cdef const char* word = "NaN" if isnan(value) else "Infinity"
    cdef char* mark
    cdef int exponent
    out[0] = c"-"
    out += signbit(value) and not isnan(value)
    if isnan(value) or isinf(value):
        return <char*>memcpy(out, word, strlen(word)) + strlen(word)
    mark = write_shortest[float](digits, fabs(value)) if is_single else write_shortest[double](digits, fabs(value))
    mark[0] = 0
    while mark[0] != c"e":
        mark -= 1
    exponent = atoi(mark + 1)
    cdef char* first = digits + <int>(digits[1] == c".")
    first[0] = digits[0]
    if -3 <= exponent < 7:
        return write_point(out, first, mark - first, exponent + 1)
    out = write_point(out, first, mark - first, 1)
    out[0] = c"E"
    return write_int(out + 1, exponent)


def print_reals(const double[:] values, bint is_single):
    """As Java's Double.toString, or Float.toString."""
    data, offsets = np.empty(len(values) * 26 + PADDING, np.uint8), np.zeros(len(values) + 1, np.int64)
    cdef uint8_t[::1] room = data
    cdef int64_t[::1] ends = offsets
    cdef char* start = <char*>&room[0]
    cdef char* out = start
    cdef Py_ssize_t row
    for row in range(values.shape[0]):
        out = write_real(out, values[row], is_single)
        ends[row + 1] = out - start
    return data[: out - start + PADDING], offsets
