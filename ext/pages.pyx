"""Decodes the pages of a flat column of Parquet. No byte of them is trusted."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_READ, PyBUF_WRITE, PyBuffer_Release, PyObject_GetBuffer
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

import numpy as np

cdef extern from *:
    """
    #include <array>
    #include <utility>

    // Eight numbers take `width` bytes. With the width a constant, each is a load, a shift and a mask.
    template <int width> static void unpack_eights(const uint8_t* in, uint32_t* out, int64_t eights) {
        for (; eights--; in += width, out += 8)
            for (int at = 0; at < 8; at++) {
                uint64_t word;
                memcpy(&word, in + (width <= 8 ? 0 : at * width / 8), 8);
                out[at] = word >> (width <= 8 ? at * width : at * width % 8) & ((1ULL << width) - 1);
            }
    }
    template <int... widths> static constexpr auto unpackers_of(std::integer_sequence<int, widths...>) {
        return std::array{unpack_eights<widths>...};
    }
    static constexpr auto unpackers = unpackers_of(std::make_integer_sequence<int, 33>());
    #define unpack(width, ...) unpackers[width](__VA_ARGS__)
    """
    void unpack(int width, const uint8_t*, uint32_t*, int64_t eights) noexcept nogil

cdef enum:
    PADDING = 64
    DEEPEST = 8
    FIELDS = 16

cdef enum:  # Thrift's compact types
    STOP, TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT

cdef enum:  # Kinds of page, and encodings, as parquet.thrift numbers them
    DATA = 0, DICTIONARY = 2, DATA_V2 = 3
    PLAIN = 0, PLAIN_DICTIONARY = 2, RLE = 3, RLE_DICTIONARY = 8


class Corrupt(Exception):
    pass


cdef struct Cursor:  # PADDING bytes past its end can be read
    const uint8_t* at
    const uint8_t* end


cdef inline Cursor _over(const uint8_t[::1] data) noexcept:
    return Cursor(&data[0], &data[0] + data.shape[0])


cdef inline const uint8_t* _advance(Cursor* cursor, uint64_t size) except NULL:
    if size > <uint64_t>(cursor.end - cursor.at):
        raise Corrupt("a page ends too soon")
    cursor.at += size
    return cursor.at - size


cdef inline uint64_t _varint(Cursor* cursor) except? 0xFFFF:
    cdef uint64_t value = 0, byte = 0x80
    cdef int shift = 0
    while byte & 0x80:
        byte = _advance(cursor, 1)[0]
        value |= (byte & 0x7F) << (shift & 63)
        shift += 7
    return value


cdef inline uint32_t _word(const uint8_t* at) noexcept nogil:
    cdef uint32_t word = 0
    memcpy(&word, at, 4)
    return word


cdef inline Cursor _cut(Cursor* cursor, uint64_t size) except *:
    cdef const uint8_t* start = _advance(cursor, size)
    return Cursor(start, cursor.at)


cdef inline int64_t _zigzag(Cursor* cursor) except? -1:
    cdef uint64_t number = _varint(cursor)
    return <int64_t>(number >> 1) ^ -<int64_t>(number & 1)


cdef int _read_struct(Cursor* cursor, int64_t* fields, int depth) except -1:
    """Keeps a Thrift struct's integers and flags by field number, and after them those of the structs within it."""
    cdef int64_t value, field = 0
    cdef uint8_t byte, kind
    while (byte := _advance(cursor, 1)[0]) != STOP:
        field, kind = (field & 0xFFFF) + (byte >> 4) if byte >> 4 else _zigzag(cursor), byte & 15
        value = kind == TRUE
        if kind in (I16, I32, I64):
            value = _zigzag(cursor)
        elif kind in (BYTE, DOUBLE, BINARY):
            _advance(cursor, 1 if kind == BYTE else 8 if kind == DOUBLE else _varint(cursor))
        elif kind == STRUCT and depth < DEEPEST:
            _read_struct(cursor, fields + FIELDS if depth == 0 else NULL, depth + 1)
        elif kind not in (TRUE, FALSE):
            raise Corrupt("a page's header is malformed")
        if fields and 0 <= field < FIELDS:
            fields[field] = value
    return 0


