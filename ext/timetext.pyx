"""Dates and times from text and to text: in the spellings that CAST takes, and by Java's patterns.

A reader gives local days, microseconds within the day, zones, and where it failed. A zone is seconds ahead of UTC,
or UNZONED, or NAMED plus 64 times the start of its name plus the name's size.

A program is a pattern as pairs of bytes: a letter and its count, or a zero and a literal byte. The count of "[" is
how many pairs its optional section has, and "." is a point and a fraction, without zeros at the end, if there is any.
For legacy patterns, "C" is a year that is in the 1900s from its count on, "A" is milliseconds, and "*" is any rest.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, strlen

import numpy as np

from .civil cimport SECOND, Civil, civil_of, days_of, floored, is_date
from .digits cimport non_digits
from .simd cimport load_word
from .spelling cimport is_digit, lowered, trim


cpdef enum:
    UNZONED = 1 << 20
    NAMED = 1 << 21
    # The day of a text that has only a time.
    UNDATED = 1 << 30

cdef enum:
    PADDING = 64

cdef const char* MONTHS[12]
cdef const char* WEEKDAYS[7]
cdef const char* HALVES[2]
cdef const char* ERAS[4]
cdef const char* QUARTERS[8]
MONTHS[:] = [
    b"January", b"February", b"March", b"April", b"May", b"June", b"July", b"August", b"September", b"October",
    b"November", b"December",
]
WEEKDAYS[:] = [b"Thursday", b"Friday", b"Saturday", b"Sunday", b"Monday", b"Tuesday", b"Wednesday"]
HALVES[:] = [b"AM", b"PM"]
ERAS[:] = [b"BC", b"AD", b"Before Christ", b"Anno Domini"]
QUARTERS[:] = [b"Q1", b"Q2", b"Q3", b"Q4", b"1st quarter", b"2nd quarter", b"3rd quarter", b"4th quarter"]

cdef struct Reading:
    const char* data
    const char* p
    const char* end
    int64_t year, month, day, day_of_year, hour, minute, second, fraction, zone, half, era


cdef inline bint skip(Reading* r, char byte) noexcept nogil:
    cdef bint is_there = r.p < r.end and r.p[0] == byte
    r.p += is_there
    return is_there


cdef inline bint read_number(Reading* r, int least, int most, int64_t* value) noexcept nogil:
    cdef int digits = 0
    cdef int64_t number = 0
    while digits < most and r.p + digits < r.end and is_digit(r.p[digits]):
        number = 10 * number + r.p[digits] - c"0"
        digits += 1
    r.p += digits
    value[0] = number
    return digits >= least


cdef inline bint read_fraction(Reading* r, int least, int most) noexcept nogil:
    cdef const char* start = r.p
    read_number(r, 0, min(most, 6), &r.fraction)
    for _ in range(6 - (r.p - start)):
        r.fraction *= 10
    while r.p - start < most and r.p < r.end and is_digit(r.p[0]):
        r.p += 1
    return r.p - start >= least


cdef inline bint read_year(Reading* r, int least, int most) noexcept nogil:
    cdef bint negative = not skip(r, c"+") and skip(r, c"-")
    cdef bint is_read = read_number(r, least, most, &r.year)
    r.year = -r.year if negative else r.year
    return is_read


cdef bint read_name(Reading* r, const char** names, int count, bint is_brief, int64_t* index) noexcept nogil:
    cdef int64_t size, at, each
    for each in range(count):
        size, at = 3 if is_brief else strlen(names[each]), 0
        while at < size and r.p + at < r.end and lowered(r.p[at]) == lowered(names[each][at]):
            at += 1
        if at == size:
            r.p += size
            index[0] = each
            return True
    return False


cdef bint read_offset(Reading* r, int least, bint colons, bint no_colons) noexcept nogil:
    """+H, +HH:MM:SS, +HHMMSS and those between, with at least so many of the three fields."""
    cdef bint negative = skip(r, c"-")
    cdef int64_t part = 0, fields = 1
    if not (negative or skip(r, c"+")) or not read_number(r, 1, 2, &part):
        return False
    r.zone = part * 3600
    while fields < 3 and r.end - r.p >= 2 and (no_colons and is_digit(r.p[0]) or colons and skip(r, c":")):
        if not read_number(r, 1, 2, &part) or part > 59:
            return False
        r.zone += part * (60 if fields == 1 else 1)
        fields += 1
    r.zone = -r.zone if negative else r.zone
    return fields >= least and -18 * 3600 <= r.zone <= 18 * 3600


cdef bint read_zone(Reading* r) noexcept nogil:
    cdef const char* start = r.p
    if r.p == r.end or r.p[0] in b"+-":
        return read_offset(r, 1, True, True)
    while r.p < r.end and (c"a" <= lowered(r.p[0]) <= c"z" or c"/" <= r.p[0] <= c":" or r.p[0] in b"_+-"):
        r.p += 1
    r.zone = 0 if r.p - start == 1 and start[0] == c"Z" else NAMED + 64 * (start - r.data) + (r.p - start)
    return 0 < r.p - start < 64


cdef inline bint read_date(Reading* r, int year_digits) noexcept nogil:
    """A year, perhaps a month and a day, and after a day perhaps a space or a T."""
    if not read_year(r, 4, year_digits):
        return False
    if r.p < r.end and not (skip(r, c"-") and read_number(r, 1, 2, &r.month)):
        return False
    if r.p < r.end and not (skip(r, c"-") and read_number(r, 1, 2, &r.day)):
        return False
    return r.p == r.end or r.p[0] == c" " or r.p[0] == c"T"


cdef inline bint read_timestamp(Reading* r) noexcept nogil:
    if skip(r, c"T") or r.end - r.p > 2 and (r.p[1] == c":" or r.p[2] == c":"):
        r.day_of_year = UNDATED
    elif not read_date(r, 6):
        return False
    elif not (skip(r, c" ") or skip(r, c"T")):
        return True
    if not read_number(r, 1, 2, &r.hour):
        return False
    if r.p < r.end and not (skip(r, c":") and read_number(r, 1, 2, &r.minute)):
        return False
    if r.p < r.end and not (skip(r, c":") and read_number(r, 1, 2, &r.second)):
        return False
    if skip(r, c"."):
        read_fraction(r, 0, 1 << 30)
    trim(&r.p, &r.end)
    return r.p == r.end or read_zone(r) and r.p == r.end


cdef inline bint read_field(Reading* r, char letter, int count, bint is_abutted) noexcept nogil:
    cdef int64_t value = 0
    if letter == 0:
        r.p += 1
        return r.p <= r.end and lowered((r.p - 1)[0]) == lowered(count)
    if letter == c"y":
        if count == 2 and read_number(r, 2, 2, &value):
            r.year = 2000 + value
            return True
        if r.p < r.end and r.p[0] in b"+-":
            return count != 2 and read_year(r, count, 9)
        return count != 2 and read_number(r, count, count if count >= 4 else 4 if is_abutted else 9, &r.year)
    if letter == c"M":
        if count <= 2:
            return read_number(r, count, 2, &r.month)
        r.month = value + 1 if read_name(r, MONTHS, 12, count == 3, &value) else 0
        return r.month != 0
    if letter == c"d":
        return read_number(r, count, 2, &r.day)
    if letter == c"H":
        return read_number(r, count, 2, &r.hour)
    if letter == c"m":
        return read_number(r, count, 2, &r.minute)
    if letter == c"s":
        return read_number(r, count, 2, &r.second)
    if letter == c"S":
        return read_fraction(r, 1, count)
    if letter == c"D":
        return read_number(r, count, 3, &r.day_of_year) and r.day_of_year != 0
    if letter in b"hKk":
        if not read_number(r, count, 2, &value):
            return False
        r.hour = value % (24 if letter == c"k" else 12)
        return value < 12 if letter == c"K" else 1 <= value <= (24 if letter == c"k" else 12)
    if letter == c"a":
        return read_name(r, HALVES, 2, False, &r.half)
    if letter == c"G":
        return read_name(r, ERAS + 2 * <int>(count == 4), 2, False, &r.era)
    if letter == c"C":
        if not read_number(r, 2, 2 if is_abutted else 4, &value):
            return False
        r.year = value if value >= 100 else value + (2000 if value < count else 1900)
        return True
    if letter == c"A":
        r.fraction = 1000 * value if read_number(r, 1, 3, &value) else -1
        return r.fraction >= 0
    if letter == c"E":
        return read_name(r, WEEKDAYS, 7, False, &value) or read_name(r, WEEKDAYS, 7, True, &value)
    if letter == c"*":
        r.p = r.end
        return True
    if letter in b"VzO":
        return read_zone(r)
    if letter == c"X" and (skip(r, c"Z") or skip(r, c"z")):
        r.zone = 0
        return True
    return read_offset(r, min(count, 2), count == 3 or count == 5, count != 3 and count != 5)


cdef bint read_program(Reading* r, const uint8_t* step, const uint8_t* stop) noexcept nogil:
    cdef Reading before
    while step < stop:
        if step[0] == c"[":
            before = r[0]
            if not read_program(r, step + 2, step + 2 + 2 * step[1]):
                r[0] = before
            step += 2 * step[1]
        elif not read_field(r, step[0], step[1], step + 2 < stop and step[2] >= c"A"):
            return False
        step += 2
    return True


cdef inline bint settle(Reading* r, int64_t* day, int64_t* time) noexcept nogil:
    cdef int64_t year = r.year if r.era else 1 - r.year
    if not is_date(year, r.month, r.day) or r.hour > 23 or r.minute > 59 or r.second > 59:
        return False
    if r.half == 1 and r.hour < 12:
        r.hour += 12
    time[0] = ((r.hour * 60 + r.minute) * 60 + r.second) * SECOND + r.fraction
    if r.day_of_year == 0 or r.day_of_year == UNDATED:
        day[0] = r.day_of_year if r.day_of_year else days_of(year, r.month, r.day)
        return r.half != 0 or r.hour < 12
    day[0] = days_of(year, 1, r.day_of_year)
    return civil_of(day[0]).year == year


cdef inline bint read_pairs(const char* p, const char* shape, uint64_t* pairs) noexcept nogil:
    """Eight bytes that have digits where `shape` has zeros. Each byte of `pairs` is the two-digit number from there."""
    cdef uint64_t digits = load_word(p) ^ load_word(shape)
    pairs[0] = digits * 10 + (digits >> 8)
    return not (non_digits(digits) | digits & 0x0000FF0000FF0000ULL)


cdef inline bint read_usual(const char* p, int64_t size, int64_t* day, int64_t* time) noexcept nogil:
    """Just yyyy-MM-dd, and perhaps HH:mm:ss."""
    cdef uint64_t date, clock = 0
    if not ((size == 10 or size == 19) and is_digit(p[0]) and is_digit(p[1]) and read_pairs(p + 2, b"00-00-00", &date)):
        return False
    if size == 19 and not ((p[10] == c" " or p[10] == c"T") and read_pairs(p + 11, b"00:00:00", &clock)):
        return False
    cdef int64_t year = 1000 * (p[0] - c"0") + 100 * (p[1] - c"0") + (date & 255)
    cdef int64_t hour = clock & 255, minute = clock >> 24 & 255, second = clock >> 48 & 255
    cdef int64_t month = date >> 24 & 255, day_of_month = date >> 48 & 255
    day[0], time[0] = days_of(year, month, day_of_month), ((hour * 60 + minute) * 60 + second) * SECOND
    # Two bits for each month's days beyond 28, which saves branches that can't be predicted.
    cdef bint is_plain = (1 <= month <= 12) & (<uint64_t>day_of_month - 1 < 28 + (0xEEFBB3 >> 2 * (month - 1 & 15) & 3))
    return (is_plain or is_date(year, month, day_of_month)) and hour < 24 and minute < 60 and second < 60


def read_times(
    const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, bytes program, bint is_date_only=False
):
    """With no program, reads what a CAST to a timestamp does, or to a date."""
    fields, failed = np.empty((3, len(starts)), np.int64), np.empty(len(starts), bool)
    cdef int64_t[:, ::1] out = fields
    cdef uint8_t[::1] bad = failed
    cdef const uint8_t* steps = NULL
    cdef Py_ssize_t row, size = 0
    cdef Reading r
    cdef bint is_read
    if program is not None:
        steps, size = program, len(program)
    r.data = <const char*>&data[0]
    for row in range(starts.shape[0]):
        r.p, r.end = r.data + starts[row], r.data + ends[row]
        if steps == NULL and read_usual(r.p, r.end - r.p, &out[0, row], &out[1, row]):
            bad[row], out[2, row] = False, UNZONED
            continue
        out[0, row] = out[1, row] = 0
        r.year, r.month, r.day, r.era, r.half, r.zone = 1970, 1, 1, 1, -1, UNZONED
        r.day_of_year = r.hour = r.minute = r.second = r.fraction = 0
        if steps != NULL:
            is_read = read_program(&r, steps, steps + size) and r.p == r.end
        else:
            trim(&r.p, &r.end)
            is_read = read_date(&r, 7) if is_date_only else read_timestamp(&r)
        bad[row] = not (is_read and settle(&r, &out[0, row], &out[1, row]))
        out[2, row] = UNZONED if bad[row] else r.zone
    return fields[0], fields[1], fields[2], failed


cdef inline char* write_number(char* out, uint64_t value, int least) noexcept nogil:
    cdef int at, digits = 1
    cdef uint64_t rest = value
    if least == 2 and value < 100:
        out[0], out[1] = c"0" + value // 10, c"0" + value % 10
        return out + 2
    while rest >= 10:
        rest //= 10
        digits += 1
    digits = max(digits, least)
    for at in range(digits - 1, -1, -1):
        out[at] = c"0" + value % 10
        value //= 10
    return out + digits


cdef inline char* write_name(char* out, const char* name, bint is_brief=False) noexcept nogil:
    cdef size_t size = 3 if is_brief else strlen(name)
    return <char*>memcpy(out, name, size) + size


cdef char* write_offset(char* out, int64_t zone, char letter, int count) noexcept nogil:
    cdef bint colons = letter == c"O" or count == 3 or count == 5
    if letter == c"O":
        out = write_name(out, b"GMT")
    if zone == 0 and letter != c"x":
        return out if letter == c"O" else write_name(out, b"Z")
    out[0] = c"-" if zone < 0 else c"+"
    zone = -zone if zone < 0 else zone
    out = write_number(out + 1, zone // 3600, 1 if letter == c"O" and count == 1 else 2)
    if count > 1 or zone % 3600 >= 60:
        out[0] = c":"
        out = write_number(out + <int>colons, zone // 60 % 60, 2)
    if count > 3 and zone % 60:
        out[0] = c":"
        out = write_number(out + <int>colons, zone % 60, 2)
    return out


cdef inline char* write_field(
    char* out, char letter, int count, int64_t day, Civil date, uint64_t time, int64_t zone
) noexcept nogil:
    cdef uint64_t seconds = time // SECOND, hour = seconds // 3600
    cdef int64_t year = 1 - date.year if letter == c"Y" and date.year <= 0 else date.year
    if letter == 0:
        out[0] = count
        return out + 1
    if letter == c"y" or letter == c"Y":
        if count == 2:
            return write_number(out, (-year if year < 0 else year) % 100, 2)
        out[0] = c"-" if year < 0 else c"+"
        out += year < 0 or count >= 4 and year >= (10000 if count == 4 else 100000 if count == 5 else 1000000)
        return write_number(out, -year if year < 0 else year, count)
    if letter == c"M":
        if count > 2:
            return write_name(out, MONTHS[date.month - 1], count == 3)
        return write_number(out, date.month, count)
    if letter == c"d":
        return write_number(out, date.day, count)
    if letter == c"H":
        return write_number(out, hour, count)
    if letter == c"m":
        return write_number(out, seconds // 60 % 60, count)
    if letter == c"s":
        return write_number(out, seconds % 60, count)
    if letter == c"S":
        write_number(out, time % SECOND * 1000, 9)
        return out + count
    if letter == c".":
        out[0] = c"."
        out = write_number(out + 1, time % SECOND, 6)
        while (out - 1)[0] == c"0":
            out -= 1
        return out - <int>((out - 1)[0] == c".")
    if letter in b"hKk":
        hour = (hour + 11) % 12 + 1 if letter == c"h" else hour % 12 if letter == c"K" else (hour + 23) % 24 + 1
        return write_number(out, hour, count)
    if letter == c"a":
        return write_name(out, HALVES[hour // 12])
    if letter == c"E":
        return write_name(out, WEEKDAYS[day - 7 * floored(day, 7)], count < 4)
    if letter == c"D":
        return write_number(out, day - days_of(date.year, 1, 0), count)
    if letter == c"F":
        return write_number(out, (date.day - 1) % 7 + 1, count)
    if letter == c"Q":
        if count > 2:
            return write_name(out, QUARTERS[(date.month - 1) // 3 + 4 * (count - 3)])
        return write_number(out, (date.month + 2) // 3, count)
    if letter == c"G":
        return write_name(out, ERAS[(date.year > 0) + 2 * (count == 4)])
    return out if letter == c"[" else write_offset(out, zone, letter, count)


def print_times(const int64_t[:] days, const int64_t[:] times, const int64_t[:] zones, bytes program):
    """Gives data and offsets."""
    cdef const uint8_t* steps = program
    cdef Py_ssize_t row, at, size = len(program)
    cdef int64_t widest = sum([13 if letter else 1 for letter in program[::2]])
    data, offsets = np.empty(len(days) * widest + PADDING, np.uint8), np.zeros(len(days) + 1, np.int64)
    cdef uint8_t[::1] room = data
    cdef int64_t[::1] ends = offsets
    cdef char* start = <char*>&room[0]
    cdef char* out = start
    cdef Civil date
    for row in range(days.shape[0]):
        date = civil_of(days[row])
        for at in range(0, size, 2):
            out = write_field(out, steps[at], steps[at + 1], days[row], date, times[row], zones[row])
        ends[row + 1] = out - start
    return data[: out - start + PADDING], offsets
