# cython: infer_types=True
"""Numbers in other bases, rounded, grouped, and laid out by a picture. cells.pxd says what a kernel takes."""

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport atoi, llabs
from libc.string cimport memcpy, memmove

from .cells cimport Ints, Texts, Writer
from .spelling cimport is_digit, lowered
from .utf8 cimport Text


cdef extern from "charconv.h" nogil:
    char* write_int(char* p, int64_t value)
    char* write_double(char* p, char* end, double value, char style, int precision)
    bint add_overflows "__builtin_add_overflow"(uint64_t a, uint64_t b, uint64_t* result)
    bint product_overflows "__builtin_mul_overflow"(uint64_t a, uint64_t b, uint64_t* result)


cdef inline int write_unsigned(Writer out, uint64_t value, uint64_t base) except -1:
    cdef const char* alphabet = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    cdef char[128] digits
    cdef int at = 64
    while value or at == 64:
        at -= 1
        digits[at], value = alphabet[value % base], value // base
    return out.write(digits + at, 64 - at)


def in_base(int64_t base, int64_t rows, Ints values):
    """Their 64 bits, as unsigned numbers."""
    cdef Writer out = Writer(rows)
    for row in range(rows):
        # Division by a constant is a shift.
        if base == 16:
            write_unsigned(out, values.at(row), 16)
        elif base == 2:
            write_unsigned(out, values.at(row), 2)
        else:
            write_unsigned(out, values.at(row), base)
        out.end_value()
    return out.result()


def rebased(bint may_fail, int64_t rows, Texts texts, Ints bases, Ints new_bases):
    """Reads as far as the digits go. Negative numbers wrap to 64 bits, unless the new base is negative."""
    cdef Writer out = Writer(rows)
    cdef uint64_t value
    cdef int64_t at, digit
    cdef bint is_negative
    for row in range(rows):
        text, base, new_base = texts.at(row), bases.at(row), new_bases.at(row)
        if not (2 <= base <= 36 and 2 <= llabs(new_base) <= 36 and text.size):
            out.end_or_fail(False)
            continue
        value, is_negative = 0, text.data[0] == c"-"
        for at in range(is_negative, text.size):
            byte = lowered(text.data[at])
            digit = byte - c"0" if is_digit(byte) else byte - c"a" + 10 if byte >= c"a" else base
            if digit >= base:
                break
            if product_overflows(value, base, &value) or add_overflows(value, digit, &value):
                if may_fail:
                    raise OverflowError(f"{text.data[:text.size].decode()} needs more than 64 bits in conv")
                value = ~0ULL
                break
        if is_negative and new_base > 0:
            value = ~0ULL if value >> 63 else -value
        elif new_base < 0 and (is_negative or value >> 63):
            out.put(c"-")
            value = -value if value >> 63 else value
        write_unsigned(out, value, llabs(new_base))
        out.end_or_fail(True)
    return out.result(), out.failures()


def without_fractions(int64_t rows, Texts texts):
    """Drops a point and the digits after it, if only blanks follow them. `.5` becomes `0`."""
    cdef Writer out = Writer(rows)
    cdef int64_t at, end
    for row in range(rows):
        text = texts.at(row)
        end = text.size
        while end and (<unsigned char>text.data[end - 1] <= c" " or text.data[end - 1] == 127):
            end -= 1
        while end and is_digit(text.data[end - 1]):
            end -= 1
        if end and text.data[end - 1] == c".":
            for at in range(end - 1):
                out.put(text.data[at])
            if end == 1 or not is_digit(text.data[end - 2]):
                out.put(c"0")
        out.end_or_fail(True)
    return out.result()


def with_small_exponents(int64_t rows, Texts texts):
    """Of decimals with more than six places, as Java prints them: `0.00000012` is `1.2E-7`, and `0.0000000` `0E-7`."""
    cdef Writer out = Writer(rows)
    cdef int64_t at, sign, first
    for row in range(rows):
        text = texts.at(row)
        first = sign = text.data[0] == c"-"
        while first < text.size - 1 and (text.data[first] == c"0" or text.data[first] == c"."):
            first += 1
        if first - sign - 1 <= 6:
            for at in range(text.size):
                out.put(text.data[at])
        else:
            if sign:
                out.put(c"-")
            for at in range(first, text.size):
                if at == first + 1:
                    out.put(c".")
                out.put(text.data[at])
            out.put(c"E")
            out.put(c"-")
            write_unsigned(out, first - sign - 1, 10)
        out.end_or_fail(True)
    return out.result()


# The number 0.digits * 10**point. Neither its first digit nor its last is a zero; so 0 has none.
cdef struct Number:
    char[128] digits  # a decimal has 38
    int64_t count
    int64_t point


