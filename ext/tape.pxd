# json.loads as a tape: the document's values in order, checked but with numbers not yet converted.
# text.pxd says what a string is.

from libc.stdint cimport int64_t

from .arena cimport Arena

cpdef enum Kind:
    NONE
    BOOL
    INT
    FLOAT
    STR
    LIST
    DICT

# A container is followed by its items; those of a DICT are keys and values in turn.
cdef struct Node:
    int64_t kind
    const char* data  # the text of a number or a string; where anything else starts in the document
    int64_t size  # the size of that text, the number of items or pairs, or a BOOL's value
    Node* following  # the next node that isn't part of this one

# Gives a status of parsing.pxd.
cdef int64_t json_parse(Arena* arena, const char* p, int64_t n, Node** root) noexcept nogil

# The value of a key in a DICT, or NULL.
cdef Node* json_get(Node* node, const char* key, int64_t m) noexcept nogil

# The items of a LIST, or the keys of a DICT, each of which its value follows. NULL if a key is repeated, or if the
# arena is full.
cdef Node** json_children(Arena* arena, Node* node) noexcept nogil
