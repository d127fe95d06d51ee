"""A backtracking matcher over UTF-8 that takes runs of a character set 64 bytes at a time."""

from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from .arena cimport Arena, allocate
from .simd cimport lowest_bit, mask_first
from .utf8 cimport Text, append, char_size, decode, is_continuation, previous_char, same_bytes
from .views cimport SPARE_VIEWS, add_runs, wide_between

# An instruction is an operation and four operands. A `follow` is a set that has every byte that may come next.
cpdef enum Operation:
    ACCEPT
    BYTE  # value
    LITERAL  # offset, size
    ONE  # set
    GREEDY  # set, least, most, follow
    LAZY  # the same
    POSSESSIVE  # the same
    FORK  # alternative, -, -, follow
    JUMP  # target
    SAVE  # mark
    BACKREFERENCE  # mark
    TEXT_START
    LINE_START
    TEXT_END
    LAST_LINE_END
    LINE_END
    BOUNDARY  # set, whether one is wanted, the outcome in empty text
    BACK  # characters
    ENTER  # mark: keeps the position there, and the height of the stack in the next
    CUT  # mark: returns to that position, and forgets the choices made since
    FAIL

# What a set holds outside ASCII.
cpdef enum Wide:
    NOTHING
    EVERYTHING
    SOME

cdef enum:
    UNBOUNDED = 0x7FFFFFFF
    STACK = 1 << 15
    # CPython takes over from a match that backtracks this often, as it can be interrupted.
    PATIENCE = 1 << 24
    GIVE_UP = -1


cdef struct Instruction:
    int32_t operation, a, least, most, follow


# A range of second bytes whose characters are all members, or all not. Zero until learnt.
cdef struct Row:
    uint8_t low, high
    bint is_inside


cdef struct Set:
    uint8_t[16] nibbles
    uint8_t[256] bytes  # whether a member may start with this byte
    Wide wide
    uint8_t* learnt  # by code point: 0 until asked, then 1 + membership
    PyObject* test
    Row[32] rows  # by the first byte of two


# A choice to come back to; or, if `resume` is NULL, the old value `at` of the mark numbered `bound`.
cdef struct Choice:
    const Instruction* resume
    const char* at
    int64_t bound


cdef struct Machine:
    const Instruction* code
    Set* sets
    const char* literals
    int64_t groups  # the whole match included
    int64_t first  # the set of bytes that may start a match
    int64_t leading  # a set whose unbounded repeat opens the pattern, or -1
    bint anchored
    const Instruction* run  # the repeat, if the pattern is little else: see find_runs
    int64_t words  # the set that may not touch such a run, or -1
    int max_width
    const char** marks
    Choice* stack
    Text* found
    int64_t capacity  # of `found`, in views
    # One call:
    const char* begin
    const char* end
    int64_t mode, limit, count, patience


cdef extern from "byteset.h":
    uint64_t wide_in_set(int width, const char* p, const uint8_t* nibbles) noexcept
    void run_widest(void (*loop)(Machine*, int) noexcept, Machine* state, int limit) noexcept
    int trailing_zeros(uint64_t mask) noexcept

cdef extern from "views.h":
    void run_viewing(void (*loop)(Machine*, int) noexcept, Machine* state, int limit) noexcept

cdef extern from *:
    """static uint8_t ask(PyObject *test, uint32_t code) __attribute__((noinline));
    static uint8_t ask(PyObject *test, uint32_t code) {
        PyObject *answer = PyObject_CallFunction(test, "C", code);
        if (!answer) PyErr_Clear();
        uint8_t learnt = answer ? 1 + (answer != Py_None) : 0;
        Py_XDECREF(answer);
        return learnt;
    }"""
    uint8_t ask(PyObject* test, uint32_t code) noexcept


