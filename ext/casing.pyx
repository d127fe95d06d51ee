"""Changing the case of text, and the str.is* tests, by the running interpreter's Unicode database."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .arena cimport Arena, allocate
from .simd cimport flip_case, lowest_bit, mask_between, mask_equal, mask_first, mask_high
from .text cimport text_is_ascii
from .utf8 cimport char_size, decode, from_str, to_str


cdef extern from "Python.h":
    bint Py_UNICODE_ISALPHA(uint32_t code)
    bint Py_UNICODE_ISALNUM(uint32_t code)
    bint Py_UNICODE_ISDECIMAL(uint32_t code)
    bint Py_UNICODE_ISDIGIT(uint32_t code)
    bint Py_UNICODE_ISNUMERIC(uint32_t code)
    bint Py_UNICODE_ISSPACE(uint32_t code)
    bint Py_UNICODE_ISPRINTABLE(uint32_t code)
    bint Py_UNICODE_ISLOWER(uint32_t code)
    bint Py_UNICODE_ISUPPER(uint32_t code)
    bint Py_UNICODE_ISTITLE(uint32_t code)

cdef enum Conversion:
    LOWER
    UPPER
    CASEFOLD
    TITLE
    CAPITALIZE

cdef tuple METHODS = (str.lower, str.upper, str.casefold, str.title, str.capitalize)

cdef enum:
    CODES = 0x110000
    CAPITAL_SIGMA = 0x3A3
    WORD = 32  # bytes
    UNKNOWN = 0
    IRREGULAR = 1  # changes size, or depends on its neighbours

# For each character met so far, the UTF-8 bytes that it turns into. Untouched pages cost no memory.
cdef uint32_t[3][CODES] conversions


cdef uint32_t learn(Conversion conversion, const char* p) noexcept:
    cdef uint32_t packed = 0
    cdef bytes converted
    try:
        converted = METHODS[<int>conversion](to_str(p, char_size(p[0]))).encode()
    except MemoryError:
        return IRREGULAR
    if len(converted) != char_size(p[0]) or conversion == LOWER and decode(p) == CAPITAL_SIGMA:
        return IRREGULAR
    memcpy(&packed, <char*>converted, len(converted))
    return packed


cdef const char* convert_in_python(
    Arena* arena, Conversion conversion, const char* p, int64_t n, int64_t* size
) noexcept:
    try:
        return from_str(arena, METHODS[<int>conversion](to_str(p, n)), size)
    except MemoryError:
        return NULL


# For each first byte of two, the lowest and highest second byte of a character that changes. Zero until learnt.
cdef uint8_t[3][32][2] changing


cdef void learn_row(Conversion conversion, char lead) noexcept:
    cdef uint8_t* bounds = changing[<int>conversion][lead & 31]
    cdef char[4] pair = [lead, 0, 0, 0]
    cdef uint32_t entry
    cdef int second
    bounds[0] = bounds[1] = 0xFF  # which is no second byte
    for second in range(0x80, 0xC0):
        pair[1] = second
        entry = conversions[<int>conversion][decode(pair)] = learn(conversion, pair)
        if entry != <uint32_t>(<uint8_t>lead | second << 8):
            bounds[0], bounds[1] = min(bounds[0], second), second


cdef inline uint64_t changing_pairs(Conversion conversion, const char* p, int64_t n) noexcept:
    """The characters of two bytes in one block that may change. A script has few first bytes, so each takes a mask."""
    cdef uint64_t leads = mask_between(p, 0xC0, 0xDF) & mask_first(n)
    cdef uint64_t alike
    cdef uint64_t found = 0
    cdef uint8_t* bounds
    cdef char lead
    while leads:
        lead = p[lowest_bit(leads)]
        bounds = changing[<int>conversion][lead & 31]
        if bounds[0] == 0:
            learn_row(conversion, lead)
        alike = mask_equal(p, lead) & leads
        found |= alike & mask_between(p + 1, bounds[0], bounds[1])
        leads ^= alike
    return found


cdef bint convert_wide(Conversion conversion, const char* p, int64_t n, char* out) noexcept:
    """Converts the characters outside ASCII, unless one is irregular."""
    cdef uint64_t leads
    cdef uint32_t* entry
    cdef int64_t block, at
    for block in range(0, n, 64):
        leads = changing_pairs(conversion, p + block, n - block)
        # No character from U+3000 to U+9FFF, where Chinese and Japanese lie, has a case.
        leads |= mask_between(p + block, 0xE0, 0xFF) & ~mask_between(p + block, 0xE3, 0xE9) & mask_first(n - block)
        while leads:
            at = block + lowest_bit(leads)
            leads &= leads - 1
            entry = &conversions[<int>conversion][decode(p + at)]
            if entry[0] == UNKNOWN:
                entry[0] = learn(conversion, p + at)
            if entry[0] == IRREGULAR:
                return False
            if <uint8_t>p[at] < 0xE0:
                memcpy(out + at, entry, 2)
            elif <uint8_t>p[at] < 0xF0:
                memcpy(out + at, entry, 3)
            else:
                memcpy(out + at, entry, 4)
    return True


cdef inline bint convert_word(Conversion conversion, const char* p, int64_t n, char* out) noexcept:
    """Converts known characters of two bytes without the cost of masks, and says whether there are no others."""
    cdef uint32_t entry
    cdef int64_t at = 0
    while at < n:
        if <uint8_t>p[at] < 0x80:
            at += 1
            continue
        entry = conversions[<int>conversion][(p[at] & 0x1F) << 6 | p[at + 1] & 0x3F]
        if <uint8_t>p[at] >= 0xE0 or entry <= IRREGULAR:
            return False
        memcpy(out + at, &entry, 2)
        at += 2
    return True


cdef inline const char* convert(Arena* arena, Conversion conversion, const char* p, int64_t n, int64_t* size) noexcept:
    cdef char* out = allocate(arena, n)
    cdef uint64_t wide = 0
    cdef int64_t at
    if out == NULL:
        return NULL
    for at in range(0, n, 64):
        wide |= mask_high(p + at) & mask_first(n - at)
        flip_case(p + at, out + at, c"a" if conversion == UPPER else c"A")
    if wide and not (n <= WORD and convert_word(conversion, p, n, out)) and not convert_wide(conversion, p, n, out):
        return convert_in_python(arena, conversion, p, n, size)
    size[0] = n
    return out


cdef const char* text_lower(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept:
    return convert(arena, LOWER, p, n, size)


cdef const char* text_upper(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept:
    return convert(arena, UPPER, p, n, size)


cdef const char* text_casefold(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept:
    return convert(arena, CASEFOLD, p, n, size)


cdef const char* text_title(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept:
    if not text_is_ascii(p, n):
        return convert_in_python(arena, TITLE, p, n, size)
    cdef char* out = <char*>text_lower(arena, p, n, size)
    cdef bint letter
    cdef bint in_word = False
    cdef int64_t at
    if out != NULL:
        for at in range(n):
            letter = c"a" <= out[at] <= c"z"
            out[at] -= 32 * (letter and not in_word)
            in_word = letter
    return out


cdef const char* text_capitalize(Arena* arena, const char* p, int64_t n, int64_t* size) noexcept:
    if n > 0 and <uint8_t>p[0] >= 0x80:
        return convert_in_python(arena, CAPITALIZE, p, n, size)
    cdef char* out = <char*>text_lower(arena, p, n, size)
    if out != NULL and n > 0 and c"a" <= out[0] <= c"z":
        out[0] -= 32
    return out


cdef enum:
    IS_ALPHA = 1
    IS_ALNUM = 2
    IS_DECIMAL = 4
    IS_DIGIT = 8
    IS_NUMERIC = 16
    IS_SPACE = 32
    IS_PRINTABLE = 64
    IS_LOWER = 128
    IS_UPPER = 256
    IS_TITLE = 512
    IS_KNOWN = 1024

cdef unsigned short[CODES] known_classes


cdef int classify(uint32_t code) noexcept:
    known_classes[code] = (
        IS_KNOWN
        | IS_ALPHA * Py_UNICODE_ISALPHA(code)
        | IS_ALNUM * Py_UNICODE_ISALNUM(code)
        | IS_DECIMAL * Py_UNICODE_ISDECIMAL(code)
        | IS_DIGIT * Py_UNICODE_ISDIGIT(code)
        | IS_NUMERIC * Py_UNICODE_ISNUMERIC(code)
        | IS_SPACE * Py_UNICODE_ISSPACE(code)
        | IS_PRINTABLE * Py_UNICODE_ISPRINTABLE(code)
        | IS_LOWER * Py_UNICODE_ISLOWER(code)
        | IS_UPPER * Py_UNICODE_ISUPPER(code)
        | IS_TITLE * Py_UNICODE_ISTITLE(code)
    )
    return known_classes[code]


cdef inline int next_classes(const char** p) noexcept:
    cdef uint32_t code = <uint8_t>p[0][0]
    if code < 0x80:
        p[0] += 1
    elif code < 0xE0:
        code = (code & 0x1F) << 6 | p[0][1] & 0x3F
        p[0] += 2
    else:
        code = decode(p[0])
        p[0] += char_size(p[0][0])
    return known_classes[code] or classify(code)


cdef inline bint all_are(int wanted, const char* p, int64_t n) noexcept:
    cdef const char* end = p + n
    while p < end:
        if not next_classes(&p) & wanted:
            return False
    return n > 0


cdef inline bint only_case(int wanted, const char* p, int64_t n) noexcept:
    cdef const char* end = p + n
    cdef int seen = 0
    while p < end:
        seen |= next_classes(&p)
    return seen & (IS_LOWER | IS_UPPER | IS_TITLE) == wanted


cdef int64_t text_isalpha(const char* p, int64_t n) noexcept:
    return all_are(IS_ALPHA, p, n)


cdef int64_t text_isalnum(const char* p, int64_t n) noexcept:
    return all_are(IS_ALNUM, p, n)


cdef int64_t text_isdecimal(const char* p, int64_t n) noexcept:
    return all_are(IS_DECIMAL, p, n)


cdef int64_t text_isdigit(const char* p, int64_t n) noexcept:
    return all_are(IS_DIGIT, p, n)


cdef int64_t text_isnumeric(const char* p, int64_t n) noexcept:
    return all_are(IS_NUMERIC, p, n)


cdef int64_t text_isspace(const char* p, int64_t n) noexcept:
    return all_are(IS_SPACE, p, n)


cdef int64_t text_isprintable(const char* p, int64_t n) noexcept:
    return n == 0 or all_are(IS_PRINTABLE, p, n)


cdef int64_t text_islower(const char* p, int64_t n) noexcept:
    return only_case(IS_LOWER, p, n)


cdef int64_t text_isupper(const char* p, int64_t n) noexcept:
    return only_case(IS_UPPER, p, n)


cdef int64_t text_istitle(const char* p, int64_t n) noexcept:
    cdef const char* end = p + n
    cdef bint in_word = False, any_word = False
    cdef int classes
    while p < end:
        classes = next_classes(&p)
        if classes & ((IS_UPPER | IS_TITLE) if in_word else IS_LOWER):
            return False
        in_word = classes & (IS_LOWER | IS_UPPER | IS_TITLE) != 0
        any_word |= in_word
    return any_word
