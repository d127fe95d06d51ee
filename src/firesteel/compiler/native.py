"""IR to a function that can be called, through a cache of object code that all of a user's processes share."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from firesteel.compiler.ir import Code

# Part of every cache key. Raise it when the same IR should give different object code.
_FORMAT = 1

Entry = Callable[[int], int]

# Some of the functions that kernels call need the GIL, so it is kept.
_ENTRY = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

_loaded: dict[str, Entry] = {}


def load(code: Code) -> Entry:
    """The kernel in `code`, which takes the address of its arguments."""
    key = hashlib.sha256(f"{_FORMAT} {_processor()} {code.fingerprint()}".encode()).hexdigest()[:40]
    if key not in _loaded:
        _loaded[key] = _link(_object_code(key, code), code.symbols)
    return _loaded[key]


def cache_directory() -> Path:
    return Path(os.environ.get("FIRESTEEL_CACHE_DIR") or Path.home() / ".cache" / "firesteel")


def _object_code(key: str, code: Code) -> bytes:
    path = cache_directory() / f"{key}.o"
    if (found := _read(path)) is not None:
        return found
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with open(path.with_suffix(".lock"), "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (found := _read(path)) is None:
                found = _compile(code)
                partial = path.with_suffix(f".{os.urandom(8).hex()}")
                partial.touch(0o600)
                partial.write_bytes(hashlib.sha256(found).digest() + found)
                partial.replace(path)
            Path(lock.name).unlink(missing_ok=True)
    except OSError:
        # Compute nodes often have a home that is read-only, full or without locks; that costs only time.
        return found or _compile(code)
    return found


def _read(path: Path) -> bytes | None:
    """The object code at `path`, if it is whole and nobody else could have written it."""
    try:
        with open(path, "rb") as file:
            status, digest, content = os.fstat(file.fileno()), file.read(32), file.read()
    except OSError:
        return None
    is_private = status.st_uid == os.getuid() and not status.st_mode & 0o022
    return content if is_private and hashlib.sha256(content).digest() == digest else None


@cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@cache
def _processor() -> str:
    return f"{_llvm().get_host_cpu_name()} {_llvm().get_host_cpu_features().flatten()}"


def _machine() -> Any:
    llvm = _llvm()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=2, reloc="pic", jit=True
    )


def _compile(code: Code) -> bytes:
    llvm, machine = _llvm(), _machine()
    module = llvm.parse_assembly(code.render())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    object_code: bytes = machine.emit_object(module)
    return object_code


def _address(symbol: str) -> int:
    module, _, name = symbol.rpartition(".")
    if not module:
        return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0
    capsule = import_module(f"firesteel._ext.{module}").__pyx_capi__[name]
    return int(_capsule_pointer(capsule, _capsule_name(capsule)))


def _link(object_code: bytes, symbols: set[str]) -> Entry:
    llvm = _llvm()
    for symbol in symbols:
        llvm.add_symbol(symbol, _address(symbol))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    entry = _ENTRY(engine.get_function_address("kernel"))
    entry.engine = engine  # type: ignore[attr-defined]
    return entry
