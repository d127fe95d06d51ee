"""json.loads as a tape of views."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

from .arena cimport Arena, allocate, commit, reserve
from .parsing cimport INVALID, PARSED, UNSURE
from .simd cimport lowest_bit, mask_first
from .utf8 cimport encode, same_bytes


cdef extern from "widest.h" nogil:
    uint64_t wide_between(int width, const char* p, uint8_t low, uint8_t high)
    void run_widest(void (*loop)(Reader*, int) noexcept nogil, Reader* state, int limit)

cdef enum:
    DEEPEST = 64
    LONGEST_NUMBER = 640  # CPython may refuse a longer integer
    ESCAPED = 8  # a STR until its escapes are undone
    MANY_KEYS = 256  # beyond which CPython finds repeats faster


cdef struct Reader:
    const char* p
    const char* end
    Node* out
    int64_t status
    bint any_escaped
    # Where strings stop, among the 64 bytes from `block` on.
    const char* block
    uint64_t stops


cdef inline char peek(Reader* r) noexcept nogil:
    """The next byte that isn't blank, or 0 at the end."""
    while r.p < r.end:
        if <uint8_t>r.p[0] > 32 or r.p[0] not in b" \t\n\r":
            return r.p[0]
        r.p += 1
    return 0


cdef inline bint read_string(int width, Reader* r) noexcept nogil:
    cdef const char* p = r.p + 1
    cdef uint64_t stops
    r.out.kind, r.out.data = STR, p
    while p < r.end:
        if p - r.block >= 64:
            r.block = p
            r.stops = wide_between(width, p, c'"', c'"') | wide_between(width, p, c"\\", c"\\")
            r.stops = (r.stops | wide_between(width, p, 0, 31)) & mask_first(r.end - p)
        stops = r.stops >> (p - r.block)
        if stops == 0:
            p = r.block + 64
            continue
        p += lowest_bit(stops)
        if p[0] == c'"':
            r.out.size, r.p = p - r.out.data, p + 1
            return True
        if p[0] != c"\\":
            break
        r.out.kind, r.any_escaped = ESCAPED, True
        p += 2
    return False


cdef inline const char* after_digits(const char* p, const char* end) noexcept nogil:
    while p < end and c"0" <= p[0] <= c"9":
        p += 1
    return p


cdef inline bint read_word(Reader* r, const char* word, int64_t size, Kind kind) noexcept nogil:
    if r.end - r.p < size or memcmp(r.p, word, size):
        return False
    r.out.kind, r.out.data, r.out.size = kind, r.p, size if kind == FLOAT else word[0] == c"t"
    r.p += size
    return True


cdef inline bint read_number(Reader* r) noexcept nogil:
    cdef const char* first = r.p + (r.p[0] == c"-")
    cdef const char* p = after_digits(first, r.end)
    if p == first:
        return read_word(r, b"NaN", 3, FLOAT) or read_word(r, b"Infinity", 8, FLOAT) or read_word(
            r, b"-Infinity", 9, FLOAT
        )
    if first[0] == c"0" and p > first + 1:
        return False
    r.out.kind = INT
    if p < r.end and p[0] == c".":
        first, r.out.kind = p + 1, FLOAT
        p = after_digits(first, r.end)
    if first < p < r.end and p[0] | 32 == c"e":
        first, r.out.kind = p + 1 + (p + 1 < r.end and p[1] in b"+-"), FLOAT
        p = after_digits(first, r.end)
    r.out.data, r.out.size, r.p = r.p, p - r.p, p
    if r.out.size > LONGEST_NUMBER:
        r.status = UNSURE
        return False
    return p > first


cdef inline bint read_scalar(int width, Reader* r, char lead) noexcept nogil:
    if lead == c'"':
        return read_string(width, r)
    if lead == c"t":
        return read_word(r, b"true", 4, BOOL)
    if lead == c"f":
        return read_word(r, b"false", 5, BOOL)
    if lead == c"n":
        return read_word(r, b"null", 4, NONE)
    return lead != 0 and read_number(r)


cdef inline void advance(Reader* r) noexcept nogil:
    r.out.following = r.out + 1
    r.out += 1


