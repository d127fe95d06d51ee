"""Keys of any type as bytes that are equal just when the keys are, whether those are typed or objects."""

cimport cython
from cpython.object cimport Py_TYPE, PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from numbers import Number

import numpy as np

from firesteel._ext.convert import total_length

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
    int Py_EnterRecursiveCall(const char*) except *  # It fails with any value but 0.
    void Py_LeaveRecursiveCall()

cdef enum:
    PADDING = 64


# Each of these returns the end of what it wrote, and may scribble on up to 32 bytes more.

cdef inline uint8_t* _tagged(uint8_t* at, uint8_t tag, uint64_t word, int width) noexcept:
    at[0] = tag
    memcpy(at + 1, &word, 8)
    return at + 1 + width


cdef inline uint8_t* _integer(uint8_t* at, int64_t value) noexcept:
    cdef int width = (71 - __builtin_clrsbll(value)) >> 3
    return _tagged(at, INTEGER + width, value, width)


cdef inline uint8_t* _real(uint8_t* at, double value) noexcept:
    cdef uint64_t bits = 0
    if -9223372036854775808.0 <= value < 9223372036854775808.0 and <double><int64_t>value == value:
        return _integer(at, <int64_t>value)
    memcpy(&bits, &value, 8)
    return _tagged(at, REAL, bits, 8)


cdef inline uint8_t* _text(uint8_t* at, const void* text, Py_ssize_t length, bint is_str, bint is_padded) noexcept:
    if is_str and length < 128:
        at = _tagged(at, TEXT + length, 0, 0)
    else:
        at = _tagged(at, LONG_TEXT if is_str else BINARY, length, 4)
    if is_padded and length <= 32:
        memcpy(at, text, 32)
    else:
        memcpy(at, text, length)
    return at + length


cdef inline uint8_t* _width(uint8_t* at, Py_ssize_t width) noexcept:
    return _tagged(at, TUPLE + width, 0, 0) if width < 64 else _tagged(at, LONG_TUPLE, width, 4)


# Classes whose instances may equal each other.
cdef enum Family:
    OTHERS
    STRS
    BYTES
    TUPLES
    NUMBERS
    COMPLEXES

cdef dict _FAMILIES = {
    str: STRS, np.str_: STRS, bytes: BYTES, np.bytes_: BYTES, tuple: TUPLES,
    int: NUMBERS, float: NUMBERS, np.bool_: NUMBERS,
}


@cython.final
cdef class _ObjectEncoder:
    cdef vector[uint8_t] data
    cdef uint8_t* at
    cdef dict surrogates
    cdef bint adding
    cdef object last_class
    cdef Family last_family

    cdef int reserve(self, Py_ssize_t extra) except -1:
        cdef Py_ssize_t size = self.at - self.data.data()
        if size + extra + PADDING > <Py_ssize_t>self.data.size():
            self.data.resize(2 * size + extra + 4096)
            self.at = self.data.data() + size
        return 0

    cdef int put_text(self, const char* text, Py_ssize_t length, bint is_str) except -1:
        self.reserve(length)
        self.at = _text(self.at, text, length, is_str, False)
        return 0

    cdef int put_opaque(self, value, int64_t hashed) except -1:
        self.at = _tagged(self.at, OPAQUE, hashed, 8)
        if self.surrogates is not None:
            known = self.surrogates
            number = known.setdefault(value, len(known)) if self.adding else known.get(value, 0xffffffff)
            self.at = _tagged(self.at, OPAQUE, <uint32_t>number, 4)
        return 0

    cdef int put_object(self, value) except -1:
        cdef Py_ssize_t length = 0
        cdef const char* text
        self.reserve(0)
        if value is None:
            self.at = _tagged(self.at, NOTHING, 0, 0)
            return 0
        if type(value) is not self.last_class:
            self.last_class, self.last_family = type(value), _family_of(type(value))
        cdef Family family = self.last_family
        if family == STRS:
            try:
                text = PyUnicode_AsUTF8AndSize(value, &length)
            except UnicodeEncodeError:
                return self.put_opaque(value, 0)
            return self.put_text(text, length, True)
        if family == TUPLES:
            self.at = _width(self.at, len(value))
            Py_EnterRecursiveCall(" in a key")
            try:
                for item in value:
                    self.put_object(item)
            finally:
                Py_LeaveRecursiveCall()
            return 0
        if family == BYTES:
            value = bytes(value)
            return self.put_text(value, len(value), False)
        if family == COMPLEXES and not value.imag:
            return self.put_number(value.real)
        if family == NUMBERS or family == COMPLEXES:
            return self.put_number(value)
        return self.put_opaque(value, _hash_of(value))

    cdef int put_number(self, real) except -1:
        try:
            whole = int(real)
            if whole == real and -2**63 <= whole < 2**63:
                self.at = _integer(self.at, whole)
                return 0
            if whole == real:
                real = whole
        except (ArithmeticError, TypeError, ValueError):
            pass
        if real != real:
            # A new object, which equals no other key.
            return self.put_opaque(float("nan"), 0)
        try:
            if float(real) == real:
                self.at = _real(self.at, float(real))
                return 0
        except (ArithmeticError, TypeError):
            pass
        return self.put_opaque(real, _hash_of(real))