cdef class Program:
    """A translated pattern. Each of `sets` is (its ASCII members, Wide, a function that matches one character)."""

    cdef Machine machine
    cdef readonly tuple parts
    cdef int64_t set_count

    def __cinit__(
        self, bytes code, list sets, bytes literals, *, groups, marks, first, leading, anchored, run, words, width
    ):
        cdef Machine* m = &self.machine
        cdef Set* members
        cdef uint8_t byte
        literals += bytes(64)
        self.parts = code, tuple(sets), literals
        m.code, m.literals = <const Instruction*><const char*>code, literals
        m.groups, m.first, m.leading, m.anchored, m.words, m.max_width = groups, first, leading, anchored, words, width
        if run is not None:
            m.run = m.code + <int64_t>run
        m.sets = <Set*>calloc(len(sets), sizeof(Set))
        m.marks = <const char**>calloc(marks, sizeof(char*))
        m.stack = <Choice*>calloc(STACK, sizeof(Choice))
        if m.sets == NULL or m.marks == NULL or m.stack == NULL:
            raise MemoryError
        for narrow, wide, test in sets:
            members = &m.sets[self.set_count]
            self.set_count += 1
            for byte in narrow:
                members.nibbles[byte & 15] |= 1 << (byte >> 4)
                members.bytes[byte] = True
            members.wide, members.test = wide, <PyObject*>test
            memset(&members.bytes[0xC0], wide != NOTHING, 64)
            if wide == SOME:
                members.learnt = <uint8_t*>calloc(0x110000, 1)  # untouched pages cost no memory
                if members.learnt == NULL:
                    raise MemoryError

    def __dealloc__(self):
        for i in range(self.set_count):
            free(self.machine.sets[i].learnt)
        free(self.machine.sets)
        free(self.machine.marks)
        free(self.machine.stack)
        free(self.machine.found)


cdef inline bint has(Machine* m, Set* members, const char* p) noexcept:
    if <uint8_t>p[0] < 0x80 or members.wide != SOME:
        return members.bytes[<uint8_t>p[0]]
    cdef uint8_t* learnt = &members.learnt[decode(p)]
    if learnt[0] == 0:
        learnt[0] = ask(members.test, decode(p))
        if learnt[0] == 0:
            m.patience = 0
    return learnt[0] == 2


cdef void learn_row(Machine* m, Set* members, char lead) noexcept:
    """Finds the longest range."""
    cdef Row* row = &members.rows[lead & 31]
    cdef char[2] pair = [lead, 0]
    cdef int second
    cdef Row current = Row(0x80, 0x80, False)
    for second in range(0x80, 0xC0):
        pair[1] = current.high = second
        if has(m, members, pair) != current.is_inside:
            current = Row(second, second, not current.is_inside)
        if current.high - current.low >= row.high - row.low:
            row[0] = current


cdef inline uint64_t member_bytes(int width, Machine* m, Set* members, const char* p, uint64_t* spill) noexcept:
    """Every byte of the members among 64. `spill` carries those that reach into the next block."""
    cdef uint64_t valid = mask_first(m.end - p)
    cdef uint64_t inside = wide_in_set(width, p, members.nibbles) | spill[0]
    cdef uint64_t leads = wide_between(width, p, 0xC0, 0xFF) & valid
    cdef uint64_t bits
    cdef int at
    cdef uint64_t pairs = leads & wide_between(width, p, 0xC0, 0xDF) & ~0ULL >> 1
    cdef Row* row
    cdef char lead
    spill[0] = 0
    if members.wide == NOTHING:
        return inside & valid
    while pairs:  # a script has few first bytes, so each takes a mask
        lead = p[lowest_bit(pairs)]
        row = &members.rows[lead & 31]
        if row.low == 0:
            learn_row(m, members, lead)
        bits = wide_between(width, p, lead, lead) & pairs
        pairs ^= bits
        bits &= wide_between(width, p + 1, row.low, row.high)
        leads ^= bits
        inside |= bits * 3 * row.is_inside
    while leads:
        at = lowest_bit(leads)
        leads &= leads - 1
        bits = mask_first(char_size(p[at]) * has(m, members, p + at))
        inside |= bits << at
        spill[0] = bits >> 1 >> (63 - at)
    return inside & valid


cdef inline uint64_t possible(int width, Machine* m, Set* members, const char* p) noexcept:
    """The bytes at which a member starts, and perhaps some past the end."""
    cdef uint64_t mask = wide_in_set(width, p, members.nibbles)
    cdef uint64_t leads = 0 if members.wide == NOTHING else wide_between(width, p, 0xC0, 0xFF)
    cdef uint64_t spill = 0
    if leads and members.wide == SOME:
        leads &= member_bytes(width, m, members, p, &spill)
    return mask | leads


