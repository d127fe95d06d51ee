"""Tracebacks that show the user's lines, and Firesteel's only where the fault may be its own."""

import contextlib
import functools
import os
import sys
from types import FrameType, TracebackType
from typing import Any

from firesteel.errors import EngineError, FiresteelError

_PACKAGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_PLUMBING = _PACKAGE, contextlib.__file__, functools.__file__, "<frozen"
_REBUILDER = os.path.join(_PACKAGE, "scheduler", "failures.py")


def users_line() -> str:
    """Where the program called Firesteel, as `job.py:12`."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PLUMBING):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""


def trimmed(error: BaseException, traceback: TracebackType | None) -> TracebackType | None:
    """Without our frames, if the error was raised on purpose, or on a rank, whose frames are in its notes."""
    entries, rest = [], traceback
    while rest:
        entries.append((rest.tb_frame.f_code.co_filename, rest))
        rest = rest.tb_next
    is_from_rank = bool(entries) and entries[-1][0] == _REBUILDER
    if isinstance(error, EngineError) or not (is_from_rank or isinstance(error, FiresteelError | KeyboardInterrupt)):
        return traceback
    kept = None
    for file, entry in reversed(entries):
        if not file.startswith(_PACKAGE):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def trim_in_ipython() -> None:
    """If it is running, and has no handler of the user's. Other errors look as they did."""

    def show(
        shell: Any, kind: type, error: BaseException, traceback: TracebackType, tb_offset: int | None = None
    ) -> None:
        shell.showtraceback((kind, error, trimmed(error, traceback)), tb_offset=tb_offset)

    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()) and not shell.custom_exceptions:
        shell.set_custom_exc((Exception, KeyboardInterrupt), show)