cdef inline void read_number(Number* number, Text text) noexcept:
    """Of what numerals.pyx prints for a finite number. The sign is skipped."""
    cdef const char* p = text.data + (text.data[0] == c"-")
    cdef const char* end = text.data + text.size
    cdef char[8] exponent
    cdef bint is_whole = True
    number.count = number.point = 0
    while p < end and p[0] != c"E":
        if p[0] == c".":
            is_whole = False
        elif number.count or p[0] != c"0":
            number.digits[number.count] = p[0]
            number.count, number.point = number.count + 1, number.point + is_whole
        else:
            number.point -= not is_whole
        p += 1
    if p < end:
        memcpy(exponent, p + 1, 8)
        exponent[end - p - 1] = 0
        number.point += atoi(exponent)
    drop_zeros(number)


cdef inline void drop_zeros(Number* number) noexcept:
    while number.count and number.digits[number.count - 1] == c"0":
        number.count -= 1
    if not number.count:
        number.point = 0


cdef inline char digit_at(const Number* number, int64_t at) noexcept:
    return number.digits[at] if 0 <= at < number.count else c"0"


cdef inline bint is_tie(const Number* number, int64_t kept) noexcept:
    return kept == number.count - 1 and digit_at(number, kept) == c"5"


cdef inline void round_to(Number* number, int64_t kept, bint is_half_even) noexcept:
    cdef bint goes_up = digit_at(number, kept) >= c"5"
    if is_half_even and is_tie(number, kept):
        goes_up = digit_at(number, kept - 1) & 1
    number.count = max(0, min(kept, number.count))
    if not goes_up:
        drop_zeros(number)
        return
    while number.count and number.digits[number.count - 1] == c"9":
        number.count -= 1
    if number.count:
        number.digits[number.count - 1] += 1
    else:
        number.digits[0], number.count, number.point = c"1", 1, number.point + 1


cdef inline int write_places(Writer out, const Number* number, int64_t point, int64_t places) except -1:
    """With the point after that many of its digits."""
    cdef char* p = out.room(max(point, 1) + 1 + places)
    cdef int64_t at
    for at in range(min(point - 1, 0), point + places):
        if at == point:
            p[0], p = c".", p + 1
        p[0], p = digit_at(number, at), p + 1
    out.next = p
    return 0


def fixed(int64_t places, int64_t shift, bint is_half_even, const double[:] reals, int64_t rows, Texts texts):
    """Numbers times 10**shift, rounded, and without signs. If they are `reals`, half even goes by their bits."""
    cdef Writer out = Writer(rows)
    cdef Number number
    for row in range(rows):
        read_number(&number, texts.at(row))
        number.point += shift if number.count else 0
        if reals is not None and is_half_even and is_tie(&number, number.point + places):
            p = out.room(places + 20)
            out.next = write_double(p, p + places + 20, abs(reals[row]), c"f", places)
        else:
            round_to(&number, number.point + places, is_half_even)
            write_places(out, &number, number.point, places)
        out.end_value()
    return out.result()


def scientific(int64_t places, bint is_general, int64_t rows, Texts texts):
    """Java's %e, or its %g of one more digit than `places`, without signs."""
    cdef Writer out = Writer(rows)
    cdef Number number
    cdef int64_t exponent
    for row in range(rows):
        read_number(&number, texts.at(row))
        round_to(&number, places + 1, False)
        exponent = number.point - (number.count > 0)
        if is_general and -4 <= exponent <= places:
            write_places(out, &number, number.point, places - exponent)
        else:
            write_places(out, &number, 1, places)
            p = out.room(8)
            p[0], p[1], p[2] = c"e", c"-" if exponent < 0 else c"+", c"0"
            out.next = write_int(p + (3 if llabs(exponent) < 10 else 2), llabs(exponent))
        out.end_value()
    return out.result()


def group_digits(int64_t size, int64_t rows, Texts numbers):
    """Puts commas among the digits that a number starts with."""
    cdef Writer out = Writer(rows)
    cdef int64_t whole, at, step
    for row in range(rows):
        number, whole, at = numbers.at(row), 0, 0
        while whole < number.size and is_digit(number.data[whole]):
            whole += 1
        while whole - at > size:
            step = (whole - at - 1) % size + 1
            out.write(number.data + at, step + 1)
            (out.next - 1)[0], at = c",", at + step
        out.write(number.data + at, number.size - at)
        out.end_value()
    return out.result()


