// Which of 64 bytes lie in a set of ASCII characters, for loops under run_widest.
// Bit h of nibbles[l] says whether the set has the byte 16 * h + l. Bytes outside ASCII are never in it.
#pragma once
#include "widest.h"

static const bytes16 ROW_BITS = {1, 2, 4, 8, 16, 32, 64, 128};

static inline uint64_t in_set16(const char *p, const uint8_t *nibbles) {
#if defined(__clang__) || defined(__x86_64__)  // no byte shuffle to count on
    uint64_t mask = 0;
    for (int i = 0; i < 64; i++) mask |= (uint64_t)(nibbles[p[i] & 15] >> ((uint8_t)p[i] >> 4) & 1) << i;
    return mask;
#else
    bytes16 rows = load16((const char *)nibbles);
    MASK_OF((__builtin_shuffle(rows, v & 15) & __builtin_shuffle(ROW_BITS, v >> 4)) != 0);
#endif
}

#if defined(__x86_64__) && !defined(FIRESTEEL_PORTABLE)
AVX512 static inline uint64_t in_set64(const char *p, const uint8_t *nibbles) {
    __m512i v = _mm512_loadu_si512(p), high = _mm512_srli_epi16(v, 4) & _mm512_set1_epi8(15);
    __m512i rows = _mm512_maskz_broadcast_i32x4(-1, (__m128i)load16((const char *)nibbles));
    __m512i bits = _mm512_maskz_broadcast_i32x4(-1, (__m128i)ROW_BITS);
    return _mm512_test_epi8_mask(_mm512_shuffle_epi8(rows, v), _mm512_shuffle_epi8(bits, high));
}
AVX2 static inline uint64_t in_set32(const char *p, const uint8_t *nibbles) {
    __m256i v = _mm256_loadu_si256((const __m256i *)p), high = _mm256_srli_epi16(v, 4) & _mm256_set1_epi8(15);
    __m256i rows = _mm256_broadcastsi128_si256((__m128i)load16((const char *)nibbles));
    __m256i hit = _mm256_shuffle_epi8(rows, v) & _mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)ROW_BITS), high);
    return (uint32_t)~_mm256_movemask_epi8(_mm256_cmpeq_epi8(hit, _mm256_setzero_si256()));
}
static inline uint64_t wide_in_set(int width, const char *p, const uint8_t *nibbles) {
    if (width == 64) return in_set64(p, nibbles);
    return width == 32 ? in_set32(p, nibbles) | in_set32(p + 32, nibbles) << 32 : in_set16(p, nibbles);
}
#else
#define wide_in_set(width, ...) in_set16(__VA_ARGS__)
#endif
