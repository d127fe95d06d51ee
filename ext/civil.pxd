# The proleptic Gregorian calendar, for days since 1970 in any year that SQL can hold.

from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from *:
    const int64_t SECOND "1000000LL"
    const int64_t DAY "86400000000LL"
    # Years that are added to keep the arithmetic unsigned, and the days from March of the first to 1970.
    const int64_t SHIFT_YEARS "40000000LL"
    const int64_t SHIFT_DAYS "14610419468LL"

cdef struct Civil:
    int64_t year
    int64_t month
    int64_t day


cdef inline int64_t floored(int64_t value, int64_t divisor) noexcept nogil:
    return value // divisor - (value % divisor < 0)


cdef inline int64_t month_length(int64_t year, int64_t month) noexcept nogil:
    if month != 2:
        return 30 + ((month + (month >> 3)) & 1)
    return 28 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0))


cdef inline bint is_date(int64_t year, int64_t month, int64_t day) noexcept nogil:
    return -5877641 < year < 5881580 and 1 <= month <= 12 and 1 <= day <= month_length(year, month)


# Both directions count years from March, which puts the leap day last.

cdef inline int64_t days_of(int64_t year, int64_t month, int64_t day) noexcept nogil:
    cdef uint64_t years = year + SHIFT_YEARS - (month <= 2)
    cdef uint32_t months = month + 12 * (month <= 2) - 3
    return 365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 + day - 1 - SHIFT_DAYS


cdef inline Civil civil_of(int64_t days) noexcept nogil:
    cdef uint64_t quarters = 4 * (days + SHIFT_DAYS) + 3
    cdef uint32_t within_century = quarters % 146097 | 3
    cdef uint32_t fifths = within_century % 1461 // 4 * 5 + 2
    cdef uint32_t month = fifths // 153 + 3
    cdef Civil date
    date.year = <int64_t>(quarters // 146097 * 100 + within_century // 1461 + (month > 12)) - SHIFT_YEARS
    date.month = month - 12 * (month > 12)
    date.day = fifths % 153 // 5 + 1
    return date
