"""Making new text: from other text, and from numbers."""

from libc.math cimport fabs, isnan, signbit
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from .arena cimport Arena, allocate, commit, reserve
from .simd cimport load_word, lowest_bit, mask_equal, mask_first, swap_bytes
from .text cimport text_count, text_find, text_length
from .utf8 cimport append, char_size, encode


cdef extern from "charconv.h" nogil:
    char* write_double(char* p, char* end, double value, char style, int precision)
    char* write_int(char* p, int64_t value)

cdef enum:
    # No product of two sizes up to this overflows.
    LARGE = 1 << 30


cdef inline const char* finish(Arena* arena, char* start, char* end, int64_t* size) noexcept nogil:
    """Keeps what was written to reserved room."""
    size[0] = end - start
    commit(arena, end - start)
    return start


cdef const char* text_replace(
    Arena* arena, const char* p, int64_t n, const char* old, int64_t m, const char* new, int64_t k, int64_t limit,
    int64_t* size
) noexcept nogil:
    cdef const char* end = p + n
    cdef const char* block = p
    cdef int64_t at = text_find(p, n, old, m)
    cdef uint64_t places
    if at < 0:
        size[0] = n
        return p
    cdef char* start = reserve(arena, n if k <= m else n + (k - m) * text_count(p, n, old, m))
    cdef char* out = start
    if start == NULL or m == 0:
        return NULL
    if m == 1 and limit < 0:
        while block < end:
            places = mask_equal(block, old[0]) & mask_first(end - block)
            while places:
                out = append(append(out, p, block + lowest_bit(places) - p), new, k)
                p = block + lowest_bit(places) + 1
                places &= places - 1
            block += 64
    else:
        while at >= 0 and limit:
            out = append(append(out, p, at), new, k)
            p += at + m
            at = text_find(p, end - p, old, m)
            limit -= limit > 0
    return finish(arena, start, append(out, p, end - p), size)


cdef const char* text_repeat(Arena* arena, const char* p, int64_t n, int64_t times, int64_t* size) noexcept nogil:
    if n > LARGE or times > LARGE:
        return NULL
    size[0] = n * max(times, 0)
    cdef char* out = allocate(arena, size[0])
    cdef int64_t i
    if out != NULL and n:
        for i in range(times):
            append(out + i * n, p, n)
    return out


cdef const char* text_reverse(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept nogil:
    cdef char* out = allocate(arena, n)
    cdef uint64_t word
    cdef int width
    size[0] = n
    while out != NULL and n:
        word = swap_bytes(load_word(p))
        if n >= 8 and not word & 0x8080808080808080ULL:
            n -= 8
            memcpy(out + n, &word, 8)
            p += 8
        elif <uint8_t>p[0] < 0x80:
            n -= 1
            out[n] = p[0]
            p += 1
        else:
            width = char_size(p[0])
            n -= width
            memcpy(out + n, p, width)
            p += width
    return out


cdef const char* text_pad(
    Arena* arena, const char* p, int64_t n, int64_t width, int64_t fill, int64_t align, int64_t* size
) noexcept nogil:
    cdef int64_t missing = max(width, 0) - text_length(p, n)
    size[0] = n
    if missing <= 0:
        return p
    cdef char* out = allocate(arena, n + missing) if missing < LARGE else NULL
    cdef int64_t before = 0 if align == c"<" else missing // 2 if align == c"^" else missing
    if out == NULL:
        return NULL
    size[0] = n + missing
    memset(out, fill, n + missing)
    memcpy(out + before, p, n)
    if align == c"=" and n and (p[0] == c"-" or p[0] == c"+"):
        out[0], out[before] = p[0], fill
    return out


cdef const char* text_translate(
    Arena* arena, const char* p, int64_t n, const uint8_t* table, int64_t* size
) noexcept nogil:
    cdef char* start = reserve(arena, n)
    cdef char* out = start
    cdef uint8_t byte
    cdef int64_t i
    if start == NULL:
        return NULL
    for i in range(n):
        byte = p[i]
        if byte < 0x80:
            byte = table[byte]
        out[0] = byte
        out += byte != DELETED
    return finish(arena, start, out, size)


cdef const char* text_of_code(Arena* arena, int64_t code, int64_t* size) noexcept nogil:
    cdef char* out = reserve(arena, 4)
    if out == NULL or not 0 <= code < 0x110000 or 0xD800 <= code < 0xE000:
        return NULL
    return finish(arena, out, out + encode(code, out), size)


cdef const char* print_int(Arena* arena, int64_t value, int64_t* size) noexcept nogil:
    cdef char* out = reserve(arena, 20)
    if out == NULL:
        return NULL
    return finish(arena, out, write_int(out, value), size)


cdef char* write_short_fixed(char* out, double value, int64_t precision) noexcept nogil:
    """Rounds by scaling, or gives NULL if the error in that could change a digit."""
    cdef int64_t unit = 1
    for _ in range(precision):
        unit *= 10
    cdef double scaled = fabs(value) * unit
    cdef int64_t rounded = <int64_t>(scaled + 0.5) if scaled < 1e12 else 0
    if not fabs(scaled - rounded) < 0.499:
        return NULL
    out[0] = c"-"
    cdef char* point = write_int(out + (signbit(value) != 0), rounded // unit)
    if precision == 0:
        return point
    out = write_int(point, unit + rounded % unit)  # its leading 1 keeps the zeros, and makes way for the point
    point[0] = c"."
    return out


cdef const char* print_rounded(
    Arena* arena, double value, int64_t style, int64_t precision, int64_t* size
) noexcept nogil:
    cdef char* end
    cdef int64_t room = 320 + precision
    cdef char* out = reserve(arena, room)
    if out == NULL:
        return NULL
    if style == c"f" and 0 <= precision < 16 and (end := write_short_fixed(out, value, precision)) != NULL:
        return finish(arena, out, end, size)
    end = write_double(out, out + room, fabs(value) if isnan(value) else value, style, precision)
    if end == NULL:
        return NULL
    return finish(arena, out, end, size)


cdef const char* print_float(Arena* arena, double value, int64_t* size) noexcept nogil:
    cdef bint plain = value == 0 or 1e-4 <= fabs(value) < 1e16
    cdef char* out = <char*>print_rounded(arena, value, c"f" if plain else c"e", -1, size)
    if out == NULL or not plain or memchr(out, c".", size[0]):
        return out
    memcpy(out + size[0], b".0", 2)
    arena.next = out
    return finish(arena, out, out + size[0] + 2, size)
