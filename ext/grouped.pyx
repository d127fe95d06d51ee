"""Folding a column of numbers into an array of states, by group id."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from .text cimport text_compare

import numpy as np

cdef extern from *:
    bint __builtin_add_overflow(int64_t, int64_t, int64_t*) noexcept nogil
    bint unlikely(bint) noexcept nogil

cdef enum:
    FEW_GROUPS = 16
    LANES = 4


def count(const int32_t[::1] ids, int64_t[::1] counts):
    cdef Py_ssize_t row
    if counts.shape[0] == 1:
        counts[0] += ids.shape[0]
        return
    for row in range(ids.shape[0]):
        counts[ids[row]] += 1


def add_reals(const int32_t[::1] ids, const double[::1] values, double[::1] sums, seen_array):
    """In the order of the rows, so that the rounding doesn't depend on where batches end."""
    cdef uint8_t* seen = _flags(seen_array)
    cdef const int32_t* groups = &ids[0]
    cdef const double* terms = &values[0]
    cdef double* states = &sums[0]
    cdef double total = sums[0]
    cdef Py_ssize_t row, rows = ids.shape[0]
    if sums.shape[0] == 1:
        for row in range(rows):
            total += terms[row]
        states[0], seen[0] = total, True
        return
    for row in range(rows):
        states[groups[row]] += terms[row]
        seen[groups[row]] = True


cdef bint _add_in_lanes(
    const int32_t* groups, const int64_t* terms, Py_ssize_t rows, int64_t* states, uint8_t* seen, Py_ssize_t count
) noexcept nogil:
    """Neighbours of one group don't wait for each other's sums. Does nothing, and says so, if any could overflow."""
    cdef uint64_t[LANES * FEW_GROUPS] sums
    cdef uint64_t sizes = 0
    cdef Py_ssize_t row, group
    memset(sums, 0, sizeof(sums))
    for group in range(count):
        sizes |= (states[group] ^ states[group] >> 63) >> 62 << 62
    for row in range(rows):
        sizes |= terms[row] ^ terms[row] >> 63
    if sizes >= (1ULL << 62) // (rows + 1):
        return False
    if count == 1:
        for row in range(rows):
            sums[0] += terms[row]
        seen[0] |= rows > 0
    else:
        for row in range(rows):
            sums[groups[row] * LANES + (row & LANES - 1)] += terms[row]
            seen[groups[row]] = True
    for row in range(count * LANES):
        states[row // LANES] += sums[row]
    return True


def add_integers(const int32_t[::1] ids, const int64_t[::1] values, int64_t[::1] sums, seen_array, dict carried):
    """A sum that would overflow is moved to `carried`, and starts again."""
    cdef uint8_t* seen = _flags(seen_array)
    cdef const int32_t* groups = &ids[0]
    cdef const int64_t* terms = &values[0]
    cdef int64_t* states = &sums[0]
    cdef Py_ssize_t row, rows = ids.shape[0]
    cdef int64_t total = 0
    cdef int32_t group
    if sums.shape[0] <= FEW_GROUPS and _add_in_lanes(groups, terms, rows, states, seen, sums.shape[0]):
        return
    for row in range(rows):
        group = groups[row]
        if unlikely(__builtin_add_overflow(states[group], terms[row], &total)):
            carried[group], total = carried.get(group, 0) + <object>states[group], terms[row]
        states[group], seen[group] = total, True


def keep_extreme(const int32_t[::1] ids, const int64_t[::1] values, int64_t[::1] kept, seen_array, bint greatest):
    cdef uint8_t* seen = _flags(seen_array)
    cdef Py_ssize_t row
    cdef int64_t value, old
    for row in range(ids.shape[0]):
        value = values[row]
        old = kept[ids[row]] if seen[ids[row]] else value
        kept[ids[row]], seen[ids[row]] = max(old, value) if greatest else min(old, value), True


def keep_least(const int32_t[::1] ids, const int64_t[::1] values, int64_t[:, ::1] heaps):
    """Each group has a heap of its least values, with the greatest of them first."""
    cdef Py_ssize_t row, at, child, size = heaps.shape[1]
    cdef int64_t* heap
    for row in range(ids.shape[0]):
        heap, at, child = &heaps[ids[row], 0], 0, 1
        if values[row] < heap[0]:
            while child < size:
                child += child + 1 < size and heap[child + 1] > heap[child]
                if heap[child] <= values[row]:
                    break
                heap[at], at, child = heap[child], child, 2 * child + 1
            heap[at] = values[row]


def first_rows(const int32_t[::1] ids, Py_ssize_t groups):
    """The rows at which groups first come."""
    seen_array, result = np.zeros(groups + 1, bool), np.empty(ids.shape[0] + 1, np.int64)
    cdef uint8_t* seen = _flags(seen_array)
    cdef int64_t[::1] rows = result
    cdef Py_ssize_t row, found = 0
    for row in range(ids.shape[0]):
        rows[found] = row
        found += not seen[ids[row]]
        seen[ids[row]] = True
    return result[:found]


cdef uint8_t* _flags(array) except NULL:
    cdef uint8_t[::1] view = array.view(np.uint8)
    return &view[0]


def extreme_rows(const int32_t[::1] ids, Py_ssize_t groups, const int64_t[::1] keys):
    """For each group that has rows, the last of those whose key is greatest."""
    result = np.full(groups, -1, np.int64)
    cdef int64_t[::1] best = result
    cdef Py_ssize_t row
    for row in range(ids.shape[0]):
        if best[ids[row]] < 0 or keys[row] >= keys[best[ids[row]]]:
            best[ids[row]] = row
    return result[result >= 0]


def extreme_text_rows(const int32_t[::1] ids, Py_ssize_t groups, texts, bint greatest):
    """As `extreme_rows`, for the greatest text or the least."""
    result = np.full(groups, -1, np.int64)
    cdef int64_t[::1] best = result
    cdef const uint8_t[::1] data = texts.data
    cdef const int64_t[::1] starts = texts.starts, ends = texts.ends
    cdef const char* text = <const char*>&data[0]
    cdef int64_t old, sign = 1 if greatest else -1
    cdef Py_ssize_t row
    for row in range(ids.shape[0]):
        old = best[ids[row]]
        if old < 0 or 0 <= sign * text_compare(
            text + starts[row], ends[row] - starts[row], text + starts[old], ends[old] - starts[old]
        ):
            best[ids[row]] = row
    return result[result >= 0]
