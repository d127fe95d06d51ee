"""Running statistics of numbers, rounded exactly as `StatCounter.merge` rounds them."""

from libc.stdint cimport int64_t


def add(const double[:] values, int64_t count, double mean, double squares, double low, double high):
    """Welford's update for each value, in order. A NaN becomes the least and the greatest, and stays so."""
    cdef double value, delta
    cdef Py_ssize_t row
    with nogil:
        for row in range(values.shape[0]):
            value = values[row]
            count += 1
            delta = value - mean
            mean += delta / count
            squares += delta * (value - mean)
            if value < low or value != value:
                low = value
            if value > high or value != value:
                high = value
    return count, mean, squares, low, high
