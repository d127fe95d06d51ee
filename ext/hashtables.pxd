# The dicts and sets of kernels. Kernels hash and compare keys themselves; this is what doesn't depend on their type.
#
# A function that allocates gives 0 or NULL when the arena is full.

from libc.stdint cimport int64_t, uint32_t

from .arena cimport Arena


# An index has mask + 1 slots, probed linearly from hash & mask. A slot is 0, or holds an entry's position plus one,
# under the bits of hash >> 31 that the mask leaves free.
cdef void index_place(uint32_t* slots, int64_t mask, int64_t hash, int64_t position) noexcept nogil


cdef struct Table:
    char* entries  # in order of insertion; each starts with its hash, which is -1 once it has been deleted
    int64_t count
    int64_t live
    uint32_t* slots
    int64_t mask


# A new entry of `size` bytes, with only its hash filled in.
cdef char* table_add(Arena* arena, Table* table, int64_t hash, int64_t size) noexcept nogil


cdef struct Member:
    int64_t hash  # CPython's, or -1 for a member that was removed
    char* item  # NULL unless there is a member

# Its members lie where they would in CPython's set, so they are iterated in the same order.
cdef struct Set:
    Member* members
    int64_t mask
    int64_t used
    int64_t fill  # counts the removed too


cdef Set* set_new(Arena* arena, int64_t mask) noexcept nogil

# The member with this hash, or else the place for it.
cdef Member* set_find(Set* target, int64_t hash) noexcept nogil

cdef int64_t set_insert(Arena* arena, Set* target, Member* place, int64_t hash, char* item) noexcept nogil

# What CPython does before adding `count` members at once, and after removing many.
cdef int64_t set_expect(Arena* arena, Set* target, int64_t count) noexcept nogil
cdef int64_t set_tidy(Arena* arena, Set* target) noexcept nogil

# Gives a set that has never had a member those of `source`, once it expects them. The items are shared.
cdef void set_adopt(Set* target, Set* source) noexcept nogil

# CPython's hashes. They give -1 on failure, and need the GIL.
cdef int64_t hash_text(const char* p, int64_t n, int64_t is_str) noexcept
cdef int64_t hash_float(double x) noexcept
