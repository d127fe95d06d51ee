"""Separated values: from lines to views of their fields, and from values to quoted fields."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

from .digits cimport read_short_float, read_short_int
from .simd cimport lowest_bit, mask_either, mask_equal, mask_first


# How a field was written.
cpdef enum:
    BARE
    QUOTED
    DOUBLED  # quoted, with doubled quotes inside
    ESCAPED  # quoted, with an escape character inside

# What is wrong with a record, as bits.
cpdef enum:
    TOO_FEW = 1
    TOO_MANY = 2
    SURPLUS = 4  # one of the fields too many isn't empty
    STRAY_QUOTE = 8
    UNCLOSED = 16

# Whether a quoted field may go on in the next line.
cpdef enum:
    NEVER
    IF_IT_FITS
    ALWAYS

cdef enum:
    INCOMPLETE = -1
    NO_BYTE = 0xFF  # UTF-8 has none
    PADDING = 64


cdef inline const char* find_either(const char* p, const char* end, uint8_t a, uint8_t b) noexcept nogil:
    cdef uint64_t found
    while p < end:
        found = mask_either(p, a, b)
        if found:
            return min(end, p + lowest_bit(found))
        p += 64
    return end


@cython.final
cdef class Fields:
    """Records found in some lines. Fields have a row for each slot, and one more for those that aren't wanted."""

    cdef readonly object starts, ends, styles, first_lines, last_lines, widths, faults
    cdef readonly int64_t count
    cdef readonly bint has_escapes
    cdef object lines
    cdef const char* text
    cdef const int64_t[::1] line_starts, line_ends
    cdef int64_t[:, ::1] start_of, end_of
    cdef uint8_t[:, ::1] style_of
    cdef int32_t[::1] first_line_of, last_line_of, width_of
    cdef uint8_t[::1] fault_of

    def __init__(self, lines, int64_t slots, int64_t capacity):
        cdef const uint8_t[::1] data = lines.data
        self.lines, self.text = lines, <const char*>&data[0]
        self.line_starts, self.line_ends = np.ascontiguousarray(lines.starts), np.ascontiguousarray(lines.ends)
        self.start_of = self.starts = np.empty((slots + 1, capacity), np.int64)
        self.end_of = self.ends = np.empty((slots + 1, capacity), np.int64)
        self.style_of = self.styles = np.zeros((slots + 1, capacity), np.uint8)
        self.first_line_of = self.first_lines = np.empty(capacity, np.int32)
        self.last_line_of = self.last_lines = np.empty(capacity, np.int32)
        self.width_of = self.widths = np.empty(capacity, np.int32)
        self.fault_of = self.faults = np.zeros(capacity, np.uint8)

    cdef inline void put(self, int64_t slot, const char* start, const char* end, uint8_t style) noexcept:
        self.start_of[slot, self.count] = start - self.text
        self.end_of[slot, self.count] = end - self.text
        self.style_of[slot, self.count] = style
        self.has_escapes |= style >= DOUBLED


cdef struct Closing:
    const char* quote  # NULL if there is none
    int64_t line
    uint8_t style


