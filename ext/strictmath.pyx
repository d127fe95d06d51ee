"""exp and log as Java's StrictMath, to the last bit and on any processor, which NumPy's are not.

The methods and coefficients are fdlibm's: Copyright (C) 1993 by Sun Microsystems, Inc. Permission to use, copy,
modify, and distribute this software is freely granted, provided that this notice is preserved.
"""

from libc cimport math
from libc.float cimport DBL_MAX, DBL_MIN
from libc.stdint cimport int64_t

import numpy as np


cdef extern from *:
    const double LN2_HIGH "6.93147180369123816490e-01"
    const double LN2_LOW "1.90821492927058770002e-10"

cdef union Real:
    double value
    int64_t bits


cdef inline double strict_exp(double x) noexcept nogil:
    if not 2.0**-28 <= math.fabs(x) < 700:
        return math.exp(x)
    cdef int64_t k = <int64_t>(1.44269504088896338700 * x + math.copysign(0.5, x))
    cdef double high = x - k * LN2_HIGH, low = k * LN2_LOW, r = high - low, t = r * r
    cdef double tail = 6.61375632143793436117e-05 + t * (-1.65339022054652515390e-06 + t * 4.13813679705723846039e-08)
    cdef double c = r - t * (1.66666666666666019037e-01 + t * (-2.77777777770155933842e-03 + t * tail))
    cdef Real result
    result.value = 1 - ((low - r * c / (2 - c)) - high)
    result.bits += k * (1LL << 52)
    return result.value


cdef inline double strict_log(double x) noexcept nogil:
    if not DBL_MIN <= x <= DBL_MAX:
        return math.log(x)
    cdef Real near_one
    near_one.value = x
    cdef int64_t top = near_one.bits >> 32 & 0xFFFFF
    cdef int64_t k = (near_one.bits >> 52) - 1023 + (top + 0x95F64 >> 20)
    near_one.bits -= k * (1LL << 52)
    cdef double f = near_one.value - 1, s = f / (2 + f), z = s * s, w = z * z, half_square = 0.5 * f * f
    if top + 2 & 0xFFFFF < 3:
        return k * LN2_HIGH - ((f * f * (0.5 - 0.33333333333333333 * f) - k * LN2_LOW) - f)
    cdef double even = w * (3.999999999940941908e-01 + w * (2.222219843214978396e-01 + w * 1.531383769920937332e-01))
    cdef double odd = 2.857142874366239149e-01 + w * (1.818357216161805012e-01 + w * 1.479819860511658591e-01)
    cdef double rest = z * (6.666666666666735130e-01 + w * odd) + even
    if 0x6147A <= top <= 0x6B851:
        return k * LN2_HIGH - ((half_square - (s * (half_square + rest) + k * LN2_LOW)) - f)
    return k * LN2_HIGH - ((s * (f - rest) - k * LN2_LOW) - f)


cdef inline mapped(double (*function)(double) noexcept nogil, const double[:] values):
    result = np.empty(len(values))
    cdef double[::1] out = result
    cdef Py_ssize_t row
    for row in range(values.shape[0]):
        out[row] = function(values[row])
    return result


def exp(values):
    return mapped(strict_exp, values)


def log(values):
    return mapped(strict_log, values)


def expm1(values):
    """The C library's is fdlibm's."""
    return mapped(math.expm1, values)
