# A bump allocator for the temporaries of kernels.
#
# To allocate `size` bytes, a multiple of 8: if end - next >= size, take `next` and advance it; else call arena_grow.
# The pair (next, end) is the whole position: saving it and storing it back later frees everything allocated in
# between, and keeps the chunks for reuse. The 64 bytes after `end` may be read and overwritten.

from libc.stdint cimport int64_t


cdef struct Arena:
    char* next
    char* end
    char* first_next  # the position of the empty arena
    char* first_end
    int64_t limit  # in bytes, over all chunks


# Allocates from a further chunk. NULL past the limit, when memory runs out, or if size is negative.
cdef char* arena_grow(Arena* arena, int64_t size) noexcept nogil

# Frees every allocation.
cdef void arena_reset(Arena* arena) noexcept nogil

# The bytes in use, with the unused tails of earlier chunks.
cdef int64_t arena_used(Arena* arena) noexcept nogil


cdef inline char* reserve(Arena* arena, int64_t size) noexcept nogil:
    """Room for up to `size` bytes, or NULL. `commit` then keeps the part that was used."""
    if arena.end - arena.next < size:
        if arena_grow(arena, size) == NULL:
            return NULL
        arena.next -= (size + 7) & ~7
    return arena.next


cdef inline void commit(Arena* arena, int64_t size) noexcept nogil:
    arena.next += (size + 7) & ~7


cdef inline char* allocate(Arena* arena, int64_t size) noexcept nogil:
    cdef char* start = reserve(arena, size)
    if start != NULL:
        commit(arena, size)
    return start


cdef class ArenaOwner:
    cdef Arena arena
