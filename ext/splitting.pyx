"""str.split and its relatives."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort

from .arena cimport Arena, commit, reserve
from .simd cimport (
    count_bits, lowest_bit, mask_between, mask_either, mask_equal, mask_first, mask_high, mask_space, rank_among16
)
from .text cimport text_count, text_find, text_length, text_rfind
from .utf8 cimport Text, char_size, decode
from .views cimport SPARE_VIEWS, add_fields, add_runs, wide_between


cdef struct Split:
    const char* p
    const char* end
    Text* out
    char separator


cdef extern from "views.h" nogil:
    void run_viewing(void (*loop)(Split*, int) noexcept nogil, Split* state, int limit)

cdef extern from "Python.h" nogil:
    bint Py_UNICODE_ISSPACE(uint32_t code)

cdef enum:
    # Up to this size, reserving for the worst case is cheaper than counting the pieces first.
    SHORT = 2048

cdef int max_width = 64


def limit_width(int width):
    """Uses vectors of at most this many bytes, so that one machine can test every variant."""
    global max_width
    max_width = width


cdef inline Text* reserve_pieces(Arena* arena, int64_t count) noexcept nogil:
    return <Text*>reserve(arena, (count + SPARE_VIEWS) * sizeof(Text))


cdef inline Text* add(Text* out, const char* start, const char* end) noexcept nogil:
    out.data = start
    out.size = end - start
    return out + 1


cdef inline Text* keep(Arena* arena, Text* pieces, Text* end, int64_t* count) noexcept nogil:
    count[0] = end - pieces
    commit(arena, <char*>end - <char*>pieces)
    return pieces


cdef uint64_t wide_spaces(const char* p, uint64_t leads, uint64_t* spill) noexcept nogil:
    """The bytes of whitespace outside ASCII. `spill` carries those that reach into the next block."""
    cdef uint64_t spaces = spill[0]
    cdef uint64_t bits
    cdef int at
    spill[0] = 0
    while leads:
        at = lowest_bit(leads)
        leads &= leads - 1
        if Py_UNICODE_ISSPACE(decode(p + at)):
            bits = mask_first(char_size(p[at]))
            spaces |= bits << at
            spill[0] = bits >> 1 >> (63 - at)
    return spaces


cdef inline uint64_t word_bytes(int width, const char* p, int64_t n, uint64_t* spill) noexcept nogil:
    cdef uint64_t valid = mask_first(n)
    cdef uint64_t spaces = wide_between(width, p, 9, 13) | wide_between(width, p, 28, 32)
    cdef uint64_t leads = (wide_between(width, p, 0xC2, 0xC2) | wide_between(width, p, 0xE1, 0xE3)) & valid
    if leads | spill[0]:
        # Kana share their first byte with the ideographic space, but not their second.
        leads &= ~wide_between(width, p, 0xE3, 0xE3) | wide_between(width, p + (n > 0), 0x80, 0x80)
        spaces |= wide_spaces(p, leads, spill)
    return valid & ~spaces


cdef int64_t most_words(const char* p, int64_t n) noexcept nogil:
    cdef int64_t at
    cdef int64_t count = 1
    for at in range(0, n, 64):
        count += count_bits(mask_space(p + at) | mask_equal(p + at, 0xC2) | mask_between(p + at, 0xE1, 0xE3))
    return count


cdef inline void find_words(Split* split, int width) noexcept nogil:
    cdef const char* p = split.p
    cdef const char* end = split.end
    cdef Text* out = split.out
    cdef uint64_t spill = 0
    cdef int64_t carry = 0
    while p <= end:
        out = add_runs(width, out, p, word_bytes(width, p, end - p, &spill), &carry)
        p += 64
    split.out = out


cdef inline void find_fields(Split* split, int width) noexcept nogil:
    cdef const char* p = split.p
    cdef const char* end = split.end
    cdef Text* out = split.out
    cdef char separator = split.separator
    cdef uint64_t valid
    cdef int64_t carry = 0
    while p <= end:
        valid = mask_first(end - p)
        out = add_fields(width, out, p, wide_between(width, p, separator, separator) & valid | valid + 1, &carry)
        p += 64
    split.out = out


cdef inline Text* keep_first(Arena* arena, Text* pieces, Split* split, int64_t most, int64_t* count) noexcept nogil:
    """Keeps the pieces, with all but the first `most` as one."""
    if <uint64_t>(split.out - pieces) > <uint64_t>most:
        split.out = add(pieces + most, pieces[most].data, split.end)
    return keep(arena, pieces, split.out, count)


cdef Text* split_whitespace(Arena* arena, const char* p, int64_t n, int64_t maxsplit, int64_t* count) noexcept nogil:
    cdef Text* pieces = reserve_pieces(arena, n // 2 + 1 if n <= SHORT else most_words(p, n))
    cdef Split split = Split(p, p + n, pieces, 0)
    if pieces == NULL:
        return NULL
    run_viewing(find_words, &split, max_width)
    return keep_first(arena, pieces, &split, maxsplit, count)


cdef Text* rsplit_whitespace(Arena* arena, const char* p, int64_t n, int64_t maxsplit, int64_t* count) noexcept nogil:
    cdef Text* pieces = split_whitespace(arena, p, n, -1, count)
    if pieces != NULL and 0 <= maxsplit < count[0]:
        pieces += count[0] - maxsplit - 1
        add(pieces, p, pieces.data + pieces.size)
        count[0] = maxsplit + 1
    return pieces


cdef Text* split_byte(
    Arena* arena, const char* p, int64_t n, int64_t byte, int64_t maxsplit, int64_t* count
) noexcept nogil:
    cdef char separator = <char>byte
    cdef Text* pieces = reserve_pieces(arena, 1 + (n if n <= SHORT else text_count(p, n, &separator, 1)))
    cdef Split split = Split(p, p + n, pieces, separator)
    if pieces == NULL:
        return NULL
    run_viewing(find_fields, &split, max_width)
    return keep_first(arena, pieces, &split, maxsplit, count)


cdef inline Text* reserve_split(Arena* arena, const char* p, int64_t n, const char* sep, int64_t m) noexcept nogil:
    if m == 0:
        return NULL
    return reserve_pieces(arena, 1 + (n if n <= SHORT else text_count(p, n, sep, m)))


cdef Text* split_text(
    Arena* arena, const char* p, int64_t n, const char* sep, int64_t m, int64_t maxsplit, int64_t* count
) noexcept nogil:
    if m == 1 and maxsplit != 1:
        return split_byte(arena, p, n, sep[0], maxsplit, count)
    cdef Text* pieces = reserve_split(arena, p, n, sep, m)
    cdef Text* out = pieces
    cdef const char* end = p + n
    cdef int64_t at
    if pieces == NULL:
        return NULL
    while out - pieces != maxsplit:
        at = text_find(p, end - p, sep, m)
        if at < 0:
            break
        out = add(out, p, p + at)
        p += at + m
    return keep(arena, pieces, add(out, p, end), count)


cdef Text* rsplit_text(
    Arena* arena, const char* p, int64_t n, const char* sep, int64_t m, int64_t maxsplit, int64_t* count
) noexcept nogil:
    cdef Text* pieces = reserve_split(arena, p, n, sep, m)
    cdef Text* out = pieces
    cdef int64_t at, i
    if pieces == NULL:
        return NULL
    while out - pieces != maxsplit:
        at = text_rfind(p, n, sep, m)
        if at < 0:
            break
        out = add(out, p + at + m, p + n)
        n = at
    keep(arena, pieces, add(out, p, p + n), count)
    for i in range(count[0] // 2):
        pieces[i], pieces[count[0] - 1 - i] = pieces[count[0] - 1 - i], pieces[i]
    return pieces


cdef inline bint ends_line(uint32_t code) noexcept nogil:
    return 10 <= code <= 13 or 28 <= code <= 30 or code == 0x85 or code == 0x2028 or code == 0x2029


cdef Text* split_lines(Arena* arena, const char* p, int64_t n, int64_t keepends, int64_t* count) noexcept nogil:
    cdef const char* end = p + n
    cdef const char* start = p
    cdef const char* after
    cdef int64_t at
    cdef int64_t most = 1
    for at in range(0, n, 64):
        most += count_bits((mask_between(p + at, 10, 30) | mask_either(p + at, 0xC2, 0xE2)) & mask_first(n - at))
    cdef Text* pieces = reserve_pieces(arena, most)
    cdef Text* out = pieces
    if pieces == NULL:
        return NULL
    while p < end:
        after = p + char_size(p[0])
        if ends_line(decode(p)):
            after += p[0] == c"\r" and after < end and after[0] == c"\n"
            out = add(out, start, after if keepends else p)
            start = after
        p = after
    if start < end:
        out = add(out, start, end)
    return keep(arena, pieces, out, count)


cdef bint comes_before(const Text& a, const Text& b) noexcept nogil:
    return decode(a.data) < decode(b.data)


cdef Text* sorted_chars(Arena* arena, const char* p, int64_t n, int64_t* count) noexcept nogil:
    cdef Text* pieces = reserve_pieces(arena, n if n <= SHORT else text_length(p, n))
    cdef Text* out = pieces
    cdef const char* end = p + n
    cdef int64_t at
    if pieces == NULL:
        return NULL
    if n <= 16 and not mask_high(p) & mask_first(n):
        for at in range(n):
            pieces[rank_among16(p, n, at)] = Text(p + at, 1)
        return keep(arena, pieces, pieces + n, count)
    while p < end:
        out = add(out, p, p + char_size(p[0]))
        p += char_size(p[0])
    sort(pieces, out, comes_before)
    return keep(arena, pieces, out, count)


cdef const char* unquote(Arena* arena, const char* p, const char* end, char delimiter, Text* field) noexcept nogil:
    """Reads a CSV field that starts with a quote, and gives its end."""
    cdef const char* quote = p
    cdef int64_t size = text_find(p + 1, end - p - 1, quote, 1)
    cdef bint inside = True
    if size >= 0 and (p + size + 2 == end or p[size + 2] == delimiter):
        field[0] = Text(p + 1, size)
        return p + size + 2
    cdef char* out = reserve(arena, end - p)
    if out == NULL:
        return NULL
    size = 0
    p += 1
    while p < end and (inside or p[0] != delimiter):
        if inside and p[0] == quote[0]:
            p += 1
            inside = p < end and p[0] == quote[0]
            if not inside:
                continue
        out[size] = p[0]
        size += 1
        p += 1
    commit(arena, size)
    field[0] = Text(out, size)
    if inside:
        return NULL
    return p


cdef Text* split_csv(
    Arena* arena, const char* p, int64_t n, int64_t delimiter, int64_t quote, int64_t* count
) noexcept nogil:
    cdef const char* end = p + n
    cdef char[8] sep = [<char>delimiter, 0, 0, 0, 0, 0, 0, 0]  # searching reads a whole word
    cdef uint64_t quotes = 0
    cdef int64_t at
    for at in range(0, n, 64):
        quotes |= mask_equal(p + at, quote) & mask_first(n - at)
        if mask_either(p + at, c"\n", c"\r") & mask_first(n - at):
            return NULL
    # The plain pieces are at least as many as the fields, which take their place.
    cdef Text* pieces = split_byte(arena, p, n, delimiter, -1, count)
    cdef Text* out = pieces
    if n == 0:
        count[0] = 0
    if pieces == NULL or not quotes:
        return pieces
    while p <= end:
        if p < end and p[0] == quote:
            p = unquote(arena, p, end, delimiter, out)
            if p == NULL:
                return NULL
        else:
            at = text_find(p, end - p, sep, 1)
            out[0] = Text(p, end - p if at < 0 else at)
            p += out.size
        out += 1
        p += 1
    count[0] = out - pieces
    return pieces
