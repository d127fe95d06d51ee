# The Mersenne Twister of Python's `random`, a block at a time.

from libc.stdint cimport uint32_t

# `words` holds the 624 words of the state, then the 624 outputs that they give.
cdef void temper(uint32_t* words) noexcept nogil

# Moves on to the next state, and tempers it.
cdef void twist(uint32_t* words) noexcept nogil
