"""`repr` of typed records, straight from their columns. A tree of printers has the shape of the record type."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t
from libcpp.string cimport string

from .arena cimport ArenaOwner, arena_reset
from .building cimport print_float, print_int


cdef class Page(ArenaOwner):
    """The text so far. Its memory is kept from one use to the next."""

    cdef string text

    cdef inline int add(self, str text) except -1:
        cdef Py_ssize_t size
        cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
        self.text.append(data, size)
        return 0

    def lines(self, Printer printer, int64_t row, int64_t count, size_t enough):
        """Print a line a row, from `row` on, until there are `enough` bytes. Returns the next row and the bytes."""
        self.text.clear()
        while row < count and self.text.size() < enough:
            arena_reset(&self.arena)
            printer.show(self, row)
            self.text.push_back(b"\n")
            row += 1
        return row, <bytes>self.text


cdef class Printer:
    cdef int show(self, Page page, int64_t row) except -1:
        raise NotImplementedError


cdef class Objects(Printer):
    cdef list values

    def __init__(self, list values):
        self.values = values

    cdef int show(self, Page page, int64_t row) except -1:
        return page.add(repr(self.values[row]))


cdef class Numbers(Printer):
    """Of int64 or float64."""

    cdef object values
    cdef const int64_t[::1] words
    cdef bint is_float

    def __init__(self, values):
        self.values, self.words, self.is_float = values, values.view("int64"), values.dtype.kind == "f"

    cdef int show(self, Page page, int64_t row) except -1:
        cdef int64_t size
        cdef const char* text
        if self.is_float:
            text = print_float(&page.arena, (<const double*>&self.words[row])[0], &size)
        else:
            text = print_int(&page.arena, self.words[row], &size)
        if text == NULL:
            return page.add(repr(self.values.item(row)))
        page.text.append(text, size)
        return 0


cdef class Strings(Printer):
    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends

    def __init__(self, data, starts, ends):
        self.data, self.starts, self.ends = data, starts, ends

    cdef int show(self, Page page, int64_t row) except -1:
        cdef const uint8_t* text = &self.data[self.starts[row]]
        cdef int64_t at, size = self.ends[row] - self.starts[row]
        cdef uint8_t may_need_escapes = 0
        for at in range(size):
            may_need_escapes |= (text[at] < 32) | (text[at] > 126) | (text[at] == b"'") | (text[at] == b"\\")
        if may_need_escapes:
            return page.add(repr((<const char*>text)[:size].decode()))
        page.text.push_back(b"'")
        page.text.append(<const char*>text, size)
        page.text.push_back(b"'")
        return 0


cdef class Fields(Printer):
    """Each field after its own label, and one more label to close."""

    cdef list labels, fields

    def __init__(self, list labels, list fields):
        self.labels, self.fields = labels, fields

    cdef int show(self, Page page, int64_t row) except -1:
        cdef Py_ssize_t index, count = len(self.fields)
        for index in range(count):
            page.add(self.labels[index])
            (<Printer?>self.fields[index]).show(page, row)
        return page.add(self.labels[count])


cdef class Lists(Printer):
    cdef Printer items
    cdef const int64_t[::1] offsets

    def __init__(self, Printer items, offsets):
        self.items, self.offsets = items, offsets

    cdef int show(self, Page page, int64_t row) except -1:
        cdef int64_t item
        page.text.push_back(b"[")
        for item in range(self.offsets[row], self.offsets[row + 1]):
            if item > self.offsets[row]:
                page.text.append(<const char*>b", ", 2)
            self.items.show(page, item)
        page.text.push_back(b"]")
        return 0
