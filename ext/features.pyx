"""Loops of the feature transformers: vectors side by side, the statistics of their places, and words."""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t

from .cells cimport Texts, Views
from .utf8 cimport Text


cdef class Assembly:
    """Rows that are filled from left to right, a part at a time. Each part starts at the place `first`.

    The arrays are those of `Ragged`. `values` starts as zeros, and the cursors at each row's start.
    """

    cdef const uint8_t[::1] is_dense
    cdef int64_t[::1] value_at, index_at, indices
    cdef double[::1] values
    cdef bint keeps_zeros

    def __init__(self, is_dense, value_at, index_at, values, indices, keeps_zeros):
        self.is_dense, self.value_at, self.index_at = is_dense, value_at, index_at
        self.values, self.indices, self.keeps_zeros = values, indices, keeps_zeros

    def add_dense(self, const double[:, ::1] part, int64_t first):
        cdef int64_t row, place
        for row in range(part.shape[0]):
            for place in range(part.shape[1]):
                put(self, row, first + place, part[row, place])

    def add_sparse(self, const int64_t[::1] offsets, const int64_t[::1] places, const double[::1] part, int64_t first):
        cdef int64_t row, at
        for row in range(offsets.shape[0] - 1):
            for at in range(offsets[row], offsets[row + 1]):
                put(self, row, first + places[at], part[at])


cdef inline void put(Assembly to, int64_t row, int64_t place, double value) noexcept:
    if value == 0 and not to.keeps_zeros:
        return
    if to.is_dense[row]:
        to.values[to.value_at[row] + place] = value
    else:
        to.values[to.value_at[row]], to.indices[to.index_at[row]] = value, place
        to.value_at[row] += 1
        to.index_at[row] += 1


def count_nonzeros(const int64_t[::1] offsets, const double[::1] values, int64_t[::1] counts):
    """Adds to each row's count."""
    cdef int64_t row, at, count
    for row in range(counts.shape[0]):
        count = 0
        for at in range(offsets[row], offsets[row + 1]):
            count += values[at] != 0
        counts[row] += count


def row_sums(const int64_t[::1] offsets, const double[::1] values):
    """From left to right, so that a vector's form doesn't change the rounding."""
    cdef double[::1] sums = np.empty(offsets.shape[0] - 1)
    cdef int64_t row, at
    cdef double total
    for row in range(sums.shape[0]):
        total = 0
        for at in range(offsets[row], offsets[row + 1]):
            total += values[at]
        sums[row] = total
    return sums.base


def add_products(
    const int64_t[::1] offsets, const int64_t[::1] places, const double[::1] values, const double[::1] weights,
    double[:, ::1] sums,
):
    """For sparse rows: adds the weighted product of each value with each earlier one, and half of that with itself."""
    cdef int64_t row, at, other
    cdef double weighted
    cdef double *line
    for row in range(weights.shape[0]):
        for at in range(offsets[row], offsets[row + 1]):
            line, weighted = &sums[places[at], 0], weights[row] * values[at]
            for other in range(offsets[row], at):
                line[places[other]] += weighted * values[other]
            line[places[at]] += weighted * values[at] / 2


# Of the values at one place that aren't zero. A group has one for each place, and then one whose `count`, `weight`
# and `squares` are of its rows and their weights.
cdef struct Moments:
    double count, weight, mean, deviations, squares, magnitudes, least, greatest


cdef inline void observe(Moments* to, double value, double weight) noexcept:
    """Welford's update."""
    if value == 0:
        return
    cdef double step = value - to.mean
    to.count += 1
    to.weight += weight
    to.mean += weight * step / to.weight
    to.deviations += weight * (value - to.mean) * step
    to.squares += weight * value * value
    to.magnitudes += weight * fabs(value)
    to.least = value if value < to.least else to.least
    to.greatest = value if value > to.greatest else to.greatest


