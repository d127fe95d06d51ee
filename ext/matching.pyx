# cython: infer_types=True
"""SQL's functions of regular expressions. cells.pxd says what a kernel takes; these first take a `Finder`'s maker."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

from .arena cimport ArenaOwner, arena_reset
from .cells cimport Ints, Texts, Views, Writer
from .regex cimport regex_all
from .text cimport text_length
from .utf8 cimport Text, to_str

cdef ArenaOwner scratch = ArenaOwner()


@cython.final
cdef class Finder:
    """Runs a native program, or where that can't be done `spans`, which gives each match's groups as byte offsets."""

    cdef object program, spans, template
    cdef int64_t groups  # the whole match included
    cdef Text* found  # each match's groups, as in regex.pxd
    cdef vector[Text] replayed

    def __cinit__(self, program, int64_t groups, spans, template):
        self.program, self.groups, self.spans, self.template = program, groups, spans, template

    cdef int64_t find(self, Text value, int64_t limit) except -1:
        """The number of matches. A `limit` of 0 means none."""
        cdef int64_t count = 0
        cdef int64_t start, end
        if self.program is not None:
            arena_reset(&scratch.arena)
            self.found = regex_all(&scratch.arena, <void*>self.program, value.data, value.size, limit, &count)
            if self.found and not self.resumes_in_place(count):
                return count
        self.replayed.clear()
        for span in self.spans(to_str(value.data, value.size), limit):
            start, end = span
            self.replayed.push_back(Text(value.data + start, end - start))
            if start < 0:
                self.replayed.back().data = NULL
        self.found = self.replayed.data()
        return self.replayed.size() // self.groups

    cdef inline bint resumes_in_place(self, int64_t count) noexcept:
        """After an empty match, Python tries the same place again, while Java moves on."""
        for i in range(1, count):
            if self.group(i, 0).data == self.group(i - 1, 0).data:
                return True
        return False

    cdef inline Text group(self, int64_t match, int64_t index) noexcept:
        """Empty if it took no part."""
        cdef Text* groups = self.found + match * self.groups
        return groups[index] if groups[index].data else Text(groups.data, 0)

    cdef inline int check(self, int64_t index) except -1:
        if not 0 <= index < self.groups:
            raise ValueError(
                f"[INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX] There is no group {index}: "
                f"the pattern has groups 0 to {self.groups - 1}"
            )
        return 0


cdef inline Finder finder_at(Finder last, make, Texts patterns, int64_t row):
    """`last` is that of the row before."""
    return make(to_str(patterns.at(row).data, patterns.at(row).size)) if patterns.changes_at(row) else last


def matches(make, int64_t rows, Texts values, Texts patterns):
    cdef uint8_t[::1] out = np.empty(rows, np.uint8)
    cdef Finder finder = None
    for row in range(rows):
        finder = finder_at(finder, make, patterns, row)
        out[row] = finder.find(values.at(row), 1)
    return out.base.view(bool)


def count(make, int64_t rows, Texts values, Texts patterns):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    cdef Finder finder = None
    for row in range(rows):
        finder = finder_at(finder, make, patterns, row)
        out[row] = finder.find(values.at(row), 0)
    return out.base


def locate(make, int64_t rows, Texts values, Texts patterns):
    cdef int64_t[::1] out = np.zeros(rows, np.int64)
    cdef Finder finder = None
    for row in range(rows):
        finder = finder_at(finder, make, patterns, row)
        value = values.at(row)
        if finder.find(value, 1):
            out[row] = text_length(value.data, finder.group(0, 0).data - value.data) + 1
    return out.base


def extract(make, int64_t rows, Texts values, Texts patterns, Ints indices):
    cdef Views out = Views(values, rows)
    cdef Finder finder = None
    for row in range(rows):
        finder = finder_at(finder, make, patterns, row)
        part = Text(values.data, 0)
        if finder.find(values.at(row), 1):
            finder.check(indices.at(row))
            part = finder.group(0, indices.at(row))
        out.add(part.data, part.data + part.size)
    return out.result()


def extract_all(make, int64_t rows, Texts values, Texts patterns, Ints indices):
    cdef Views out = Views(values, 4 * rows)
    cdef int64_t[::1] offsets = np.zeros(rows + 1, np.int64)
    cdef Finder finder = None
    for row in range(rows):
        finder = finder_at(finder, make, patterns, row)
        for match in range(finder.find(values.at(row), 0)):
            finder.check(indices.at(row))
            part = finder.group(match, indices.at(row))
            out.add(part.data, part.data + part.size)
        offsets[row + 1] = out.count
    return out.result(), offsets.base


def split(make, int64_t rows, Texts values, Texts patterns, Ints limits):
    cdef Views out = Views(values, 4 * rows)
    cdef int64_t[::1] offsets = np.zeros(rows + 1, np.int64)
    cdef Finder finder = None
    for row in range(rows):
        finder = finder_at(finder, make, patterns, row)
        value, left = values.at(row), max(limits.at(row), 0)
        p, end = value.data, value.data + value.size
        for match in range(finder.find(value, left)):
            gap = finder.group(match, 0)
            if left == 1 or (gap.data == end and patterns.at(row).size == 0):
                break
            if gap.data + gap.size > value.data:
                out.add(p, gap.data)
                p, left = gap.data + gap.size, left - 1
        out.add(p, end)
        offsets[row + 1] = out.count
    return out.result(), offsets.base


def replace(make, int64_t rows, Texts values, Texts patterns, Texts replacements):
    cdef Writer out = Writer(rows)
    cdef Finder finder = None
    cdef vector[Text] parts  # literal text, or NULL and a group's number
    cdef list template = None
    for row in range(rows):
        if patterns.changes_at(row) or replacements.changes_at(row):
            finder, template = finder_at(finder, make, patterns, row), None
        value = values.at(row)
        p = value.data
        for match in range(finder.find(value, 0)):
            if template is None:  # as in Java, a bad one is an error only once it is needed
                template = finder.template(to_str(replacements.at(row).data, replacements.at(row).size))
                parts.clear()
                for padded, size in template:
                    parts.push_back(Text(NULL, size))
                    if padded is not None:
                        parts.back().data = padded
            found = finder.group(match, 0)
            out.write(p, found.data - p)
            p = found.data + found.size
            for part in parts:
                found = part if part.data else finder.group(match, part.size)
                out.write(found.data, found.size)
        out.write(p, value.data + value.size - p)
        out.end_value()
    return out.result()
