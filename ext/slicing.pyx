# cython: infer_types=True
"""SQL's functions that give parts of their argument, and so copy nothing. cells.pxd says what a kernel takes."""

import numpy as np

from libc.stdint cimport int64_t

from .cells cimport Ints, Texts, Views
from .simd cimport lowest_bit, mask_equal, mask_first
from .text cimport text_count, text_find, text_rfind, text_strip_chars
from .utf8 cimport Text, char_size


def substring(int64_t rows, Texts values, Ints positions, Ints lengths):
    cdef Views out = Views(values, rows)
    cdef int64_t first, start, end
    for row in range(rows):
        value, first = values.at(row), positions.at(row)
        first = first + values.length(value) if first < 0 else max(first - 1, 0)
        start, end = values.offset(value, first), values.offset(value, first + lengths.at(row))
        out.add(value.data + start, value.data + max(start, end))
    return out.result()


def trim(int sides, int64_t rows, Texts values, Texts characters):
    cdef Views out = Views(values, rows)
    cdef int64_t size
    for row in range(rows):
        value, unwanted = values.at(row), characters.at(row)
        start = text_strip_chars(value.data, value.size, unwanted.data, unwanted.size, sides, &size)
        out.add(start, start + size)
    return out.result()


cdef Text before(Text value, Text delimiter, int64_t count) noexcept:
    cdef int64_t at = -1
    for _ in range(count):
        found = text_find(value.data + at + 1, value.size - at - 1, delimiter.data, delimiter.size)
        if found < 0:
            return value
        at += found + 1
    return Text(value.data, at)


cdef Text after(Text value, Text delimiter, int64_t count) noexcept:
    cdef int64_t end = value.size + 1
    for _ in range(count):
        found = text_rfind(value.data, end - 1, delimiter.data, delimiter.size)
        if found < 0:
            return value
        end = found + delimiter.size
    return Text(value.data + end, value.size - end)


def substring_index(int64_t rows, Texts values, Texts delimiters, Ints counts):
    cdef Views out = Views(values, rows)
    for row in range(rows):
        value, delimiter, count = values.at(row), delimiters.at(row), counts.at(row)
        if count == 0 or delimiter.size == 0:
            value.size = 0
        else:
            value = before(value, delimiter, count) if count > 0 else after(value, delimiter, -count)
        out.add(value.data, value.data + value.size)
    return out.result()


def split_part(int64_t rows, Texts values, Texts delimiters, Ints places):
    cdef Views out = Views(values, rows)
    cdef int64_t found
    for row in range(rows):
        value, delimiter, place = values.at(row), delimiters.at(row), places.at(row)
        if place == 0:
            raise ValueError("[INVALID_INDEX_OF_ZERO] Parts count from 1, or from -1 at the end; there is no part 0")
        if place < 0:
            place += 2 + (text_count(value.data, value.size, delimiter.data, delimiter.size) if delimiter.size else 0)
        while True:
            found = text_find(value.data, value.size, delimiter.data, delimiter.size) if delimiter.size else -1
            if place <= 1 or found < 0:
                break
            value, place = Text(value.data + found + delimiter.size, value.size - found - delimiter.size), place - 1
        out.add(value.data, value.data + (0 if place != 1 else value.size if found < 0 else found))
    return out.result()


def split(int64_t rows, Texts values, Texts delimiters, Ints limits):
    """At a plain string; an empty one splits between characters."""
    cdef Views out = Views(values, 4 * rows)
    cdef int64_t[::1] offsets = np.zeros(rows + 1, np.int64)
    cdef int64_t found, block
    for row in range(rows):
        value, delimiter, left = values.at(row), delimiters.at(row), limits.at(row)
        p, end = value.data, value.data + value.size
        if delimiter.size == 1 and left <= 0:
            for block in range(0, value.size, 64):
                places = mask_equal(value.data + block, delimiter.data[0]) & mask_first(value.size - block)
                while places:
                    out.add(p, value.data + block + lowest_bit(places))
                    p = value.data + block + lowest_bit(places) + 1
                    places &= places - 1
        else:
            while left != 1 and p < end:
                found = text_find(p, end - p, delimiter.data, delimiter.size) if delimiter.size else char_size(p[0])
                if found < 0 or p + found == end:
                    break
                out.add(p, p + found)
                p, left = p + found + delimiter.size, left - 1
        out.add(p, end)
        offsets[row + 1] = out.count
    return out.result(), offsets.base
