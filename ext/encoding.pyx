"""Keys of any type as bytes that are equal just when the keys are, whether those are typed or objects."""

cimport cython
from cpython.object cimport Py_TYPE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from numbers import Number

import numpy as np

cdef extern from *:
    """
    static Py_hash_t none_hash(PyObject*) { return 0xfca86420; }

    // Before Python 3.12 None hashes by its address, and so would every object with a None in it.
    static Py_hash_t portable_hash(PyObject* value) {
        hashfunc own = Py_TYPE(Py_None)->tp_hash;
        Py_TYPE(Py_None)->tp_hash = none_hash;
        Py_hash_t hash = PyObject_Hash(value);
        Py_TYPE(Py_None)->tp_hash = own;
        return hash;
    }
    """
    Py_hash_t portable_hash(object) except -1
    int __builtin_clrsbll(long long) noexcept nogil
    int Py_EnterRecursiveCall(const char*) except -1
    void Py_LeaveRecursiveCall()

cdef enum:
    PADDING = 64


@cython.final
cdef class Encoder:
    """An object with no canonical bytes is written as its hash and, if there are `surrogates`, its number in them."""

    cdef object array
    cdef uint8_t* data
    cdef Py_ssize_t size, capacity
    cdef dict surrogates
    cdef bint adding

    def __init__(self, dict surrogates, bint adding):
        self.surrogates, self.adding = surrogates, adding

    def encode(self, Reader keys, Py_ssize_t rows):
        """Data and offsets."""
        offsets = np.empty(rows + 1, np.int64)
        cdef int64_t[::1] at = offsets
        cdef Py_ssize_t row
        self.grow(rows * 24)
        for row in range(rows):
            at[row] = self.size
            keys.write(row, self)
        at[rows] = self.size
        return self.array, offsets

    cdef int grow(self, Py_ssize_t extra) except -1:
        self.capacity = 2 * self.size + extra + 16
        array = np.empty(self.capacity + PADDING, np.uint8)
        cdef uint8_t[::1] view = array
        if self.size:
            memcpy(&view[0], self.data, self.size)
        self.array, self.data = array, &view[0]
        return 0

    cdef inline int put(self, uint8_t tag, uint64_t word, int width) except -1:
        if self.size + 9 > self.capacity:
            self.grow(9)
        self.data[self.size] = tag
        memcpy(self.data + self.size + 1, &word, 8)
        self.size += 1 + width
        return 0

    cdef inline int put_integer(self, int64_t value) except -1:
        cdef int width = (71 - __builtin_clrsbll(value)) >> 3
        return self.put(INTEGER + width, value, width)

    cdef inline int put_real(self, double value) except -1:
        cdef uint64_t bits = 0
        if -9223372036854775808.0 <= value < 9223372036854775808.0 and <double><int64_t>value == value:
            return self.put_integer(<int64_t>value)
        if value != value:
            # A new object, so that it equals no other key.
            return self.put_opaque(value, 0)
        memcpy(&bits, &value, 8)
        return self.put(REAL, bits, 8)

    cdef inline int put_text(self, const uint8_t* text, Py_ssize_t length, bint is_str, bint padded) except -1:
        if is_str and length < 128:
            self.put(TEXT + length, 0, 0)
        else:
            self.put(LONG_TEXT if is_str else BINARY, length, 4)
        if self.size + length > self.capacity:
            self.grow(length)
        if padded and length <= 32:
            memcpy(self.data + self.size, text, 32)
        else:
            memcpy(self.data + self.size, text, length)
        self.size += length
        return 0

    cdef inline int put_width(self, Py_ssize_t width) except -1:
        return self.put(TUPLE + width, 0, 0) if width < 64 else self.put(LONG_TUPLE, width, 4)

    cdef int put_opaque(self, value, int64_t hashed) except -1:
        self.put(OPAQUE, hashed, 8)
        if self.surrogates is None:
            return 0
        if self.adding:
            return self.put(OPAQUE, <uint32_t>self.surrogates.setdefault(value, len(self.surrogates)), 4)
        return self.put(OPAQUE, <uint32_t>self.surrogates.get(value, 0xffffffff), 4)

    cdef int put_object(self, value) except -1:
        cdef Py_ssize_t length = 0
        cdef const char* text
        if value is None:
            return self.put(NOTHING, 0, 0)
        if _compares_as(value, str) or type(value) is np.str_:
            try:
                text = PyUnicode_AsUTF8AndSize(value, &length)
            except UnicodeEncodeError:
                return self.put_opaque(value, 0)
            return self.put_text(<const uint8_t*>text, length, True, False)
        if _compares_as(value, tuple):
            self.put_width(len(value))
            Py_EnterRecursiveCall(" in a key")
            try:
                for item in value:
                    self.put_object(item)
            finally:
                Py_LeaveRecursiveCall()
            return 0
        if _compares_as(value, bytes) or type(value) is np.bytes_:
            value = bytes(value)
            return self.put_text(<const uint8_t*><const char*>value, len(value), False, False)
        if isinstance(value, (int, float, np.bool_, Number)):
            return self.put_number(value)
        return self.put_opaque(value, _hash_of(value))

    cdef int put_number(self, value) except -1:
        real = value.real if isinstance(value, (complex, np.complexfloating)) and not value.imag else value
        try:
            whole = int(real)
            if whole == real and -2**63 <= whole < 2**63:
                return self.put_integer(whole)
            if whole == real:
                real = whole
        except (ArithmeticError, TypeError, ValueError):
            pass
        if real != real:
            return self.put_real(float("nan"))
        try:
            if float(real) == real:
                return self.put_real(float(real))
        except (ArithmeticError, TypeError):
            pass
        return self.put_opaque(real, _hash_of(real))