cdef inline void read_values(int width, Reader* r) noexcept nogil:
    cdef Node* parents[DEEPEST]
    cdef Node* parent = NULL
    cdef int depth = 0
    cdef char lead
    while True:
        if parent != NULL:
            parent.size += 1
            if parent.kind == DICT:
                if peek(r) != c'"' or not read_string(width, r) or peek(r) != c":":
                    return
                advance(r)
                r.p += 1
        lead = peek(r)
        if lead == c"{" or lead == c"[":
            if depth == DEEPEST:
                r.status = UNSURE
                return
            parents[depth] = parent
            parent = r.out
            parent.kind, parent.data, parent.size = DICT if lead == c"{" else LIST, r.p, 0
            depth += 1
            r.out += 1
            r.p += 1
            if peek(r) != lead + 2:  # the closing bracket
                continue
        elif read_scalar(width, r, lead):
            advance(r)
        else:
            return
        while True:
            lead = peek(r)
            if parent == NULL:
                r.status = PARSED if r.p == r.end else INVALID
                return
            r.p += 1
            if lead == c",":
                break
            if lead != (c"}" if parent.kind == DICT else c"]"):
                return
            parent.following = r.out
            depth -= 1
            parent = parents[depth]


cdef inline void read_document(Reader* shared, int width) noexcept nogil:
    cdef Reader r = shared[0]  # a copy can live in registers
    read_values(width, &r)
    shared[0] = r


cdef int64_t read_hex(const char* p, const char* end) noexcept nogil:
    """The code in an escape \\uXXXX, or -1."""
    cdef int64_t code = 0
    cdef int i
    if end - p < 6 or p[0] != c"\\" or p[1] != c"u":
        return -1
    for i in range(2, 6):
        if not (c"0" <= p[i] <= c"9" or c"a" <= p[i] | 32 <= c"f"):
            return -1
        code = code * 16 + (p[i] & 15) + 9 * (p[i] > c"9")
    return code


cdef int64_t unescape(Arena* arena, Node* node) noexcept nogil:
    cdef const char* names = b'"\\/bfnrt'
    cdef const char* meanings = b'"\\/\b\f\n\r\t'
    cdef const char* p = node.data
    cdef const char* end = p + node.size
    cdef char* out = allocate(arena, node.size)
    cdef int64_t code, low, i
    if out == NULL:
        return UNSURE
    node.kind, node.data = STR, out
    while p < end:
        if p[0] != c"\\":
            out[0] = p[0]
            out += 1
            p += 1
            continue
        code = read_hex(p, end)
        p += 2 if code < 0 else 6
        if code < 0:
            for i in range(8):
                if names[i] == (p - 1)[0]:
                    code = meanings[i]
            if code < 0:
                return INVALID
        elif 0xD800 <= code < 0xE000:
            low = read_hex(p, end)
            if code >= 0xDC00 or not 0xDC00 <= low < 0xE000:
                return UNSURE  # a lone surrogate has no UTF-8
            code = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF)
            p += 6
        out += encode(<uint32_t>code, out)
    node.size = out - node.data
    return PARSED


cdef int64_t json_parse(Arena* arena, const char* p, int64_t n, Node** root) noexcept nogil:
    # Every node but an unclosed container takes two bytes, with its comma.
    cdef Node* node = <Node*>reserve(arena, (n // 2 + DEEPEST + 2) * sizeof(Node))
    if node == NULL:
        return UNSURE
    cdef Reader r = Reader(p, p + n, node, INVALID, False, p - 64, 0)
    run_widest(read_document, &r, 64)
    if r.status != PARSED:
        return r.status
    commit(arena, <char*>r.out - <char*>node)
    root[0] = node
    while r.any_escaped and node < r.out and r.status == PARSED:
        if node.kind == ESCAPED:
            r.status = unescape(arena, node)
        node += 1
    return r.status


cdef Node* json_get(Node* node, const char* key, int64_t m) noexcept nogil:
    cdef Node* found = NULL
    cdef Node* end = node.following
    node += 1
    while node < end:
        if node.size == m and same_bytes(node.data, key, m):
            found = node + 1  # the last of repeated keys wins
        # A branch, unlike a load, lets the processor run ahead.
        node = node + 2 if node[1].kind < LIST else node[1].following
    return found


cdef Node** json_children(Arena* arena, Node* node) noexcept nogil:
    cdef Node** out = <Node**>allocate(arena, node.size * sizeof(Node*))
    cdef Node* child = node + 1
    cdef int64_t i, k
    if out == NULL or node.kind == DICT and node.size > MANY_KEYS:
        return NULL
    for i in range(node.size):
        out[i] = child
        if node.kind == DICT:
            for k in range(i):
                if out[k].size == child.size and same_bytes(out[k].data, child.data, child.size):
                    return NULL
            child += 1
        child = child.following
    return out