cdef Family _family_of(own) except *:
    family = _FAMILIES.get(own)
    if family is not None:
        return family
    for kind in (str, tuple, bytes):
        if issubclass(own, kind) and own.__eq__ is kind.__eq__:
            return _FAMILIES[kind]
    if issubclass(own, (complex, np.complexfloating)):
        return COMPLEXES
    return NUMBERS if issubclass(own, Number) else OTHERS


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
    """Encodes the keys of one column, in at most `most_bytes` if each row is written once."""

    cdef Py_ssize_t most_bytes

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        return at

    def encode(self, Py_ssize_t rows):
        """Data and offsets."""
        data, offsets = np.empty(self.most_bytes + PADDING, np.uint8), np.empty(rows + 1, np.int64)
        cdef uint8_t[::1] out = data
        cdef int64_t[::1] starts = offsets
        cdef uint8_t* first = &out[0]
        cdef uint8_t* at = first
        cdef Py_ssize_t row
        for row in range(rows):
            starts[row] = at - first
            at = self.write(row, at)
        starts[rows] = at - first
        return data, offsets


@cython.final
cdef class Nones(Reader):
    def __init__(self, rows):
        self.most_bytes = rows

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        return _tagged(at, NOTHING, 0, 0)


@cython.final
cdef class Integers(Reader):
    cdef const int64_t[::1] values

    def __init__(self, values):
        self.values, self.most_bytes = values, 9 * len(values)

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        return _integer(at, self.values[row])


@cython.final
cdef class Reals(Reader):
    """Without NaN."""

    cdef const double[::1] values

    def __init__(self, values):
        self.values, self.most_bytes = values, 9 * len(values)

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        return _real(at, self.values[row])


@cython.final
cdef class Texts(Reader):
    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends
    cdef bint is_str

    def __init__(self, data, starts, ends, is_str):
        self.data, self.starts, self.ends, self.is_str = data, starts, ends, is_str
        self.most_bytes = 5 * len(starts) + total_length(starts, ends)

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        return _text(at, &self.data[self.starts[row]], self.ends[row] - self.starts[row], self.is_str, True)


@cython.final
cdef class Tuples(Reader):
    cdef list owned
    cdef vector[PyObject*] fields

    def __init__(self, list fields, rows):
        self.owned, self.most_bytes = fields, 5 * rows + sum([(<Reader>field).most_bytes for field in fields])
        for field in fields:
            self.fields.push_back(<PyObject*>field)

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        cdef size_t field
        at = _width(at, self.fields.size())
        for field in range(self.fields.size()):
            at = (<Reader>self.fields[field]).write(row, at)
        return at


@cython.final
cdef class Sequences(Reader):
    cdef Reader items
    cdef const int64_t[::1] offsets

    def __init__(self, Reader items, offsets):
        self.items, self.offsets, self.most_bytes = items, offsets, 5 * len(offsets) + items.most_bytes

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        cdef Py_ssize_t item
        at = _width(at, self.offsets[row + 1] - self.offsets[row])
        for item in range(self.offsets[row], self.offsets[row + 1]):
            at = self.items.write(item, at)
        return at


@cython.final
cdef class Options(Reader):
    cdef list options
    cdef const uint8_t[::1] tags
    cdef const int64_t[::1] positions

    def __init__(self, list options, tags, positions):
        self.options, self.tags, self.positions = options, tags, positions
        self.most_bytes = sum([(<Reader>option).most_bytes for option in options])

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        return (<Reader>self.options[self.tags[row]]).write(self.positions[row], at)


@cython.final
cdef class Objects(Reader):
    """An object with no canonical bytes is written as its hash and, if there are `surrogates`, its number in them.

    With `places`, row `i` is `values[places[i]]`.
    """

    cdef _ObjectEncoder encoded
    cdef const int64_t[::1] places
    cdef vector[Py_ssize_t] offsets

    def __init__(self, list values, dict surrogates, bint adding, const int64_t[::1] places=None):
        cdef Py_ssize_t row
        cdef _ObjectEncoder encoder = _ObjectEncoder()
        self.encoded, encoder.surrogates, encoder.adding = encoder, surrogates, adding
        self.offsets.push_back(0)
        for value in values:
            encoder.put_object(value)
            self.offsets.push_back(encoder.at - encoder.data.data())
        self.places, self.most_bytes = places, self.offsets.back()
        if places is not None:
            for row in range(len(places)):
                self.most_bytes += self.offsets[places[row] + 1] - self.offsets[places[row]]

    cdef uint8_t* write(self, Py_ssize_t row, uint8_t* at) noexcept:
        if self.places is not None:
            row = self.places[row]
        cdef Py_ssize_t length = self.offsets[row + 1] - self.offsets[row]
        memcpy(at, &self.encoded.data[self.offsets[row]], length)
        return at + length
