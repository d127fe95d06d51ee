# str.split and its relatives. Each gives an array of `count` views (pointer, size) in the arena, or NULL if the row
# must be replayed. A negative `maxsplit` means no limit. text.pxd says what a string is.

from libc.stdint cimport int64_t

from .arena cimport Arena
from .utf8 cimport Text

# s.split(None, maxsplit)
cdef Text* split_whitespace(Arena* arena, const char* p, int64_t n, int64_t maxsplit, int64_t* count) noexcept nogil

# s.split(chr(byte), maxsplit), for an ASCII byte
cdef Text* split_byte(
    Arena* arena, const char* p, int64_t n, int64_t byte, int64_t maxsplit, int64_t* count
) noexcept nogil

# s.split(sep, maxsplit); NULL for an empty separator
cdef Text* split_text(
    Arena* arena, const char* p, int64_t n, const char* sep, int64_t m, int64_t maxsplit, int64_t* count
) noexcept nogil

# s.rsplit(sep, maxsplit); NULL for an empty separator
cdef Text* rsplit_text(
    Arena* arena, const char* p, int64_t n, const char* sep, int64_t m, int64_t maxsplit, int64_t* count
) noexcept nogil

# s.rsplit(None, maxsplit)
cdef Text* rsplit_whitespace(Arena* arena, const char* p, int64_t n, int64_t maxsplit, int64_t* count) noexcept nogil

# s.splitlines(keepends)
cdef Text* split_lines(Arena* arena, const char* p, int64_t n, int64_t keepends, int64_t* count) noexcept nogil

# sorted(s)
cdef Text* sorted_chars(Arena* arena, const char* p, int64_t n, int64_t* count) noexcept nogil

# next(csv.reader([s], delimiter=chr(delimiter), quotechar=chr(quote))), for ASCII bytes. NULL if s has a line break
# or ends inside quotes.
cdef Text* split_csv(
    Arena* arena, const char* p, int64_t n, int64_t delimiter, int64_t quote, int64_t* count
) noexcept nogil
