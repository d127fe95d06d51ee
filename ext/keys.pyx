"""Keys to group ids, and keys to buckets.

Every key is first reduced to 12 bytes, its word: an integer, a short string or a short encoding is the word
itself; a longer key leaves 48 bits of hash there, and its bytes are compared when those match.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from encoding cimport INTEGER, LONG_TEXT, OPAQUE, REAL, TEXT

from .simd cimport prefetch

import numpy as np

cdef extern from *:
    """
    static inline uint64_t fold_multiply(uint64_t a, uint64_t b) {
        unsigned __int128 product = (unsigned __int128)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    static inline uint64_t load64(const uint8_t* at) { uint64_t word; memcpy(&word, at, 8); return word; }
    static inline uint32_t load32(const uint8_t* at) { uint32_t word; memcpy(&word, at, 4); return word; }
    """
    uint64_t fold_multiply(uint64_t, uint64_t) noexcept nogil
    uint64_t load64(const uint8_t*) noexcept nogil
    uint32_t load32(const uint8_t*) noexcept nogil
    bint likely(bint) noexcept nogil

cdef enum:
    BLOCK = 256
    CACHED_BITS = 13
    INLINE = 11
    # The top byte of a word. Zero marks an empty slot; inline bytes add their length.
    STR_WORD = 0x01
    ENCODED_WORD = 0x21
    INT_WORD = 0x40
    LONG_WORD = 0x80
    OFFSET_BITS = 40

cdef uint64_t SEED0 = 0xa0761d6478bd642fULL, SEED1 = 0xe7037ed1a0b428dbULL, SEED2 = 0x8ebc6af09c88c6e3ULL
cdef uint64_t[INLINE + 1] LOW_MASKS = [(1 << 8 * min(length, 8)) - 1 for length in range(INLINE + 1)]
cdef uint32_t[INLINE + 1] HIGH_MASKS = [(1 << 8 * max(length - 8, 0)) - 1 for length in range(INLINE + 1)]

cdef struct Slot:
    # For a long key, the low OFFSET_BITS of `low` say where the table keeps its bytes.
    uint64_t low
    uint32_t high
    int32_t id

cdef struct Words:
    uint64_t[BLOCK] low
    uint32_t[BLOCK] high
    uint64_t[BLOCK] hash
    # Of long keys only.
    const uint8_t* text[BLOCK]
    int64_t[BLOCK] length
    bint any_long


cdef inline uint64_t _hash(uint64_t low, uint32_t high) noexcept nogil:
    return fold_multiply(low ^ 0xa0761d6478bd642fULL, high ^ 0xe7037ed1a0b428dbULL) * 0x9e3779b97f4a7c15ULL


cdef inline bint _is_long(uint32_t high) noexcept nogil:
    return <int32_t>high < 0


cdef inline uint64_t _hash_bytes(const uint8_t* text, int64_t length) noexcept nogil:
    """For more than 8 bytes."""
    cdef uint64_t state = SEED2 + length
    cdef const uint8_t* end = text + length
    while end - text > 16:
        state = fold_multiply(load64(text) ^ SEED0, load64(text + 8) ^ state)
        text += 16
    return fold_multiply(load64(end - min(length, 16)) ^ SEED1, load64(end - 8) ^ state)


cdef inline bint _same_bytes(const uint8_t* a, const uint8_t* b, int64_t length) noexcept nogil:
    """For more than 8 bytes."""
    if length > 24:
        return memcmp(a, b, length) == 0
    cdef int64_t middle = (length - 8) >> 1, last = length - 8
    return not (load64(a) ^ load64(b)) | (load64(a + middle) ^ load64(b + middle)) | (
        load64(a + last) ^ load64(b + last)
    )


cdef inline void _set_integer(Words* words, int at, int64_t value) noexcept nogil:
    words.low[at], words.high[at] = value, INT_WORD << 24
    words.hash[at] = _hash(value, INT_WORD << 24)


cdef inline void _set_bytes(Words* words, int at, const uint8_t* text, int64_t length, uint32_t kind) noexcept nogil:
    cdef uint64_t low
    cdef uint32_t high
    if likely(length <= INLINE):
        low = load64(text) & LOW_MASKS[length]
        high = load32(text + 8) & HIGH_MASKS[length] | (kind + length) << 24
    else:
        low = _hash_bytes(text, length)
        high = low & 0xffffff | (LONG_WORD | kind) << 24
        low = low >> OFFSET_BITS << OFFSET_BITS
        words.text[at], words.length[at], words.any_long = text, length, True
    words.low[at], words.high[at], words.hash[at] = low, high, _hash(low, high)


cdef class Keys:
    """A column of keys, in one of the three forms that words are made from."""

    cdef readonly Py_ssize_t rows

    cdef void fill(self, Words* words, Py_ssize_t first, int count) noexcept nogil:
        pass


@cython.final
cdef class IntegerKeys(Keys):
    cdef const int64_t[::1] values

    def __init__(self, values):
        self.values, self.rows = values, len(values)

    cdef void fill(self, Words* words, Py_ssize_t first, int count) noexcept nogil:
        cdef const int64_t* values = &self.values[first]
        cdef int at
        for at in range(count):
            _set_integer(words, at, values[at])


@cython.final
cdef class StrKeys(Keys):
    cdef const uint8_t[::1] data
    cdef const int64_t[::1] starts, ends

    def __init__(self, data, starts, ends):
        self.data, self.starts, self.ends, self.rows = data, starts, ends, len(starts)

    cdef void fill(self, Words* words, Py_ssize_t first, int count) noexcept nogil:
        cdef const uint8_t* data = &self.data[0]
        cdef const int64_t* starts = &self.starts[first]
        cdef const int64_t* ends = &self.ends[first]
        cdef int at
        for at in range(count):
            _set_bytes(words, at, data + starts[at], ends[at] - starts[at], STR_WORD)


@cython.final
cdef class EncodedKeys(Keys):
    cdef const uint8_t[::1] data
    cdef const int64_t[::1] offsets

    def __init__(self, data, offsets):
        self.data, self.offsets, self.rows = data, offsets, len(offsets) - 1

    cdef void fill(self, Words* words, Py_ssize_t first, int count) noexcept nogil:
        cdef const uint8_t* key
        cdef int64_t length, spare
        cdef int at
        for at in range(count):
            key = &self.data[self.offsets[first + at]]
            length = self.offsets[first + at + 1] - self.offsets[first + at]
            # An integer or a string must come out as it does from a column of its own.
            if key[0] < REAL:
                spare = 64 - 8 * (key[0] - INTEGER)
                _set_integer(words, at, <int64_t>(load64(key + 1) << spare) >> spare)
            elif key[0] >= TEXT:
                _set_bytes(words, at, key + 1, length - 1, STR_WORD)
            elif key[0] == LONG_TEXT:
                _set_bytes(words, at, key + 5, length - 5, STR_WORD)
            else:
                _set_bytes(words, at, key, length, ENCODED_WORD)


@cython.final
cdef class Table:
    """Numbers distinct keys in the order that they come. Linear probing, at most half full."""

    cdef object array
    cdef Slot* slots
    cdef int bits
    cdef vector[uint8_t] long_keys
    cdef readonly int32_t count

    def __init__(self, int64_t expected):
        self._resize(expected + expected // 8 + (BLOCK if expected else 0))

    @property
    def nbytes(self):
        return self.array.nbytes + self.long_keys.capacity()

    cdef int _resize(self, int64_t keys) except -1:
        cdef Slot* old = self.slots
        cdef uint64_t old_size = 1ULL << self.bits if old else 0, index, to, low
        if keys >> 30:
            raise MemoryError("More than a billion keys in one table")
        _keeps_old_slots = self.array
        # Collisions cost a mispredicted branch each, so a table that fits in cache is kept emptier.
        self.bits = max(6, int(keys * (4 if keys < 1 << 13 else 2)).bit_length())
        self.array = np.zeros(2 << self.bits, np.uint64)
        cdef uint64_t[::1] view = self.array
        self.slots = <Slot*>&view[0]
        for index in range(old_size):
            if old[index].high:
                low = old[index].low >> OFFSET_BITS << OFFSET_BITS if _is_long(old[index].high) else old[index].low
                to = _hash(low, old[index].high) >> 64 - self.bits
                while self.slots[to].high:
                    to = to + 1 & (1ULL << self.bits) - 1
                self.slots[to] = old[index]
        return 0

    def ids(self, Keys keys, bint adding):
        """Each key's id, and the rows that brought new ones. Without `adding`, an unknown key gets -1."""
        ids, firsts = np.empty(keys.rows + 1, np.int32), np.empty(keys.rows + 1 if adding else 1, np.int64)
        cdef int32_t[::1] out = ids
        cdef int64_t[::1] new_rows = firsts
        cdef Words words
        cdef Py_ssize_t first = 0
        cdef int32_t before = self.count
        cdef int count
        while first < keys.rows:
            count = min(<Py_ssize_t>BLOCK, keys.rows - first)
            if adding and <int64_t>(self.count + count) * (4 if self.bits < 16 else 2) > 1LL << self.bits:
                self._resize(2 * (self.count + count))
            words.any_long = False
            keys.fill(&words, first, count)
            self._probe(&words, count, &out[first], &new_rows[0] - before if adding else NULL, first)
            first += count
        return ids[:keys.rows], firsts[:self.count - before]

    cdef int _probe(self, Words* words, int count, int32_t* ids, int64_t* rows_by_id, Py_ssize_t first) except -1:
        cdef Slot* slots = self.slots
        cdef Slot* slot
        cdef int at, turn, unsettled = 0, shift = 64 - self.bits
        cdef int32_t[BLOCK + 1] pending
        cdef uint64_t index, low, mask = (1ULL << self.bits) - 1
        cdef uint32_t high
        # Most keys are in their first slot. With no branch to mispredict, these loops' cache misses all overlap.
        if self.bits > CACHED_BITS:
            for at in range(count):
                prefetch(&slots[words.hash[at] >> shift])
        for at in range(count):
            slot, high = &slots[words.hash[at] >> shift], words.high[at]
            ids[at], pending[unsettled] = slot.id, at
            unsettled += (slot.low ^ words.low[at] | slot.high ^ high | high >> 31) != 0
        for turn in range(unsettled if words.any_long else 0):
            slot = &slots[words.hash[pending[turn]] >> shift]
            prefetch(self.long_keys.data() + _offset(slot) * (slot.high >> 31))
        for turn in range(unsettled):
            at = pending[turn]
            index, low, high = words.hash[at] >> shift, words.low[at], words.high[at]
            while True:
                slot = &slots[index]
                if slot.high == high:
                    if self._holds(slot, words, at) if _is_long(high) else slot.low == low:
                        ids[at] = slot.id
                        break
                elif not slot.high:
                    ids[at] = -1
                    if rows_by_id:
                        slot.low = low | self._keep(words.text[at], words.length[at]) if _is_long(high) else low
                        slot.high, slot.id = high, self.count
                        ids[at], rows_by_id[self.count] = self.count, first + at
                        self.count += 1
                    break
                index = index + 1 & mask
        return 0

    cdef inline bint _holds(self, Slot* slot, Words* words, int at) noexcept nogil:
        cdef const uint8_t* kept = self.long_keys.data() + _offset(slot)
        return (
            slot.low >> OFFSET_BITS == words.low[at] >> OFFSET_BITS
            and load32(kept) == words.length[at]
            and _same_bytes(kept + 4, words.text[at], words.length[at])
        )

    cdef uint64_t _keep(self, const uint8_t* text, uint32_t length) except? 0:
        cdef uint64_t offset = self.long_keys.size()
        self.long_keys.resize(offset + 4 + length)
        memcpy(&self.long_keys[offset], &length, 4)
        memcpy(&self.long_keys[offset + 4], text, length)
        return offset


cdef inline uint64_t _offset(Slot* slot) noexcept nogil:
    return slot.low & (1ULL << OFFSET_BITS) - 1


def buckets(Keys keys, uint32_t partitions, uint32_t fan, uint64_t salt):
    """`partition * fan + part` for each key. An integer's partition is its Python hash modulo `partitions`."""
    result = np.empty(keys.rows, np.int32)
    cdef int32_t[::1] out = result
    cdef Words words
    cdef Py_ssize_t first = 0
    cdef int at, count
    cdef uint64_t mixed, multiplier = SEED2 + 2 * salt * SEED1, inverse = <uint64_t>-1 // partitions + 1
    cdef uint32_t partition
    while first < keys.rows:
        count = min(<Py_ssize_t>BLOCK, keys.rows - first)
        keys.fill(&words, first, count)
        for at in range(count):
            mixed = fold_multiply(words.hash[at], multiplier)
            if words.high[at] != INT_WORD << 24:
                partition = (mixed >> 32) * partitions >> 32
                if words.high[at] >> 24 == ENCODED_WORD + 9:
                    partition = _if_huge_integer(words.low[at], words.high[at], partitions, partition)
            elif likely(words.low[at] >> 32 == 0):
                partition = _remainder(words.low[at], inverse, partitions)
            else:
                partition = _python_bucket(<int64_t>words.low[at], partitions)
            out[first + at] = partition * fan + (<uint64_t><uint32_t>mixed * fan >> 32)
        first += count
    return result


cdef extern from *:
    """
    // Lemire, Kaser and Kurz, "Faster remainder by direct computation".
    static inline uint32_t _remainder(uint32_t value, uint64_t inverse, uint32_t divisor) {
        return ((unsigned __int128)(inverse * value) * divisor) >> 64;
    }
    """
    uint32_t _remainder(uint32_t, uint64_t, uint32_t) noexcept nogil


cdef uint32_t _if_huge_integer(uint64_t low, uint64_t high, int64_t partitions, uint32_t otherwise) except? 0:
    """An integer beyond 64 bits is encoded as the float that equals it, or else by its hash, as any object is."""
    cdef uint64_t payload = low >> 8 | high << 56
    cdef double real = 0
    memcpy(&real, &payload, 8)
    if low & 0xff == OPAQUE:
        return _python_bucket(<int64_t>payload % partitions + partitions, partitions)
    if low & 0xff == REAL and abs(real) >= 9223372036854775808.0:
        return _python_bucket(hash(real), partitions)
    return otherwise


cdef inline uint32_t _python_bucket(int64_t value, int64_t partitions) noexcept nogil:
    cdef int64_t hashed = value % ((1LL << 61) - 1)
    cdef int64_t rest = (-2 if hashed == -1 else hashed) % partitions
    return rest + partitions if rest < 0 else rest
