# cython: infer_types=True
"""The parts of URLs, as java.net.URI finds them. cells.pxd says what a kernel takes."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

from .cells cimport Texts, Views
from .spelling cimport is_digit, lowered
from .utf8 cimport Text, decode

cpdef enum Part:
    PROTOCOL
    AUTHORITY
    USERINFO
    HOST
    PATH
    QUERY
    FILE
    REF

cpdef enum:
    ABSENT = 1
    INVALID = 2

# A part that the URL lacks is left as it was.
cdef struct Span:
    const char* start
    const char* end

# Classes of bytes.
cdef enum:
    COLON = 1
    SLASH = 2
    QUESTION = 4
    HASH = 8
    AT = 16
    BRACKET = 32
    SUSPECT = 64
    NOT_IN_NAME = 128

cdef uint8_t[256] CLASSES = [
    {":": COLON, "/": SLASH, "?": QUESTION, "#": HASH, "@": AT, "[": BRACKET, "]": BRACKET}.get(byte, 0)
    | SUSPECT * (not "!" <= byte <= "~" or byte in '"%<>\\^`{|}')
    | NOT_IN_NAME * (not (byte.isascii() and byte.isalnum() or byte == "-"))
    for byte in map(chr, range(256))
]


cdef inline const char* until(const char* p, const char* end, uint8_t classes) noexcept:
    while p < end and not CLASSES[<uint8_t>p[0]] & classes:
        p += 1
    return p


cdef inline bint is_letter(char byte) noexcept:
    return c"a" <= lowered(byte) <= c"z"


cdef inline bint is_hex(char byte) noexcept:
    return is_digit(byte) or c"a" <= lowered(byte) <= c"f"


cdef inline bint is_visible(uint32_t code) noexcept:
    """Of a character beyond ASCII."""
    return code > 0xA0 and not (0x2000 <= code <= 0x200A or code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000))


cdef bint has_legal_characters(const char* p, const char* end) noexcept:
    p = until(p, end, SUSPECT)
    while p < end:
        if p[0] == c"%":
            if end - p < 3 or not (is_hex(p[1]) and is_hex(p[2])):
                return False
        elif <uint8_t>p[0] < 0x80 or <uint8_t>p[0] >= 0xC0 and not is_visible(decode(p)):
            return False
        p = until(p + 1, end, SUSPECT)
    return True


cdef bint is_scheme(const char* p, const char* end) noexcept:
    if p == end or not is_letter(p[0]):
        return False
    while p < end and (is_letter(p[0]) or is_digit(p[0]) or p[0] in b"+-."):
        p += 1
    return p == end


cdef const char* past_ipv4(const char* p, const char* end) noexcept:
    cdef int number
    for part in range(4):
        start, number = p, 0
        while p < end and is_digit(p[0]) and number < 256:
            number, p = 10 * number + p[0] - c"0", p + 1
        if p == start or number > 255 or (part < 3) != (p < end and p[0] == c"."):
            return NULL
        p += part < 3
    return p


cdef const char* past_host(const char* start, const char* end) noexcept:
    """NULL if there is none."""
    cdef const char* p = past_ipv4(start, end)
    cdef const char* label = NULL
    if p and (p == end or p[0] == c":"):
        return p
    p = start
    if p < end and p[0] == c"[":
        p += 1
        while p < end and (is_hex(p[0]) or p[0] in b":."):
            p += 1
        return p + 1 if start + 1 < p < end and p[0] == c"]" else NULL
    while p < end and p[0] != c":":
        label, p = p, until(p, end, NOT_IN_NAME)
        if p == label or label[0] == c"-" or (p - 1)[0] == c"-":
            return NULL
        p += p < end and p[0] == c"."
    return p if label and (label == start or is_letter(label[0])) else NULL


cdef bint split_authority(const char* start, const char* end, Span* parts) noexcept:
    """One that isn't a server's, such as a name with an underscore, has no host."""
    cdef const char* at = until(start, end, AT)
    cdef const char* host = at + 1 if at < end else start
    cdef const char* stop = past_host(host, end)
    cdef const char* p = stop
    cdef int64_t port = 0
    if p and p < end and p[0] == c":":
        p += 1
        while p < end and is_digit(p[0]) and port < 1LL << 31:
            port, p = 10 * port + p[0] - c"0", p + 1
    parts[<int>AUTHORITY] = Span(start, end)
    if p != end or port >= 1LL << 31 or until(start, host, BRACKET) < host:
        return until(start, end, BRACKET) == end
    parts[<int>HOST] = Span(host, stop)
    if at < end:
        parts[<int>USERINFO] = Span(start, at)
    return True


cdef bint split(Text url, Span* parts) noexcept:
    """Says whether it is valid."""
    cdef const char* p = url.data
    cdef const char* last = p + url.size
    cdef const char* end = until(p, last, HASH)
    cdef const char* mark = until(p, end, COLON | SLASH | QUESTION)
    if not has_legal_characters(p, last) or end < last and until(end + 1, last, HASH) < last:
        return False
    if end < last:
        parts[<int>REF] = Span(end + 1, last)
    if mark < end and mark[0] == c":":
        if not is_scheme(p, mark) or mark + 1 == end:
            return False
        parts[<int>PROTOCOL], p = Span(p, mark), mark + 1
        if p[0] != c"/":  # as in mailto:
            return True
    if end - p >= 2 and p[0] == p[1] == c"/":
        mark = until(p + 2, end, SLASH | QUESTION)
        if p + 2 == last or p + 2 < mark and not split_authority(p + 2, mark, parts):
            return False
        p = mark
    mark = until(p, end, QUESTION | BRACKET)
    parts[<int>PATH], parts[<int>FILE] = Span(p, mark), Span(p, end)
    if mark < end:
        parts[<int>QUERY] = Span(mark + 1, end)
    return mark == end or mark[0] == c"?"


def parts_of(Part wanted, int64_t rows, Texts urls):
    """Also, for each row, whether the part is ABSENT or the URL is INVALID."""
    cdef Views out = Views(urls, rows)
    cdef uint8_t[::1] faults = np.empty(rows, np.uint8)
    cdef Span[8] parts
    cdef Span* part = &parts[<int>wanted]
    for row in range(rows):
        url = urls.at(row)
        part.start = NULL
        faults[row] = INVALID if not split(url, parts) else 0 if part.start else ABSENT
        if faults[row]:
            part[0] = Span(url.data, url.data)
        out.add(part.start, part.end)
    return out.result(), faults.base