cdef inline const char* run_end(int width, Machine* m, Set* members, const char* p) noexcept:
    cdef uint64_t inside
    cdef uint64_t spill = 0
    while True:
        inside = wide_in_set(width, p, members.nibbles)
        if members.wide == EVERYTHING:
            inside |= wide_between(width, p, 0x80, 0xFF)
        elif members.wide == SOME and wide_between(width, p, 0x80, 0xFF) & (inside + 1) & ~inside:
            inside = member_bytes(width, m, members, p, &spill)
        p += trailing_zeros(~inside)
        if p >= m.end or ~inside:
            return min(p, m.end)


cdef inline const char* take(Machine* m, Set* members, const char* p, int64_t* wanted) noexcept:
    """Passes up to `wanted` members, counting them off."""
    while wanted[0] and p < m.end and has(m, members, p):
        p += 1 if <uint8_t>p[0] < 0x80 else char_size(p[0])
        wanted[0] -= 1
    return p


cdef inline bint may_follow(Machine* m, const Instruction* op, const char* p) noexcept:
    return op.follow < 0 or p == m.end or m.sets[op.follow].bytes[<uint8_t>p[0]]


cdef inline const char* attempt(int width, Machine* m, const char* p, const char* banned_end) noexcept:
    """The end of a match that starts at p, or NULL."""
    cdef const Instruction* op = m.code
    cdef const char* end = m.end
    cdef const char** marks = m.marks
    cdef const char* floor
    cdef Choice* top = m.stack
    cdef Choice* choice
    cdef Choice* kept
    cdef int64_t wanted
    cdef bint ok
    for wanted in range(1, m.groups):
        marks[2 * wanted + 1] = NULL
    while True:
        ok = True
        if op.operation == BYTE:
            ok = p < end and p[0] == op.a
            p += 1
        elif op.operation == SAVE:
            if top != m.stack:
                top[0] = Choice(NULL, marks[op.a], op.a)
                top += 1
            marks[op.a] = p
        elif op.operation == LITERAL:
            ok = end - p >= op.least and same_bytes(p, m.literals + op.a, op.least)
            p += op.least
        elif op.operation == ONE:
            ok = p < end and has(m, &m.sets[op.a], p)
            p += 1 if <uint8_t>p[0] < 0x80 else char_size(p[0])
        elif op.operation == POSSESSIVE or op.operation == GREEDY:
            wanted = op.least
            floor = p = take(m, &m.sets[op.a], p, &wanted)
            ok = wanted == 0
            if ok:
                wanted = op.most - op.least
                p = run_end(width, m, &m.sets[op.a], p) if op.most == UNBOUNDED else take(m, &m.sets[op.a], p, &wanted)
                if op.operation == GREEDY and p > floor:
                    top[0] = Choice(op, p, floor - m.begin)
                    top += 1
        elif op.operation == LAZY:
            wanted = op.least
            p = take(m, &m.sets[op.a], p, &wanted)
            ok = wanted == 0
            if ok:
                top[0] = Choice(op, p, op.most - op.least)
                top += 1
        elif op.operation == ACCEPT:
            if p != banned_end and (m.mode != FULLMATCH or p == end):
                return p
            ok = False
        elif op.operation == FORK:
            if may_follow(m, op, p):
                top[0] = Choice(op, p, 0)
                top += 1
            else:
                op = m.code + op.a - 1
        elif op.operation == JUMP:
            op = m.code + op.a - 1
        elif op.operation == BACKREFERENCE:
            wanted = marks[op.a + 1] - marks[op.a]
            ok = marks[op.a + 1] != NULL and end - p >= wanted and same_bytes(p, marks[op.a], wanted)
            if ok:
                p += wanted
        elif op.operation == TEXT_START:
            ok = p == m.begin
        elif op.operation == LINE_START:
            ok = p == m.begin or (p - 1)[0] == c"\n"
        elif op.operation == TEXT_END:
            ok = p == end
        elif op.operation == LAST_LINE_END:
            ok = p == end or p + 1 == end and p[0] == c"\n"
        elif op.operation == LINE_END:
            ok = p == end or p[0] == c"\n"
        elif op.operation == BOUNDARY:
            ok = p > m.begin and has(m, &m.sets[op.a], p + previous_char(p, 0))
            ok = (ok != (p < end and has(m, &m.sets[op.a], p))) == op.least
            if m.begin == end:
                ok = op.most
        elif op.operation == BACK:
            wanted = op.a
            while wanted and p > m.begin:
                p += previous_char(p, 0)
                wanted -= 1
            ok = wanted == 0
        elif op.operation == ENTER:
            marks[op.a], marks[op.a + 1] = p, <const char*>top
        elif op.operation == CUT:
            choice = kept = <Choice*>marks[op.a + 1]
            while choice < top:
                kept[0] = choice[0]
                kept += choice.resume == NULL
                choice += 1
            top, p = kept, marks[op.a]
        elif op.operation == FAIL:
            ok = False

        if top == m.stack + STACK:
            m.patience = 0
            return NULL
        while not ok:
            m.patience -= 1
            if top == m.stack or m.patience < 0:
                return NULL
            top -= 1
            op, p = top.resume, top.at
            if op == NULL:
                marks[top.bound] = p
            elif op.operation == FORK:
                op = m.code + op.a - 1
                ok = True
            elif op.operation == GREEDY:
                floor = m.begin + top.bound
                p -= 1
                while p > floor and (is_continuation(p[0]) or not may_follow(m, op, p)):
                    p -= 1
                top.at = p
                top += p > floor
                ok = True
            else:
                while not ok and top.bound and p < end and has(m, &m.sets[op.a], p):
                    p += 1 if <uint8_t>p[0] < 0x80 else char_size(p[0])
                    top.bound -= 1
                    ok = may_follow(m, op, p)
                top.at = p
                top += ok
        op += 1


