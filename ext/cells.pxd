# How the kernels of SQL's string functions read their arguments and write their results.
#
# A kernel takes the number of rows, then a `Texts` or `Ints` for each argument. text.pxd says what a string is.

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from .text cimport text_length, text_offset
from .utf8 cimport Text, append, encode


@cython.final
cdef class Ints:
    cdef const int64_t[::1] values
    cdef int64_t varies  # all ones, or zero for a constant

    cdef inline int64_t at(self, int64_t row) noexcept:
        return self.values[row & self.varies]


@cython.final
cdef class Texts:
    cdef object column
    cdef const char* data
    cdef const int64_t[::1] starts, ends
    cdef int64_t varies
    cdef bint is_binary  # each byte counts as a character

    cdef inline Text at(self, int64_t row) noexcept:
        row &= self.varies
        return Text(self.data + self.starts[row], self.ends[row] - self.starts[row])

    cdef inline bint changes_at(self, int64_t row) noexcept:
        """False only if the row before has the same value."""
        return row == 0 or self.varies and (
            self.starts[row] != self.starts[row - 1] or self.ends[row] != self.ends[row - 1]
        )

    cdef inline int64_t length(self, Text text) noexcept:
        return text.size if self.is_binary else text_length(text.data, text.size)

    cdef inline int64_t offset(self, Text text, int64_t index) noexcept:
        """Of a character, or the nearest end."""
        if index <= 0 or index >= text.size or self.is_binary:
            return max(0, min(index, text.size))
        index = text_offset(text.data, text.size, index)
        return text.size if index < 0 else index


# Values that are parts of those of `source`.
@cython.final
cdef class Views:
    cdef Texts source
    cdef int64_t[::1] starts, ends
    cdef int64_t count

    cdef int grow(self) except -1
    cdef tuple result(self)

    cdef inline int add(self, const char* start, const char* end) except -1:
        if self.count == self.starts.shape[0]:
            self.grow()
        self.starts[self.count], self.ends[self.count] = start - self.source.data, end - self.source.data
        self.count += 1
        return 0


# New values, end to end.
@cython.final
cdef class Writer:
    cdef object data
    cdef char* first
    cdef char* next
    cdef char* end
    cdef int64_t[::1] offsets
    cdef uint8_t[::1] failed
    cdef int64_t count

    cdef int grow(self, int64_t size) except -1
    cdef tuple result(self)
    cdef object failures(self)

    cdef inline char* room(self, int64_t size) except NULL:
        """For `size` bytes, and 64 more. The caller moves `next` past what it writes."""
        if self.end - self.next < size:
            self.grow(size)
        return self.next

    cdef inline int write(self, const char* p, int64_t size) except -1:
        self.next = append(self.room(size), p, size)
        return 0

    cdef inline int put(self, char byte) except -1:
        self.room(1)[0] = byte
        self.next += 1
        return 0

    cdef inline int put_code(self, uint32_t code) except -1:
        cdef int size = encode(code, self.room(4))
        self.next += size
        return 0

    cdef inline void end_value(self) noexcept:
        self.count += 1
        self.offsets[self.count] = self.next - self.first

    cdef inline void end_or_fail(self, bint is_good) noexcept:
        """A loop that ends any value with this ends them all so, and gives the `failures` too."""
        self.failed[self.count] = not is_good
        self.end_value()
