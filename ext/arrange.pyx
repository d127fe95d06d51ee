"""Row orders: by bucket, by key, and by match in a join. All are stable."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from .simd cimport leading_zeros, prefetch, swap_bytes

import numpy as np

cdef enum:
    AHEAD = 16
    # Above this NumPy's vectorised sort repays the call.
    SHORT_SORT = 96


def by_bucket(const int32_t[::1] buckets, Py_ssize_t count, bint as_places=False):
    """The rows in bucket order or, `as_places`, each row's place in that order; and where each bucket starts."""
    cdef Py_ssize_t row, rows = buckets.shape[0]
    result, offsets = np.empty(rows, np.int32), np.zeros(count + 2, np.int64)
    cdef int32_t[::1] out = result
    cdef int64_t[::1] counts = offsets
    cdef int64_t* next_place = &counts[1]
    for row in range(rows):
        next_place[buckets[row] + 1] += 1
    for row in range(count):
        next_place[row + 1] += next_place[row]
    for row in range(rows):
        if as_places:
            out[row] = next_place[buckets[row]]
        else:
            out[next_place[buckets[row]]] = row
        next_place[buckets[row]] += 1
    return result, offsets[:count + 1]


@cython.final
cdef class Matches:
    """Iterates over (probe rows, build rows), at most `most` at a time. Group g is build rows offsets[g:g + 2]."""

    cdef const int32_t[::1] groups
    cdef const int64_t[::1] offsets
    cdef Py_ssize_t most, row, done

    def __init__(self, groups, offsets, most):
        self.groups, self.offsets, self.most = groups, offsets, most

    def __iter__(self):
        return self

    def __next__(self):
        probe, build = np.empty(self.most, np.int64), np.empty(self.most, np.int64)
        cdef int64_t[::1] probe_rows = probe, build_rows = build
        cdef Py_ssize_t written = 0, row = self.row, rows = self.groups.shape[0], first, count, at
        while row < rows and written < self.most:
            if row + AHEAD < rows:
                prefetch(&self.offsets[0] + self.groups[row + AHEAD])
            if self.groups[row] >= 0:
                first = self.offsets[self.groups[row]] + self.done
                count = min(self.offsets[self.groups[row] + 1] - first, self.most - written)
                for at in range(count):
                    probe_rows[written + at], build_rows[written + at] = row, first + at
                written += count
                if first + count < self.offsets[self.groups[row] + 1]:
                    self.done += count
                    break
            row, self.done = row + 1, 0
        self.row = row
        if not written:
            raise StopIteration
        return probe[:written], build[:written]


def running_maxima(const int64_t[::1] values, const int64_t[::1] offsets):
    """Within each group."""
    result = np.array(values)
    cdef int64_t[::1] maxima = result
    cdef Py_ssize_t group, row
    for group in range(offsets.shape[0] - 1):
        for row in range(offsets[group] + 1, offsets[group + 1]):
            maxima[row] = max(maxima[row], maxima[row - 1])
    return result


cdef inline Py_ssize_t _count_below(const int64_t* values, Py_ssize_t count, int64_t bound, bint or_equal) noexcept:
    """A binary search with no branch to guess, among at least one."""
    cdef Py_ssize_t first = 0, half
    while count > 1:
        half = count >> 1
        first += half * (values[first + half - 1] <= bound if or_equal else values[first + half - 1] < bound)
        count -= half
    return first + (values[first] <= bound if or_equal else values[first] < bound)


def overlapping(
    const int32_t[::1] groups, const int64_t[::1] starts, const int64_t[::1] ends,
    const int64_t[::1] offsets, const int64_t[::1] own_starts, const int64_t[::1] own_reaches,
):
    """For each span in turn, the first row of its group that reaches its start, and the first past its end."""
    result = np.empty(2 * groups.shape[0], np.int64)
    cdef int64_t[::1] ranges = result
    cdef Py_ssize_t row, first, count
    for row in range(groups.shape[0]):
        first = offsets[groups[row]]
        count = offsets[groups[row] + 1] - first
        ranges[2 * row] = first + _count_below(&own_reaches[first], count, starts[row], False)
        ranges[2 * row + 1] = max(ranges[2 * row], first + _count_below(&own_starts[first], count, ends[row], True))
    return result


cdef class Field:
    """One part of a sort key."""

    cdef void digits(self, const int64_t* rows, Py_ssize_t count, uint64_t* out) noexcept:
        """Numbers that never contradict the order of these rows, and are all equal only if the rows are."""


@cython.final
cdef class IntegerField(Field):
    cdef const int64_t[::1] values

    def __init__(self, values):
        self.values = values

    cdef void digits(self, const int64_t* rows, Py_ssize_t count, uint64_t* out) noexcept:
        cdef Py_ssize_t at
        for at in range(count):
            out[at] = <uint64_t>self.values[rows[at]] ^ 1ULL << 63


