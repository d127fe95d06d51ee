"""JSON a column at a time: many documents are parsed at once, and then taken apart level by level."""

cimport cython
from libc.stdint cimport int64_t, intptr_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from .arena cimport ArenaOwner
from .parsing cimport PARSED
from .tape cimport BOOL, DICT, LIST, NONE, Node, json_parse
from .utf8 cimport same_bytes


cdef enum:
    PADDING = 64

cdef Node NULL_NODE = Node(NONE, NULL, 0, NULL)


def parse(texts):
    """The documents' values, and where a text isn't JSON; such a value is null."""
    cdef const uint8_t[::1] data = texts.data
    cdef const int64_t[:] starts = texts.starts, ends = texts.ends
    cdef ArenaOwner owner = ArenaOwner(1 << 46)
    cdef Values roots = Values((owner, texts.data), np.empty(len(starts), np.intp))
    failed = np.zeros(len(starts), bool)
    cdef uint8_t[::1] bad = failed
    cdef Node* root = NULL
    cdef int64_t row
    for row in range(starts.shape[0]):
        bad[row] = json_parse(&owner.arena, <const char*>&data[starts[row]], ends[row] - starts[row], &root) != PARSED
        roots.nodes[row] = <intptr_t>(&NULL_NODE if bad[row] else root)
    return roots, failed


cdef inline Node* after(Node* node) noexcept nogil:
    return node + 1 if node.kind < LIST else node.following


cdef int64_t source_size(const char* start) noexcept nogil:
    """Of a container, which is known to be sound."""
    cdef const char* p = start
    cdef int64_t depth = 0
    while True:
        if p[0] == c'"':
            p += 1
            while p[0] != c'"':
                p += 1 + (p[0] == c"\\")
        depth += (p[0] == c"[" or p[0] == c"{") - (p[0] == c"]" or p[0] == c"}")
        p += 1
        if depth == 0:
            return p - start


@cython.final
cdef class Values:
    """Some values within parsed documents. Whatever is missing is null."""

    cdef object owners, addresses
    cdef intptr_t[::1] nodes

    def __init__(self, owners, addresses):
        self.owners, self.addresses, self.nodes = owners, addresses, addresses

    def __len__(self):
        return self.nodes.shape[0]

    cdef inline Node* at(self, int64_t row) noexcept:
        return <Node*>self.nodes[row]

    def take(self, rows):
        """`rows` is a slice, a mask or indices."""
        return Values(self.owners, self.addresses[rows])

    def followed_by(self, Values other):
        return Values((self.owners, other.owners), np.concatenate([self.addresses, other.addresses]))

    def kinds(self):
        result = np.empty(len(self), np.uint8)
        cdef uint8_t[::1] out = result
        cdef int64_t row
        for row in range(out.shape[0]):
            out[row] = self.at(row).kind
        return result

    def sizes(self):
        """Of a text, in bytes; of a container, in items; of a boolean, 1 if it is true."""
        result = np.empty(len(self), np.int64)
        cdef int64_t[::1] out = result
        cdef int64_t row
        for row in range(out.shape[0]):
            out[row] = self.at(row).size
        return result

    def children(self, int64_t kind):
        """Of the containers of one kind: their items, or keys and values in turn; and offsets, which count pairs."""
        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.sizes() * (self.kinds() == kind), out=offsets[1:])
        cdef Values result = Values(self.owners, np.empty(offsets[len(self)] << (kind == DICT), np.intp))
        cdef int64_t row, count = 0
        cdef Node* child
        for row in range(self.nodes.shape[0]):
            child = self.at(row) + 1
            while self.at(row).kind == kind and child < self.at(row).following:
                result.nodes[count] = <intptr_t>child
                child = after(child)
                count += 1
        return result, offsets

    def members(self, Names names):
        """For each of the names, each object's value for it."""
        table = np.full((len(names.found), len(self)), <intptr_t>&NULL_NODE, np.intp)
        cdef intptr_t[:, ::1] out = table
        cdef int64_t row, index
        cdef Node* key
        for row in range(self.nodes.shape[0]):
            key = self.at(row) + 1
            while self.at(row).kind == DICT and key < self.at(row).following:
                index = names.index_of(key)
                if index < out.shape[0]:
                    out[index, row] = <intptr_t>(key + 1)
                key = after(key + 1)
        return [Values(self.owners, each) for each in table]

    def numbered(self, Names names):
        """For keys: the index of each among the names, to which new ones are added."""
        result = np.empty(len(self), np.int64)
        cdef int64_t[::1] out = result
        cdef int64_t row
        for row in range(out.shape[0]):
            out[row] = names.index_of(self.at(row))
        return result

    def texts(self):
        """Data and offsets: a string's value, nothing for a null, and anything else as it was written."""
        offsets = np.zeros(len(self) + 1, np.int64)
        cdef int64_t[::1] ends = offsets
        cdef int64_t row, size
        cdef Node* node
        for row in range(self.nodes.shape[0]):
            node = self.at(row)
            size = source_size(node.data) if node.kind >= LIST else 5 - node.size if node.kind == BOOL else node.size
            ends[row + 1] = ends[row] + size
        data = np.empty(ends[len(self)] + PADDING, np.uint8)
        cdef uint8_t[::1] out = data
        for row in range(self.nodes.shape[0]):
            size = ends[row + 1] - ends[row]
            if size > 32:
                memcpy(&out[ends[row]], self.at(row).data, size)
            elif size:
                memcpy(&out[ends[row]], self.at(row).data, 32)  # a fixed size needs no call; both sides are padded
        return data, offsets