cdef class Picture:
    """`slots` is the whole part: commas, and for each digit what stands in its absence, a blank or a zero.

    `before` and `after` are the marks around a positive number and a negative one.
    """

    cdef bytes slots
    cdef list before, after
    cdef int64_t digits, scale
    cdef bint has_point, has_dollar

    def __cinit__(self, bytes slots, bint has_point, int64_t scale, list before, list after):
        self.slots, self.has_point, self.scale, self.before, self.after = slots, has_point, scale, before, after
        self.digits, self.has_dollar = len(slots) - slots.count(b","), b"$" in before[0]

    cdef char* write_digits(self, char* p, const Number* number) noexcept:
        cdef bint overflows = number.point > self.digits or number.count - number.point > self.scale
        cdef int64_t at = max(number.point, 0) - self.digits, first = 0
        cdef char slot, last = c" "
        if number.point <= 0 and self.has_point and not self.scale:
            first = -1
        for slot in self.slots:
            if slot == c",":
                last = c"," if is_digit(last) else c" "
            else:
                last, at = c"#" if overflows else digit_at(number, at) if at >= first else slot, at + 1
            p[0], p = last, p + 1
        if self.has_point:
            p[0], p = c"." if self.scale else c" ", p + 1
        for at in range(self.scale):
            p[at] = c"#" if overflows else digit_at(number, number.point + at)
        return p + self.scale

    def print(self, int64_t rows, Texts texts):
        cdef Writer out = Writer(rows)
        cdef Number number
        cdef bytes before, after
        cdef char* p
        cdef int is_negative
        for row in range(rows):
            read_number(&number, texts.at(row))
            is_negative = texts.at(row).data[0] == c"-"
            before, after = self.before[is_negative], self.after[is_negative]
            start = p = out.room(len(self.slots) + self.scale + 1)
            end = self.write_digits(start, &number)
            # A sign clings to the digits.
            while p < end and p[0] == c" " and not self.has_dollar:
                p += 1
            end = inserted(p, end, before)
            p = end - self.scale - 2
            if self.scale and p >= start and p[0] == c" ":
                p[0] = c"0"
            p = end
            while p > start and (p - 1)[0] == c" ":
                p -= 1
            out.next = inserted(p, end, after)
            out.end_value()
        return out.result()

    cdef bint fits(self, const char* start, const char* p) noexcept:
        """Whether a whole part, read from its end, fills the slots."""
        cdef int64_t at
        cdef const char* slots = self.slots
        for at in range(len(self.slots) - 1, -1, -1):
            if p > start and ((p - 1)[0] == c",") == (slots[at] == c","):
                p -= 1
            elif slots[at] == c"0" or slots[at] == c"," and p > start:
                return False
        return p == start

    def parse(self, int64_t rows, Texts texts):
        """Gives plain numbers."""
        cdef Writer out = Writer(rows)
        cdef bytes before = b"".join(self.before), after = b"".join(self.after)
        cdef bint plus_leads = b"+" in before, minus_leads = b"-" in before, has_brackets = b"<" in before
        cdef bint plus_trails = b"+" in after, minus_trails = b"-" in after
        cdef const char* p
        cdef const char* whole
        cdef const char* fraction
        cdef char* end
        cdef int64_t at
        cdef bint is_good, is_open, is_negative
        for row in range(rows):
            text = texts.at(row)
            # The text, without white space, is put two bytes ahead of the number that is copied out of it.
            sign = out.room(text.size + 2)
            p = end = sign + 2
            for at in range(text.size):
                end[0] = text.data[at]
                end += not (end[0] == c" " or c"\t" <= end[0] <= c"\r")
            end[0] = 0
            is_open = has_brackets and skipped(&p, c"<")
            is_negative = not (plus_leads and skipped(&p, c"+")) and minus_leads and skipped(&p, c"-")
            is_good = not self.has_dollar or skipped(&p, c"$")
            whole = p
            while is_digit(p[0]) or p[0] == c",":
                p += 1
            is_good &= self.fits(whole, p)
            fraction = p + 1 if self.has_point and p[0] == c"." else p
            p = fraction
            while is_digit(p[0]):
                p += 1
            is_good &= p - fraction <= self.scale
            out.next = sign + 1
            while whole < p:
                out.next[0] = whole[0]
                out.next, whole = out.next + (whole[0] != c","), whole + 1
            is_negative ^= not (plus_trails and skipped(&p, c"+")) and minus_trails and skipped(&p, c"-")
            is_good &= not is_open or skipped(&p, c">")
            sign[0] = c"-" if is_negative or is_open else c"+"
            out.end_or_fail(is_good and p == end)
        return out.result(), out.failures()


cdef inline bint skipped(const char** p, char mark) noexcept:
    cdef bint is_there = p[0][0] == mark
    p[0] += is_there
    return is_there


cdef inline char* inserted(char* p, char* end, bytes marks) noexcept:
    """Gives the new end."""
    memmove(p + len(marks), p, end - p)
    memcpy(p, <const char*>marks, len(marks))
    return end + len(marks)
