# cython: infer_types=True
"""SQL's functions that make new text. cells.pxd says what a kernel takes."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr

from .arena cimport ArenaOwner, arena_reset
from .casing cimport text_capitalize, text_lower, text_upper
from .cells cimport Ints, Texts, Writer
from .simd cimport flip_case, mask_first, mask_high
from .text cimport text_find
from .utf8 cimport Text, append, char_size, decode, encode, to_str


cdef extern from "Python.h":
    bint Py_UNICODE_ISDECIMAL(uint32_t code)
    bint Py_UNICODE_ISLOWER(uint32_t code)
    bint Py_UNICODE_ISUPPER(uint32_t code)

cdef enum:
    DELETED = 0x110000

cdef ArenaOwner scratch = ArenaOwner(1 << 33)


cdef int write_converted(Writer out, const char* p, int64_t size) except -1:
    if p == NULL:
        raise MemoryError
    out.write(p, size)
    arena_reset(&scratch.arena)
    return 0


cdef inline bint write_ascii(Writer out, Text value, bint is_upper) except -1:
    """Changes the case of a value, unless it has other characters than ASCII's."""
    cdef char* start = out.room(value.size)
    cdef int64_t at
    for at in range(0, value.size, 64):
        if mask_high(value.data + at) & mask_first(value.size - at):
            return False
        flip_case(value.data + at, start + at, c"a" if is_upper else c"A")
    out.next += value.size
    return True