cdef inline const char* next_start(int width, Machine* m, const char* p) noexcept:
    """The first place from p on where a match could start. Past the end if there is none."""
    cdef uint64_t starts
    cdef const Instruction* op = m.code
    cdef const char* literal
    if m.first < 0:
        return p
    while op.operation == SAVE:
        op += 1
    while p < m.end:
        starts = possible(width, m, &m.sets[m.first], p)
        if op.operation == LITERAL and m.end - p >= op.least:
            literal = m.literals + op.a + op.least - 1
            starts &= wide_between(width, p + op.least - 1, literal[0], literal[0])
        if starts:
            p += lowest_bit(starts)
            return p + (p == m.end)
        p += 64
    return m.end + 1


cdef inline bint make_room(Machine* m, int64_t views) noexcept:
    if views <= m.capacity:
        return True
    cdef Text* found = <Text*>realloc(m.found, 2 * views * sizeof(Text))
    if found == NULL:
        m.patience = 0
        return False
    m.found, m.capacity = found, 2 * views
    return True


cdef inline void keep_whole_runs(Machine* m) noexcept:
    cdef Text* kept = m.found
    cdef Text run
    cdef int64_t i, wanted
    cdef bint ok
    for i in range(m.count):
        run = kept[0] = m.found[i]
        ok = run.size >= m.run.least
        if m.run.least > 1 and m.sets[m.run.a].wide != NOTHING:
            wanted = m.run.least
            take(m, &m.sets[m.run.a], run.data, &wanted)
            ok = wanted == 0
        if m.words >= 0:
            ok &= run.data == m.begin or not has(m, &m.sets[m.words], run.data + previous_char(run.data, 0))
            ok &= run.data + run.size == m.end or not has(m, &m.sets[m.words], run.data + run.size)
        kept += ok
    m.count = kept - m.found


cdef inline void find_runs(Machine* m, int width) noexcept:
    """The matches of a pattern like [a-z]+ or \\b\\w{3,}\\b are among the runs of ones in a mask."""
    cdef const char* p = m.begin
    cdef uint64_t inside
    cdef uint64_t spill = 0
    cdef int64_t carry = 0
    while p <= m.end and make_room(m, m.count + 33 + SPARE_VIEWS):
        inside = member_bytes(width, m, &m.sets[m.run.a], p, &spill)
        m.count = add_runs(width, m.found + m.count, p, inside, &carry) - m.found
        p += 64
    if m.run.least > 1 or m.words >= 0:
        keep_whole_runs(m)


