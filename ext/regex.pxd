# The calls of `re`, over a Program. These need the GIL. text.pxd says what a string is.
#
# A match is an array of views: the whole match, then each group, whose data is NULL if it took no part.

from libc.stdint cimport int64_t

from .arena cimport Arena
from .utf8 cimport Text

cpdef enum Mode:
    SEARCH = 0
    MATCH = 1
    FULLMATCH = 2

# 1 with the match in `groups`, 0 for none, or -1 if the row must be replayed.
cdef int64_t regex_match(void* program, const char* p, int64_t n, int64_t mode, Text* groups) noexcept

# The rest give NULL if the row must be replayed. A `limit` of 0 means none.

# `count` matches, one after the other.
cdef Text* regex_all(Arena* arena, void* program, const char* p, int64_t n, int64_t limit, int64_t* count) noexcept

# NULL too if a piece would be None.
cdef Text* regex_split(Arena* arena, void* program, const char* p, int64_t n, int64_t limit, int64_t* count) noexcept

# A part of the template is literal text, or has NULL for its data and a group's number for its size.
cdef const char* regex_sub(
    Arena* arena, void* program, const char* p, int64_t n, int64_t limit, Text* parts, int64_t part_count, int64_t* size
) noexcept
