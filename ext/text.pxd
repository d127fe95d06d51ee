# Measuring, searching, comparing and stripping text.
#
# In every module of this family a string is valid UTF-8 (p, n), with 64 readable bytes after it, and offsets count
# bytes. Truth values are 0 or 1.

from libc.stdint cimport int64_t

cdef enum:
    LEFT = 1
    RIGHT = 2

# len(s)
cdef int64_t text_length(const char* p, int64_t n) noexcept nogil

# The offset of character `index`, which counts from the end if negative. n for index len(s); -1 beyond either end.
cdef int64_t text_offset(const char* p, int64_t n, int64_t index) noexcept nogil

cdef int64_t text_is_ascii(const char* p, int64_t n) noexcept nogil

# The offset of the first or last occurrence of `sub`, or -1. text_length(p, offset) is Python's index.
cdef int64_t text_find(const char* p, int64_t n, const char* sub, int64_t m) noexcept nogil
cdef int64_t text_rfind(const char* p, int64_t n, const char* sub, int64_t m) noexcept nogil

# s.count(sub)
cdef int64_t text_count(const char* p, int64_t n, const char* sub, int64_t m) noexcept nogil

# Negative, zero or positive as a sorts before, with or after b.
cdef int64_t text_compare(const char* a, int64_t n, const char* b, int64_t m) noexcept nogil
cdef int64_t text_equal(const char* a, int64_t n, const char* b, int64_t m) noexcept nogil

# Strip whitespace, or the characters of `chars`, from `sides` (LEFT, RIGHT or both: 3). The result is a view.
cdef const char* text_strip(const char* p, int64_t n, int64_t sides, int64_t* size) noexcept nogil
cdef const char* text_strip_chars(
    const char* p, int64_t n, const char* chars, int64_t m, int64_t sides, int64_t* size
) noexcept nogil

# The code point at p.
cdef int64_t text_code(const char* p) noexcept nogil

# Whether it is ASCII without the four separators that are whitespace in a str but not in bytes.
cdef int64_t text_is_plain(const char* p, int64_t n) noexcept nogil

# Whether it is printable ASCII, with no backslash and no `quote`.
cdef int64_t text_needs_no_escape(const char* p, int64_t n, int64_t quote) noexcept nogil
