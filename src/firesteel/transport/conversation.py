"""A user's program as a filter. One thread feeds it and reads it, as its input must be computed in the task's."""

from __future__ import annotations

import fcntl
import os
import select
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from subprocess import DEVNULL, PIPE, Popen
from typing import Self

_PIPE_BYTES = 1 << 20
_TICK_SECONDS = 0.05
# Leads the program's process group, and kills it at the end of its input, which comes however we die.
_REAPER = "trap '' HUP INT TERM; read _; kill -s KILL 0"


class Conversation:
    """On leaving it, the program and all that it started are killed."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        chunks: Iterator[bytes | bytearray | memoryview],
        directory: str | None = None,
        on_errors: Callable[[bytes], None] | None = None,
        on_tick: Callable[[Conversation], None] | None = None,
    ) -> None:
        """`on_errors` takes standard error, piece by piece. `on_tick` is called now and then, and may raise."""
        self._chunks, self._on_errors, self._on_tick = chunks, on_errors, on_tick
        self._unsent = memoryview(b"")
        self._poll = select.poll()
        self._open: dict[int, FileIO] = {}
        self._ticked_at = time.monotonic()
        # How long we have waited since it last read or wrote. The time that our own work takes doesn't count.
        self.idle_seconds = 0.0
        with ExitStack() as self._undo:
            # We keep the program's end of its input too, to see what it leaves unread.
            self._unread, self._input = self._pipe(_PIPE_BYTES)
            self._output, its_output = self._pipe(_PIPE_BYTES)
            self._errors, its_errors = self._pipe()
            # It starts first, so that there is no moment at which the program could outlive us.
            reaper = Popen(["/bin/sh", "-c", _REAPER], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
            self._undo.enter_context(reaper)
            with its_output, its_errors:
                self._process = Popen(
                    command,
                    env=variables,
                    cwd=directory,
                    stdin=self._unread,
                    stdout=its_output,
                    stderr=its_errors if on_errors else None,
                    process_group=reaper.pid,
                )
            self._undo.callback(self._kill, reaper.pid)
            for end in (self._input, self._output, self._errors):
                os.set_blocking(end.fileno(), False)
                self._poll.register(end, select.POLLOUT if end is self._input else select.POLLIN)
                self._open[end.fileno()] = end
            self._undo = self._undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    @property
    def status(self) -> int | None:
        """None while it runs; a signal's number, negated, if that ended it."""
        return self._process.poll()

    def read_into(self, buffer: memoryview) -> int:
        """Some output, or none once the program has ended and its output has been closed."""
        while not (self._output.closed and self.status is not None):
            for descriptor, _ in self._wait():
                if (end := self._open[descriptor]) is self._input:
                    self._feed()
                elif end is self._errors:
                    self.hear_errors()
                elif count := end.readinto(buffer):
                    self.idle_seconds = 0.0
                    return count
                else:
                    self._close(end)
        self.hear_errors()
        return 0

    def hear_errors(self) -> None:
        if self._errors.closed or (text := self._errors.read(_PIPE_BYTES)) is None:
            return
        if text and self._on_errors:
            self._on_errors(text)
        else:
            self._close(self._errors)

    def left_input(self) -> bool:
        """Whether the program, which has ended, read less than all of its input."""
        os.set_blocking(self._unread.fileno(), False)
        return bool(self._unsent or self._unread.read(1) or any(map(len, self._chunks)))

    def _wait(self) -> list[tuple[int, int]]:
        if self._on_tick and (now := time.monotonic()) - self._ticked_at > _TICK_SECONDS:
            self._ticked_at = now
            self._on_tick(self)
        started = time.monotonic()
        # Its exit wakes no poll, and is most likely about to come once its output has ended.
        events = self._poll.poll(1000 * min(_TICK_SECONDS, self.idle_seconds / 4 + 1e-3 if self._output.closed else 1))
        self.idle_seconds += time.monotonic() - started
        return events

    def _feed(self) -> None:
        if not self._unsent:
            if (chunk := next(self._chunks, None)) is None:
                self._close(self._input)
            self._unsent = memoryview(chunk or b"")
        if self._unsent:
            self._unsent = self._unsent[self._input.write(self._unsent) or 0 :]
        self.idle_seconds = 0.0

    def _pipe(self, size: int = 0) -> tuple[FileIO, FileIO]:
        reader, writer = os.pipe()
        if size:
            with suppress(PermissionError):  # Past the user's quota, a pipe stays small.
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, size)
        return self._undo.enter_context(FileIO(reader)), self._undo.enter_context(FileIO(writer, "w"))

    def _close(self, end: FileIO) -> None:
        self._poll.unregister(end)
        self._open.pop(end.fileno()).close()

    def _kill(self, group: int) -> None:
        os.killpg(group, signal.SIGKILL)
        with suppress(ProcessLookupError):  # It may have made a group of its own, as `timeout` does.
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
