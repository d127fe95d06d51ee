"""A bump allocator for the temporaries of kernels."""

from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free, malloc

cdef enum:
    PADDING = 64
    FIRST_CHUNK = 256 * 1024


# Stored after a chunk's padding, so that an arena's `end` leads to it.
cdef struct Chunk:
    char* start
    int64_t size
    int64_t size_before
    Chunk* following


cdef inline Chunk* chunk_ending_at(char* end) noexcept nogil:
    return <Chunk*>(end + PADDING)


cdef Chunk* new_chunk(int64_t size, int64_t size_before) noexcept nogil:
    cdef char* start = <char*>malloc(size + PADDING + sizeof(Chunk))
    if start == NULL:
        return NULL
    cdef Chunk* chunk = chunk_ending_at(start + size)
    chunk.start = start
    chunk.size = size
    chunk.size_before = size_before
    chunk.following = NULL
    return chunk


cdef void free_chunks(Chunk* chunk) noexcept nogil:
    cdef char* start
    while chunk != NULL:
        start = chunk.start
        chunk = chunk.following
        free(start)


cdef char* arena_grow(Arena* arena, int64_t size) noexcept nogil:
    cdef Chunk* current = chunk_ending_at(arena.end)
    cdef int64_t taken = current.size_before + current.size
    cdef int64_t room = (arena.limit - taken) & ~7
    if size < 0 or size > room:
        return NULL
    size = (size + 7) & ~7
    if current.following == NULL or current.following.size < size:
        free_chunks(current.following)
        current.following = new_chunk(min(max(size, taken), room), taken)
        if current.following == NULL:
            return NULL
    current = current.following
    arena.next = current.start + size
    arena.end = current.start + current.size
    return current.start


cdef void arena_reset(Arena* arena) noexcept nogil:
    arena.next = arena.first_next
    arena.end = arena.first_end


cdef int64_t arena_used(Arena* arena) noexcept nogil:
    cdef Chunk* current = chunk_ending_at(arena.end)
    return current.size_before + (arena.next - current.start)


cdef class ArenaOwner:
    """Owns an arena of at most `limit` bytes, whose `address` kernels take."""

    def __cinit__(self, int64_t limit=1 << 30):
        cdef Chunk* chunk = new_chunk(max(0, min(limit, <int64_t>FIRST_CHUNK)) & ~7, 0)
        if chunk == NULL:
            raise MemoryError
        self.arena.first_next = chunk.start
        self.arena.first_end = chunk.start + chunk.size
        self.arena.limit = limit
        arena_reset(&self.arena)

    def __dealloc__(self):
        if self.arena.first_end != NULL:
            free_chunks(chunk_ending_at(self.arena.first_end))

    @property
    def address(self):
        return <uintptr_t>&self.arena

    @property
    def used(self):
        return arena_used(&self.arena)

    def reset(self):
        arena_reset(&self.arena)
