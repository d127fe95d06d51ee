# cython: infer_types=True
"""MD5, SHA-1, SHA-2 and CRC-32 of short values. cells.pxd says what a kernel takes.

One call of hashlib costs as much as ten short digests do here, where each step serves sixteen rows at once.
"""

import hashlib
import math

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .cells cimport Texts, Writer
from .simd cimport load_word, swap_bytes
from .utf8 cimport Text

ctypedef fused Word:
    uint32_t
    uint64_t

cdef enum:
    LANES = 16
    LONG = 1024  # A longer value would keep the other lanes waiting, and is left to hashlib.

cdef enum Family:
    MD5
    SHA1
    SHA256
    SHA512

# Word `i` of a lane is at `i * LANES + lane`. For the families of 32 bits, the arrays hold words of that size.
cdef struct Block:
    Family family
    uint64_t[8 * LANES] state
    uint64_t[80 * LANES] words

cdef extern from "widest.h" nogil:
    void run_widest(void (*loop)(Block*, int) noexcept nogil, Block* block, int limit)


def fraction_of_root(number, degree):
    """Its first 64 bits."""
    power, root = number << 64 * degree, int(number ** (1 / degree) * 2**64)
    for _ in range(2):
        root = ((degree - 1) * root + power // root ** (degree - 1)) // degree
    return root % 2**64


PRIMES = [n for n in range(2, 410) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1))]
cdef uint64_t[80] CUBE_ROOTS = [fraction_of_root(prime, 3) for prime in PRIMES]
cdef uint32_t[64] SINES = [int(abs(math.sin(n)) * 2**32) for n in range(1, 65)]
cdef uint32_t[4] SQUARE_ROOTS = [math.isqrt(n << 60) for n in (2, 3, 5, 10)]
cdef int[16] MD5_TURNS = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21]
SEEDS = [fraction_of_root(prime, 2) for prime in PRIMES[:16]]
COUNTING = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0, 0, 0, 0]
# The family, the bytes in a digest and in a block, and the first state.
ALGORITHMS = {
    "md5": (MD5, 16, 64, COUNTING),
    "sha1": (SHA1, 20, 64, COUNTING),
    "sha224": (SHA256, 28, 64, [seed % 2**32 for seed in SEEDS[8:]]),
    "sha256": (SHA256, 32, 64, [seed >> 32 for seed in SEEDS[:8]]),
    "sha384": (SHA512, 48, 128, SEEDS[8:]),
    "sha512": (SHA512, 64, 128, SEEDS[:8]),
}


cdef inline Word rotated(Word word, int bits) noexcept nogil:
    """To the right."""
    return word >> bits | word << (8 * sizeof(Word) - bits)


# A round makes just one new word (two in SHA-2) and renames the others. So each of these keeps a history of the new
# words, in which the state is the last few.

cdef inline void md5(uint32_t* state, const uint32_t* words) noexcept nogil:
    cdef uint32_t[68][LANES] made
    cdef uint32_t b, c, d, mixed
    cdef int step, lane, i, word
    for i in range(4):
        memcpy(made[(4 - i) & 3], state + i * LANES, sizeof(made[0]))
    for step in range(64):
        word = (step if step < 16 else 5 * step + 1 if step < 32 else 3 * step + 5 if step < 48 else 7 * step) & 15
        for lane in range(LANES):
            b, c, d = made[step + 3][lane], made[step + 2][lane], made[step + 1][lane]
            mixed = d ^ b & (c ^ d) if step < 16 else c ^ d & (b ^ c) if step < 32 else b ^ c ^ d
            mixed = made[step][lane] + (mixed if step < 48 else c ^ (b | ~d)) + SINES[step] + words[word * LANES + lane]
            made[step + 4][lane] = b + rotated(mixed, 32 - MD5_TURNS[step >> 4 << 2 | step & 3])
    for i in range(4):
        for lane in range(LANES):
            state[i * LANES + lane] += made[64 + ((4 - i) & 3)][lane]