cdef struct Page:
    int64_t kind, rows
    bint is_coded, is_compressed
    # In the second version, the levels lie before the body, and are never compressed.
    Cursor levels, body
    int64_t plain_size


cdef Page _next_page(Cursor* cursor, bint has_levels) except *:
    cdef int64_t[2 * FIELDS] outer
    cdef int64_t* inner = outer + FIELDS
    cdef Page page
    memset(outer, 0, sizeof(outer))
    inner[7] = True
    _read_struct(cursor, outer, 0)
    page.kind, page.plain_size, page.body = outer[1], outer[2], _cut(cursor, outer[3])
    page.rows, page.is_compressed = inner[1] if page.kind in (DATA, DICTIONARY, DATA_V2) else 0, True
    cdef int64_t encoding = inner[4] if page.kind == DATA_V2 else inner[2] if page.kind == DATA else PLAIN
    page.is_coded = encoding in (PLAIN_DICTIONARY, RLE_DICTIONARY)
    if not (page.is_coded or encoding == PLAIN) or (page.kind == DATA and has_levels and inner[3] != RLE):
        raise Corrupt("a page isn't encoded as the footer says")
    if page.kind == DATA_V2:
        _advance(&page.body, inner[6])
        page.levels, page.is_compressed = _cut(&page.body, inner[5]), inner[7]
        page.plain_size -= inner[5] + inner[6]
    if <uint64_t>(page.rows | page.plain_size) >> 31:
        raise Corrupt("a page's header is malformed")
    return page


cdef int _read_runs(Cursor cursor, int width, uint32_t* out, int64_t count) except -1:
    """Numbers that are repeated, or packed in `width` bits each. Up to seven more may be written."""
    cdef int64_t at, length
    cdef uint64_t head
    cdef uint32_t value
    if width > 32:
        raise Corrupt("a page's numbers are too wide")
    while count:
        head = _varint(&cursor)
        length = min((head >> 1 & 0xFFFFFFFFULL) << 3 * (head & 1), <uint64_t>count)
        if head & 1:
            unpack(width, _advance(&cursor, (length * width + 7) >> 3), out, (length + 7) >> 3)
        else:
            value = _word(_advance(&cursor, (width + 7) >> 3)) & (1ULL << width) - 1
            for at in range(length):
                out[at] = value
        out, count = out + length, count - length
    return 0


cdef int64_t _read_nulls(Cursor levels, uint8_t* nulls, int64_t count) except -1:
    """Marks the null rows, and gives the number of the others."""
    cdef Cursor first = levels
    cdef uint64_t head = _varint(&first)
    if not head & 1 and head >> 1 >= <uint64_t>count and _advance(&first, 1)[0] == 1:
        return count
    cdef uint32_t[::1] view = np.empty(count + 8, np.uint32)
    cdef uint32_t* are_there = &view[0]
    cdef int64_t row, there = 0
    _read_runs(levels, 1, are_there, count)
    for row in range(count):
        nulls[row] = not are_there[row]
        there += are_there[row]
    return there


cdef int _read_texts(Cursor cursor, const uint8_t* base, int64_t* starts, int64_t* ends, int64_t count) except -1:
    cdef int64_t row, end = cursor.at - base, last = cursor.end - base
    for row in range(count):
        starts[row] = end + 4
        end += 4 + <int64_t>_word(base + end)
        if end > last:
            raise Corrupt("a text runs past its page")
        ends[row] = end
    return 0


cdef inline uint8_t* _address(array) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    PyBuffer_Release(&view)
    return <uint8_t*>view.buf


