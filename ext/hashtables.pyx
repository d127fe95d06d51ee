"""Hash tables for kernels."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from .arena cimport Arena, allocate
from .text cimport text_is_ascii

cdef extern from "Python.h":
    ctypedef struct PyHash_FuncDef:
        Py_ssize_t (*hash)(const void*, Py_ssize_t) noexcept

    PyHash_FuncDef* PyHash_GetFuncDef()

    ctypedef struct setentry:
        void* key
        Py_ssize_t hash

    ctypedef struct PySetObject:
        Py_ssize_t fill
        Py_ssize_t mask
        setentry* table

cdef enum:
    LEAST_SLOTS = 16
    LEAST_MEMBERS = 8
    LINEAR_PROBES = 9


cdef void index_place(uint32_t* slots, int64_t mask, int64_t hash, int64_t position) noexcept nogil:
    cdef int64_t at = hash & mask
    while slots[at]:
        at = (at + 1) & mask
    slots[at] = (hash >> 31 & ~mask) | (position + 1)


cdef bint _regrow(Arena* arena, Table* table, int64_t size) noexcept nogil:
    cdef int64_t slots = LEAST_SLOTS, position, kept = 0
    while slots < 4 * table.live:
        slots *= 2
    cdef char* entries = allocate(arena, slots // 2 * size + 4 * slots) if slots <= 1 << 30 else NULL
    if entries == NULL:
        return False
    table.slots, table.mask = <uint32_t*>(entries + slots // 2 * size), slots - 1
    memset(table.slots, 0, 4 * slots)
    cdef int64_t* entry
    for position in range(table.count):
        entry = <int64_t*>(table.entries + position * size)
        if entry[0] >= 0:
            memcpy(entries + kept * size, entry, size)
            index_place(table.slots, table.mask, entry[0], kept)
            kept += 1
    table.entries, table.count = entries, kept
    return True


cdef char* table_add(Arena* arena, Table* table, int64_t hash, int64_t size) noexcept nogil:
    if 2 * table.count >= table.mask and not _regrow(arena, table, size):
        return NULL
    cdef char* entry = table.entries + table.count * size
    (<int64_t*>entry)[0] = hash
    index_place(table.slots, table.mask, hash, table.count)
    table.count += 1
    table.live += 1
    return entry


cdef bint _clear(Arena* arena, Set* target, int64_t mask) noexcept nogil:
    cdef Member* members = <Member*>allocate(arena, (mask + 1) * sizeof(Member))
    if members == NULL:
        return False
    memset(members, 0, (mask + 1) * sizeof(Member))
    target.members, target.mask, target.used, target.fill = members, mask, 0, 0
    return True


cdef Set* set_new(Arena* arena, int64_t mask) noexcept nogil:
    cdef Set* made = <Set*>allocate(arena, sizeof(Set))
    return made if made != NULL and _clear(arena, made, mask) else NULL


cdef inline Member* _probe(Set* target, int64_t hash, bint is_new) noexcept nogil:
    cdef uint64_t mask = target.mask, perturb = hash, at = perturb & mask
    cdef Member* member
    cdef Member* vacated = NULL
    cdef int step
    while True:
        for step in range(LINEAR_PROBES + 1 if at + LINEAR_PROBES <= mask else 1):
            member = target.members + at + step
            if member.item != NULL:
                if not is_new and member.hash == hash:
                    return member
            elif member.hash == 0:
                return member if vacated == NULL else vacated
            else:
                vacated = member
        perturb >>= 5
        at = (at * 5 + 1 + perturb) & mask


cdef Member* set_find(Set* target, int64_t hash) noexcept nogil:
    return _probe(target, hash, False)


cdef void _reinsert(Set* target, Set* source) noexcept nogil:
    cdef int64_t at
    for at in range(source.mask + 1):
        if source.members[at].item != NULL:
            _probe(target, source.members[at].hash, True)[0] = source.members[at]
    target.used = target.fill = source.used


cdef bint _resize(Arena* arena, Set* target, int64_t least) noexcept nogil:
    cdef Set old = target[0]
    cdef int64_t size = LEAST_MEMBERS
    while size <= least:
        size *= 2
    if size == old.mask + 1 == LEAST_MEMBERS and old.fill == old.used:
        return True
    if not _clear(arena, target, size - 1):
        return False
    _reinsert(target, &old)
    return True


cdef bint _make_room(Arena* arena, Set* target) noexcept nogil:
    return _resize(arena, target, target.used * (2 if target.used > 50000 else 4))


cdef int64_t set_insert(Arena* arena, Set* target, Member* place, int64_t hash, char* item) noexcept nogil:
    cdef bint is_fresh = place.hash == 0
    place.hash, place.item = hash, item
    target.used += 1
    target.fill += is_fresh
    return not is_fresh or target.fill * 5 < target.mask * 3 or _make_room(arena, target)


cdef int64_t set_expect(Arena* arena, Set* target, int64_t count) noexcept nogil:
    return (target.fill + count) * 5 < target.mask * 3 or _resize(arena, target, (target.used + count) * 2)


cdef int64_t set_tidy(Arena* arena, Set* target) noexcept nogil:
    return target.fill - target.used <= target.mask // 4 or _make_room(arena, target)


cdef void set_adopt(Set* target, Set* source) noexcept nogil:
    if target.mask == source.mask and source.fill == source.used:
        memcpy(target.members, source.members, (source.mask + 1) * sizeof(Member))
        target.used = target.fill = source.used
    else:
        _reinsert(target, source)


cdef int64_t hash_text(const char* p, int64_t n, int64_t is_str) noexcept:
    if is_str and not text_is_ascii(p, n):
        try:
            return hash(PyUnicode_DecodeUTF8(p, n, NULL))
        except MemoryError:
            return -1
    cdef int64_t found = PyHash_GetFuncDef().hash(p, n) if n else 0
    return -2 if found == -1 else found


cdef int64_t hash_float(double x) noexcept:
    try:
        return hash(x) if x == x else -1
    except MemoryError:
        return -1


def set_layouts(list sets):
    """For each set, a pair (mask, fill) and then its Members, with 1 for an item; and where each starts."""
    cdef PySetObject* real
    cdef vector[int64_t] words
    cdef int64_t at
    cdef list firsts = []
    for members in sets:
        if not isinstance(members, (set, frozenset)):
            raise TypeError("Expected a set")
        real = <PySetObject*>members
        firsts.append(words.size())
        words.push_back(real.mask)
        words.push_back(real.fill)
        for at in range(real.mask + 1):
            words.push_back(real.table[at].hash)
            words.push_back((real.table[at].key != NULL) & (real.table[at].hash != -1))
    return (<char*>words.data())[:8 * words.size()], firsts