def add_moments(
    double[:, :, ::1] table,
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
    const int64_t[::1] places,
    const double[::1] values,
    const double[::1] weights,
):
    """`places` is None for dense rows."""
    cdef int64_t row, at, width = table.shape[1] - 1
    cdef Moments* group
    cdef double weight
    for row in range(ids.shape[0]):
        group, weight = <Moments*>&table[ids[row], 0, 0], weights[row]
        if weight == 0:
            continue
        for at in range(offsets[row], offsets[row + 1]):
            observe(group + (at - offsets[row] if places is None else places[at]), values[at], weight)
        group[width].count += 1
        group[width].weight += weight
        group[width].squares += weight * weight


def merge_moments(double[:, :, ::1] table, const int32_t[::1] ids, const double[:, :, ::1] others):
    cdef int64_t row, place
    cdef Moments* to
    cdef const Moments* other
    cdef double step, weight
    for row in range(ids.shape[0]):
        for place in range(table.shape[1]):
            to, other = <Moments*>&table[ids[row], place, 0], <const Moments*>&others[row, place, 0]
            if to.count == 0:
                to[0] = other[0]
                continue
            step, weight = other.mean - to.mean, to.weight + other.weight
            to.mean += step * other.weight / weight
            to.deviations += other.deviations + step * step * to.weight * other.weight / weight
            to.count += other.count
            to.weight = weight
            to.squares += other.squares
            to.magnitudes += other.magnitudes
            to.least, to.greatest = min(to.least, other.least), max(to.greatest, other.greatest)


def count_terms(const int64_t[::1] offsets, const int32_t[::1] ids, int64_t terms):
    """How often each term comes, and in how many rows."""
    cdef int64_t[::1] counts = np.zeros(terms, np.int64), spreads = np.zeros(terms, np.int64)
    cdef int64_t[::1] last_rows = np.full(terms, -1)
    cdef int64_t row, at, term
    for row in range(offsets.shape[0] - 1):
        for at in range(offsets[row], offsets[row + 1]):
            term = ids[at]
            counts[term] += 1
            spreads[term] += last_rows[term] != row
            last_rows[term] = row
    return counts.base, spreads.base


def match_terms(
    const int64_t[::1] offsets, const int32_t[::1] ids, const int64_t[::1] wanted_offsets,
    const int32_t[::1] wanted_ids, int64_t terms,
):
    """Whether each term is among its row's wanted ones; and for each row, how many distinct are wanted, and found.

    A term is found no more often than it is wanted.
    """
    cdef int64_t rows = offsets.shape[0] - 1, row, at
    cdef uint8_t[::1] is_wanted = np.empty(ids.shape[0], np.uint8)
    cdef int64_t[::1] wanted = np.zeros(rows, np.int64), found = np.zeros(rows, np.int64)
    cdef int64_t[::1] wanted_in = np.full(terms, -1), left = np.zeros(terms, np.int64)
    for row in range(rows):
        for at in range(wanted_offsets[row], wanted_offsets[row + 1]):
            if wanted_in[wanted_ids[at]] != row:
                wanted_in[wanted_ids[at]], left[wanted_ids[at]] = row, 0
                wanted[row] += 1
            left[wanted_ids[at]] += 1
        for at in range(offsets[row], offsets[row + 1]):
            is_wanted[at] = wanted_in[ids[at]] == row
            found[row] += is_wanted[at] & (left[ids[at]] > 0)
            left[ids[at]] -= 1
    return is_wanted.base.view(bool), wanted.base, found.base


def split_at_spaces(int64_t rows, Texts values):
    """At each character of Java's \\s."""
    cdef Views out = Views(values, 8 * rows)
    cdef int64_t[::1] offsets = np.zeros(rows + 1, np.int64)
    cdef int64_t row, at, start
    cdef Text value
    cdef uint8_t byte
    for row in range(rows):
        value, start = values.at(row), 0
        for at in range(value.size):
            byte = value.data[at]
            if byte <= 32 and (byte == 32 or 9 <= byte <= 13):
                out.add(value.data + start, value.data + at)
                start = at + 1
        out.add(value.data + start, value.data + value.size)
        offsets[row + 1] = out.count
    return out.result(), offsets.base
