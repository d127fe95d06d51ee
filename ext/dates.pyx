"""Dates and times as microseconds: the calendar, and the common directives of strptime and strftime."""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memchr, memcpy, strlen

from .arena cimport Arena, commit, reserve


cdef extern from *:
    const int64_t SECOND "1000000LL"
    const int64_t DAY "86400000000LL"

cdef const char* MONTHS[12]
cdef const char* WEEKDAYS[7]
cdef const char* HALVES[2]
MONTHS[:] = [
    b"January", b"February", b"March", b"April", b"May", b"June", b"July", b"August", b"September", b"October",
    b"November", b"December",
]
WEEKDAYS[:] = [b"Sunday", b"Monday", b"Tuesday", b"Wednesday", b"Thursday", b"Friday", b"Saturday"]
HALVES[:] = [b"AM", b"PM"]


# Both directions count years from March, which puts the leap day last.

cdef int64_t day_start(int64_t year, int64_t month, int64_t day) noexcept nogil:
    cdef bint leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not (1 <= year <= 9999 and 1 <= month <= 12):
        return -1
    if not 1 <= day <= (28 + leap if month == 2 else 30 + ((month + (month >> 3)) & 1)):
        return -1
    year -= month <= 2
    month += 12 * (month <= 2) - 3
    return (365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 306) * DAY