cdef inline bint _compares_as(value, kind) except -1:
    return type(value) is kind or (isinstance(value, kind) and type(value).__eq__ is kind.__eq__)


cdef int64_t _hash_of(value) except? -1:
    """The same in every process, provided that all have one PYTHONHASHSEED."""
    cdef int64_t mixed = 0
    if isinstance(value, frozenset):
        for item in value:
            mixed ^= _hash_of(item)
        return mixed
    if isinstance(value, type):
        return portable_hash(value.__qualname__)
    if Py_TYPE(value).tp_hash == Py_TYPE(_PLAIN).tp_hash:
        # Hashed by address, which differs from run to run.
        return 0
    return portable_hash(value)


cdef object _PLAIN = object()


cdef class Reader:
    """Writes the keys of one column."""

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        return out.put(NOTHING, 0, 0)


@cython.final
cdef class Integers(Reader):
    cdef const int64_t[::1] values

    def __init__(self, values):
        self.values = values

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        return out.put_integer(self.values[row])


@cython.final
cdef class Reals(Reader):
    cdef const double[::1] values

    def __init__(self, values):
        self.values = values

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        return out.put_real(self.values[row])


@cython.final
cdef class Texts(Reader):
    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends
    cdef bint is_str

    def __init__(self, data, starts, ends, is_str):
        self.data, self.starts, self.ends, self.is_str = data, starts, ends, is_str

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        return out.put_text(&self.data[self.starts[row]], self.ends[row] - self.starts[row], self.is_str, True)


@cython.final
cdef class Tuples(Reader):
    cdef tuple fields

    def __init__(self, fields):
        self.fields = tuple(fields)

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        out.put_width(len(self.fields))
        for field in self.fields:
            (<Reader>field).write(row, out)
        return 0


@cython.final
cdef class Sequences(Reader):
    cdef Reader items
    cdef const int64_t[::1] starts, ends

    def __init__(self, items, starts, ends):
        self.items, self.starts, self.ends = items, starts, ends

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        cdef Py_ssize_t item
        out.put_width(self.ends[row] - self.starts[row])
        for item in range(self.starts[row], self.ends[row]):
            self.items.write(item, out)
        return 0


@cython.final
cdef class Options(Reader):
    cdef tuple options
    cdef const uint8_t[::1] tags
    cdef const int64_t[::1] positions

    def __init__(self, options, tags, positions):
        self.options, self.tags, self.positions = tuple(options), tags, positions

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        return (<Reader>self.options[self.tags[row]]).write(self.positions[row], out)


@cython.final
cdef class Objects(Reader):
    cdef list values

    def __init__(self, values):
        self.values = values

    cdef int write(self, Py_ssize_t row, Encoder out) except -1:
        return out.put_object(self.values[row])
