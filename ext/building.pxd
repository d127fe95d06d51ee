# Making new text. Each gives a string of `size` bytes, or NULL if the row must be replayed.
# text.pxd says what a string is.

from libc.stdint cimport int64_t, uint8_t

from .arena cimport Arena

cdef enum:
    # Entries of a translation table, beside the ASCII bytes themselves.
    DELETED = 0xFF

# s.replace(old, new, limit); NULL for an empty `old`
cdef const char* text_replace(
    Arena* arena, const char* p, int64_t n, const char* old, int64_t m, const char* new, int64_t k, int64_t limit,
    int64_t* size
) noexcept nogil

cdef const char* text_repeat(Arena* arena, const char* p, int64_t n, int64_t times, int64_t* size) noexcept nogil

# s[::-1]
cdef const char* text_reverse(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept nogil

# Fills up to `width` characters with an ASCII byte. `align` is one of format's "<>^=".
cdef const char* text_pad(
    Arena* arena, const char* p, int64_t n, int64_t width, int64_t fill, int64_t align, int64_t* size
) noexcept nogil

# Maps each ASCII byte through a table of 128.
cdef const char* text_translate(
    Arena* arena, const char* p, int64_t n, const uint8_t* table, int64_t* size
) noexcept nogil

# chr(code); NULL for a surrogate too
cdef const char* text_of_code(Arena* arena, int64_t code, int64_t* size) noexcept nogil

cdef const char* print_int(Arena* arena, int64_t value, int64_t* size) noexcept nogil

# repr(value)
cdef const char* print_float(Arena* arena, double value, int64_t* size) noexcept nogil

# format(value, f".{precision}{style}"), where style is "e" or "f"
cdef const char* print_rounded(
    Arena* arena, double value, int64_t style, int64_t precision, int64_t* size
) noexcept nogil