cdef int64_t day_of(int64_t moment) noexcept nogil:
    cdef uint32_t quarters = 4 * (moment // DAY + 305) + 3
    cdef uint32_t within_century = quarters % 146097 | 3
    cdef uint32_t year = quarters // 146097 * 100 + within_century // 1461
    cdef uint32_t fifths = within_century % 1461 // 4 * 5 + 2
    cdef uint32_t month = fifths // 153 + 3
    return (year + (month > 12)) << 9 | (month - 12 * (month > 12)) << 5 | fifths % 153 // 5 + 1


cdef inline int64_t read_number(const char** p, const char* end, int least, int most) noexcept nogil:
    cdef int64_t value = 0
    cdef int digits = 0
    while digits < most and p[0] < end and c"0" <= p[0][0] <= c"9":
        value = 10 * value + p[0][0] - c"0"
        digits += 1
        p[0] += 1
    return value if digits >= least else -1


cdef int64_t read_name(const char** p, const char* end, const char** names, int count, bint brief) noexcept nogil:
    cdef int64_t index, size, at
    for index in range(count):
        size, at = 3 if brief else strlen(names[index]), 0
        while at < size and p[0] + at < end and p[0][at] | 32 == names[index][at] | 32:
            at += 1
        if at == size:
            p[0] += size
            return index
    return -1


cdef inline int64_t read_fraction(const char** p, const char* end) noexcept nogil:
    cdef const char* start = p[0]
    cdef int64_t fraction = read_number(p, end, 1, 6)
    for _ in range(6 - (p[0] - start)):
        fraction *= 10
    return fraction


cdef bint read_zone(const char* p, const char* end, int64_t* zone) noexcept nogil:
    """Reads all the rest of the text, as Z, +HHMM or +HH:MM."""
    if end - p == 1 and p[0] == c"Z":
        zone[0] = 0
        return True
    if end - p != 5 + (end - p == 6 and p[3] == c":") or p[0] not in b"+-":
        return False
    cdef int64_t sign = -1 if p[0] == c"-" else 1
    p += 1
    cdef int64_t hours = read_number(&p, end, 2, 2)
    p = end - 2
    cdef int64_t minutes = read_number(&p, end, 2, 2)
    zone[0] = sign * (hours * 60 + minutes) * 60 * SECOND
    return 0 <= hours < 24 and 0 <= minutes < 60


cdef int64_t parse_iso(const char* p, int64_t n, int64_t* zone) noexcept nogil:
    cdef const char* end = p + n
    cdef int64_t moment
    cdef int64_t fraction = 0
    # At these sizes every field has all its digits.
    if n == 10:
        return parse_moment(p, 10, b"%Y-%m-%d", 8, zone)
    if n < 19:
        return -1
    moment = parse_moment(p, 19, b"%Y-%m-%d %H:%M:%S" if p[10] == c" " else b"%Y-%m-%dT%H:%M:%S", 17, zone)
    p += 19
    if p < end and p[0] == c".":
        p += 1
        fraction = read_fraction(&p, end)
    return moment + fraction if moment >= 0 and fraction >= 0 and (p == end or read_zone(p, end, zone)) else -1


cdef int64_t can_parse(const char* layout, int64_t m) noexcept nogil:
    cdef const char* directives = b"YymbBdHIMSfaApz"
    cdef const char* fields = b"AABBBCDDEFGHIJK"
    cdef const char* found
    cdef int64_t at = 0, seen = 0, field
    while at < m:
        if layout[at] == c"%":
            at += 1
            found = <const char*>memchr(directives, layout[at], 15) if at < m else NULL
            if found == NULL or (found[0] == c"z" and at + 1 < m):
                return False
            field = 1 << fields[found - directives] - c"A"
            if seen & field:
                return False
            seen |= field
        at += 1
    return True


def parses(bytes layout):
    return bool(can_parse(layout, len(layout)))


cdef inline int punctuation(const char* p, int64_t n) noexcept nogil:
    """A bit for each of the characters from "," to ":" that is there, other than the digits."""
    cdef int found = 0
    cdef int64_t at
    for at in range(n):
        if c"," <= p[at] <= c"/" or p[at] == c":":
            found |= 1 << p[at] - c","
    return found


cdef int64_t is_misfit(const char* p, int64_t n, const char* layout, int64_t m) noexcept nogil:
    cdef int given = punctuation(p, n), wanted = punctuation(layout, m)
    return wanted & ~given if m and layout[m - 1] == c"z" else wanted != given


cdef int64_t parse_moment(const char* p, int64_t n, const char* layout, int64_t m, int64_t* zone) noexcept nogil:
    cdef const char* end = p + n
    cdef const char* layout_end = layout + m
    cdef int64_t year = 1900, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction = 0, value = 0
    cdef int64_t clock_hour = -1, half = 0
    cdef char directive
    while layout < layout_end and value >= 0:
        if layout[0] != c"%":
            if p == end or p[0] != layout[0]:
                return -1
            p += 1
            layout += 1
            continue
        directive = layout[1]
        layout += 2
        if directive == c"Y":
            year = value = read_number(&p, end, 4, 4)
        elif directive == c"y":
            value = read_number(&p, end, 2, 2)
            year = value + (2000 if value < 69 else 1900)
        elif directive == c"m":
            month = value = read_number(&p, end, 1, 2)
        elif directive == c"d":
            day = value = read_number(&p, end, 1, 2)
        elif directive == c"H":
            hour = value = read_number(&p, end, 1, 2)
        elif directive == c"I":
            clock_hour = value = read_number(&p, end, 1, 2)
        elif directive == c"M":
            minute = value = read_number(&p, end, 1, 2)
        elif directive == c"S":
            second = value = read_number(&p, end, 1, 2)
        elif directive == c"f":
            fraction = value = read_fraction(&p, end)
        elif directive == c"z":
            value, p = read_zone(p, end, zone) - 1, end
        elif directive in b"bB":
            value = read_name(&p, end, MONTHS, 12, directive == c"b")
            month = value + 1
        elif directive in b"aA":
            value = read_name(&p, end, WEEKDAYS, 7, directive == c"a")
        else:
            half = value = read_name(&p, end, HALVES, 2, False)
    if value < 0 or p < end or hour > 23 or minute > 59 or second > 59 or clock_hour == 0 or clock_hour > 12:
        return -1
    if clock_hour > 0:
        hour = clock_hour % 12 + 12 * half
    value = day_start(year, month, day)
    return -1 if value < 0 else value + ((hour * 60 + minute) * 60 + second) * SECOND + fraction


cdef inline char* write_number(char* out, uint32_t value, int digits) noexcept nogil:
    cdef int at
    for at in range(digits - 1, -1, -1):
        out[at] = c"0" + value % 10
        value //= 10
    return out + digits


cdef inline char* write_name(char* out, const char* name, bint brief) noexcept nogil:
    cdef size_t size = 3 if brief else strlen(name)
    return <char*>memcpy(out, name, size) + size


cdef const char* print_moment(
    Arena* arena, int64_t moment, const char* layout, int64_t m, int64_t* size
) noexcept nogil:
    cdef const char* end = layout + m
    cdef int64_t date = day_of(moment), seconds = moment % DAY // SECOND
    cdef int64_t year = date >> 9, month = date >> 5 & 15, hour = seconds // 3600, weekday
    cdef char* start = reserve(arena, 5 * m)
    cdef char* out = start
    cdef char directive
    if start == NULL or year < 1000:  # C libraries differ on padding those
        return NULL
    while layout < end:
        directive = layout[1] if layout[0] == c"%" else 0
        if directive == 0:
            out[0] = layout[0]
            out += 1
        elif directive == c"Y":
            out = write_number(out, year, 4)
        elif directive == c"y":
            out = write_number(out, year, 2)
        elif directive == c"m":
            out = write_number(out, month, 2)
        elif directive == c"d":
            out = write_number(out, date & 31, 2)
        elif directive == c"H":
            out = write_number(out, hour, 2)
        elif directive == c"I":
            out = write_number(out, (hour + 11) % 12 + 1, 2)
        elif directive == c"M":
            out = write_number(out, seconds // 60 % 60, 2)
        elif directive == c"S":
            out = write_number(out, seconds % 60, 2)
        elif directive == c"f":
            out = write_number(out, moment % SECOND, 6)
        elif directive == c"j":
            out = write_number(out, (moment - day_start(year, 1, 1)) // DAY + 1, 3)
        elif directive in b"UW":
            weekday = (moment // DAY + 6 * (directive == c"W")) % 7
            out = write_number(out, ((moment - day_start(year, 1, 1)) // DAY + 7 - weekday) // 7, 2)
        elif directive == c"w":
            out = write_number(out, moment // DAY % 7, 1)
        elif directive in b"bB":
            out = write_name(out, MONTHS[month - 1], directive == c"b")
        elif directive in b"aA":
            out = write_name(out, WEEKDAYS[moment // DAY % 7], directive == c"a")
        else:
            out = write_name(out, HALVES[hour // 12], False)
        layout += 2 if directive else 1
    size[0] = out - start
    commit(arena, out - start)
    return start
