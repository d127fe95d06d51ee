"""Messages among the tasks of a barrier stage, each of which has a rank to itself."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from firesteel.errors import FiresteelError
from firesteel.shared.task import BarrierTaskContext

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm


class Barrier:
    """Every rank makes one, and leaves it. A rank with no task, or a finished one, answers each round with None."""

    def __init__(self, comm: Comm, tasks: list[int]) -> None:
        self._comm = comm
        ranks = comm.allgather([(task, os.uname().nodename) for task in tasks])
        self._hosts = [host for _, host in sorted(task for rank in ranks for task in rank)]

    def enter(self, task: BarrierTaskContext) -> None:
        task.hosts, task.exchange = self._hosts, lambda message: self._exchange(task.partitionId(), message)

    def _exchange(self, task: int, message: str) -> list[str]:
        messages = sorted(filter(None, self._comm.allgather((task, message))))
        if len(messages) < len(self._hosts):
            raise BarrierBroken("A task waited at a barrier that another task had ended without reaching")
        return [message for _, message in messages]

    def leave(self) -> None:
        while any(self._comm.allgather(None)):
            pass


class BarrierBroken(FiresteelError):
    pass
