"""The Mersenne Twister of Python's `random`, a block at a time."""

from libc.stdint cimport uint32_t, uint64_t

ctypedef void (*Loop)(uint32_t*, int) noexcept nogil

cdef extern from "widest.h" nogil:
    void run_widest(Loop loop, uint32_t* words, int limit)

cdef enum:
    WORDS = 624
    FAR = 397
    OUTPUTS = 640


cdef inline uint32_t mix(uint32_t upper, uint32_t lower, uint32_t far) noexcept nogil:
    cdef uint32_t y = upper & 0x80000000U | lower & 0x7FFFFFFFU
    return far ^ y >> 1 ^ (0U - (y & 1U)) & 0x9908B0DFU


cdef inline void temper_loop(uint32_t* words, int _width) noexcept nogil:
    cdef uint32_t y
    cdef Py_ssize_t i
    for i in range(WORDS):
        y = words[i]
        y ^= y >> 11
        y ^= y << 7 & 0x9D2C5680U
        y ^= y << 15 & 0xEFC60000U
        words[OUTPUTS + i] = y ^ y >> 18


cdef inline void twist_loop(uint32_t* words, int width) noexcept nogil:
    cdef Py_ssize_t i
    words[OUTPUTS - 1] = words[OUTPUTS + WORDS - 1]
    for i in range(WORDS - FAR):
        words[i] = mix(words[i], words[i + 1], words[i + FAR])
    for i in range(WORDS - FAR, WORDS - 1):
        words[i] = mix(words[i], words[i + 1], words[i + FAR - WORDS])
    words[WORDS - 1] = mix(words[WORDS - 1], words[0], words[FAR - 1])
    temper_loop(words, width)


cdef void seed_by_word(uint32_t* words, uint64_t number) noexcept nogil:
    cdef int i
    words[0] = number
    for i in range(1, WORDS):
        words[i] = 1812433253U * (words[i - 1] ^ words[i - 1] >> 30) + i


cdef void seed(uint32_t* words, uint64_t number) noexcept nogil:
    """The state of `Random(number)`, by the generator's own initialisation from a key of one or two words."""
    cdef uint32_t length = 2 if number >> 32 else 1, part
    cdef int i, turn
    seed_by_word(words, 19650218)
    i = 1
    for turn in range(2 * WORDS - 1):
        if turn < WORDS:
            part = turn % length
            part += <uint32_t>(number >> 32 * part)
            words[i] = (words[i] ^ (words[i - 1] ^ words[i - 1] >> 30) * 1664525U) + part
        else:
            words[i] = (words[i] ^ (words[i - 1] ^ words[i - 1] >> 30) * 1566083941U) - i
        i += 1
        if i == WORDS:
            words[0], i = words[WORDS - 1], 1
    words[0] = 0x80000000U


cdef void temper(uint32_t* words) noexcept nogil:
    temper_loop(words, 16)


cdef void twist(uint32_t* words) noexcept nogil:
    run_widest(twist_loop, words, 64)
