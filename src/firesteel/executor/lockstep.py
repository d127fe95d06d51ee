"""Keeps a rank that has failed in step with the others, which would otherwise wait for it for ever."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from traceback import format_exception_only, walk_tb
from typing import TYPE_CHECKING, Any, TypeVar

import cloudpickle

import firesteel
from firesteel.errors import FiresteelError
from firesteel.plan.stage import Failure

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm

T = TypeVar("T")
_OURS = os.path.dirname(firesteel.__file__) + os.sep


class Lockstep:
    def __init__(self, comm: Comm) -> None:
        self._comm = comm
        self.failure: Failure | None = None
        self.has_stopped = False

    def fail(self, error: BaseException, partition: int | None = None) -> None:
        self.failure = self.failure or Failure(partition, _pickled(error), _tracebacks(error))
        self.has_stopped = True
        self._comm.cancel()

    def attempt(self, action: Callable[..., T], *arguments: Any) -> T | None:
        """The action's result; None if it fails, or if this rank has already stopped."""
        try:
            return None if self.has_stopped else action(*arguments)
        except Exception as error:
            self.fail(error)
            return None

    def all_is_well(self) -> bool:
        """Every rank must call this."""
        return not any(self._comm.allgather(self.has_stopped))


def _pickled(error: BaseException) -> bytes:
    if not isinstance(error, Exception):
        error = FiresteelError(f"A function raised {error!r}")
    # A class whose __init__ takes other arguments than it passes on can't be unpickled in the usual way.
    plain = {name: value for name, value in vars(error).items() if name == "__notes__"}
    for form in (error, _Bare(type(error), error.args, vars(error)), _Bare(type(error), (str(error),), plain)):
        try:
            pickled: bytes = cloudpickle.dumps(form)
            if str(pickle.loads(pickled)) == str(error):
                return pickled
        except Exception:
            continue
    return pickle.dumps(FiresteelError("".join(format_exception_only(error))))


class _Bare:
    def __init__(self, kind: type[Exception], args: tuple[Any, ...], state: dict[str, Any]) -> None:
        self._parts = kind, args, state

    def __reduce__(self) -> tuple[Any, ...]:
        kind, args, state = self._parts
        return Exception.__new__, (kind,), {**state, "args": args}


def _tracebacks(error: BaseException | None) -> list[tuple[str, list[tuple[str, int, str, None]]]]:
    chain: list[tuple[str, list[tuple[str, int, str, None]]]] = []
    while error is not None and len(chain) < 5:
        frames = [(at.f_code.co_filename, line, at.f_code.co_name, None) for at, line in walk_tb(error.__traceback__)]
        users = [
            frame for frame in frames if not frame[0].startswith(_OURS) and not frame[0].endswith((".pyx", ".pxd"))
        ]
        # With no line of the user's and no record to blame, the fault may be ours.
        is_explained = users or isinstance(error, FiresteelError) or hasattr(error, "__notes__")
        chain.append((f"{type(error).__name__}: {error}", users[-30:] if is_explained else frames[-30:]))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return chain[::-1]