cdef inline void find_matches(Machine* m, int width) noexcept:
    cdef const char* p = m.begin
    cdef const char* banned_end = NULL
    cdef const char* last
    cdef const char* after
    cdef Text* found
    cdef int64_t group
    cdef bint fixed = m.anchored or m.mode != SEARCH
    last = m.begin if fixed else m.end
    while m.patience > 0:
        if not fixed:
            p = next_start(width, m, p)
        if p > last:
            return
        after = attempt(width, m, p, banned_end)
        if after == NULL:
            if m.leading >= 0 and not fixed:  # a later start in the same run has only fewer ways to match
                p = run_end(width, m, &m.sets[m.leading], p)
            p += char_size(p[0])
            continue
        if not make_room(m, (m.count + 1) * m.groups):
            return
        found = m.found + m.count * m.groups
        found[0] = Text(p, after - p)
        for group in range(1, m.groups):
            found[group] = Text(m.marks[2 * group], m.marks[2 * group + 1] - m.marks[2 * group])
            if m.marks[2 * group + 1] == NULL:
                found[group] = Text(NULL, 0)
        m.count += 1
        if m.count == m.limit:
            return
        banned_end = after if after == p else NULL
        p = after


cdef Machine* scan(void* program, const char* p, int64_t n, int64_t mode, int64_t limit) noexcept:
    """Leaves the matches in the machine, or gives NULL."""
    cdef Machine* m = &(<Program>program).machine
    m.begin, m.end, m.mode, m.limit, m.count, m.patience = p, p + n, mode, limit, 0, PATIENCE + 16 * n
    if m.run != NULL and limit == 0:
        run_viewing(find_runs, m, m.max_width)
    else:
        run_widest(find_matches, m, m.max_width)
    return m if m.patience > 0 and limit >= 0 else NULL


cdef int64_t regex_match(void* program, const char* p, int64_t n, int64_t mode, Text* groups) noexcept:
    cdef Machine* m = scan(program, p, n, mode, 1)
    if m == NULL:
        return GIVE_UP
    for group in range(m.count * m.groups):
        groups[group] = m.found[group]
    return m.count


cdef Text* regex_all(Arena* arena, void* program, const char* p, int64_t n, int64_t limit, int64_t* count) noexcept:
    cdef Machine* m = scan(program, p, n, SEARCH, limit)
    if m == NULL:
        return NULL
    cdef char* out = allocate(arena, m.count * m.groups * sizeof(Text))
    if out != NULL and m.count:
        memcpy(out, m.found, m.count * m.groups * sizeof(Text))
    count[0] = m.count
    return <Text*>out


cdef Text* regex_split(Arena* arena, void* program, const char* p, int64_t n, int64_t limit, int64_t* count) noexcept:
    cdef Machine* m = scan(program, p, n, SEARCH, limit)
    if m == NULL:
        return NULL
    cdef int64_t last = m.count * m.groups, at = 0
    cdef Text* out = <Text*>allocate(arena, (last + 1) * sizeof(Text))
    if out == NULL:
        return NULL
    while at < last:
        out[at] = Text(p, m.found[at].data - p)
        p = m.found[at].data + m.found[at].size
        for group in range(at + 1, at + m.groups):
            out[group] = m.found[group]
            if out[group].data == NULL:
                return NULL
        at += m.groups
    out[last] = Text(p, m.end - p)
    count[0] = last + 1
    return out


cdef const char* regex_sub(
    Arena* arena, void* program, const char* p, int64_t n, int64_t limit, Text* parts, int64_t part_count, int64_t* size
) noexcept:
    cdef Machine* m = scan(program, p, n, SEARCH, limit)
    cdef Text* found
    cdef Text part
    cdef int64_t i, k
    if m == NULL:
        return NULL
    size[0] = n
    if m.count == 0:
        return p
    for i in range(m.count):
        found = m.found + i * m.groups
        n -= found.size
        for k in range(part_count):
            n += parts[k].size if parts[k].data else found[parts[k].size].size
    cdef char* start = allocate(arena, n)
    cdef char* out = start
    if start == NULL:
        return NULL
    for i in range(m.count):
        found = m.found + i * m.groups
        out = append(out, p, found.data - p)
        p = found.data + found.size
        for k in range(part_count):
            part = parts[k] if parts[k].data else found[parts[k].size]
            if part.size:
                out = append(out, part.data, part.size)
    append(out, p, m.end - p)
    size[0] = n
    return start
