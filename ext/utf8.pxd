# Inline helpers over valid UTF-8, for the modules that implement str.

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .arena cimport Arena, allocate
from .simd cimport load_word, lowest_bit


cdef struct Text:
    const char* data
    int64_t size


cdef inline bint is_continuation(char byte) noexcept nogil:
    return (byte & 0xC0) == 0x80


cdef inline int char_size(char lead) noexcept nogil:
    return 1 + (<uint8_t>lead >= 0xC0) + (<uint8_t>lead >= 0xE0) + (<uint8_t>lead >= 0xF0)


cdef inline int64_t previous_char(const char* p, int64_t at) noexcept nogil:
    at -= 1
    while is_continuation(p[at]):
        at -= 1
    return at


cdef inline uint32_t decode(const char* p) noexcept nogil:
    cdef uint32_t lead = <uint8_t>p[0]
    if lead < 0x80:
        return lead
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | p[1] & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | (p[1] & 0x3F) << 6 | p[2] & 0x3F
    return (lead & 0x07) << 18 | (p[1] & 0x3F) << 12 | (p[2] & 0x3F) << 6 | p[3] & 0x3F


cdef inline int encode(uint32_t code, char* out) noexcept nogil:
    """Writes one character and gives its size."""
    if code < 0x80:
        out[0] = <char>code
        return 1
    cdef int size = 2 + (code >= 0x800) + (code >= 0x10000)
    cdef int i
    for i in range(size - 1, 0, -1):
        out[i] = <char>(0x80 | code & 0x3F)
        code >>= 6
    out[0] = <char>(0xF00 >> size | code)
    return size


cdef inline bint same_bytes(const char* a, const char* b, int64_t size) noexcept nogil:
    """Reads up to 8 bytes past the end of both."""
    cdef uint64_t difference = load_word(a) ^ load_word(b)
    while size > 8 and difference == 0:
        a += 8
        b += 8
        size -= 8
        difference = load_word(a) ^ load_word(b)
    return difference == 0 or lowest_bit(difference) >> 3 >= size


cdef inline char* append(char* out, const char* p, int64_t size) noexcept nogil:
    """Copies padded text to padded room, and gives the end of the copy."""
    cdef char[32] block
    if size <= 32:
        memcpy(block, p, 32)
        memcpy(out, block, 32)
    else:
        memcpy(out, p, size)
    return out + size


cdef inline str to_str(const char* p, int64_t n):
    return PyUnicode_DecodeUTF8(p, n, NULL)


cdef inline const char* from_str(Arena* arena, object text, int64_t* size) except? NULL:
    """Copies a str into the arena. NULL if that is full."""
    cdef Py_ssize_t n
    cdef const char* p = PyUnicode_AsUTF8AndSize(text, &n)
    cdef char* out = allocate(arena, n)
    if out != NULL:
        memcpy(out, p, n)
    size[0] = n
    return out
