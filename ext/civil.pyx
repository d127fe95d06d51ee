"""Arrays of days since 1970 to years, months and days, and back; and the offsets of time zones."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

cpdef enum Field:
    YEAR
    MONTH
    DAY_OF_MONTH
    MONTH_NUMBER  # since the year 0


def field(Field wanted, const int64_t[:] days):
    result = np.empty(len(days), np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t row
    cdef Civil date
    for row in range(days.shape[0]):
        date = civil_of(days[row])
        if wanted == MONTH_NUMBER:
            out[row] = 12 * date.year + date.month - 1
        else:
            out[row] = date.year if wanted == YEAR else date.month if wanted == MONTH else date.day
    return result


def dates(const int64_t[:] year, const int64_t[:] month, const int64_t[:] day):
    """Also where there is no such date."""
    result, failed = np.zeros(len(year), np.int64), np.zeros(len(year), bool)
    cdef int64_t[::1] out = result
    cdef uint8_t[::1] bad = failed
    cdef Py_ssize_t row
    for row in range(year.shape[0]):
        if is_date(year[row], month[row], day[row]):
            out[row] = days_of(year[row], month[row], day[row])
        else:
            bad[row] = True
    return result, failed


def months_later(const int64_t[:] days, const int64_t[:] counts, int64_t day=0):
    """On `day` of that month, or else the same day. A day that the month lacks becomes its last."""
    result = np.empty(len(days), np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t row
    cdef Civil date
    cdef int64_t total, year, month
    for row in range(days.shape[0]):
        date = civil_of(days[row])
        total = date.year * 12 + date.month - 1 + counts[row]
        year = floored(total, 12)
        month = total - 12 * year + 1
        out[row] = days_of(year, month, min(day if day else date.day, month_length(year, month)))
    return result


def in_force(const int64_t[:] moments, const int64_t[::1] starts, const int64_t[:] values):
    """For each moment, the value with the last start that isn't after it, or else the first value."""
    result = np.empty(len(moments), np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t row, at, left, half
    for row in range(moments.shape[0]):
        # Unlike NumPy's search, this has no branch to mispredict.
        at, left = 0, starts.shape[0]
        while left > 1:
            half = left >> 1
            at += half * (starts[at + half] <= moments[row])
            left -= half
        out[row] = values[at]
    return result