@cython.final
cdef class Tokenizer:
    """With no `escape`, reads RFC 4180, and backslashes only in a record that makes no sense without them."""

    cdef bytes separator
    cdef const char* mark
    cdef int64_t mark_size
    cdef uint8_t quote, escape, comment
    cdef bint trims_left, trims_right, skips_blank_lines
    cdef int spanning

    # Of the current call.
    cdef Fields out
    cdef const int64_t* slots
    cdef int64_t width, stop
    cdef int64_t reach  # the last line in which a closing quote was looked for
    cdef bint is_final, has_any_width

    def __init__(
        self, bytes separator, bytes quote, bytes escape, bytes comment, bint trims_left, bint trims_right,
        int spanning, bint skips_blank_lines=True,
    ):
        self.separator, self.mark, self.mark_size = separator, separator, len(separator)
        self.quote, self.escape, self.comment = [each[0] if each else NO_BYTE for each in (quote, escape, comment)]
        self.trims_left, self.trims_right, self.spanning = trims_left, trims_right, spanning
        self.skips_blank_lines = skips_blank_lines

    def split(
        self, Fields out, int64_t line, int64_t stop, const int64_t[::1] slots, bint is_final, bint has_any_width=False
    ):
        """Adds the records that start from `line` on, while there is room, and gives the line after the last.

        `slots` has one entry for each field that a record should have. Unless `is_final`, more lines may follow.
        """
        cdef const char* p
        cdef const char* end
        cdef int64_t last
        cdef bint is_simple = self.mark_size == 1 and not (self.trims_left or self.trims_right)
        self.out, self.slots, self.width, self.stop, self.is_final = out, &slots[0], slots.shape[0], stop, is_final
        self.has_any_width = has_any_width
        while line < stop and out.count < out.fault_of.shape[0]:
            p, end, last = out.text + out.line_starts[line], out.text + out.line_ends[line], line
            if not self.is_skipped(p, end):
                if not (is_simple and self.split_plain(out, p, end)):
                    last = self.split_any(line)
                    if last == INCOMPLETE:
                        break
                out.first_line_of[out.count], out.last_line_of[out.count] = line, last
                out.count += 1
            line = last + 1
        self.out = None
        return line

    cdef inline bint is_skipped(self, const char* p, const char* end) noexcept:
        if p < end and <uint8_t>p[0] == self.comment:
            return True
        return self.skips_blank_lines and self.after_blanks(p, end) == end

    cdef inline bint split_plain(self, Fields out, const char* p, const char* end) noexcept:
        """The usual line: it has no quotes, and the right number of fields."""
        cdef int64_t* starts = &out.start_of[0, out.count]
        cdef int64_t* ends = &out.end_of[0, out.count]
        cdef const int64_t* slot = self.slots
        cdef const int64_t* last_slot = slot + self.width - 1
        cdef int64_t stride = out.start_of.shape[1], at = p - out.text, start = at, stop = end - out.text, place
        cdef uint64_t live, marks
        while at < stop:
            live = mask_first(stop - at)
            if mask_equal(out.text + at, self.quote) & live:
                return False
            marks = mask_equal(out.text + at, self.mark[0]) & live
            while marks:
                if slot == last_slot:
                    return False
                place = slot[0] * stride
                starts[place] = start
                start = at + lowest_bit(marks) + 1
                ends[place] = start - 1
                marks &= marks - 1
                slot += 1
            at += 64
        starts[slot[0] * stride], ends[slot[0] * stride] = start, stop
        out.width_of[out.count] = self.width
        return slot == last_slot

    cdef int64_t split_any(self, int64_t line) noexcept:
        """Gives the record's last line."""
        cdef Fields out = self.out
        self.reach = line
        cdef int64_t last = self.read_record(line, self.escape, self.spanning != NEVER), other
        if last == INCOMPLETE or not out.fault_of[out.count]:
            return last
        if self.escape == NO_BYTE and self.has_escaped_quote(line, self.reach):
            other = self.read_record(line, c"\\", self.spanning != NEVER)
            if other == INCOMPLETE or not out.fault_of[out.count]:
                return other
            last = self.read_record(line, self.escape, self.spanning != NEVER)
        if last > line and self.spanning == IF_IT_FITS and out.fault_of[out.count] & (TOO_FEW | SURPLUS):
            return self.read_record(line, self.escape, False)
        return last

    cdef bint has_escaped_quote(self, int64_t first, int64_t last) noexcept:
        cdef const char* p = self.out.text + self.out.line_starts[first]
        cdef const char* end = self.out.text + self.out.line_ends[last]
        while True:
            p = find_either(p, end, c"\\", c"\\") + 1
            if p >= end or <uint8_t>p[0] == self.quote:
                return p < end

    cdef int64_t read_record(self, int64_t line, uint8_t escape, bint may_span) noexcept:
        cdef Fields out = self.out
        cdef const char* p = out.text + out.line_starts[line]
        cdef const char* end = out.text + out.line_ends[line]
        cdef const char* start
        cdef const char* stop
        cdef int64_t index = 0
        cdef uint8_t fault = 0, style
        cdef Closing closing
        while True:
            start, style = self.after_blanks(p, end) if self.trims_left else p, BARE
            if start < end and <uint8_t>start[0] == self.quote:
                closing = self.find_closing(start + 1, line, escape, may_span)
                self.reach = max(self.reach, closing.line)
                if closing.quote == NULL and may_span and not self.is_final:
                    return INCOMPLETE
                stop = out.text + out.line_ends[closing.line]
                p = self.after_blanks(closing.quote + 1, stop) if closing.quote else NULL
                if p and (p == stop or self.is_separator(p, stop)):
                    start, stop, end, line, style = start + 1, closing.quote, stop, closing.line, closing.style
                elif p and closing.line == line:  # As in Spark, "a"b is kept as it is.
                    p = stop = self.find_separator(p, end)
                    fault |= STRAY_QUOTE
                else:
                    start, stop, p = start + 1, end, end
                    fault |= UNCLOSED
            else:
                p = stop = self.find_separator(start, end)
                while self.trims_right and start < stop and <uint8_t>(stop - 1)[0] <= 32:
                    stop -= 1
                if start < stop and <uint8_t>(stop - 1)[0] == self.quote:
                    fault |= STRAY_QUOTE
            if index < self.width:
                out.put(self.slots[index], start, stop, style)
            else:
                fault |= TOO_MANY | SURPLUS if start < stop else TOO_MANY
            index += 1
            if p == end:
                break
            p += self.mark_size
        fault |= TOO_FEW * (index < self.width)
        out.width_of[out.count] = index
        out.fault_of[out.count] = fault & (STRAY_QUOTE | UNCLOSED) if self.has_any_width else fault
        for index in range(index, self.width):
            out.put(self.slots[index], end, end, BARE)
        return line

    cdef inline Closing find_closing(self, const char* p, int64_t line, uint8_t escape, bint may_span) noexcept:
        cdef const char* end = self.out.text + self.out.line_ends[line]
        cdef uint8_t style = QUOTED
        while True:
            p = find_either(p, end, self.quote, escape)
            if p == end:
                if not may_span or line + 1 == self.stop:
                    return Closing(NULL, line, style)
                line += 1
                p, end = self.out.text + self.out.line_starts[line], self.out.text + self.out.line_ends[line]
            elif p + 1 < end and (<uint8_t>p[1] == self.quote or p[1] == p[0]):
                style = DOUBLED if escape == NO_BYTE else ESCAPED
                p += 2
            elif <uint8_t>p[0] == self.quote:
                return Closing(p, line, style)
            else:
                p += 1

    cdef inline bint is_separator(self, const char* p, const char* end) noexcept:
        return p[0] == self.mark[0] and (
            self.mark_size == 1 or end - p >= self.mark_size and not memcmp(p, self.mark, self.mark_size)
        )

    cdef inline const char* find_separator(self, const char* p, const char* end) noexcept:
        while True:
            p = find_either(p, end, self.mark[0], self.mark[0])
            if p == end or self.is_separator(p, end):
                return p
            p += 1

    cdef inline const char* after_blanks(self, const char* p, const char* end) noexcept:
        while p < end and <uint8_t>p[0] <= 32 and not self.is_separator(p, end):
            p += 1
        return p

    def unescaped(
        self, const uint8_t[::1] data, const int64_t[:] starts, const int64_t[:] ends, const uint8_t[:] styles
    ):
        """The values of one slot's fields, as data and offsets."""
        result = np.empty(np.subtract(ends, starts).sum() + PADDING, np.uint8)
        offsets = np.zeros(len(starts) + 1, np.int64)
        cdef uint8_t[::1] out = result
        cdef int64_t[::1] bounds = offsets
        cdef int64_t row, at, size = 0
        cdef uint8_t escape
        for row in range(starts.shape[0]):
            at = starts[row]
            if styles[row] < DOUBLED:
                memcpy(&out[size], &data[at], ends[row] - at)
                size += ends[row] - at
                at = ends[row]
            escape = self.quote if styles[row] == DOUBLED else c"\\" if self.escape == NO_BYTE else self.escape
            while at < ends[row]:
                if data[at] == escape or data[at] == self.quote:
                    at += at + 1 < ends[row] and (data[at + 1] == self.quote or data[at + 1] == data[at])
                out[size] = data[at]
                size += 1
                at += 1
            bounds[row + 1] = size
        return result, offsets