@cython.final
cdef class Pages:
    """A chunk's `data`, of `rows` rows, with its padding. Values are of `width` bytes, or texts if that is 0."""

    cdef object data, decompress
    cdef Cursor unread
    cdef int64_t rows_left, width, entries
    cdef bint has_levels

    def __init__(self, data, decompress, int64_t rows, int64_t width, bint has_levels):
        self.data, self.decompress, self.unread = data, decompress, _over(data[:len(data) - PADDING])
        self.rows_left, self.width, self.has_levels = rows, width, has_levels

    def read(self, int64_t wanted):
        """Decodes the dictionary, or pages of one encoding until they have `wanted` rows.

        Gives "dictionary", "codes" or "plain"; whether each row is null, or None; and the values of the other rows:
        codes, bytes, or a buffer with the starts and ends of texts.
        """
        cdef vector[Page] pages = self._alike(wanted)
        cdef Page page, first = pages[0]
        cdef int64_t rows = 0, size = 0, row = 0, count = 0, there
        for page in pages:
            rows, size = rows + page.rows, size + max(page.plain_size, page.body.end - page.body.at)
        cdef bint is_dictionary = first.kind == DICTIONARY, has_levels = self.has_levels and not is_dictionary
        cdef bint is_text = not (first.is_coded or self.width)
        if rows > (size if is_dictionary else self.rows_left):
            raise Corrupt("a page has more rows than its column")

        plain, nulls = np.empty(size + PADDING, np.uint8), np.zeros(rows * has_levels + 1, bool)
        if is_text:
            values = np.empty((2, rows + 1), np.int64)
        else:
            values = np.empty(rows + 8, np.int32) if first.is_coded else np.empty(size + PADDING, np.uint8)
        cdef uint8_t* base = _address(plain)
        cdef uint8_t* out = _address(values)
        cdef uint8_t* marks = _address(nulls)
        cdef uint8_t* free = base
        cdef Cursor body
        for page in pages:
            body, there = self._unpacked(page, free), page.rows
            if is_text:  # Other pages can take turns in one place, which stays in cache.
                free = <uint8_t*>body.end
            if has_levels and page.rows:
                if page.kind == DATA:
                    page.levels = _cut(&body, _word(_advance(&body, 4)))
                there = _read_nulls(page.levels, marks + row, page.rows)
            if is_text:
                _read_texts(body, base, <int64_t*>out + count, <int64_t*>out + rows + 1 + count, there)
            elif not page.is_coded:
                memcpy(out + count * self.width, _advance(&body, there * self.width), there * self.width)
            elif there:
                self._read_codes(body, <uint32_t*>out + count, there)
            row, count = row + page.rows, count + there

        if is_text:
            values = plain, values[0, :count], values[1, :count]
        else:
            values = values[:count if first.is_coded else count * self.width]
        if is_dictionary:
            self.entries = rows
            return "dictionary", None, values
        self.rows_left -= rows
        return "codes" if first.is_coded else "plain", nulls[:rows] if count < rows else None, values

    cdef vector[Page] _alike(self, int64_t wanted) except *:
        cdef vector[Page] pages
        cdef Cursor ahead = self.unread
        cdef Page page
        while pages.empty() or (wanted > 0 and ahead.at < ahead.end and pages[0].kind != DICTIONARY):
            page = _next_page(&ahead, self.has_levels)
            if not pages.empty() and (page.kind == DICTIONARY or page.is_coded != pages[0].is_coded):
                break
            self.unread, wanted = ahead, wanted - page.rows
            if page.rows or page.kind == DICTIONARY:
                pages.push_back(page)
        return pages

    cdef Cursor _unpacked(self, Page page, uint8_t* into) except *:
        cdef int64_t stored = page.body.end - page.body.at
        if self.decompress is None or not page.is_compressed or not page.plain_size:
            memcpy(into, page.body.at, stored)
            return Cursor(into, into + stored)
        source = PyMemoryView_FromMemory(<char*>page.body.at, stored, PyBUF_READ)
        target = PyMemoryView_FromMemory(<char*>into, page.plain_size, PyBUF_WRITE)
        if self.decompress(source, target) != page.plain_size:
            raise Corrupt("a page hasn't the size that its header gives")
        return Cursor(into, into + page.plain_size)

    cdef int _read_codes(self, Cursor body, uint32_t* codes, int64_t count) except -1:
        cdef int width = _advance(&body, 1)[0]
        cdef uint32_t outside = 0, last = self.entries - 1
        cdef int64_t at
        _read_runs(body, width, codes, count)
        for at in range(count):
            outside |= codes[at] | (last - codes[at])
        if outside >> 31:
            raise Corrupt("a page refers to a value that its dictionary lacks")
        return 0
