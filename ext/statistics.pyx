"""Central moments by group, in the stable forms of Welford and of Pébay, and order statistics of ranges."""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport nth_element
from libcpp.vector cimport vector

import numpy as np


def add_moments(const int32_t[::1] ids, const double[::1] values, double[:, ::1] states):
    """A state is the count, the mean, and the sums of the 2nd, and perhaps the 3rd and 4th, powers about it."""
    cdef Py_ssize_t row
    cdef double* state
    cdef double gap, share
    for row in range(ids.shape[0]):
        state = &states[ids[row], 0]
        state[0] += 1
        gap = values[row] - state[1]
        share = gap / state[0]
        state[1] += share
        state[2] += gap * (gap - share)
        if states.shape[1] > 3:
            state[3] = state[3] - 3 * share * state[2] + gap * (gap * gap - share * share)
            state[4] = (
                state[4] - 4 * share * state[3] - 6 * (share * share) * state[2]
                + gap * (gap * (gap * gap) - share * (share * share))
            )


def merge_moments(const int32_t[::1] ids, const double[:, ::1] parts, double[:, ::1] states):
    cdef Py_ssize_t row
    cdef double* state
    cdef const double* part
    cdef double gap, share, old, new
    for row in range(ids.shape[0]):
        state, part = &states[ids[row], 0], &parts[row, 0]
        old, new = state[0], part[0]
        if _is_copied(state, part, states.shape[1]):
            continue
        gap = part[1] - state[1]
        share = gap / (old + new)
        if states.shape[1] > 3:
            state[4] = (
                state[4] + part[4] + share * share * share * gap * old * new * (old * old - old * new + new * new)
                + 6 * share * share * (old * old * part[2] + new * new * state[2])
                + 4 * share * (old * part[3] - new * state[3])
            )
            state[3] += (
                part[3] + share * share * gap * old * new * (old - new) + 3 * share * (old * part[2] - new * state[2])
            )
        state[2] = state[2] + part[2] + gap * share * old * new
        state[1] += share * new
        state[0] += new


def add_comoments(const int32_t[::1] ids, const double[::1] xs, const double[::1] ys, double[:, ::1] states):
    """A state is the count, the two means, and the sums of xx, yy and xy about them."""
    cdef Py_ssize_t row
    cdef double* state
    cdef double x_gap, y_gap
    for row in range(ids.shape[0]):
        state = &states[ids[row], 0]
        state[0] += 1
        x_gap, y_gap = xs[row] - state[1], ys[row] - state[2]
        state[1] += x_gap / state[0]
        state[2] += y_gap / state[0]
        state[3] += x_gap * (xs[row] - state[1])
        state[4] += y_gap * (ys[row] - state[2])
        state[5] += x_gap * (ys[row] - state[2])


def merge_comoments(const int32_t[::1] ids, const double[:, ::1] parts, double[:, ::1] states):
    cdef Py_ssize_t row
    cdef double* state
    cdef const double* part
    cdef double x_gap, y_gap, x_share, y_share, old, new
    for row in range(ids.shape[0]):
        state, part = &states[ids[row], 0], &parts[row, 0]
        old, new = state[0], part[0]
        if _is_copied(state, part, states.shape[1]):
            continue
        x_gap, y_gap = part[1] - state[1], part[2] - state[2]
        x_share, y_share = x_gap / (old + new), y_gap / (old + new)
        state[0] += new
        state[1] += x_share * new
        state[2] += y_share * new
        state[3] = state[3] + part[3] + x_gap * x_share * old * new
        state[4] = state[4] + part[4] + y_gap * y_share * old * new
        state[5] = state[5] + part[5] + x_gap * y_share * old * new


cdef inline bint _is_copied(double* state, const double* part, Py_ssize_t width) noexcept nogil:
    """Where either is empty, there is nothing to round."""
    cdef Py_ssize_t at
    if state[0] != 0:
        return part[0] == 0
    for at in range(width):
        state[at] = part[at]
    return True


def select(const int64_t[::1] values, const int64_t[::1] starts, const int64_t[::1] ends, const int64_t[:, ::1] ranks):
    """For each range, which isn't empty, the values that would be at its `ranks` if it were sorted."""
    result = np.empty((ranks.shape[0], ranks.shape[1]), np.int64)
    cdef int64_t[:, ::1] out = result
    cdef vector[int64_t] copy
    cdef Py_ssize_t row, at, rank, settled
    for row in range(starts.shape[0]):
        copy.assign(&values[starts[row]], &values[0] + ends[row])
        settled = 0
        for at in range(ranks.shape[1]):
            rank = ranks[row, at]
            nth_element(copy.begin() + (settled if rank >= settled else 0), copy.begin() + rank, copy.end())
            out[row, at], settled = copy[rank], rank
    return result
