# cython: infer_types=True
"""How alike two strings are. cells.pxd says what a kernel takes."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from .cells cimport Texts
from .utf8 cimport Text, char_size, decode


cdef int64_t read_codes(Text text, vector[uint32_t]& codes) except -1:
    cdef int64_t at = 0
    codes.clear()
    while at < text.size:
        codes.push_back(decode(text.data + at))
        at += char_size(text.data[at])
    return codes.size()


def levenshtein(int64_t rows, Texts lefts, Texts rights):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    cdef vector[uint32_t] left, right
    cdef vector[int64_t] costs  # of making each prefix of `right` from the part of `left` read so far
    cdef int64_t diagonal, cost, above
    for row in range(rows):
        n, m = read_codes(lefts.at(row), left), read_codes(rights.at(row), right)
        costs.resize(m)
        for j in range(m):
            costs[j] = j + 1
        cost = m
        for i in range(n):
            diagonal, cost = i, i + 1
            for j in range(m):
                above = costs[j]
                cost = min(diagonal + (left[i] != right[j]), above + 1, cost + 1)
                diagonal, costs[j] = above, cost
        out[row] = cost
    return out.base


cdef double similarity(vector[uint32_t]& short_, vector[uint32_t]& long_) except -1:
    cdef int64_t n = short_.size(), m = long_.size(), reach = max(m // 2 - 1, 0), swapped = 0, prefix = 0, count = 0
    cdef vector[uint8_t] is_taken = vector[uint8_t](m)
    cdef vector[uint32_t] matched
    for i in range(n):
        for j in range(max(i - reach, 0), min(i + reach + 1, m)):
            if not is_taken[j] and short_[i] == long_[j]:
                is_taken[j] = True
                matched.push_back(short_[i])
                break
    for j in range(m):
        if is_taken[j]:
            swapped += matched[count] != long_[j]
            count += 1
    if count == 0:
        return m == 0
    while prefix < min(n, 4) and short_[prefix] == long_[prefix]:
        prefix += 1
    cdef double jaro = (<double>count / n + <double>count / m + (count - swapped / 2.0) / count) / 3
    return jaro + 0.1 * prefix * (1 - jaro)


def jaro_winkler(int64_t rows, Texts lefts, Texts rights):
    cdef double[::1] out = np.empty(rows)
    cdef vector[uint32_t] left, right
    for row in range(rows):
        if read_codes(lefts.at(row), left) > read_codes(rights.at(row), right):
            left.swap(right)
        out[row] = similarity(left, right)
    return out.base