cdef inline void sha1(uint32_t* state, uint32_t* w) noexcept nogil:
    cdef uint32_t[85][LANES] made
    cdef uint32_t b, c, d, mixed
    cdef int step, lane, i
    for i in range(16 * LANES, 80 * LANES):
        w[i] = rotated[uint32_t](w[i - 3 * LANES] ^ w[i - 8 * LANES] ^ w[i - 14 * LANES] ^ w[i - 16 * LANES], 31)
    for i in range(5):
        for lane in range(LANES):
            made[4 - i][lane] = rotated(state[i * LANES + lane], 30) if i > 1 else state[i * LANES + lane]
    for step in range(80):
        for lane in range(LANES):
            b, c, d = made[step + 3][lane], rotated(made[step + 2][lane], 2), rotated(made[step + 1][lane], 2)
            mixed = d ^ b & (c ^ d) if step < 20 else b & c | d & (b | c) if 40 <= step < 60 else b ^ c ^ d
            mixed += rotated(made[step + 4][lane], 27) + rotated(made[step][lane], 2)
            made[step + 5][lane] = mixed + SQUARE_ROOTS[step // 20] + w[step * LANES + lane]
    for i in range(5):
        for lane in range(LANES):
            state[i * LANES + lane] += rotated(made[84 - i][lane], 2) if i > 1 else made[84 - i][lane]


cdef inline Word sigma(Word x, int first, int second, int shift) noexcept nogil:
    return rotated(x, first) ^ rotated(x, second) ^ x >> shift


cdef inline Word big_sigma(Word x, int first, int second, int third) noexcept nogil:
    return rotated(x, first) ^ rotated(x, second) ^ rotated(x, third)


cdef inline void sha2(Word* state, Word* w) noexcept nogil:
    cdef bint is_wide = sizeof(Word) == 8
    cdef int steps = 80 if is_wide else 64, step, lane, i
    cdef Word[84][LANES] a, e
    cdef Word x, y, mixed
    for i in range(16 * LANES, steps * LANES):
        x, y = w[i - 15 * LANES], w[i - 2 * LANES]
        mixed = sigma(x, 1, 8, 7) + sigma(y, 19, 61, 6) if is_wide else sigma(x, 7, 18, 3) + sigma(y, 17, 19, 10)
        w[i] = w[i - 16 * LANES] + w[i - 7 * LANES] + mixed
    for i in range(4):
        memcpy(a[3 - i], state + i * LANES, sizeof(a[0]))
        memcpy(e[3 - i], state + (4 + i) * LANES, sizeof(e[0]))
    for step in range(steps):
        for lane in range(LANES):
            x, y = a[step + 3][lane], e[step + 3][lane]
            mixed = e[step][lane] + <Word>(CUBE_ROOTS[step] >> (0 if is_wide else 32)) + w[step * LANES + lane]
            mixed += big_sigma(y, 14, 18, 41) if is_wide else big_sigma(y, 6, 11, 25)
            mixed += y & e[step + 2][lane] | ~y & e[step + 1][lane]
            e[step + 4][lane] = a[step][lane] + mixed
            mixed += big_sigma(x, 28, 34, 39) if is_wide else big_sigma(x, 2, 13, 22)
            a[step + 4][lane] = mixed + (x & a[step + 2][lane] | a[step + 1][lane] & (x | a[step + 2][lane]))
    for i in range(4):
        for lane in range(LANES):
            state[i * LANES + lane] += a[steps + 3 - i][lane]
            state[(4 + i) * LANES + lane] += e[steps + 3 - i][lane]


cdef inline void compress(Block* block, int width) noexcept nogil:
    if block.family == MD5:
        md5(<uint32_t*>block.state, <uint32_t*>block.words)
    elif block.family == SHA1:
        sha1(<uint32_t*>block.state, <uint32_t*>block.words)
    elif block.family == SHA256:
        sha2(<uint32_t*>block.state, <uint32_t*>block.words)
    else:
        sha2(<uint64_t*>block.state, <uint64_t*>block.words)


cdef inline Word in_order(Family family, Word word) noexcept:
    """Only MD5 is little-endian."""
    return word if family == MD5 else swap_bytes(word) >> (64 - 8 * sizeof(Word))


cdef inline bint load(Family family, Word* words, Text value, int64_t at) noexcept:
    """The block of the padded value that starts `at` that byte. Says whether it is the last."""
    cdef Word[16] block
    cdef int64_t size = sizeof(block), rest = value.size - at
    cdef uint64_t bits = in_order[uint64_t](family, 8 * value.size)
    cdef bint is_last = rest < size - size // 8
    memset(block, 0, size)
    if rest >= 0:
        memcpy(block, value.data + at, min(rest, size))
        if rest < size:
            (<uint8_t*>block)[rest] = 0x80
    if is_last:
        memcpy(<char*>block + size - 8, &bits, 8)
    for i in range(16):
        words[i * LANES] = in_order(family, block[i])
    return is_last


cdef void digest_lanes(Family family, const Word* seed, const Text* values, char** outs, int count, int size) noexcept:
    cdef Block block
    cdef Word* state = <Word*>block.state
    cdef Word[8] result
    cdef int64_t at = 0
    cdef uint32_t waiting = (1 << count) - 1, ending
    block.family = family
    for i in range(8 * LANES):
        state[i] = seed[i // LANES]
    while waiting:
        ending = 0
        for lane in range(count):
            if waiting >> lane & 1:
                ending |= load(family, <Word*>block.words + lane, values[lane], at) << lane
        run_widest(compress, &block, 64)
        for lane in range(count):
            if ending >> lane & 1:
                for i in range(8):
                    result[i] = in_order(family, state[i * LANES + lane])
                memcpy(outs[lane], result, size)
        waiting, at = waiting ^ ending, at + 16 * sizeof(Word)


def digest(str algorithm, int64_t rows, Texts values):
    """As bytes."""
    cdef Family family
    cdef int size, count = 0
    cdef uint64_t[8] wide_seed
    cdef uint32_t[8] seed
    family, size, _, words = ALGORITHMS[algorithm]
    for i in range(8):
        wide_seed[i] = words[i]
        seed[i] = wide_seed[i]
    cdef Writer out = Writer(rows)
    cdef Text[LANES] lanes
    cdef char* outs[LANES]
    out.grow(rows * size)
    for row in range(rows):
        value = values.at(row)
        if value.size > LONG:
            whole = hashlib.new(algorithm, value.data[:value.size], usedforsecurity=False).digest()
            memcpy(out.next, <const char*>whole, size)
        else:
            lanes[count], outs[count], count = value, out.next, count + 1
        out.next += size
        out.end_value()
        if count == LANES or row == rows - 1:
            if family == SHA512:
                digest_lanes[uint64_t](family, wide_seed, lanes, outs, count, size)
            else:
                digest_lanes[uint32_t](family, seed, lanes, outs, count, size)
            count = 0
    return out.result()


# What a byte adds to the CRC when 0 to 7 others follow it.
cdef uint32_t[8][256] REMAINDERS


cdef void find_remainders() noexcept:
    cdef uint32_t remainder
    for byte in range(256):
        remainder = byte
        for bit in range(64):
            remainder = remainder >> 1 ^ 0xEDB88320U * (remainder & 1)
            REMAINDERS[bit >> 3][byte] = remainder


find_remainders()


def crc32(int64_t rows, Texts values):
    cdef int64_t[::1] out = np.empty(rows, np.int64)
    cdef uint64_t word
    cdef uint32_t crc
    cdef int64_t at, i
    for row in range(rows):
        value, crc = values.at(row), 0xFFFFFFFFU
        for at in range(0, value.size - 7, 8):
            word, crc = load_word(value.data + at) ^ crc, 0
            for i in range(8):
                crc ^= REMAINDERS[7 - i][<uint8_t>(word >> 8 * i)]
        for at in range(value.size & ~7, value.size):
            crc = crc >> 8 ^ REMAINDERS[0][<uint8_t>(crc ^ value.data[at])]
        out[row] = crc ^ 0xFFFFFFFFU
    return out.base
