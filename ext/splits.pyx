"""The best split of each node of a tree, from its histogram.

A bin's cells are, for variance: rows, weight, weighted sum, weighted squares. For classes they are each class's rows,
or, with a span of 2, its rows and its weight.
"""

cimport cython
from libc.math cimport fabs, log2
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

cdef extern from "<algorithm>" nogil:
    """
    static void sort_by(int32_t *order, Py_ssize_t count, const double *keys) {
        std::stable_sort(order, order + count, [keys](int32_t a, int32_t b) { return keys[a] < keys[b]; });
    }
    """
    void sort_by(int32_t *order, Py_ssize_t count, const double *keys)

cpdef enum Impurity:
    GINI
    ENTROPY
    VARIANCE

# A smaller gain in purity, or relative difference of means, is only rounding.
cdef double ROUNDING = 1e-14


@cython.final
cdef class Chooser:
    """Features have `bins` bins each. If `is_categorical`, any set of them may go left; otherwise, only the first few.

    `least_weight` is in the units of the cells, and so are the means whose variance is gained.
    """

    cdef Impurity impurity
    cdef Py_ssize_t span, width, most_subsets
    cdef int64_t least_rows
    cdef double least_weight, node_impurity, best
    cdef const int32_t[::1] bins
    cdef const uint8_t[::1] is_categorical
    cdef int64_t[::1] total, left, right
    cdef int32_t[::1] order
    cdef double[::1] keys

    def __init__(self, impurity, span, width, bins, is_categorical, most_subsets, least_rows, least_weight):
        self.impurity, self.span, self.width, self.most_subsets = impurity, span, width, most_subsets
        self.bins, self.is_categorical = bins, is_categorical
        self.least_rows, self.least_weight = least_rows, least_weight
        self.total, self.left, self.right = np.empty((3, width), np.int64)
        self.order, self.keys = np.empty(max(bins), np.int32), np.empty(max(bins))

    def choose(self, const int64_t[:, :, :, ::1] sums, const int32_t[:, ::1] features):
        """For each node: the gain, or 0; which of its features to split; and whether each bin goes left."""
        cdef Py_ssize_t nodes = sums.shape[0], node, place, feature
        results = np.zeros(nodes), np.zeros(nodes, np.int32), np.zeros((nodes, sums.shape[2]), np.uint8)
        cdef double[::1] gains = results[0]
        cdef int32_t[::1] places = results[1]
        cdef uint8_t[:, ::1] sides = results[2]
        cdef const int64_t *cells
        with nogil:
            for node in range(nodes):
                self.start(&sums[node, 0, 0, 0], sums.shape[2])
                for place in range(sums.shape[1]):
                    feature, cells = features[node, place], &sums[node, place, 0, 0]
                    if self.has_few_subsets(feature):
                        self.try_subsets(cells, self.bins[feature], sides[node])
                    else:
                        self.try_prefixes(cells, self.bins[feature], self.is_categorical[feature], sides[node])
                    if self.best > gains[node]:
                        gains[node], places[node] = self.best, place
        return results

    cdef void start(self, const int64_t *cells, Py_ssize_t bins) noexcept nogil:
        cdef Py_ssize_t each
        memset(&self.total[0], 0, self.width * sizeof(int64_t))
        for each in range(bins):
            self.add(&self.total[0], cells + each * self.width)
        self.best = 0
        self.node_impurity = 0 if self.impurity == VARIANCE else self.impurity_of(&self.total[0])

    cdef inline bint has_few_subsets(self, Py_ssize_t feature) noexcept nogil:
        """With two classes or for variance there is no need to try them, as the best is a prefix of an order."""
        cdef Py_ssize_t bins = self.bins[feature]
        if not self.is_categorical[feature] or self.width <= 2 * self.span:
            return False
        return bins < 31 and 1 << (bins - 1) <= self.most_subsets

    cdef void try_subsets(self, const int64_t *cells, Py_ssize_t bins, uint8_t[::1] side) noexcept nogil:
        cdef Py_ssize_t subset, each
        for subset in range(1, 1 << (bins - 1)):
            memset(&self.left[0], 0, self.width * sizeof(int64_t))
            for each in range(bins):
                if subset >> each & 1:
                    self.add(&self.left[0], cells + each * self.width)
            if self.improves():
                for each in range(side.shape[0]):
                    side[each] = each < bins and subset >> each & 1

    cdef void try_prefixes(self, const int64_t *cells, Py_ssize_t bins, bint sorts, uint8_t[::1] side) noexcept nogil:
        cdef Py_ssize_t i, count = 0, best = -1
        for i in range(bins):
            if self.rows_of(cells + i * self.width):
                self.order[count] = i
                count += 1
        if sorts:
            for i in range(count):
                self.keys[self.order[i]] = self.key_of(cells + self.order[i] * self.width)
            sort_by(&self.order[0], count, &self.keys[0])
        memset(&self.left[0], 0, self.width * sizeof(int64_t))
        for i in range(count - 1):
            self.add(&self.left[0], cells + self.order[i] * self.width)
            if self.improves():
                best = i
        if best >= 0:
            memset(&side[0], 0, side.shape[0])
            for i in range(best + 1):
                side[self.order[i]] = 1

    cdef inline bint improves(self) noexcept nogil:
        """Whether `left` makes the best split so far, which it then becomes."""
        cdef const int64_t *left = &self.left[0]
        cdef int64_t *right = &self.right[0]
        cdef Py_ssize_t i
        cdef double gain
        for i in range(self.width):
            right[i] = self.total[i] - left[i]
        cdef double left_weight = self.weight_of(left), right_weight = self.weight_of(right)
        cdef double lighter = min(left_weight, right_weight), weight = left_weight + right_weight
        if min(self.rows_of(left), self.rows_of(right)) < self.least_rows or lighter < self.least_weight or not lighter:
            return False
        if self.impurity == VARIANCE:
            gain = left[2] / left_weight - right[2] / right_weight
            if fabs(gain) <= ROUNDING * fabs(left[2] / left_weight):
                return False
            gain *= gain * (left_weight / weight) * (right_weight / weight)
        else:
            gain = left_weight * self.impurity_of(left) + right_weight * self.impurity_of(right)
            gain = self.node_impurity - gain / weight
            if gain <= ROUNDING:
                return False
        if gain <= self.best:
            return False
        self.best = gain
        return True

    cdef inline double key_of(self, const int64_t *cells) noexcept nogil:
        cdef double weight = self.weight_of(cells)
        if weight == 0:
            return 0
        if self.impurity == VARIANCE:
            return cells[2] / weight
        return cells[self.width - 1] / weight if self.width == 2 * self.span else self.impurity_of(cells)

    cdef inline double impurity_of(self, const int64_t *cells) noexcept nogil:
        cdef double weight = self.weight_of(cells), result = 0, share
        cdef Py_ssize_t i = self.span - 1
        while i < self.width:
            if cells[i]:
                share = cells[i] / weight
                result += share * (1 - share) if self.impurity == GINI else -share * log2(share)
            i += self.span
        return result

    cdef inline int64_t rows_of(self, const int64_t *cells) noexcept nogil:
        return self.sum_of(cells, 0)

    cdef inline double weight_of(self, const int64_t *cells) noexcept nogil:
        return self.sum_of(cells, self.span > 1)

    cdef inline int64_t sum_of(self, const int64_t *cells, Py_ssize_t i) noexcept nogil:
        cdef int64_t result = 0
        while i < self.width:
            result += cells[i]
            i += self.span
        return result

    cdef inline void add(self, int64_t *to, const int64_t *cells) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.width):
            to[i] += cells[i]
