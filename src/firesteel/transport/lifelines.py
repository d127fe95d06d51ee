"""Which rank died first, though the launcher kills the others at once and they may be quicker to go.

Each rank holds a pipe open. Linux releases a dying process's files from the highest descriptor down, so the pipe hangs
up before the launcher can learn of the death, and epoll lists events in the order that they happened.
"""

import fcntl
import os
import select
from collections.abc import Sequence
from contextlib import suppress

_DESCRIPTOR = 1023  # The highest that the usual limit allows.


def hold() -> None:
    """In a rank. It must have no threads yet, or growing its table of descriptors takes milliseconds."""
    reader, writer = os.pipe()
    with suppress(OSError):
        held = fcntl.fcntl(writer, fcntl.F_DUPFD_CLOEXEC, _DESCRIPTOR)
        # A child of the user's must not keep it open. Its number stays taken, for the child's own children.
        os.register_at_fork(after_in_child=lambda: os.dup2(2, held, inheritable=False))
    os.close(reader)
    os.close(writer)


class Lifelines:
    """In the driver, of ranks on its own node."""

    def __init__(self) -> None:
        self._events, self._ranks = select.epoll(), dict[int, tuple[int, int]]()

    def watch(self, pids: Sequence[int]) -> None:
        if self._ranks:
            return
        try:
            for rank, pid in enumerate(pids):
                descriptor = os.open(f"/proc/{pid}/fd/{_DESCRIPTOR}", os.O_RDONLY | os.O_NONBLOCK)
                self._ranks[descriptor] = rank, pid
                self._events.register(descriptor, select.EPOLLHUP)
        except OSError:  # A rank is dead already, or may have fewer files. Watching only some would blame those.
            self._let_go()

    def first_to_die(self) -> tuple[int, int] | None:
        """Its rank and process id, if they can be known."""
        deaths = self._events.poll(0.2 if self._ranks else 0)
        return self._ranks[deaths[0][0]] if deaths else None

    def close(self) -> None:
        self._let_go()
        self._events.close()

    def _let_go(self) -> None:
        while self._ranks:
            os.close(self._ranks.popitem()[0])
