// Turns masks of where pieces start and end into views (data, size); views.pxd says how.
#pragma once
#include "widest.h"

static inline void write_views_singly(int64_t *out, const char *p, uint64_t starts, uint64_t ends, int64_t carry) {
    for (; ends; starts &= starts - 1, ends &= ends - 1, carry = 0, out += 2) {
        int64_t start = __builtin_ctzll(starts) - carry, view[2] = {(int64_t)p + start, __builtin_ctzll(ends) - start};
        memcpy(out, view, 16);
    }
}

#if defined(__x86_64__) && !defined(FIRESTEEL_PORTABLE)
#define PACKING __attribute__((target("avx512bw,avx512vbmi,avx512vbmi2,bmi,bmi2,lzcnt,popcnt")))

PACKING static inline void write_views64(int64_t *out, const char *p, uint64_t starts, uint64_t ends, int64_t carry) {
    const __m512i places = 0x0706050403020100 + 0x0808080808080808 * __m512i{0, 1, 2, 3, 4, 5, 6, 7};
    __m512i offsets = _mm512_mask_compress_epi8(places, starts, places);
    __m512i sizes = _mm512_sub_epi8(_mm512_mask_compress_epi8(places, ends, places), offsets);
    __m512i picks = {0, 64, 1, 65, 2, 66, 3, 67}, base = _mm512_maskz_set1_epi64(0x55, (int64_t)p);
    __m512i origin = base + __m512i{-carry, carry};
    // Twelve at a time, spare ones included, keeps the branch predictable.
    int left = __builtin_popcountll(ends);
    _Pragma("GCC unroll 1") do {
        _Pragma("GCC unroll 3") for (int i = 0; i < 3; i++, out += 8, picks += 4, origin = base)
            _mm512_storeu_si512(out, _mm512_maskz_permutex2var_epi8(0x0101010101010101, offsets, picks, sizes) + origin);
    } while ((left -= 12) > 0);
}
#define write_views(width, out, ...) \
    ((width) == 64 ? write_views64((int64_t *)(out), __VA_ARGS__) : write_views_singly((int64_t *)(out), __VA_ARGS__))

template <auto loop, class State> PACKING __attribute__((flatten)) static void run_packing(State *s) { loop(s, 64); }
#define run_viewing(loop, state, limit) \
    ((limit) >= 64 && __builtin_cpu_supports("avx512vbmi2") ? run_packing<loop>(state) \
                                                            : run_widest(loop, state, (limit) < 32 ? 16 : 32))
#else
#define write_views(width, out, ...) write_views_singly((int64_t *)(out), __VA_ARGS__)
#define run_viewing run_widest
#endif
