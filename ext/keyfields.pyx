"""Hadoop streaming's keys: cutting them from lines, hashing and ordering their fields, and making lines again.

Every text has 64 readable bytes after it, and separators are not empty.
"""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from .simd cimport lowest_bit, mask_equal, prefetch

import numpy as np

cdef enum:
    AHEAD = 12
    PADDING = 64


cdef struct Separator:
    const char* text
    int64_t size


cdef inline int64_t find(const char* text, int64_t at, int64_t end, Separator separator, int64_t count) noexcept nogil:
    """Where the `count`th separator starts, or `end` if there are fewer."""
    cdef uint64_t found
    while at < end:
        found = mask_equal(text + at, separator.text[0])
        if not found:
            at += 64
            continue
        at += lowest_bit(found)
        if at + separator.size > end:
            break
        if separator.size > 1 and memcmp(text + at, separator.text, separator.size):
            at += 1
        elif count == 1:
            return at
        else:
            at, count = at + separator.size, count - 1
    return end


def split(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, bytes separator, int64_t fields):
    """Where each line's key ends and its value starts. A line with too few fields is all key."""
    bounds = np.empty((2, starts.shape[0]), np.int64)
    cdef int64_t[:, ::1] out = bounds
    cdef Separator mark = Separator(separator, len(separator))
    cdef int64_t row, at
    with nogil:
        for row in range(starts.shape[0]):
            at = find(<const char*>&data[0], starts[row], ends[row], mark, fields)
            out[0, row], out[1, row] = at, min(at + mark.size, ends[row])
    return bounds[0], bounds[1]


def select(
    const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, bytes separator,
    int64_t first_field, int64_t first_byte, int64_t last_field, int64_t last_byte,
):
    """The bounds of `sort -k`'s part of each key. Counts start at 1, and a last of 0 means "to the end"."""
    bounds = np.empty((2, starts.shape[0]), np.int64)
    cdef int64_t[:, ::1] out = bounds
    cdef Separator mark = Separator(separator, len(separator))
    cdef const char* text = <const char*>&data[0]
    cdef int64_t row, start, end, low, high
    for row in range(starts.shape[0]):
        start, end = starts[row], ends[row]
        low = min(field_start(text, start, end, mark, first_field) + first_byte - 1, end)
        if not last_field:
            high = end
        elif last_byte:
            high = min(field_start(text, start, end, mark, last_field) + last_byte, end)
        else:
            high = find(text, start, end, mark, last_field)
        out[0, row], out[1, row] = low, max(low, high)
    return bounds[0], bounds[1]


cdef inline int64_t field_start(const char* text, int64_t start, int64_t end, Separator mark, int64_t field) noexcept:
    return start if field == 1 else find(text, start, end, mark, field - 1) + mark.size


def add_to_hashes(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, uint32_t[::1] hashes):
    """Java's hash of bytes, so that a key goes to the part file that Hadoop gives it."""
    cdef int64_t row, at
    cdef uint32_t value
    for row in range(starts.shape[0]):
        value = hashes[row]
        for at in range(starts[row], ends[row]):
            value = 31 * value + <uint32_t><int8_t>data[at]
        hashes[row] = value


def sortable(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, bint numeric, bint reverse):
    """Texts, as data and offsets, whose bytes sort in the order asked for. None is a prefix of another."""
    cdef int64_t row, size, used = 0, rows = starts.shape[0]
    encoded = np.empty(2 * np.subtract(ends, starts).sum() + 6 * rows + PADDING, np.uint8)
    offsets = np.zeros(rows + 1, np.int64)
    cdef uint8_t[::1] out = encoded
    cdef int64_t[::1] out_ends = offsets[1:]
    for row in range(rows):
        if numeric:
            size = encode_number(&data[starts[row]], &data[ends[row]], &out[used])
        else:
            size = encode_text(&data[starts[row]], &data[ends[row]], &out[used])
        if reverse:
            invert(&out[used], size)
        used += size
        out_ends[row] = used
    return encoded[:used + PADDING], offsets


cdef inline void invert(uint8_t* text, int64_t size) noexcept:
    cdef int64_t at
    for at in range(size):
        text[at] = ~text[at]


cdef int64_t encode_text(const uint8_t* text, const uint8_t* end, uint8_t* out) noexcept:
    """Two zeros end it, and a zero inside is followed by a one."""
    cdef int64_t size = 0
    while text < end:
        out[size], out[size + 1] = text[0], 1
        size += 1 + (text[0] == 0)
        text += 1
    out[size] = out[size + 1] = 0
    return size + 2


cdef int64_t encode_number(const uint8_t* text, const uint8_t* end, uint8_t* out) noexcept:
    """The decimal that the text starts with, or zero, exactly: its sign, its count of whole digits, and its digits."""
    cdef bint is_negative = text < end and text[0] == c"-"
    cdef int64_t at, size = 5
    text += is_negative
    while text < end and text[0] == c"0":
        text += 1
    while text < end and c"0" <= text[0] <= c"9":
        out[size] = text[0]
        size, text = size + 1, text + 1
    for at in range(4):
        out[4 - at] = <uint8_t>((size - 5) >> 8 * at)
    if text < end and text[0] == c".":
        text += 1
        while text < end and c"0" <= text[0] <= c"9":
            out[size] = text[0]
            size, text = size + 1, text + 1
    while size > 5 and out[size - 1] == c"0":
        size -= 1
    out[0], out[size] = 128, 0
    if is_negative and size > 5:
        invert(out, size + 1)
    return size + 1


cdef inline void copy(uint8_t* out, const uint8_t* text, int64_t size) noexcept nogil:
    if size <= 32:
        memcpy(out, text, 32)  # A fixed size needs no call; both sides are padded.
    else:
        memcpy(out, text, size)


def join(keys, values, bytes separator, int64_t row, uint8_t[::1] out):
    """Write two text columns into `out` as lines, from `row` on, while they fit. Returns the next row and the size."""
    cdef const uint8_t[::1] key_data = keys.data, value_data = values.data, mark = separator + bytes(PADDING)
    cdef const int64_t[::1] key_starts = keys.starts, key_ends = keys.ends, starts = values.starts, ends = values.ends
    cdef int64_t rows = starts.shape[0], room = out.shape[0] - PADDING, gap = len(separator), used = 0, head, tail
    with nogil:
        while row < rows:
            if row + AHEAD < rows:  # After a sort, they lie all over memory.
                prefetch(&key_data[key_starts[row + AHEAD]])
                prefetch(&value_data[starts[row + AHEAD]])
                prefetch(&value_data[(starts[row + AHEAD] + ends[row + AHEAD]) >> 1])
                prefetch(&value_data[ends[row + AHEAD]])
            head, tail = key_ends[row] - key_starts[row], ends[row] - starts[row]
            if used + head + gap + tail >= room:
                break
            copy(&out[used], &key_data[key_starts[row]], head)
            copy(&out[used + head], &mark[0], gap)
            copy(&out[used + head + gap], &value_data[starts[row]], tail)
            used += head + gap + tail + 1
            out[used - 1] = c"\n"
            row += 1
    return row, used
