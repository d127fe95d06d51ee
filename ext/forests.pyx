"""Union-find, in which a vertex's parent is never greater than the vertex."""

from libc.stdint cimport int32_t, int64_t


def unite(int32_t[::1] parents, const int64_t[::1] lefts, const int64_t[::1] rights):
    """Rem's algorithm: climbs from both ends at once, splicing the paths together, and stops where they meet."""
    cdef Py_ssize_t edge
    cdef int32_t high, low, above
    with nogil:
        for edge in range(lefts.shape[0]):
            high, low = lefts[edge], rights[edge]
            while parents[high] != parents[low]:
                if parents[high] < parents[low]:
                    high, low = low, high
                above = parents[high]
                parents[high] = parents[low]
                high = above


def flatten(int32_t[::1] parents):
    """Makes each vertex's parent its root."""
    cdef Py_ssize_t vertex
    with nogil:
        for vertex in range(parents.shape[0]):
            parents[vertex] = parents[parents[vertex]]
