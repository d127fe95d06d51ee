# Changing the case of text, and the str.is* tests. These need the GIL. text.pxd says what a string is.

from libc.stdint cimport int64_t

from .arena cimport Arena

# Each gives a string of `size` bytes, or NULL if the row must be replayed.
cdef const char* text_lower(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept
cdef const char* text_upper(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept
cdef const char* text_casefold(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept
cdef const char* text_title(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept
cdef const char* text_capitalize(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept

cdef int64_t text_isalpha(const char* p, int64_t n) noexcept
cdef int64_t text_isalnum(const char* p, int64_t n) noexcept
cdef int64_t text_isdecimal(const char* p, int64_t n) noexcept
cdef int64_t text_isdigit(const char* p, int64_t n) noexcept
cdef int64_t text_isnumeric(const char* p, int64_t n) noexcept
cdef int64_t text_isspace(const char* p, int64_t n) noexcept
cdef int64_t text_isprintable(const char* p, int64_t n) noexcept
cdef int64_t text_islower(const char* p, int64_t n) noexcept
cdef int64_t text_isupper(const char* p, int64_t n) noexcept
cdef int64_t text_istitle(const char* p, int64_t n) noexcept