def change_case(bint is_upper, int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    cdef int64_t size
    for row in range(rows):
        value = values.at(row)
        if not write_ascii(out, value, is_upper):
            converted = (text_upper if is_upper else text_lower)(&scratch.arena, value.data, value.size, &size)
            write_converted(out, converted, size)
        out.end_value()
    return out.result()


def initcap(int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    cdef int64_t size, word
    for row in range(rows):
        rest = values.at(row)
        if write_ascii(out, rest, False):
            start = out.next - rest.size
            for at in range(rest.size):
                start[at] ^= 32 * ((<uint8_t>(start[at] - c"a") < 26) & (at == 0 or rest.data[at - 1] == c" "))
            rest.size = 0
        while rest.size:
            space = <const char*>memchr(rest.data, c" ", rest.size)
            word = space + 1 - rest.data if space else rest.size
            converted = text_capitalize(&scratch.arena, rest.data, word, &size)
            write_converted(out, converted, size)
            rest = Text(rest.data + word, rest.size - word)
        out.end_value()
    return out.result()


def concat(int64_t rows, *parts):
    cdef Writer out = Writer(rows)
    cdef Texts part
    for row in range(rows):
        for part in parts:
            value = part.at(row)
            out.write(value.data, value.size)
        out.end_value()
    return out.result()


cdef class Items:
    """Each row's values among `texts`: none, one or an array's."""

    cdef Texts texts
    cdef Ints starts, ends

    def __cinit__(self, Texts texts, Ints starts, Ints ends):
        self.texts, self.starts, self.ends = texts, starts, ends


def join(int64_t rows, Texts separators, list parts):
    cdef Writer out = Writer(rows)
    cdef Items part
    cdef int64_t gap, item
    for row in range(rows):
        separator, gap = separators.at(row), 0
        for part in parts:
            for item in range(part.starts.at(row), part.ends.at(row)):
                value = part.texts.at(item)
                out.write(separator.data, gap)
                out.write(value.data, value.size)
                gap = separator.size
        out.end_value()
    return out.result()


def replace(int64_t rows, Texts values, Texts olds, Texts news):
    cdef Writer out = Writer(rows)
    for row in range(rows):
        rest, old, new = values.at(row), olds.at(row), news.at(row)
        while old.size:
            found = text_find(rest.data, rest.size, old.data, old.size)
            if found < 0:
                break
            out.write(rest.data, found)
            out.write(new.data, new.size)
            rest = Text(rest.data + found + old.size, rest.size - found - old.size)
        out.write(rest.data, rest.size)
        out.end_value()
    return out.result()


cdef inline int write_copies(Writer out, Text value, int64_t count) except -1:
    if count > 0 and value.size:
        out.room(value.size * count)
        for _ in range(count):
            out.next = append(out.next, value.data, value.size)
    return 0


def repeat(int64_t rows, Texts values, Ints counts):
    cdef Writer out = Writer(rows)
    for row in range(rows):
        write_copies(out, values.at(row), counts.at(row))
        out.end_value()
    return out.result()


def pad(bint is_left, int64_t rows, Texts values, Ints widths, Texts pads):
    cdef Writer out = Writer(rows)
    cdef int64_t missing, step
    for row in range(rows):
        value, filler = values.at(row), pads.at(row)
        missing, step = widths.at(row) - values.length(value), pads.length(filler)
        if missing <= 0 or step == 0:
            out.write(value.data, values.offset(value, widths.at(row)))
        else:
            out.write(value.data, 0 if is_left else value.size)
            write_copies(out, filler, missing // step)
            out.write(filler.data, pads.offset(filler, missing % step))
            out.write(value.data, value.size if is_left else 0)
        out.end_value()
    return out.result()


def reverse(int64_t rows, Texts values):
    cdef Writer out = Writer(rows)
    cdef int64_t at, size
    for row in range(rows):
        value, at = values.at(row), 0
        out.next = out.room(value.size) + value.size
        while at < value.size:
            size = 1 if values.is_binary else char_size(value.data[at])
            for i in range(size):
                out.next[i - at - size] = value.data[at + i]
            at += size
        out.end_value()
    return out.result()


def of_codes(int64_t rows, Ints codes):
    cdef Writer out = Writer(rows)
    for row in range(rows):
        if codes.at(row) >= 0:
            out.put_code(codes.at(row))
        out.end_value()
    return out.result()


def translate(int64_t rows, Texts values, Texts olds, Texts news):
    cdef Writer out = Writer(rows)
    cdef uint32_t[128] narrow
    cdef uint32_t code
    cdef dict table = {}
    cdef bint has_wide = False
    for row in range(rows):
        if olds.changes_at(row) or news.changes_at(row):
            old, new = to_str(olds.at(row).data, olds.at(row).size), to_str(news.at(row).data, news.at(row).size)
            table, has_wide = {}, not old.isascii()
            for at, character in enumerate(old):
                table.setdefault(ord(character), ord(new[at]) if at < len(new) and new[at] != "\0" else DELETED)
            for code in range(128):
                narrow[code] = table.get(code, code)
        value = values.at(row)
        p, end = value.data, value.data + value.size
        while p < end:
            code = decode(p)
            p += char_size(p[0])
            code = narrow[code] if code < 128 else table.get(code, code) if has_wide else code
            if code != DELETED:
                out.put_code(code)
        out.end_value()
    return out.result()


cdef inline uint32_t masked(uint32_t code, const int64_t* masks) noexcept:
    cdef int kind = 0 if Py_UNICODE_ISUPPER(code) else 1 if Py_UNICODE_ISLOWER(code) else 3 - Py_UNICODE_ISDECIMAL(code)
    return code if masks[kind] < 0 else masks[kind]


def mask(tuple masks, int64_t rows, Texts values):
    """`masks` has the code for upper case, lower case, digits and the rest; or -1 to keep them."""
    cdef Writer out = Writer(rows)
    cdef int64_t[4] codes = masks
    cdef uint32_t[128] narrow
    cdef uint32_t code
    for code in range(128):
        narrow[code] = masked(code, codes)
    for row in range(rows):
        value = values.at(row)
        p, end, to = value.data, value.data + value.size, out.room(value.size)
        while p < end:
            code, p = decode(p), p + char_size(p[0])
            code = narrow[code] if code < 128 else masked(code, codes)
            if code >= 128:
                out.next = to
                to = out.room(end - p + 4)
            to += encode(code, to)
        out.next = to
        out.end_value()
    return out.result()


def soundex(int64_t rows, Texts values):
    # Vowels (0) part two consonants of one kind; H and W (7) don't.
    cdef const char* kinds = b"01230127022455012623017202"
    cdef Writer out = Writer(rows)
    cdef uint8_t letter
    cdef char kind, last
    cdef int count
    for row in range(rows):
        value = values.at(row)
        letter = (value.data[0] | 32) - c"a"
        if value.size == 0 or letter >= 26:
            out.write(value.data, value.size)
        else:
            code, last, count = out.room(4), kinds[letter], 1
            code[0], code[1], code[2], code[3] = c"A" + letter, c"0", c"0", c"0"
            for at in range(1, value.size):
                letter = (value.data[at] | 32) - c"a"
                kind = kinds[letter] if letter < 26 else c"0"
                if kind != c"7":
                    if kind != c"0" and kind != last and count < 4:
                        code[count], count = kind, count + 1
                    last = kind
            out.next += 4
        out.end_value()
    return out.result()
