from libc.stdint cimport int32_t, uint8_t, uint16_t


# As `NODE` in ml/trees/forest.py, which explains it.
cdef struct Node:
    int32_t feature
    int32_t left
    int32_t first_category
    int32_t categories
    double threshold

ctypedef fused Bin:
    uint8_t
    uint16_t
