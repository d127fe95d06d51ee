# Dates and times, in the C locale. A moment counts microseconds of local time from the start of the day with ordinal 0.
# A zone is a whole number of minutes ahead of UTC, in microseconds.

from libc.stdint cimport int64_t

from .arena cimport Arena

# The moment at which a day starts, or -1 if there is no such day.
cdef int64_t day_start(int64_t year, int64_t month, int64_t day) noexcept nogil

# year << 9 | month << 5 | day
cdef int64_t day_of(int64_t moment) noexcept nogil

# Whether a layout has only the directives YymdHIMSfbBaAp and a final z, and no two of them set one field.
cdef int64_t can_parse(const char* layout, int64_t m) noexcept nogil

# Whether text has other punctuation than such a layout, so that strptime surely refuses it.
cdef int64_t is_misfit(const char* p, int64_t n, const char* layout, int64_t m) noexcept nogil

# datetime.strptime, for such a layout; -1 wherever it may differ from that.
# Sets `zone` only if the text has one.
cdef int64_t parse_moment(const char* p, int64_t n, const char* layout, int64_t m, int64_t* zone) noexcept nogil

# The same for datetime.fromisoformat.
cdef int64_t parse_iso(const char* p, int64_t n, int64_t* zone) noexcept nogil

# datetime.strftime, for the directives YymdHIMSfbBaApjwUW; NULL if the row must be replayed.
cdef const char* print_moment(Arena* arena, int64_t moment, const char* layout, int64_t m, int64_t* size) noexcept nogil
