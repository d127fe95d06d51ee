# cython: infer_types=True
"""SQL's functions that measure text or search it for plain strings. cells.pxd says what a kernel takes."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr
from libcpp.string cimport string
from libcpp.vector cimport vector

from .cells cimport Ints, Texts
from .text cimport text_find, text_length, text_offset, text_rfind
from .utf8 cimport Text, char_size, decode, same_bytes

cdef enum:
    ANY = 0xFF  # LIKE's underscore, as a byte that UTF-8 never has


def length(int64_t rows, Texts values):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    for row in range(rows):
        out[row] = values.length(values.at(row))
    return out.base


def first_code(int64_t rows, Texts values):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    for row in range(rows):
        value = values.at(row)
        out[row] = decode(value.data) if value.size else 0
    return out.base


def contains(int64_t rows, Texts values, Texts parts):
    cdef uint8_t[::1] out = np.empty(rows, np.uint8)
    for row in range(rows):
        value, part = values.at(row), parts.at(row)
        out[row] = text_find(value.data, value.size, part.data, part.size) >= 0
    return out.base.view(bool)


def starts_with(int64_t rows, Texts values, Texts parts):
    cdef uint8_t[::1] out = np.empty(rows, np.uint8)
    for row in range(rows):
        value, part = values.at(row), parts.at(row)
        out[row] = value.size >= part.size and same_bytes(value.data, part.data, part.size)
    return out.base.view(bool)


def ends_with(int64_t rows, Texts values, Texts parts):
    cdef uint8_t[::1] out = np.empty(rows, np.uint8)
    for row in range(rows):
        value, part = values.at(row), parts.at(row)
        out[row] = value.size >= part.size and same_bytes(value.data + value.size - part.size, part.data, part.size)
    return out.base.view(bool)


cdef int64_t occurrence(Text value, Text part, int64_t start, int64_t count) noexcept:
    """The offset of an occurrence, or -1. They may overlap, and a negative `start` searches backwards."""
    cdef int64_t at = text_offset(value.data, value.size, start - (start > 0)), found
    while 0 <= at <= value.size:
        if start > 0:
            found = text_find(value.data + at, value.size - at, part.data, part.size)
            found += at * (found >= 0)
        else:
            found = text_rfind(value.data, min(at + part.size, value.size), part.data, part.size)
        count -= 1
        if found < 0 or count == 0:
            return found
        at = found + (1 if start > 0 else -1)
    return -1


def locate(int64_t rows, Texts values, Texts parts, Ints starts, Ints counts):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    cdef int64_t found
    for row in range(rows):
        value, part = values.at(row), parts.at(row)
        if counts.at(row) <= 0:
            raise ValueError(f"[INVALID_PARAMETER_VALUE] The occurrence must be positive, not {counts.at(row)}")
        if starts.at(row) == 0 or part.size == 0:
            out[row] = part.size == 0
        else:
            found = occurrence(value, part, starts.at(row), counts.at(row))
            out[row] = 0 if found < 0 else text_length(value.data, found) + 1
    return out.base


def find_in_set(int64_t rows, Texts values, Texts lists):
    cdef int64_t[::1] out = np.zeros(rows, np.int64)
    cdef int64_t place, size
    for row in range(rows):
        value, rest, place = values.at(row), lists.at(row), 1
        while rest.size >= 0:
            comma = <const char*>memchr(rest.data, c",", rest.size)
            size = comma - rest.data if comma else rest.size
            if size == value.size and same_bytes(rest.data, value.data, size):
                out[row] = place
                break
            rest, place = Text(rest.data + size + 1, rest.size - size - 1), place + 1
    return out.base


# What stands between two percent signs of a LIKE pattern.
cdef struct Piece:
    const char* data
    int64_t size
    int64_t length  # in characters, if it has an ANY; else 0


cdef int parse(Text pattern, Text escape, string& text, vector[Piece]& pieces) except -1:
    cdef const char* p = pattern.data
    cdef const char* end = p + pattern.size
    text.assign(pattern.size + 64, 0)
    cdef char* out = &text[0]
    pieces.assign(1, Piece(out, 0, 0))
    while p < end:
        piece = &pieces.back()
        if end - p >= escape.size and same_bytes(p, escape.data, escape.size):
            p += escape.size
            if p == end or not (p[0] in b"%_" or same_bytes(p, escape.data, escape.size)):
                shown = pattern.data[:pattern.size].decode()
                raise ValueError(f"[INVALID_FORMAT] In the pattern {shown!r}, only %, _ and the escape can be escaped")
            out[0] = p[0]
        elif p[0] == c"%":
            pieces.push_back(Piece(out, 0, 0))
            p += 1
            continue
        elif p[0] == c"_":
            out[0], piece.length = <char>ANY, 1
        else:
            out[0] = p[0]
        p, out = p + 1, out + 1
        piece.size += 1
    for i in range(pieces.size()):
        if pieces[i].length:
            pieces[i].length = text_length(pieces[i].data, pieces[i].size)
    return 0


cdef inline const char* after_prefix(const Piece* piece, const char* p, const char* end) noexcept:
    if not piece.length:
        return p + piece.size if end - p >= piece.size and same_bytes(p, piece.data, piece.size) else NULL
    for i in range(piece.size):
        if p >= end or (<uint8_t>piece.data[i] != ANY and piece.data[i] != p[0]):
            return NULL
        p += char_size(p[0]) if <uint8_t>piece.data[i] == ANY else 1
    return p


cdef inline const char* after_first(const Piece* piece, const char* p, const char* end) noexcept:
    if not piece.length:
        at = text_find(p, end - p, piece.data, piece.size)
        return p + at + piece.size if at >= 0 else <const char*>NULL
    while p < end:
        found = after_prefix(piece, p, end)
        if found:
            return found
        p += char_size(p[0])
    return NULL


cdef inline bint is_like(Text value, const Piece* piece, const Piece* last) noexcept:
    cdef const char* end = value.data + value.size
    cdef const char* p = after_prefix(piece, value.data, end) if piece.size else value.data
    if piece == last:
        return p == end
    piece += 1
    while p and piece < last:
        p = after_first(piece, p, end)
        piece += 1
    if p == NULL or last.size == 0:
        return p != NULL
    at = text_offset(p, end - p, -last.length) if last.length else end - p - last.size
    return at >= 0 and after_prefix(last, p + at, end) != NULL


def like(int64_t rows, Texts values, Texts patterns, Texts escapes):
    cdef uint8_t[::1] out = np.empty(rows, np.uint8)
    cdef string text
    cdef vector[Piece] pieces
    for row in range(rows):
        if patterns.changes_at(row):
            parse(patterns.at(row), escapes.at(row), text, pieces)
        out[row] = is_like(values.at(row), &pieces.front(), &pieces.back())
    return out.base.view(bool)
