# The first byte of an encoded key, or of a part of one.
cdef enum:
    INTEGER = 0x00  # plus the number of little-endian bytes that follow, 1 to 8
    REAL = 0x10
    NOTHING = 0x11
    LONG_TEXT = 0x12  # then a 4-byte length
    BINARY = 0x13
    LONG_TUPLE = 0x14
    OPAQUE = 0x15
    TUPLE = 0x40  # plus a width below 64
    TEXT = 0x80  # plus a length below 128
