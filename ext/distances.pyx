# cython: infer_types=True
"""How alike two strings are. cells.pxd says what a kernel takes."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from .cells cimport Texts
from .text cimport text_is_ascii
from .utf8 cimport Text, char_size, decode, is_continuation


cdef int64_t read_codes(Text text, vector[uint32_t]& codes) except -1:
    cdef int64_t at = 0
    codes.clear()
    while at < text.size:
        codes.push_back(decode(text.data + at))
        at += char_size(text.data[at])
    return codes.size()


cdef inline int64_t short_distance(Text pattern, Text text, uint64_t* places) noexcept:
    """Myers' algorithm, with a bit for each of the pattern's 1 to 64 ASCII characters. `places` is all zeros."""
    cdef uint64_t ups = ~0ULL, downs = 0, same, gains, losses
    cdef int64_t at, distance = pattern.size, last = pattern.size - 1
    for at in range(pattern.size):
        places[<uint8_t>pattern.data[at]] |= 1ULL << at
    for at in range(text.size):
        if is_continuation(text.data[at]):
            continue
        same = places[<uint8_t>text.data[at]] | downs
        same |= ((same & ups) + ups) ^ ups
        gains, losses = downs | ~(same | ups), same & ups
        distance += (gains >> last & 1) - (losses >> last & 1)
        gains, losses = gains << 1 | 1, losses << 1
        ups, downs = losses | ~(same | gains), gains & same
    for at in range(pattern.size):
        places[<uint8_t>pattern.data[at]] = 0
    return distance


cdef inline bint is_short(Text text) noexcept:
    return 0 < text.size <= 64 and text_is_ascii(text.data, text.size)


def levenshtein(int64_t rows, Texts lefts, Texts rights):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    cdef vector[uint32_t] left, right
    cdef vector[int64_t] costs  # of making each prefix of `right` from the part of `left` read so far
    cdef int64_t diagonal, cost, above
    cdef uint64_t[256] places = [0] * 256
    for row in range(rows):
        one, other = lefts.at(row), rights.at(row)
        if not is_short(one):
            one, other = other, one
        if is_short(one):
            out[row] = short_distance(one, other, places)
            continue
        n, m = read_codes(one, left), read_codes(other, right)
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
