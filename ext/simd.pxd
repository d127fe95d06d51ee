# Match masks over 64 bytes, all of which must be readable: bit i of a mask speaks of p[i].

from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "simd.h" nogil:
    uint64_t mask_equal(const char* p, uint8_t byte)
    uint64_t mask_either(const char* p, uint8_t a, uint8_t b)
    uint64_t mask_between(const char* p, uint8_t low, uint8_t high)  # both ends included
    uint64_t mask_high(const char* p)  # bytes outside ASCII
    uint64_t mask_space(const char* p)  # ASCII bytes that str.isspace accepts
    uint64_t mask_first(int64_t count)  # the lowest `count` bits, count >= 0; all of them from 64 up

    # Copies 64 bytes, changing the case of the 26 letters that start at `first` ('A' or 'a').
    void flip_case(const char* p, char* out, uint8_t first)

    # Where p[at] goes in a stable sort of the first n bytes, which are ASCII and at most 16.
    int rank_among16(const char* p, int64_t n, int64_t at)

    uint64_t load_word(const char* p)  # eight bytes, at any alignment

    int lowest_bit "__builtin_ctzll" (uint64_t mask)  # mask must not be 0
    int leading_zeros "__builtin_clzll" (uint64_t mask)  # mask must not be 0
    int count_bits "__builtin_popcountll" (uint64_t mask)
    uint64_t swap_bytes "__builtin_bswap64" (uint64_t word)
    void prefetch "__builtin_prefetch" (const void* address)  # which need not be readable
