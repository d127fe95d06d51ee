# The Mersenne Twister of Python's `random`, a block at a time.

from libc.stdint cimport uint32_t, uint64_t

# `words` holds the 624 words of the state and, from index 640, the 624 outputs that they give.
cdef void seed(uint32_t* words, uint64_t number) noexcept nogil
cdef void temper(uint32_t* words) noexcept nogil

# Moves on to the next state, and tempers it. The last output so far is kept, at index 639.
cdef void twist(uint32_t* words) noexcept nogil

# The state that `numpy.random.seed` sets, for a number of 32 bits.
cdef void seed_by_word(uint32_t* words, uint64_t number) noexcept nogil
