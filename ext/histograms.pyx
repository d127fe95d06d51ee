"""Histograms of binned rows at the growing nodes of trees.

Sums are integers, so they don't depend on the order of adding, and histograms can be subtracted exactly.
A row adds a span of 1, 2 or 4 of them to one cell for each of its node's features.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .trees cimport Bin, Node

import numpy as np

# A node's slot is the number of its histogram, or else one of these.
cpdef enum:
    IDLE = -1
    ON_THE_WAY = -2
    MOST_ROWS = 1 << 15
    MOST_COPIES = 15

# The low bits of an entry are its row, and the high ones say how many times the row was drawn.
cdef enum:
    ROW_BITS = 16


cdef inline uint64_t draw(uint64_t seed, uint64_t position) noexcept nogil:
    """SplitMix64, whose numbers can be had in any order."""
    cdef uint64_t z = seed + position * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


def choose_features(const uint64_t[::1] seeds, Py_ssize_t features, Py_ssize_t count):
    """For each seed, `count` different features, in no order: the start of a Fisher-Yates shuffle."""
    result = np.empty((seeds.shape[0], count), np.int32)
    cdef int32_t[:, ::1] out = result
    cdef int32_t[::1] deck = np.arange(features, dtype=np.int32)
    cdef Py_ssize_t node, i, j
    for node in range(seeds.shape[0]):
        for i in range(count):
            j = i + draw(seeds[node], i) % (features - i)
            out[node, i], deck[j] = deck[j], deck[i]
        # A place beyond `count` that was changed gave up its own feature, so this undoes every change.
        for i in range(count):
            deck[i], deck[out[node, i]] = i, out[node, i]
    return result


def child_seeds(const uint64_t[::1] seeds, Py_ssize_t count):
    result = np.empty((seeds.shape[0], count), np.uint64)
    cdef uint64_t[:, ::1] out = result
    cdef Py_ssize_t node, i
    for node in range(seeds.shape[0]):
        for i in range(count):
            out[node, i] = draw(~seeds[node], i)
    return result


@cython.final
cdef class Counter:
    """Adds blocks of rows to `sums[slot, feature of the slot, bin, cell]`.

    A row is drawn for a tree as many times as there are `odds` at or below the random number of its position.
    """

    cdef const Node[::1] nodes
    cdef const uint8_t[::1] goes_left
    cdef const int32_t[::1] roots, slots
    cdef const int32_t[:, ::1] features
    cdef const uint64_t[::1] seeds, odds
    cdef int64_t[:, :, :, ::1] sums
    cdef const int64_t[:, ::1] amounts
    cdef const int32_t[::1] cells
    # By a number's first 12 bits, which nearly always settle it.
    cdef const uint8_t[::1] least_copies
    cdef uint32_t[::1] entries, spare
    cdef int64_t[::1] node_amounts

    def __init__(self, nodes, goes_left, roots, slots, features, seeds, odds, sums):
        self.nodes, self.goes_left, self.roots, self.slots = nodes, goes_left, roots, slots
        self.features, self.seeds, self.sums = features, seeds, sums
        self.entries, self.spare = np.empty((2, MOST_ROWS), np.uint32)
        self.node_amounts = np.empty(4 * MOST_ROWS, np.int64)
        self.odds = np.append(odds, ~np.uint64(0))
        self.least_copies = np.searchsorted(odds, np.arange(1 << 12, dtype=np.uint64) << 51, "right").astype(np.uint8)

    def add(self, const Bin[:, ::1] bins, uint64_t first, const int64_t[:, ::1] amounts, const int32_t[::1] cells):
        """`bins[feature, row]` are of the rows from `first` on. `cells` are where each span starts in a bin."""
        cdef Py_ssize_t tree, count
        if bins.shape[1] > MOST_ROWS:
            raise ValueError("Too many rows in a block")
        self.amounts, self.cells = amounts, cells
        with nogil:
            for tree in range(self.roots.shape[0]):
                if self.slots[self.roots[tree]] != IDLE:
                    count = self.sample(self.seeds[tree], first, bins.shape[1])
                    visit(self, &bins[0, 0], bins.shape[1], self.roots[tree], &self.entries[0], count)

    cdef Py_ssize_t sample(self, uint64_t seed, uint64_t first, Py_ssize_t rows) noexcept nogil:
        cdef const uint64_t *odds = &self.odds[0]
        cdef const uint8_t *least_copies = &self.least_copies[0]
        cdef uint32_t *entries = &self.entries[0]
        cdef Py_ssize_t row, count = 0
        cdef uint64_t number
        cdef uint32_t copies
        if odds[0] == 0 and self.odds.shape[0] == 2:
            for row in range(rows):
                entries[row] = row | 1 << ROW_BITS
            return rows
        for row in range(rows):
            number = draw(seed, first + row) >> 1
            copies = least_copies[number >> 51]
            while odds[copies] <= number:
                copies += 1
            entries[count] = row | copies << ROW_BITS
            count += copies != 0
        return count


cdef void visit(
    Counter counter, const Bin *bins, Py_ssize_t rows, int32_t at, uint32_t *entries, Py_ssize_t count
) noexcept nogil:
    cdef int32_t slot = counter.slots[at]
    cdef const Node *node = &counter.nodes[at]
    cdef Py_ssize_t lefts
    if slot == IDLE or count == 0:
        return
    if slot == ON_THE_WAY:
        lefts = divide(bins + node.feature * rows, node, &counter.goes_left[0], entries, count, &counter.spare[0])
        visit(counter, bins, rows, node.left, entries, lefts)
        visit(counter, bins, rows, node.left + 1, entries + lefts, count - lefts)
    elif counter.amounts.shape[1] == 1:
        tally(counter, bins, rows, slot, entries, count, 1)
    elif counter.amounts.shape[1] == 2:
        tally(counter, bins, rows, slot, entries, count, 2)
    else:
        tally(counter, bins, rows, slot, entries, count, 4)


cdef inline Py_ssize_t divide(
    const Bin *column, const Node *node, const uint8_t *goes_left, uint32_t *entries, Py_ssize_t count, uint32_t *spare
) noexcept nogil:
    """Puts first the entries that go left, and counts them. Each is written to both sides, to save a branch."""
    cdef Py_ssize_t i, lefts = 0, last_bin = <Py_ssize_t>node.threshold
    cdef uint32_t entry
    if node.categories:
        goes_left += node.first_category
        for i in range(count):
            entry = entries[i]
            entries[lefts] = spare[i - lefts] = entry
            lefts += goes_left[column[<uint16_t>entry]]
    else:
        for i in range(count):
            entry = entries[i]
            entries[lefts] = spare[i - lefts] = entry
            lefts += column[<uint16_t>entry] <= last_bin
    memcpy(entries + lefts, spare, (count - lefts) * sizeof(uint32_t))
    return lefts


cdef extern from *:
    """
    template <int span> static inline void add_span(int64_t *to, const int64_t *amounts) {
        typedef int64_t Span __attribute__((vector_size(8 * span), aligned(8)));
        *(Span *)to += *(const Span *)amounts;
    }
    #define add_amounts(to, amounts, span) \
        ((span) == 1 ? (void)(*(to) += *(amounts)) : (span) == 2 ? add_span<2>(to, amounts) : add_span<4>(to, amounts))
    #define always_inlined __attribute__((always_inline)) void
    """
    void add_amounts(int64_t *to, const int64_t *amounts, int span) noexcept nogil
    ctypedef void always_inlined


cdef inline always_inlined tally(
    Counter counter, const Bin *bins, Py_ssize_t rows, int32_t slot, const uint32_t *entries, Py_ssize_t count, int span
) noexcept nogil:
    cdef Py_ssize_t i, j, row, feature = 0, features = counter.features.shape[1], width = counter.sums.shape[3]
    cdef Py_ssize_t stride = counter.sums.shape[2] * width
    cdef int64_t *amounts = &counter.node_amounts[0]
    cdef uint32_t *cells = &counter.spare[0]
    cdef const int64_t *given = &counter.amounts[0, 0]
    cdef const int32_t *given_cells = &counter.cells[0]
    cdef int64_t *sums
    cdef int64_t *cell
    cdef int64_t[4] amount
    cdef const Bin *columns[4]
    for i in range(count):
        row = <uint16_t>entries[i]
        cells[i] = given_cells[row]
        for j in range(span):
            amounts[i * span + j] = given[row * span + j] * (entries[i] >> ROW_BITS)
    while feature + 4 <= features:
        sums = &counter.sums[slot, feature, 0, 0]
        for j in range(4):
            columns[j] = bins + counter.features[slot, feature + j] * rows
        for i in range(count):
            row, cell = <uint16_t>entries[i], sums + cells[i]
            memcpy(amount, amounts + i * span, span * sizeof(int64_t))
            for j in range(4):
                add_amounts(cell + j * stride + columns[j][row] * width, amount, span)
        feature += 4
    for feature in range(feature, features):
        sums, columns[0] = &counter.sums[slot, feature, 0, 0], bins + counter.features[slot, feature] * rows
        for i in range(count):
            add_amounts(sums + cells[i] + columns[0][<uint16_t>entries[i]] * width, amounts + i * span, span)
