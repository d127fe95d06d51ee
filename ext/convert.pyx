"""Loops that move values between Python objects and column buffers."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport Py_TYPE, PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from .simd cimport prefetch

from itertools import islice
from sys import getsizeof

import numpy as np

cdef enum:
    PADDING = 64


def split_by_class(list values, int most):
    """The classes of `values`, each value's index among them, and the values of each. Nones if there are too many."""
    cdef Py_ssize_t row = 0, rows = len(values), tag
    cdef void* first = Py_TYPE(values[0])
    while row < rows and <void*>Py_TYPE(values[row]) == first:
        row += 1
    if row == rows:
        return [type(values[0])], None, [values]
    tags = np.empty(rows, np.uint8)
    cdef uint8_t[::1] out = tags
    cdef list classes = [], members = []
    for row in range(rows):
        value = values[row]
        tag = 0
        while tag < len(classes) and classes[tag] is not type(value):
            tag += 1
        if tag == most:
            return None, None, None
        if tag == len(classes):
            classes.append(type(value))
            members.append([])
        out[row] = tag
        (<list>members[tag]).append(value)
    return classes, tags, members


def ints(list values):
    """An int64 array, or None if a value doesn't fit."""
    array = np.empty(len(values), np.int64)
    cdef int64_t[::1] out = array
    cdef int overflow = 0
    cdef Py_ssize_t row
    for row in range(len(values)):
        out[row] = PyLong_AsLongLongAndOverflow(values[row], &overflow)
        if overflow:
            return None
    return array


cdef inline const char* _bytes_of(value, bint is_str, Py_ssize_t* size) except NULL:
    if is_str:
        return PyUnicode_AsUTF8AndSize(value, size)
    size[0] = PyBytes_GET_SIZE(value)
    return PyBytes_AS_STRING(value)


cdef _padded(Py_ssize_t size):
    array = np.empty(size + PADDING, np.uint8)
    cdef uint8_t[::1] data = array
    memset(&data[size], 0, PADDING)
    return array


def texts(list values, bint is_str):
    """Data and offsets, or None if a string holds a lone surrogate, which UTF-8 can't."""
    offsets = np.empty(len(values) + 1, np.int64)
    cdef int64_t[::1] at = offsets
    cdef Py_ssize_t row, size = 0
    at[0] = 0
    try:
        for row in range(len(values)):
            _bytes_of(values[row], is_str, &size)
            at[row + 1] = at[row] + size
    except UnicodeEncodeError:
        return None
    data = _padded(at[len(values)])
    cdef uint8_t[::1] out = data
    cdef const char* source
    for row in range(len(values)):
        source = _bytes_of(values[row], is_str, &size)
        memcpy(&out[at[row]], source, size)
    return data, offsets


def text_to_list(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends, bint is_str):
    cdef char* base = <char*>&data[0]
    cdef Py_ssize_t row
    if is_str:
        return [PyUnicode_DecodeUTF8(base + starts[row], ends[row] - starts[row], NULL) for row in range(len(starts))]
    return [PyBytes_FromStringAndSize(base + starts[row], ends[row] - starts[row]) for row in range(len(starts))]


cpdef int64_t total_length(const int64_t[::1] starts, const int64_t[::1] ends) noexcept:
    cdef int64_t total = 0
    cdef Py_ssize_t row
    for row in range(starts.shape[0]):
        total += ends[row] - starts[row]
    return total


def gather_text(list columns):
    """The values of text columns, end to end: data and offsets."""
    cdef Py_ssize_t rows = 0, size = 0, row, count
    for column in columns:
        rows += column.length
        size += total_length(column.starts, column.ends)
    data, offsets = np.empty(size + PADDING, np.uint8), np.empty(rows + 1, np.int64)
    cdef uint8_t[::1] out_view = data
    cdef int64_t[::1] at_view = offsets
    cdef uint8_t* out = &out_view[0]
    cdef int64_t* at = &at_view[0]
    cdef const uint8_t[::1] source
    cdef const int64_t[::1] starts, ends
    cdef const uint8_t* value
    cdef int64_t written = 0, length
    for column in columns:
        source, starts, ends, count = column.data, column.starts, column.ends, column.length
        if count and &ends[0] == &starts[0] + 1:
            length = ends[count - 1] - starts[0]
            memcpy(out + written, &source[starts[0]], length)
            for row in range(count):
                at[row] = starts[row] - starts[0] + written
            written += length
        else:
            for row in range(count):
                if row + 16 < count:
                    prefetch(&source[starts[row + 16]])
                    prefetch(&source[ends[row + 16]])
                value, length = &source[starts[row]], ends[row] - starts[row]
                at[row] = written
                if length <= 32:
                    memcpy(out + written, value, 32)
                else:
                    memcpy(out + written, value, length)
                written += length
        at += count
    at[0] = written
    memset(out + written, 0, PADDING)
    return data, offsets


def running_offsets(const int64_t[::1] starts, const int64_t[::1] ends):
    """The offsets that the ranges would have end to end, and whether they already lie so."""
    offsets = np.empty(len(starts) + 1, np.int64)
    cdef int64_t[::1] at = offsets
    cdef bint adjacent = True
    cdef Py_ssize_t row
    at[0] = 0
    for row in range(len(starts)):
        adjacent &= starts[row] - starts[0] == at[row]
        at[row + 1] = at[row] + ends[row] - starts[row]
    return offsets, adjacent