@cython.final
cdef class Names:
    """Numbers keys as it meets them. Objects tend to be alike, so it first tries the key that followed last time."""

    cdef readonly dict found
    cdef list padded, successors
    cdef int64_t previous

    def __init__(self, names=()):
        self.found, self.padded, self.successors, self.previous = {}, [], [], 0
        for name in names:
            self.add(name)

    cdef int64_t add(self, bytes name) except -1:
        if name not in self.found:
            self.found[name] = len(self.padded)
            self.padded.append(name + bytes(8))
            self.successors.append(0)
        return self.found[name]

    cdef inline int64_t index_of(self, Node* key) except -1:
        cdef int64_t index = self.successors[self.previous] if self.padded else self.add(key.data[:key.size])
        cdef bytes expected = <bytes>self.padded[index]
        if len(expected) - 8 != key.size or not same_bytes(expected, key.data, key.size):
            index = self.add(key.data[:key.size])
            self.successors[self.previous] = index
        self.previous = index
        return index


def quoted(texts):
    """Texts as JSON strings: data and offsets."""
    cdef const uint8_t[::1] data = texts.data
    cdef const int64_t[:] starts = texts.starts, ends = texts.ends
    cdef const char* digits = b"0123456789ABCDEF"
    cdef const char* letters = b"uuuuuuuubtnufruuuuuuuuuuuuuuuuuu"
    cdef int64_t row, at, size = 2 * len(starts)
    cdef uint8_t byte
    for row in range(starts.shape[0]):
        for at in range(starts[row], ends[row]):
            size += 1 + 5 * (data[at] < 32) + (data[at] == c'"') + (data[at] == c"\\")
    result, offsets = np.empty(size + PADDING, np.uint8), np.zeros(len(starts) + 1, np.int64)
    cdef uint8_t[::1] room = result
    cdef int64_t[::1] bounds = offsets
    cdef uint8_t* out = &room[0]
    for row in range(starts.shape[0]):
        out[0] = c'"'
        out += 1
        for at in range(starts[row], ends[row]):
            byte = data[at]
            if byte < 32 or byte == c'"' or byte == c"\\":
                memcpy(out, b"\\u00", 4)
                out[1], out[4], out[5] = letters[byte] if byte < 32 else byte, digits[byte >> 4], digits[byte & 15]
                out += 6 if out[1] == c"u" else 2
            else:
                out[0] = byte
                out += 1
        out[0] = c'"'
        out += 1
        bounds[row + 1] = out - &room[0]
    return result, offsets