@cython.final
cdef class RealField(Field):
    """Without NaN."""

    cdef const double[::1] values

    def __init__(self, values):
        self.values = values

    cdef void digits(self, const int64_t* rows, Py_ssize_t count, uint64_t* out) noexcept:
        cdef Py_ssize_t at
        cdef double value
        cdef int64_t bits = 0
        for at in range(count):
            value = self.values[rows[at]] + 0.0  # -0.0 becomes 0.0
            memcpy(&bits, &value, 8)
            out[at] = <uint64_t>bits ^ (<uint64_t>(bits >> 63) | 1ULL << 63)


@cython.final
cdef class TextField(Field):
    """UTF-8 bytes sort as their code points do."""

    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends

    def __init__(self, data, starts, ends):
        self.data, self.starts, self.ends = data, starts, ends

    cdef void digits(self, const int64_t* rows, Py_ssize_t count, uint64_t* out) noexcept:
        cdef Py_ssize_t at, left, shared = self._shared_prefix(rows, count)
        cdef uint64_t word = 0
        for at in range(count):
            # Seven bytes, then how many there are, which tells "a" from "a\0".
            left = min(self.ends[rows[at]] - self.starts[rows[at]] - shared, 7)
            memcpy(&word, &self.data[self.starts[rows[at]] + shared], 8)
            out[at] = swap_bytes(word & (1ULL << 8 * left) - 1) | left

    cdef Py_ssize_t _shared_prefix(self, const int64_t* rows, Py_ssize_t count) noexcept:
        cdef const uint8_t* first = &self.data[self.starts[rows[0]]]
        cdef const uint8_t* other
        cdef Py_ssize_t at, same, shared = self.ends[rows[0]] - self.starts[rows[0]]
        cdef uint64_t a = 0, b = 0
        for at in range(1, count):
            other, same = &self.data[self.starts[rows[at]]], 0
            shared = min(shared, self.ends[rows[at]] - self.starts[rows[at]])
            while same < shared:
                memcpy(&a, first + same, 8)
                memcpy(&b, other + same, 8)
                if a != b:
                    shared = min(shared, same + (leading_zeros(swap_bytes(a ^ b)) >> 3))
                same += 8
            if not shared:
                break
        return shared


cdef struct Tie:
    Py_ssize_t start, count, field


def by_key(list fields, Py_ssize_t rows, bint descending, Py_ssize_t wanted):
    """The first `wanted` rows in the order of the fields.

    Each row's leading digits and its position are packed into one integer, and those are sorted. Rows that tie
    go round again, for their next digits or their next field.
    """
    order, packed = np.arange(rows), np.empty(rows, np.uint64)
    cdef int64_t[::1] order_view = order, before = np.empty(rows, np.int64)
    cdef uint64_t[::1] packed_view = packed
    cdef vector[Tie] ties
    cdef Tie tie
    cdef int64_t* members
    cdef uint64_t* words
    cdef uint64_t least, most, flip = <uint64_t>-1 if descending else 0
    cdef int position_bits, dropped
    cdef Py_ssize_t at, start
    if rows > 1 and fields:
        ties.push_back(Tie(0, rows, 0))
    while not ties.empty():
        tie = ties.back()
        ties.pop_back()
        members, words = &order_view[tie.start], &packed_view[tie.start]
        (<Field>fields[tie.field]).digits(members, tie.count, words)
        least, most = <uint64_t>-1, 0
        for at in range(tie.count):
            least, most = min(least, words[at] ^ flip), max(most, words[at] ^ flip)
        if least == most:
            if tie.field + 1 < len(fields):
                ties.push_back(Tie(tie.start, tie.count, tie.field + 1))
            continue
        position_bits = 64 - leading_zeros(tie.count)
        dropped = max(0, position_bits - leading_zeros(most - least))
        for at in range(tie.count):
            words[at] = ((words[at] ^ flip) - least) >> dropped << position_bits | at
        if tie.count <= SHORT_SORT:
            sort(words, words + tie.count)
        else:
            packed[tie.start:tie.start + tie.count].sort()
        memcpy(&before[0], members, 8 * tie.count)
        start = 0
        for at in range(tie.count):
            members[at] = before[words[at] & (1ULL << position_bits) - 1]
            if at + 1 == tie.count or (words[at] ^ words[at + 1]) >> position_bits:
                if at > start:
                    ties.push_back(Tie(tie.start + start, at + 1 - start, tie.field))
                start = at + 1
                if tie.start + start >= wanted:
                    break
    return order[:wanted]
