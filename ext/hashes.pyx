"""Murmur3 and XXH64. To mix is to hash each item in turn into `hashes[owners[item]]`, which is its seed."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from .cells cimport Texts
from .simd cimport load_word
from .utf8 cimport Text


cpdef enum Algorithm:
    MURMUR3  # as SQL has it: each of the last bytes is a block of its own
    STANDARD_MURMUR3
    XXHASH64


cdef extern from *:
    """
    static const uint64_t P1 = 0x9E3779B185EBCA87, P2 = 0xC2B2AE3D27D4EB4F, P3 = 0x165667B19E3779F9,
                          P4 = 0x85EBCA77C2B2AE63, P5 = 0x27D4EB2F165667C5;
    """
    const uint64_t P1, P2, P3, P4, P5


cdef inline uint32_t rotated32(uint32_t word, int bits) noexcept:
    return word << bits | word >> (32 - bits)


cdef inline uint64_t rotated(uint64_t word, int bits) noexcept:
    return word << bits | word >> (64 - bits)


cdef inline uint32_t scrambled(uint32_t block) noexcept:
    return rotated32(block * 0xCC9E2D51U, 15) * 0x1B873593U


cdef inline uint32_t with_block(uint32_t state, uint32_t block) noexcept:
    return rotated32(state ^ scrambled(block), 13) * 5U + 0xE6546B64U


cdef inline int32_t murmur3(const char* p, int64_t n, uint32_t state, bint is_standard) noexcept:
    cdef int64_t at, whole = n & ~3
    for at in range(0, whole, 4):
        state = with_block(state, load_word(p + at))
    if is_standard:
        state ^= scrambled(load_word(p + whole) & ((1U << 8 * (n & 3)) - 1))
    else:
        for at in range(whole, n):
            state = with_block(state, <int8_t>p[at])
    state ^= n
    state = (state ^ state >> 16) * 0x85EBCA6BU
    state = (state ^ state >> 13) * 0xC2B2AE35U
    return state ^ state >> 16


cdef inline uint64_t lane(uint64_t state, uint64_t word) noexcept:
    return rotated(state + word * P2, 31) * P1


cdef inline uint64_t xxhash64(const char* p, int64_t n, uint64_t seed) noexcept:
    cdef const char* end = p + n
    cdef uint64_t state = seed + P5
    cdef uint64_t[4] lanes = [seed + P1 + P2, seed + P2, seed, seed - P1]
    cdef int i
    if n >= 32:
        while end - p >= 32:
            for i in range(4):
                lanes[i] = lane(lanes[i], load_word(p + 8 * i))
            p += 32
        state = rotated(lanes[0], 1) + rotated(lanes[1], 7) + rotated(lanes[2], 12) + rotated(lanes[3], 18)
        for i in range(4):
            state = (state ^ lane(0, lanes[i])) * P1 + P4
    state += n
    while end - p >= 8:
        state = rotated(state ^ lane(0, load_word(p)), 27) * P1 + P4
        p += 8
    if end - p >= 4:
        state = rotated(state ^ <uint32_t>load_word(p) * P1, 23) * P2 + P3
        p += 4
    while p < end:
        state = rotated(state ^ <uint8_t>p[0] * P5, 11) * P1
        p += 1
    state = (state ^ state >> 33) * P2
    state = (state ^ state >> 29) * P3
    return state ^ state >> 32


cdef inline int64_t hashed(Algorithm algorithm, const char* p, int64_t n, int64_t seed) noexcept:
    if algorithm == XXHASH64:
        return xxhash64(p, n, seed)
    return murmur3(p, n, seed, algorithm == STANDARD_MURMUR3)


def mix_integers(Algorithm algorithm, int64_t[::1] hashes, const int64_t[::1] owners, const int64_t[::1] values, size):
    """Takes the lowest `size` bytes of each: 4 or 8."""
    cdef int64_t[2] padded = [0, 0]
    cdef int64_t item, n = 4 if size == 4 else 8
    for item in range(values.shape[0]):
        padded[0] = values[item]
        hashes[owners[item]] = hashed(algorithm, <const char*>padded, n, hashes[owners[item]])


def mix_texts(Algorithm algorithm, int64_t[::1] hashes, const int64_t[::1] owners, Texts values):
    cdef Text value
    cdef int64_t item
    for item in range(owners.shape[0]):
        value = values.at(item)
        hashes[owners[item]] = hashed(algorithm, value.data, value.size, hashes[owners[item]])
