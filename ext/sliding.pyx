"""Frames over sorted rows. Frame `i` is rows `starts[i]` to `ends[i]`, and neither bound ever goes back."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

ctypedef fused number:
    double
    int64_t

# A frame up to this long is summed from left to right, and so rounds as it does in Spark.
cdef enum:
    SHORT = 32


def reaching(
    const int64_t[::1] firsts, const int64_t[::1] lasts, const uint8_t[::1] classes, const int64_t[::1] keys,
    const int64_t[::1] bounds, bint passes_equal,
):
    """For each row, the first from its `firsts` to its `lasts` that isn't below its `(classes, bounds)`."""
    result = np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t row, at = 0
    for row in range(keys.shape[0]):
        at = max(at, firsts[row])
        while at < lasts[row] and (
            classes[at] < classes[row]
            or classes[at] == classes[row] and (keys[at] < bounds[row] or passes_equal and keys[at] == bounds[row])
        ):
            at += 1
        out[row] = at
    return result


def pivots(const int64_t[::1] starts, const int64_t[::1] ends):
    """A place in each frame, such that no frame reaches past the places before and after its own.

    So a frame is the end of one block and the start of the next, and two scans of each block serve all frames.
    """
    result = np.empty(starts.shape[0], np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t row
    for row in range(starts.shape[0]):
        if row == 0 or starts[row] >= ends[row - 1]:
            out[row] = starts[row]
        else:
            out[row] = ends[row] if starts[row] > out[row - 1] else out[row - 1]
    return result


cdef inline number _folded(number left, number right) noexcept nogil:
    if number is double:
        return left + right
    else:
        return min(left, right)


def fold(const number[::1] values, const int64_t[::1] starts, const int64_t[::1] ends, number identity):
    """For each frame, the sum of reals or the least of integers. Nothing is subtracted, so nothing cancels."""
    dtype = np.float64 if number is double else np.int64
    result = np.empty(starts.shape[0], dtype)
    cdef number[::1] out = result, tails = np.empty(values.shape[0], dtype)
    cdef const int64_t[::1] middles = pivots(starts, ends)
    cdef Py_ssize_t row, at, pivot = -1, reached = 0
    cdef number head = identity, total
    for row in range(starts.shape[0]):
        if middles[row] != pivot:
            pivot = reached = middles[row]
            head = total = identity
            for at in range(pivot - 1, starts[row] - 1, -1):
                tails[at] = total = _folded(values[at], total)
        while reached < ends[row]:
            head = _folded(head, values[reached])
            reached += 1
        if starts[row] == pivot:
            total = head
        elif number is double and ends[row] - starts[row] <= SHORT:
            total = identity
            for at in range(starts[row], ends[row]):
                total += values[at]
        else:
            total = _folded(tails[starts[row]], head)
        out[row] = total
    return result
