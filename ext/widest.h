// Compiles one Cython loop for each vector width, and runs the widest that the processor has.
#pragma once
#include "simd.h"

#if defined(__x86_64__) && !defined(FIRESTEEL_PORTABLE)
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512bw,bmi,bmi2,popcnt")))
#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

AVX512 static inline uint64_t between64(const char *p, uint8_t low, uint8_t high) {
    __m512i v = _mm512_loadu_si512(p), first = _mm512_set1_epi8(low);
    if (low == high) return _mm512_cmpeq_epi8_mask(v, first);
    return high == 255 ? _mm512_cmpge_epu8_mask(v, first)
                       : _mm512_cmple_epu8_mask(_mm512_sub_epi8(v, first), _mm512_set1_epi8(high - low));
}
AVX2 static inline uint64_t between32(const char *p, uint8_t low, uint8_t high) {
    typedef uint8_t unsigned32 __attribute__((vector_size(32)));
    unsigned32 v = (unsigned32)_mm256_loadu_si256((const __m256i *)p);
    __m256i hit = low == 128 && high == 255 ? (__m256i)v : (__m256i)(v - low <= (uint8_t)(high - low));
    return (uint32_t)_mm256_movemask_epi8(hit);
}
static inline uint64_t wide_between(int width, const char *p, uint8_t low, uint8_t high) {
    if (width == 64) return between64(p, low, high);
    return width == 32 ? between32(p, low, high) | between32(p + 32, low, high) << 32 : mask_between(p, low, high);
}

template <auto loop, class State> AVX512 __attribute__((flatten)) static void run64(State *s) { loop(s, 64); }
template <auto loop, class State> AVX2 __attribute__((flatten)) static void run32(State *s) { loop(s, 32); }
template <auto loop, class State> __attribute__((flatten)) static void run16(State *s) { loop(s, 16); }
#define run_widest(loop, state, limit) \
    ((limit) >= 64 && __builtin_cpu_supports("avx512bw") ? run64<loop>(state) \
     : (limit) >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? run32<loop>(state) \
                                                                                         : run16<loop>(state))
#else
#define wide_between(width, ...) mask_between(__VA_ARGS__)
#define run_widest(loop, state, limit) loop(state, 16)
#endif

static inline int trailing_zeros(uint64_t mask) { return mask ? __builtin_ctzll(mask) : 64; }
