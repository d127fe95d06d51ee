"""Notices the modules and other files that tasks read, so that results are not reused once one has changed."""

from __future__ import annotations

import os
import stat
import sys
import sysconfig
import time
from collections.abc import Iterable
from functools import cache
from types import FrameType
from typing import Any

from firesteel.shared.task import TaskContext

Stamp = tuple[int, int] | None
_STANDARD = sysconfig.get_path("stdlib") + os.sep
# A source's files are in its fingerprint, modules are noted apart, and the rest are caches.
_TRUSTED_READERS = (
    *("firesteel.io.", "firesteel.checkpoint.", "firesteel.compiler.native.", "numba.", "llvmlite.", "linecache."),
    *("importlib._", "_frozen_importlib", "zipimport."),
)
_STARTED = time.time_ns()


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def first_changed(stamps: Iterable[tuple[str, Stamp]]) -> str | None:
    return next((path for path, then in stamps if then is None or stamp(path) != then), None)


class Witness:
    """Sees what Python code opens, but not what a C library or another process does."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.ignored: tuple[str, ...] = ("/proc/", "/sys/", "/dev/")
        self._modules: set[str] = set()
        sys.addaudithook(self._on_event)

    def look(self) -> dict[str, Stamp]:
        """All that has been read so far."""
        modules = sys.modules.copy()
        for name in modules.keys() - self._modules:
            self._note_module(name, getattr(modules[name], "__dict__", {}))
        self._modules = set(modules)
        return self.stamps.copy()

    def _note_module(self, name: str, attributes: dict[str, Any]) -> None:
        path = getattr(attributes.get("__loader__"), "archive", None) or attributes.get("__file__")
        if not isinstance(path, str) or path.startswith(self.ignored) or not (found := stamp(path)):
            return
        # Installing a package replaces all its files, so one stands for the rest.
        if "-packages/" in path or name.startswith("firesteel."):
            if "." not in name:
                self.stamps[path] = found
        elif not path.startswith(_STANDARD):
            # It may have been edited between its import and now.
            self.stamps[path] = found if found[1] < _STARTED else None

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or TaskContext.get() is None:
            return
        name, _, flags = arguments
        if isinstance(name, int) or flags & os.O_ACCMODE != os.O_RDONLY:
            return
        path = os.path.abspath(os.fsdecode(name))
        if not path.startswith(self.ignored) and not _is_trusted(sys._getframe(1)) and (found := stamp(path)):
            self.stamps.setdefault(path, found)


def _is_trusted(frame: FrameType | None) -> bool:
    """Whether the call comes from a trusted reader, by way of the standard library or not."""
    while frame:
        module = f"{frame.f_globals.get('__name__')}."
        if module.startswith(_TRUSTED_READERS):
            return True
        frame = frame.f_back if module.partition(".")[0] in sys.stdlib_module_names else None
    return False


@cache
def witness() -> Witness:
    """The process has one, since an audit hook can't be removed."""
    return Witness()
