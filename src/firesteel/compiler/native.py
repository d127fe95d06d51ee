"""IR to a function that can be called, through a cache of object code that all of a user's processes share."""

from __future__ import annotations

import ctypes
import fcntl
import os
import re
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import source_hash
from itertools import takewhile

from firesteel.compiler import linker
from firesteel.compiler.ir import Code

# The version of the cache's files. Raise it too when the same IR should give different object code.
_FORMAT = 2
# Past this size the cache is cut to half of it. One new kernel in `_PRUNE_EVERY` checks, as that lists every file.
MAX_CACHE_BYTES, _PRUNE_EVERY = 256 << 20, 32
_STALE_SECONDS = 3600
# A kernel, its lock, or one that is being written. Whatever else is in the directory isn't ours to delete.
_OWN_FILE = r"[0-9a-f]{16}(\.lock|\.[0-9a-f]{16})?"
# Of the symbols that stand for the C API of numpy.random.
NUMPY_PREFIX = "npyrandom"
_PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "flags", "CPU ", "Features", "cpu\t")

Entry = Callable[[int], int]

# Some of the functions that kernels call need the GIL, so it is kept.
_ENTRY = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def load(code: Code) -> Entry:
    """The kernel in `code`, which takes the address of its arguments."""
    return _link(_object_code(code), frozenset(code.symbols))


def cache_directory() -> str:
    return os.environ.get("FIRESTEEL_CACHE_DIR") or os.path.expanduser("~/.cache/firesteel")


@cache
def processor() -> str:
    with open("/proc/cpuinfo") as lines:
        return "".join(line for line in takewhile(str.strip, lines) if line.startswith(_PROCESSOR_FIELDS))


def _object_code(code: Code) -> bytes:
    key = f"firesteel kernel {_FORMAT}\n{processor()}{code.fingerprint()}\0".encode()
    path = os.path.join(cache_directory(), source_hash(key).hex())
    found = _read(path, key)
    if found is None:
        # Compute nodes often have a home that is read-only, full or without locks; that costs only time.
        with suppress(OSError):
            os.makedirs(cache_directory(), 0o700, exist_ok=True)
            with open(f"{path}.lock", "wb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if (found := _read(path, key)) is None:
                    found = _compile(code)
                    _write(path, key + found)
                os.unlink(lock.name)
            if zlib.crc32(key) % _PRUNE_EVERY == 0:
                prune()
    return found or _compile(code)


def prune() -> None:
    """Deletes the kernels that were used longest ago. A job that loses one meanwhile just compiles it again."""
    files = []
    for entry in os.scandir(cache_directory()):
        with suppress(OSError):
            if re.fullmatch(_OWN_FILE, entry.name):
                files.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    total = sum([size for _, size, _ in files])
    for _, size, path in sorted(files) if total > MAX_CACHE_BYTES else ():
        if total <= MAX_CACHE_BYTES // 2:
            break
        total -= size
        with suppress(OSError):
            os.unlink(path)


def _compile(code: Code) -> bytes:
    from firesteel.compiler import backend

    return backend.object_code(code.render())


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _write(path: str, content: bytes) -> None:
    partial = f"{path}.{os.urandom(8).hex()}"
    with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content + _checksum(content))
    os.replace(partial, path)


def _read(path: str, key: bytes) -> bytes | None:
    """The object code at `path`, if it is for this very key, is whole, and nobody else could have written it."""
    try:
        with open(path, "rb") as file:
            status, content = os.fstat(file.fileno()), file.read()
    except OSError:
        return None
    if status.st_mtime < time.time() - _STALE_SECONDS:
        with suppress(OSError):
            os.utime(path)  # for `prune`: many file systems don't keep the time of the last read
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o022
    is_whole = content.startswith(key) and content.endswith(_checksum(content[:-4]))
    return content[len(key) : -4] if is_private and is_whole else None


def capsule_address(capsule: object) -> int:
    return int(_capsule_pointer(capsule, _capsule_name(capsule)))


def _address(symbol: str) -> int:
    module, _, name = symbol.rpartition(".")
    if module == NUMPY_PREFIX:
        library = ctypes.CDLL(import_module("numpy.random._generator").__file__)
    elif module:
        return capsule_address(import_module(f"firesteel._ext.{module}").__pyx_capi__[name])
    else:
        # LLVM leaves the division of 128-bit integers to the C compiler's runtime.
        library = ctypes.CDLL("libgcc_s.so.1") if name.endswith("ti3") else ctypes.pythonapi
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


@lru_cache(maxsize=256)
def _link(elf: bytes, symbols: frozenset[str]) -> Entry:
    if linker.IS_OWN:
        address, owner = linker.link(elf, _address)
    else:
        from firesteel.compiler import backend

        address, owner = backend.link(elf, {symbol: _address(symbol) for symbol in symbols})
    entry = _ENTRY(address)
    entry.owner = owner  # type: ignore[attr-defined]
    return entry
