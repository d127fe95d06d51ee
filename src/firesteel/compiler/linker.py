"""Puts a kernel's object code in memory, ready to run.

Importing LLVM takes ten times as long as all else that a cached kernel needs, so on x86-64 the few relocations
that a kernel has are made here. On other processors LLVM makes them.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

IS_OWN = os.uname().machine == "x86_64"

_SYMBOLS, _RELOCATIONS, _NO_BITS, _ALLOCATED = 2, 4, 8, 2
_ABSOLUTE, _RELATIVE, _CALL, _RELATIVE_64, _THROUGH_TABLE = 1, 2, 4, 24, (9, 41, 42)
# `jmp [rip + 2]` and padding, before the address of a function that may be too far away for a direct call.
_JUMP = b"\xff\x25\x02\x00\x00\x00\xcc\xcc"


class _Section(NamedTuple):
    type: int
    flags: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


def link(elf: bytes, resolve: Callable[[str], int]) -> tuple[int, Any]:
    """The address of the function `kernel` in an ELF object file, and what keeps it there."""
    table, count = struct.unpack_from("<40xQ12xH", elf)
    sections = [_Section(*struct.unpack_from("<4xIQ8xQQIIQ", elf, table + 64 * index)) for index in range(count)]

    def content(section: _Section) -> bytes:
        return bytes(section.size) if section.type == _NO_BITS else elf[section.offset :][: section.size]

    image, starts = bytearray(), {}
    for index, section in enumerate(sections):
        if section.flags & _ALLOCATED:
            image += bytes(-len(image) % max(section.alignment, 1))
            starts[index] = len(image)
            image += content(section)

    symbols = next(section for section in sections if section.type == _SYMBOLS)
    names, places = content(sections[symbols.link]), []
    for name_at, home, value in struct.iter_unpack("<I2xHQ8x", content(symbols)):
        name = names[name_at : names.index(0, name_at)].decode()
        if name and not home:
            image += bytes(-len(image) % 16)
            value = len(image)
            image += _JUMP + struct.pack("<Q", resolve(name))
        places.append(starts.get(home, 0) + value)
        if name == "kernel":
            entry = places[-1]

    memory = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for section in sections:
        if section.type == _RELOCATIONS and section.info in starts:
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", content(section)):
                _relocate(image, kind, starts[section.info] + offset, places[symbol] + addend, base)
    memory.write(image)
    if ctypes.pythonapi.mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(image)), mmap.PROT_READ | mmap.PROT_EXEC):
        raise PermissionError("This system doesn't let generated code run; set FIRESTEEL_COMPILE=off")
    return base + entry, memory


def _relocate(image: bytearray, kind: int, at: int, target: int, base: int) -> None:
    if kind == _ABSOLUTE:
        struct.pack_into("<Q", image, at, base + target)
    elif kind in (_RELATIVE, _CALL, _RELATIVE_64):
        struct.pack_into("<q" if kind == _RELATIVE_64 else "<i", image, at, target - at)
    elif kind in _THROUGH_TABLE:
        struct.pack_into("<i", image, at, target + len(_JUMP) - at)
    else:
        raise NotImplementedError(f"ELF relocation {kind}")
