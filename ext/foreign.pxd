# Calls from a kernel into CPython. These need the GIL.

from libc.stdint cimport int64_t

from .arena cimport Arena

# How a value is held, in two words. A text is its data and size; TEXTS is an array of those, and their number.
cpdef enum Form:
    INT
    FLOAT
    BOOL
    STR
    BYTES
    TEXTS
    OBJECT

cpdef enum Outcome:
    REPLAY = -1
    RETURNED = 0
    RETURNED_NONE = 1
    RAISED = 2  # plus the index of the exception's class

# Calls a Site with the arguments in `words`, and puts the result in the first two. Gives an Outcome.
cdef int64_t foreign_call(Arena* arena, void* site, int64_t* words) noexcept
