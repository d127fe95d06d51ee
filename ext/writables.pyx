"""The framing of Hadoop's SequenceFiles: variable-length integers and length-prefixed records."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

cdef enum:
    SYNC_ESCAPE = -1
    SYNC_SIZE = 16
    LONGEST_VINT = 9
    PADDING = 64


cdef inline int32_t load_int(const uint8_t* p) noexcept:
    return <int32_t>(<uint64_t>p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3])


cdef inline void store_int(uint8_t* p, int64_t value) noexcept:
    p[0], p[1], p[2], p[3] = <uint8_t>(value >> 24), <uint8_t>(value >> 16), <uint8_t>(value >> 8), <uint8_t>value


cdef inline int64_t load_vint(const uint8_t* data, int64_t at, int64_t end, int64_t* value) except -1:
    """Returns the position after it. A first byte below -112 gives the sign and the number of bytes that follow."""
    if at >= end:
        raise ValueError("a number is cut short")
    cdef int8_t first = <int8_t>data[at]
    if first >= -112:
        value[0] = first
        return at + 1
    cdef int k, size = -120 - first if first < -120 else -112 - first
    cdef uint64_t bits = 0
    if at + size >= end:
        raise ValueError("a number is cut short")
    for k in range(size):
        bits = bits << 8 | data[at + 1 + k]
    value[0] = <int64_t>(~bits if first < -120 else bits)
    return at + 1 + size


cdef inline int store_vint(uint8_t* out, int64_t value) noexcept:
    """Returns its size."""
    if -112 <= value <= 127:
        out[0] = <uint8_t>value
        return 1
    cdef uint64_t bits = ~value if value < 0 else value
    cdef int k, size = 1
    while size < 8 and bits >> 8 * size:
        size += 1
    out[0] = <uint8_t>((-120 if value < 0 else -112) - size)
    for k in range(size):
        out[size - k] = <uint8_t>(bits >> 8 * k)
    return 1 + size


def vint(int64_t value):
    cdef uint8_t[LONGEST_VINT] out
    return out[:store_vint(out, value)]


def pack_vints(const int64_t[::1] values):
    packed = np.empty(LONGEST_VINT * values.shape[0] + 1, np.uint8)
    cdef uint8_t[::1] out = packed
    cdef int64_t row, used = 0
    for row in range(values.shape[0]):
        used += store_vint(&out[used], values[row])
    return packed[:used]


def unpack_vints(const uint8_t[::1] data, int64_t count):
    if not 0 < count <= data.shape[0]:
        raise ValueError("a block has too few lengths")
    values = np.empty(count, np.int64)
    cdef int64_t[::1] out = values
    cdef int64_t row, at = 0
    for row in range(count):
        at = load_vint(&data[0], at, data.shape[0], &out[row])
    return values


def leading_vints(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends):
    """The number that each field starts with, and the position after it."""
    found = np.empty((2, starts.shape[0]), np.int64)
    cdef int64_t[:, ::1] out = found
    cdef int64_t row
    for row in range(starts.shape[0]):
        out[1, row] = load_vint(&data[0], starts[row], ends[row], &out[0, row])
    return found[0], found[1]


def find_records(const uint8_t[::1] data, int64_t size, bytes sync):
    """Where the whole records in data[:size] have their key, their value and their end.

    Also returns the bytes that they and their sync marks take up, and the bytes that the next one needs.
    """
    bounds = np.empty((3, size // 8 + 1), np.int64)
    cdef int64_t[:, ::1] out = bounds
    cdef int64_t at = 0, count = 0, needed = 8, length, key_length
    while at + 8 <= size:
        length, key_length = load_int(&data[at]), load_int(&data[at + 4])
        if length != SYNC_ESCAPE and not 0 <= key_length <= length:
            raise ValueError("a record has an impossible length")
        needed = 4 + SYNC_SIZE if length == SYNC_ESCAPE else 8 + length
        if at + needed > size:
            break
        if length != SYNC_ESCAPE:
            out[0, count], out[1, count], out[2, count] = at + 8, at + 8 + key_length, at + needed
            count += 1
        elif memcmp(&data[at + 4], <const char*>sync, SYNC_SIZE):
            raise ValueError("a sync mark is wrong")
        at, needed = at + needed, 8
    return bounds[:, :count].copy(), at, needed


def with_lengths(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, bint as_vint):
    """Each value after its length, end to end: data and offsets."""
    cdef int64_t row, length, used = 0, count = starts.shape[0]
    for row in range(count):
        used += LONGEST_VINT + ends[row] - starts[row]
    packed, offsets = np.empty(used + PADDING, np.uint8), np.zeros(count + 1, np.int64)
    cdef uint8_t[::1] out = packed
    cdef int64_t[::1] at = offsets
    used = 0
    for row in range(count):
        length = ends[row] - starts[row]
        if as_vint:
            used += store_vint(&out[used], length)
        else:
            store_int(&out[used], length)
            used += 4
        memcpy(&out[used], &data[starts[row]], length)
        used += length
        at[row + 1] = used
    return packed[:used], offsets


def join_records(
    const uint8_t[::1] keys, const int64_t[::1] key_at, const uint8_t[::1] values, const int64_t[::1] value_at
):
    """Serialised keys and values, each given as data and offsets, as uncompressed records."""
    cdef int64_t row, key_length, value_length, used = 0, count = key_at.shape[0] - 1
    joined = np.empty(8 * count + keys.shape[0] + values.shape[0] + 1, np.uint8)
    cdef uint8_t[::1] out = joined
    for row in range(count):
        key_length, value_length = key_at[row + 1] - key_at[row], value_at[row + 1] - value_at[row]
        store_int(&out[used], key_length + value_length)
        store_int(&out[used + 4], key_length)
        if key_length:
            memcpy(&out[used + 8], &keys[key_at[row]], key_length)
        if value_length:
            memcpy(&out[used + 8 + key_length], &values[value_at[row]], value_length)
        used += 8 + key_length + value_length
    return joined[:used]