def chain_offsets(array, list lengths):
    """Turn runs of offsets, of these lengths, into one, in place. Gives each run's first and last offset too."""
    cdef int64_t[::1] at = array
    cdef Py_ssize_t read = 0, written = 0, length, row
    cdef int64_t total = 0, shift
    cdef list firsts = [], lasts = []
    for length in lengths:
        firsts.append(at[read])
        lasts.append(at[read + length - 1])
        shift = total - at[read]
        total = at[read + length - 1] + shift
        for row in range(length):
            at[written + row] = at[read + row] + shift
        read, written = read + length, written + length - 1
    return array[:written + 1], firsts, lasts


def expand_ranges(const int64_t[::1] starts, const int64_t[::1] ends):
    indices = np.empty(total_length(starts, ends), np.int64)
    cdef int64_t[::1] out = indices
    cdef int64_t row, index, written = 0
    for row in range(len(starts)):
        for index in range(starts[row], ends[row]):
            out[written] = index
            written += 1
    return indices


def positions_by_tag(const uint8_t[::1] tags):
    """For each row, how many earlier rows have its tag."""
    positions = np.empty(len(tags), np.int64)
    cdef int64_t[::1] out = positions
    cdef int64_t[256] seen
    cdef Py_ssize_t row
    memset(seen, 0, sizeof(seen))
    for row in range(len(tags)):
        out[row] = seen[tags[row]]
        seen[tags[row]] += 1
    return positions


def take_objects(list values, const int64_t[::1] indices):
    cdef Py_ssize_t row
    return [values[indices[row]] for row in range(len(indices))]


def interleave(const uint8_t[::1] tags, list options):
    cdef list sources = [iter(option) for option in options]
    cdef Py_ssize_t row
    return [next(sources[tags[row]]) for row in range(len(tags))]


def cut(items, const int64_t[::1] offsets):
    cdef Py_ssize_t row
    return [items[offsets[row]:offsets[row + 1]] for row in range(len(offsets) - 1)]


def offsets_of(list values):
    offsets = np.empty(len(values) + 1, np.int64)
    cdef int64_t[::1] at = offsets
    cdef Py_ssize_t row
    at[0] = 0
    for row in range(len(values)):
        at[row + 1] = at[row] + len(values[row])
    return offsets


def common_length(list tuples):
    """The length of all the tuples, or -1."""
    cdef Py_ssize_t width = PyTuple_GET_SIZE(tuples[0])
    for value in tuples:
        if PyTuple_GET_SIZE(value) != width:
            return -1
    return width


def transpose(list tuples, Py_ssize_t width):
    cdef Py_ssize_t field
    return [[<object>PyTuple_GET_ITEM(value, field) for value in tuples] for field in range(width)]


def values_by_names(list dicts, tuple names):
    """Each dict's values, or None unless all have just these string keys, in this order."""
    cdef list rows = []
    cdef dict record
    cdef Py_ssize_t field
    for record in dicts:
        if len(record) != len(names):
            return None
        field = 0
        for key in record:
            if <PyObject*>key != PyTuple_GET_ITEM(names, field) and (type(key) is not str or key != names[field]):
                return None
            field += 1
        rows.append(tuple(record.values()))
    return rows


def fill(rows, Py_ssize_t most):
    """Up to `most` rows of an iterator, and the exception that cut them short, if one did."""
    cdef list values = []
    try:
        for value in islice(rows, most):
            values.append(value)
    except Exception as error:
        return values, error
    return values, None


cdef Py_ssize_t _size(value, int depth) except -1:
    cdef Py_ssize_t own
    if type(value) is int or type(value) is float or value is None:
        return 32
    if type(value) is str or type(value) is bytes:
        return 56 + len(value)
    if isinstance(value, np.ndarray):
        return 112 + value.nbytes
    own = 56 if type(value) is tuple or type(value) is list else getsizeof(value, 64)
    if depth == 0:
        return own
    if isinstance(value, (tuple, list)):
        return own + _sampled(value, len(value), depth - 1, 4)
    if isinstance(value, (dict, set, frozenset)):
        sample = list(islice(value.items() if isinstance(value, dict) else value, 4))
        return own + _sampled(sample, len(value), depth - 1, 4)
    state = getattr(value, "__dict__", None)
    if type(state) is dict:
        return own + _size(state, depth - 1)
    slots = getattr(type(value), "__slots__", ())
    return own + sum([_size(getattr(value, name, None), depth - 1) for name in slots if type(name) is str])


cdef Py_ssize_t _sampled(values, Py_ssize_t count, int depth, Py_ssize_t samples) except -1:
    cdef Py_ssize_t index, total = 0, held = len(values)
    samples = min(samples, held)
    for index in range(samples):
        total += 8 + _size(values[index * held // samples], depth)
    return total * count // samples if samples else 0


def estimate_size(list values):
    """The memory that `values` hold, judged from a few of them."""
    return _sampled(values, len(values), 4, 16)
