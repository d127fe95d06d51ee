// Vector intrinsics over blocks of 64 bytes; simd.pxd says what each function does.
#pragma once
#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Firesteel needs a little-endian machine"
#endif

// The compiler lowers these generic vectors to SSE2, NEON, VSX or plain words.
typedef uint8_t bytes16 __attribute__((vector_size(16)));
static inline bytes16 load16(const char *p) { bytes16 v; memcpy(&v, p, 16); return v; }
static inline uint64_t load_word(const char *p) { uint64_t v; memcpy(&v, p, 8); return v; }

#if defined(__SSE2__) && !defined(FIRESTEEL_PORTABLE)
#include <emmintrin.h>
static inline uint64_t top_bits(bytes16 v) { return (uint32_t)_mm_movemask_epi8((__m128i)v); }
#else
static inline uint64_t top_bits(bytes16 v) {
    const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
    return (load_word((char *)&v) & tops) * gather >> 56 | (load_word((char *)&v + 8) & tops) * gather >> 56 << 8;
}
#endif

#define MASK_OF(test) \
    uint64_t mask = 0; \
    _Pragma("GCC unroll 4") for (int i = 0; i < 64; i += 16) { \
        bytes16 v = load16(p + i); \
        mask |= top_bits((bytes16)(test)) << i; \
    } \
    return mask
#define BETWEEN(v, low, high) ((bytes16)((v) - (uint8_t)(low)) <= (uint8_t)((high) - (low)))

static inline uint64_t mask_equal(const char *p, uint8_t byte) { MASK_OF(v == byte); }
static inline uint64_t mask_either(const char *p, uint8_t a, uint8_t b) { MASK_OF((v == a) | (v == b)); }
static inline uint64_t mask_between(const char *p, uint8_t low, uint8_t high) { MASK_OF(BETWEEN(v, low, high)); }
static inline uint64_t mask_high(const char *p) { MASK_OF(v); }
static inline uint64_t mask_space(const char *p) { MASK_OF(BETWEEN(v, 9, 13) | BETWEEN(v, 28, 32)); }
static inline uint64_t mask_first(int64_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

static inline int rank_among16(const char *p, int64_t n, int64_t at) {
    const bytes16 places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    // An equal byte at an earlier place counts as less: a true comparison is -1.
    bytes16 limits = (uint8_t)p[at] - (bytes16)(places < (uint8_t)at);
    bytes16 less = (bytes16)((load16(p) < limits) & (places < (uint8_t)n)) & 1;
    return (load_word((char *)&less) + load_word((char *)&less + 8)) * 0x0101010101010101 >> 56;
}

static inline void flip_case(const char *p, char *out, uint8_t first) {
    _Pragma("GCC unroll 4") for (int i = 0; i < 64; i += 16) {
        bytes16 v = load16(p + i);
        v ^= (bytes16)BETWEEN(v, first, first + 25) & 32;
        memcpy(out + i, &v, 16);
    }
}
