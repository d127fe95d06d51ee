# cython: infer_types=True
"""Searching, sorting and merging within each of many short arrays, whose items lie end to end between `offsets`."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from .cells cimport Texts
from .simd cimport load_word, swap_bytes
from .text cimport text_compare


@cython.final
cdef class Keys:
    """Items that are integers, or else `texts`. A null equals a null, and its value doesn't count."""

    cdef const int64_t[::1] offsets
    cdef int64_t[::1] words  # in the order of the items; a text's first bytes
    cdef const uint8_t[::1] nulls
    cdef Texts texts

    def __cinit__(self, offsets, nulls, const int64_t[::1] integers=None, Texts texts=None):
        cdef uint64_t word
        self.offsets, self.nulls, self.texts = offsets, nulls, texts
        self.words = np.zeros(len(nulls), np.int64)
        for item in range(self.nulls.shape[0]):
            if self.nulls[item]:
                continue
            if texts is None:
                self.words[item] = integers[item]
            else:
                text = texts.at(item)
                word = swap_bytes(load_word(text.data)) & ~(~0ULL >> 8 * text.size if text.size < 8 else 0)
                self.words[item] = word ^ 1ULL << 63

    cdef inline int64_t compare_rest(self, int64_t item, Keys other, int64_t other_item) noexcept:
        """Of two items with the same word, both null or neither."""
        if self.texts is None or self.nulls[item]:
            return 0
        one, two = self.texts.at(item), other.texts.at(other_item)
        if max(one.size, two.size) <= 8:
            return one.size - two.size
        return text_compare(one.data, one.size, two.data, two.size)

    cdef inline bint precedes(self, int64_t one, int64_t two, bint is_descending, bint nulls_first) noexcept:
        if self.nulls[one] != self.nulls[two]:
            return self.nulls[one] == nulls_first
        if is_descending:
            one, two = two, one
        if self.words[one] != self.words[two]:
            return self.words[one] < self.words[two]
        return self.compare_rest(one, self, two) < 0

    def find(self, Keys wanted):
        """For each item of `wanted`, the first equal one in the same row here, or -1."""
        cdef int64_t[::1] found = np.empty(len(wanted.words), np.int64)
        cdef int64_t item, at, first
        for row in range(self.offsets.shape[0] - 1):
            for item in range(wanted.offsets[row], wanted.offsets[row + 1]):
                word, first = wanted.words[item], -1
                for at in range(self.offsets[row], self.offsets[row + 1]):
                    if self.words[at] == word and self.nulls[at] == wanted.nulls[item]:
                        if self.compare_rest(at, wanted, item) == 0:
                            first = at
                            break
                found[item] = first
        return found.base

    def order(self, bint is_descending, bint nulls_first):
        """The items of each row, stably sorted."""
        cdef int64_t[::1] order = np.empty(len(self.words), np.int64)
        cdef int64_t item, at, first
        for row in range(self.offsets.shape[0] - 1):
            first = self.offsets[row]
            for item in range(first, self.offsets[row + 1]):
                at = item
                while at > first and self.precedes(item, order[at - 1], is_descending, nulls_first):
                    order[at], at = order[at - 1], at - 1
                order[at] = item
        return order.base


def merge_bins(const int64_t[::1] offsets, double[::1] centres, double[::1] heights, int64_t most):
    """Ben-Haim and Tom-Tov's rule: in each row, which ascends, the two nearest bins become one until few are left.

    Those that are left are moved to the front. Gives their offsets.
    """
    cdef int64_t[::1] kept = np.zeros(len(offsets), np.int64)
    cdef int64_t end = 0, item, at, nearest
    for row in range(offsets.shape[0] - 1):
        for item in range(offsets[row], offsets[row + 1]):
            if end > kept[row] and centres[item] == centres[end - 1]:
                heights[end - 1] += heights[item]
            else:
                centres[end], heights[end], end = centres[item], heights[item], end + 1
        while end - kept[row] > most:
            end, nearest = end - 1, kept[row]
            for at in range(nearest + 1, end):
                if centres[at + 1] - centres[at] <= centres[nearest + 1] - centres[nearest]:
                    nearest = at
            heights[nearest] += heights[nearest + 1]
            centres[nearest] += (centres[nearest + 1] - centres[nearest]) * heights[nearest + 1] / heights[nearest]
            for at in range(nearest + 1, end):
                centres[at], heights[at] = centres[at + 1], heights[at + 1]
        kept[row + 1] = end
    return kept.base


def owners(const int64_t[::1] offsets):
    """The row of each item."""
    cdef int64_t rows = offsets.shape[0] - 1, row, item, count = 0
    cdef int64_t[::1] out = np.zeros(offsets[rows] + 1, np.int64)
    # Marking the ends and adding up has no branch to mispredict, unlike a loop for each row.
    for row in range(rows):
        out[offsets[row + 1]] += 1
    for item in range(offsets[rows]):
        count += out[item]
        out[item] = count
    return out.base[:offsets[rows]]
