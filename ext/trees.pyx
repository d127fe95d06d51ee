"""Takes rows down decision trees."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

ctypedef fused Value:
    double
    uint8_t
    uint16_t

cdef enum:
    # Rows that descend together, so that their loads overlap and no branch depends on one row.
    ABREAST = 16
    # Rows that stay in cache while they visit every tree.
    STRETCH = 512


cdef inline void descend(
    const Value[:, :] rows, Py_ssize_t first, Py_ssize_t count, const Node *nodes, const uint8_t *goes_left,
    int32_t root, int32_t *at,
) noexcept nogil:
    cdef const Node *node
    cdef Py_ssize_t i
    cdef int32_t child, moved = 1
    cdef double value
    for i in range(count):
        at[i] = root
    while moved:
        moved = 0
        for i in range(count):
            node = nodes + at[i]
            value = rows[first + i, node.feature]
            if node.categories:
                child = node.left + (not (0 <= value < node.categories and goes_left[node.first_category + <int>value]))
            else:
                child = node.left + (value > node.threshold)
            moved |= child ^ at[i]
            at[i] = child


def find_leaves(
    const Value[:, :] rows, const Node[::1] nodes, const uint8_t[::1] goes_left, const int32_t[::1] roots,
    int32_t[:, ::1] leaves,
):
    """Sets `leaves[tree, row]`."""
    cdef Py_ssize_t tree, group, first, count
    with nogil:
        for group in range((rows.shape[0] + ABREAST - 1) // ABREAST):
            first = group * ABREAST
            count = min(<Py_ssize_t>ABREAST, rows.shape[0] - first)
            for tree in range(roots.shape[0]):
                descend(rows, first, count, &nodes[0], &goes_left[0], roots[tree], &leaves[tree, first])


def add_leaves(
    const Value[:, :] rows, const Node[::1] nodes, const uint8_t[::1] goes_left, const int32_t[::1] roots,
    const double[:, ::1] values, double[:, ::1] totals,
):
    """Adds to each row's totals the values of its leaves, tree after tree."""
    cdef int32_t[ABREAST] at
    cdef Py_ssize_t stretch, tree, first, stop, count, i, j
    with nogil:
        for stretch in range((rows.shape[0] + STRETCH - 1) // STRETCH):
            stop = min((stretch + 1) * STRETCH, rows.shape[0])
            for tree in range(roots.shape[0]):
                first = stretch * STRETCH
                while first < stop:
                    count = min(<Py_ssize_t>ABREAST, stop - first)
                    descend(rows, first, count, &nodes[0], &goes_left[0], roots[tree], at)
                    for j in range(values.shape[1]):
                        for i in range(count):
                            totals[first + i, j] += values[at[i], j]
                    first += count


def fill_bins(const double[:, ::1] rows, const int32_t[::1] features, const double[:, ::1] bounds, Bin[:, :] bins):
    """Sets `bins[i, row]` to how many of `bounds[i]` are below the row's `features[i]`.

    The bounds ascend, are a power of two in number, and end with infinity.
    """
    cdef Py_ssize_t[ABREAST] below
    cdef double[ABREAST] values
    cdef Py_ssize_t group, first, count, feature, step, i
    cdef const double *bound
    with nogil:
        for group in range((rows.shape[0] + ABREAST - 1) // ABREAST):
            first = group * ABREAST
            count = min(<Py_ssize_t>ABREAST, rows.shape[0] - first)
            for feature in range(features.shape[0]):
                bound, step = &bounds[feature, 0], bounds.shape[1] // 2
                for i in range(ABREAST):
                    below[i], values[i] = 0, rows[first + min(i, count - 1), features[feature]]
                while step:
                    for i in range(ABREAST):
                        below[i] += step & -<Py_ssize_t>(bound[below[i] + step - 1] < values[i])
                    step //= 2
                for i in range(count):
                    bins[feature, first + i] = <Bin>below[i]


def fill_stored_bins(
    const int64_t[::1] offsets, const int64_t[::1] places, const double[::1] values, const double[:, ::1] bounds,
    Bin[:, :] bins,
):
    """As `fill_bins`, for just the stored values of sparse rows, whose places are those of `bounds`."""
    cdef Py_ssize_t row, at, below, step
    with nogil:
        for row in range(offsets.shape[0] - 1):
            for at in range(offsets[row], offsets[row + 1]):
                below, step = 0, bounds.shape[1] // 2
                while step:
                    below += step & -<Py_ssize_t>(bounds[places[at], below + step - 1] < values[at])
                    step //= 2
                bins[places[at], row] = <Bin>below
