"""Tracebacks that show the user's lines, and Firesteel's only where the fault may be its own."""

import os
from types import TracebackType

import firesteel
from firesteel.errors import EngineError, FiresteelError

_PACKAGE = os.path.join(os.path.dirname(firesteel.__file__), "")
_REBUILDER = os.path.join(_PACKAGE, "scheduler", "failures.py")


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