def are_short_numbers(texts, bint may_have_points):
    """Whether each is empty, or a number of a few digits. For inference, which needs no values."""
    cdef const uint8_t[::1] data = texts.data
    cdef const int64_t[::1] starts = texts.starts, ends = texts.ends
    cdef const char* p
    cdef int64_t row, size, whole
    cdef double real
    for row in range(starts.shape[0]):
        p, size = <const char*>&data[starts[row]], ends[row] - starts[row]
        if not (read_short_float(p, size, &real) if may_have_points else read_short_int(p, size, &whole)) and size:
            return False
    return True


def quoted(texts, bytes specials, uint8_t quote, uint8_t escape, bint always):
    """Texts in quotes, as data and offsets, where they have any of the `specials`. None if none has."""
    cdef const uint8_t[::1] data = texts.data
    cdef const int64_t[:] starts = texts.starts, ends = texts.ends
    cdef uint8_t[256] is_special = [byte in specials for byte in range(256)]
    needs = np.zeros(len(starts), np.uint8)
    cdef uint8_t[::1] needs_quotes = needs
    cdef int64_t row, at, size = 0
    cdef uint8_t found
    for row in range(starts.shape[0]):
        found = always
        for at in range(starts[row], ends[row]):
            found |= is_special[data[at]]
        needs_quotes[row] = found
        size += (ends[row] - starts[row] + found) << found
    if not needs.any():
        return None

    result, offsets = np.empty(size + PADDING, np.uint8), np.zeros(len(starts) + 1, np.int64)
    cdef uint8_t[::1] out = result
    cdef int64_t[::1] bounds = offsets
    size = 0
    for row in range(starts.shape[0]):
        if needs_quotes[row]:
            out[size] = quote
            size += 1
            for at in range(starts[row], ends[row]):
                out[size] = escape
                size += data[at] == quote or data[at] == escape
                out[size] = data[at]
                size += 1
            out[size] = quote
            size += 1
        else:
            memcpy(&out[size], &data[starts[row]], ends[row] - starts[row])
            size += ends[row] - starts[row]
        bounds[row + 1] = size
    return result, offsets


def trimmed(texts, bint left, bint right):
    """The starts and ends of texts without their spaces and control characters."""
    cdef const uint8_t[::1] data = texts.data
    new_starts, new_ends = texts.starts.copy(), texts.ends.copy()
    cdef int64_t[::1] starts = new_starts, ends = new_ends
    cdef int64_t row
    for row in range(starts.shape[0]):
        while left and starts[row] < ends[row] and data[starts[row]] <= 32:
            starts[row] += 1
        while right and starts[row] < ends[row] and data[ends[row] - 1] <= 32:
            ends[row] -= 1
    return new_starts, new_ends
