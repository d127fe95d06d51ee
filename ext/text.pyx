"""Measuring, searching, comparing and stripping text."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from .simd cimport (
    count_bits, load_word, lowest_bit, mask_between, mask_either, mask_equal, mask_first, mask_high, swap_bytes
)
from .utf8 cimport char_size, decode, previous_char, same_bytes


cdef extern from "Python.h" nogil:
    bint Py_UNICODE_ISSPACE(unsigned int code)

cdef extern from "<string.h>" nogil:
    void* memmem(const void* haystack, size_t n, const void* needle, size_t m)

cdef enum:
    # Longer patterns go to the C library, whose search stays linear on repetitive text.
    SHORT_PATTERN = 32


cdef inline uint64_t continuations(const char* p, int64_t n) noexcept nogil:
    if mask_high(p) & mask_first(n) == 0:
        return 0
    return mask_between(p, 0x80, 0xBF) & mask_first(n)


cdef int64_t text_length(const char* p, int64_t n) noexcept nogil:
    cdef int64_t length = n
    cdef int64_t at
    cdef uint64_t inner
    for at in range(0, n, 64):
        inner = continuations(p + at, n - at)
        if inner:
            length -= count_bits(inner)
    return length


cdef int64_t text_offset(const char* p, int64_t n, int64_t index) noexcept nogil:
    cdef int64_t at, here
    cdef uint64_t inner, starts
    if index < 0:
        while index < 0 and n > 0:
            n = previous_char(p, n)
            index += 1
        return n if index == 0 else -1
    for at in range(0, n, 64):
        inner = continuations(p + at, n - at)
        here = min(n - at, 64)
        if inner:
            here -= count_bits(inner)
        if index < here:
            if inner == 0:
                return at + index
            starts = ~inner
            for _ in range(index):
                starts &= starts - 1
            return at + lowest_bit(starts)
        index -= here
    return n if index == 0 else -1


cdef int64_t text_is_ascii(const char* p, int64_t n) noexcept nogil:
    cdef int64_t at
    for at in range(0, n, 64):
        if mask_high(p + at) & mask_first(n - at):
            return False
    return True


cdef int64_t text_find(const char* p, int64_t n, const char* sub, int64_t m) noexcept nogil:
    cdef int64_t places = n - m + 1
    cdef int64_t at
    cdef uint64_t candidates
    cdef const char* found
    if m == 0:
        return 0
    if m > SHORT_PATTERN:
        found = <const char*>memmem(p, n, sub, m)
        return -1 if found == NULL else found - p
    for at in range(0, places, 64):
        candidates = mask_equal(p + at, sub[0]) & mask_equal(p + at + m - 1, sub[m - 1]) & mask_first(places - at)
        while candidates:
            if same_bytes(p + at + lowest_bit(candidates), sub, m):
                return at + lowest_bit(candidates)
            candidates &= candidates - 1
    return -1


cdef int64_t text_rfind(const char* p, int64_t n, const char* sub, int64_t m) noexcept nogil:
    cdef int64_t at
    if m == 0:
        return n
    for at in range(n - m, -1, -1):
        if p[at] == sub[0] and same_bytes(p + at, sub, m):
            return at
    return -1


cdef int64_t text_count(const char* p, int64_t n, const char* sub, int64_t m) noexcept nogil:
    cdef int64_t count = 0
    cdef int64_t at
    if m == 0:
        return text_length(p, n) + 1
    if m == 1:
        for at in range(0, n, 64):
            count += count_bits(mask_equal(p + at, sub[0]) & mask_first(n - at))
        return count
    while True:
        at = text_find(p, n, sub, m)
        if at < 0:
            return count
        count += 1
        p += at + m
        n -= at + m


cdef int64_t text_compare(const char* a, int64_t n, const char* b, int64_t m) noexcept nogil:
    cdef int64_t common = min(n, m)
    cdef uint64_t x = load_word(a)
    cdef uint64_t y = load_word(b)
    cdef int order
    if x != y and lowest_bit(x ^ y) >> 3 < common:
        return -1 if swap_bytes(x) < swap_bytes(y) else 1
    order = memcmp(a + 8, b + 8, common - 8) if common > 8 else 0
    return order if order else n - m


cdef int64_t text_equal(const char* a, int64_t n, const char* b, int64_t m) noexcept nogil:
    return n == m and same_bytes(a, b, n)


cdef inline bint is_stripped(const char* p, const char* chars, int64_t m) noexcept nogil:
    if chars == NULL:
        return Py_UNICODE_ISSPACE(decode(p))
    if <uint8_t>p[0] < 0x80 and m <= 64:
        return mask_equal(chars, p[0]) & mask_first(m) != 0
    return text_find(chars, m, p, char_size(p[0])) >= 0


cdef inline const char* strip(
    const char* p, int64_t n, const char* chars, int64_t m, int64_t sides, int64_t* size
) noexcept nogil:
    cdef int64_t last
    if sides & LEFT:
        while n > 0 and is_stripped(p, chars, m):
            n -= char_size(p[0])
            p += char_size(p[0])
    if sides & RIGHT:
        while n > 0:
            last = previous_char(p, n)
            if not is_stripped(p + last, chars, m):
                break
            n = last
    size[0] = n
    return p


cdef const char* text_strip(const char* p, int64_t n, int64_t sides, int64_t* size) noexcept nogil:
    return strip(p, n, NULL, 0, sides, size)


cdef const char* text_strip_chars(
    const char* p, int64_t n, const char* chars, int64_t m, int64_t sides, int64_t* size
) noexcept nogil:
    return strip(p, n, chars, m, sides, size)


cdef int64_t text_code(const char* p) noexcept nogil:
    return decode(p)


cdef int64_t text_is_plain(const char* p, int64_t n) noexcept nogil:
    cdef int64_t at
    for at in range(0, n, 64):
        if (mask_high(p + at) | mask_between(p + at, 28, 31)) & mask_first(n - at):
            return False
    return True


cdef int64_t text_needs_no_escape(const char* p, int64_t n, int64_t quote) noexcept nogil:
    cdef int64_t at
    for at in range(0, n, 64):
        if (~mask_between(p + at, 32, 126) | mask_either(p + at, quote, c"\\")) & mask_first(n - at):
            return False
    return True
