# cython: infer_types=True
"""Between text and bytes: digits of 4, 5 or 6 bits, HTML forms and character sets.

cells.pxd says what a kernel takes. Those that can fail also give whether each row did.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .cells cimport Texts, Writer
from .simd cimport load_word, swap_bytes
from .text cimport text_is_ascii
from .utf8 cimport Text, char_size, decode, encode

cdef enum:
    LINE = 57  # bytes in a line of MIME's base 64
    NO_DIGIT = 255


cdef class Alphabet:
    cdef char[64] digits
    cdef uint8_t[256] values

    def __cinit__(self, bytes digits, bint ignores_case):
        memset(self.values, NO_DIGIT, 256)
        for value, digit in enumerate(digits):
            self.digits[value], self.values[digit] = digit, value
        for value, digit in enumerate(digits.swapcase() if ignores_case else b""):
            self.values[digit] = value


LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
cdef Alphabet HEX = Alphabet(b"0123456789ABCDEF", True), LOWER_HEX = Alphabet(b"0123456789abcdef", True)
cdef Alphabet BASE32 = Alphabet(LETTERS + b"234567", True)
cdef Alphabet BASE64 = Alphabet(LETTERS + LETTERS.lower() + b"0123456789+/", False)


cdef inline int write_digits(Writer out, const char* digits, int bits, int group, Text value) except -1:
    """Each `group` of bytes makes a whole number of digits. The last is filled up with equals signs."""
    cdef int count = 8 * group // bits, i
    cdef int64_t at = 0, size = (8 * value.size + bits - 1) // bits
    cdef char* start = out.room(size + count)
    cdef char* p = start
    cdef uint64_t word
    while at < value.size:
        word = swap_bytes(load_word(value.data + at))
        if value.size - at < group:
            word &= ~(~0ULL >> 8 * (value.size - at))
        for i in range(count):
            p[i] = digits[word << bits * i >> 64 - bits]
        p, at = p + count, at + group
    memset(start + size, c"=", 8)
    out.next = p
    return 0


def to_hex(bint is_upper, int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    cdef const char* digits = (HEX if is_upper else LOWER_HEX).digits
    for row in range(rows):
        write_digits(out, digits, 4, 1, values.at(row))
        out.end_value()
    return out.result()


def to_base32(int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    for row in range(rows):
        write_digits(out, BASE32.digits, 5, 5, values.at(row))
        out.end_value()
    return out.result()


def to_base64(int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    for row in range(rows):
        rest = values.at(row)
        while rest.size > LINE:
            write_digits(out, BASE64.digits, 6, 3, Text(rest.data, LINE))
            out.put(c"\r")
            out.put(c"\n")
            rest = Text(rest.data + LINE, rest.size - LINE)
        write_digits(out, BASE64.digits, 6, 3, rest)
        out.end_value()
    return out.result()


cdef struct Reading:
    int64_t digits  # how many there were
    int64_t stop  # at the first equals sign, or else the end
    uint64_t word  # the last bits


cdef inline Reading read_digits(Writer out, const uint8_t* values, int bits, Text text, int held=0) except *:
    """Skips what is outside the alphabet. `held` zero bits come first."""
    cdef char* p = out.room(text.size)
    cdef uint64_t word = 0
    cdef int64_t at = 0, digits = 0
    while at < text.size and text.data[at] != c"=":
        value = values[<uint8_t>text.data[at]]
        if value != NO_DIGIT:
            word, held, digits = word << bits | value, held + bits, digits + 1
            p[0] = word >> (held & 7)
            p, held = p + (held >> 3), held & 7
        at += 1
    out.next = p
    return Reading(digits, at, word)


def from_hex(int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    for row in range(rows):
        value = values.at(row)
        out.end_or_fail(read_digits(out, HEX.values, 4, value, 4 * (value.size & 1)).digits == value.size)
    return out.result(), out.failures()


def from_base32(int64_t rows, Texts values):
    """A lone last digit makes a byte, as in Spark."""
    cdef Writer out = Writer(rows)
    for row in range(rows):
        reading = read_digits(out, BASE32.values, 5, values.at(row))
        if reading.digits % 8 == 1:
            out.put(reading.word >> 2)
        out.end_value()
    return out.result()


def from_base64(bint is_strict, int64_t rows, Texts values):
    """If it `is_strict`, only white space is skipped; else anything outside the alphabet, as MIME does."""
    cdef Writer out = Writer(rows)
    cdef int64_t at, pads, strays
    cdef bint is_padded
    cdef uint8_t byte
    for row in range(rows):
        value, pads, strays = values.at(row), 0, 0
        reading = read_digits(out, BASE64.values, 6, value)
        for at in range(0 if is_strict and reading.digits < reading.stop else reading.stop, value.size):
            byte = value.data[at]
            if byte == c"=":
                pads += 1
            elif BASE64.values[byte] != NO_DIGIT:
                strays += pads
            else:
                strays += is_strict and not (byte == c" " or c"\t" <= byte <= c"\r" or 0x1C <= byte <= 0x1F)
        owed = -reading.digits & 3
        is_padded = 0 < owed <= pads and value.data[reading.stop + owed - 1] == c"=" and (pads == owed or not is_strict)
        out.end_or_fail(not strays and owed != 3 and (is_padded or not pads))
    return out.result(), out.failures()


def to_form(int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    cdef char[256] plain  # zero for a byte that is escaped
    cdef uint8_t byte
    memset(plain, 0, 256)
    for byte in LETTERS + LETTERS.lower() + b"0123456789*-._ ":
        plain[byte] = c"+" if byte == c" " else byte
    for row in range(rows):
        value = values.at(row)
        p = out.room(3 * value.size)
        for at in range(value.size):
            byte = value.data[at]
            if plain[byte]:
                p[0], p = plain[byte], p + 1
            else:
                p[0], p[1], p[2], p = c"%", HEX.digits[byte >> 4], HEX.digits[byte & 15], p + 3
        out.next = p
        out.end_value()
    return out.result()


def from_form(int64_t rows, Texts values):
    """Gives bytes, which may not be UTF-8."""
    cdef Writer out = Writer(rows)
    cdef int64_t at
    cdef uint8_t high, low
    for row in range(rows):
        value, at = values.at(row), 0
        p = out.room(value.size)
        while at < value.size:
            if value.data[at] != c"%":
                p[0], at = c" " if value.data[at] == c"+" else value.data[at], at + 1
            else:
                high, low = HEX.values[<uint8_t>value.data[at + 1]], HEX.values[<uint8_t>value.data[at + 2]]
                if at + 2 >= value.size or high | low == NO_DIGIT:
                    break
                p[0], at = high << 4 | low, at + 3
            p += 1
        out.next = p
        out.end_or_fail(at == value.size)
    return out.result(), out.failures()


cdef inline int64_t valid_part(const uint8_t* p, int64_t n) noexcept:
    """The size of the character at `p`; or, negated, that of the bytes that one U+FFFD stands for."""
    cdef int64_t size = char_size(p[0]), i
    cdef uint8_t low = 0xA0 if p[0] == 0xE0 else 0x90 if p[0] == 0xF0 else 0x80
    cdef uint8_t high = 0x9F if p[0] == 0xED else 0x8F if p[0] == 0xF4 else 0xBF
    if not 0xC2 <= p[0] <= 0xF4:
        return 1 if p[0] < 0x80 else -1
    for i in range(1, size):
        if i == n or not low <= p[i] <= high:
            return -i
        low, high = 0x80, 0xBF
    return size


def are_utf8(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
    cdef int64_t row, at, size, last = starts.shape[0] - 1
    # Texts mostly lie in order, with nothing but ASCII between them either, so most need no look of their own.
    cdef int64_t low = starts[0] if last >= 0 else 0, high = max(low, ends[last]) if last >= 0 else 0
    if not text_is_ascii(<const char*>&data[low], high - low):
        high = low
    for row in range(last + 1):
        at = starts[row]
        if (low <= at and ends[row] <= high) or text_is_ascii(<const char*>&data[at], ends[row] - at):
            continue
        while at < ends[row]:
            size = valid_part(&data[at], ends[row] - at)
            if size < 0:
                return False
            at += size
    return True


def from_utf8(int64_t rows, Texts values):
    """A row that fails has U+FFFD in place of its faults."""
    cdef Writer out = Writer(rows)
    cdef int64_t at, done, size
    for row in range(rows):
        value, done = values.at(row), 0
        at = value.size if text_is_ascii(value.data, value.size) else 0
        while at < value.size:
            size = valid_part(<const uint8_t*>value.data + at, value.size - at)
            if size < 0:
                out.write(value.data + done, at - done)
                out.put_code(0xFFFD)
                done = at - size
            at += max(size, -size)
        out.write(value.data + done, value.size - done)
        out.end_or_fail(done == 0)
    return out.result(), out.failures()


cdef class Charset:
    """One whose code units have `size` bytes, and whose last character is `last`.

    A mark of byte order is heeded if it `reads_mark`, and put before any text if it `writes_mark`.
    """

    cdef int size
    cdef uint32_t last
    cdef bint is_big_endian, reads_mark, writes_mark

    def __cinit__(self, size, last=0x10FFFF, is_big_endian=True, reads_mark=False, writes_mark=False):
        self.size, self.last, self.is_big_endian = size, last, is_big_endian
        self.reads_mark, self.writes_mark = reads_mark, writes_mark

    def encode(self, int64_t rows, Texts values):
        cdef Writer out = Writer(rows)
        cdef uint32_t code, greatest
        for row in range(rows):
            value, greatest = values.at(row), 0
            p, end, to = value.data, value.data + value.size, out.room(self.size * (value.size + 1))
            if self.writes_mark and value.size:
                to = put_unit(to, 0xFEFF, self.size, self.is_big_endian)
            while p < end:
                code, p = decode(p), p + char_size(p[0])
                greatest = max(greatest, code)
                if self.size == 2 and code > 0xFFFF:
                    to, code = put_unit(to, 0xD7C0 + (code >> 10), 2, self.is_big_endian), 0xDC00 | code & 0x3FF
                to = put_unit(to, code, self.size, self.is_big_endian)
            out.next = to
            out.end_or_fail(greatest <= self.last)
        return out.result(), out.failures()

    def decode(self, int64_t rows, Texts values):
        cdef Writer out = Writer(rows)
        cdef uint32_t code
        cdef int size = self.size
        cdef bint is_big_endian
        for row in range(rows):
            value, is_big_endian = values.at(row), self.is_big_endian
            p, end, to = value.data, value.data + value.size, out.room(2 * value.size)
            if self.reads_mark and value.size >= size and 0xFEFF in (unit_at(p, size, True), unit_at(p, size, False)):
                is_big_endian, p = unit_at(p, size, True) == 0xFEFF, p + size
            while end - p >= size:
                code = unit_at(p, size, is_big_endian)
                if size == 2 and code >> 10 == 0x36 and end - p >= 4 and unit_at(p + 2, 2, is_big_endian) >> 10 == 0x37:
                    code, p = (code - 0xD7C0) << 10 | unit_at(p + 2, 2, is_big_endian) & 0x3FF, p + 2
                if code > self.last or 0xD800 <= code <= 0xDFFF:
                    break
                to, p = to + encode(code, to), p + size
            out.next = to
            out.end_or_fail(p == end)
        return out.result(), out.failures()


cdef inline uint32_t unit_at(const char* p, int size, bint is_big_endian) noexcept:
    cdef uint64_t word = load_word(p)
    return (swap_bytes(word) if is_big_endian else word << 64 - 8 * size) >> 64 - 8 * size


cdef inline char* put_unit(char* p, uint64_t unit, int size, bint is_big_endian) noexcept:
    unit = swap_bytes(unit) >> 64 - 8 * size if is_big_endian else unit
    return <char*>memcpy(p, &unit, 8) + size
