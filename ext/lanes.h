// Eight doubles at once, in as many registers as that takes. Each lane rounds alike on every processor.
#pragma once

// `width` is in bytes, and is a constant once `run_widest` has inlined the loop.
#define by_width(function, width, ...) \
    ((width) == 64 ? function<8>(__VA_ARGS__) : (width) == 32 ? function<4>(__VA_ARGS__) : function<2>(__VA_ARGS__))

// out[i][j] += the sum over k of a[k][i] * b[k][j], for 4 values of i and 8 of j. Rows are `*_step` doubles apart.
template <int lanes>
static inline void add_products_of(const double *a, long a_step, const double *b, long b_step, long count, double *out,
                                   long out_step) {
    typedef double Lanes __attribute__((vector_size(8 * lanes), aligned(8)));
    Lanes sums[4][8 / lanes];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 8 / lanes; j++) sums[i][j] = ((Lanes *)(out + i * out_step))[j];
    for (long k = 0; k < count; k++, a += a_step, b += b_step)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 8 / lanes; j++) sums[i][j] += a[i] * ((const Lanes *)b)[j];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 8 / lanes; j++) ((Lanes *)(out + i * out_step))[j] = sums[i][j];
}
#define add_products(width, ...) by_width(add_products_of, width, __VA_ARGS__)

// Where one of 8 scores is below `least`, it takes that place, and `which` becomes `number`.
template <int lanes> static inline void keep_least_of(const double *scores, double number, double *least, double *which) {
    typedef double Lanes __attribute__((vector_size(8 * lanes), aligned(8)));
    for (int j = 0; j < 8 / lanes; j++) {
        Lanes score = ((const Lanes *)scores)[j], old = ((Lanes *)least)[j];
        ((Lanes *)which)[j] = score < old ? number + Lanes{} : ((Lanes *)which)[j];
        ((Lanes *)least)[j] = score < old ? score : old;
    }
}
#define keep_least(width, ...) by_width(keep_least_of, width, __VA_ARGS__)
