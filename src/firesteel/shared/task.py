"""The task that is running."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from firesteel.errors import FiresteelError

_current: ContextVar[TaskContext | None] = ContextVar("task", default=None)


class TaskContext:
    """Tells a user's function which task it runs in."""

    def __init__(self, stage: int, partition: int, attempt: int, properties: dict[str, str]) -> None:
        self._stage, self._partition, self._attempt, self._properties = stage, partition, attempt, properties
        self.accumulated: dict[int, Any] = {}

    @classmethod
    def get(cls) -> TaskContext | None:
        """None on the driver."""
        return _current.get()

    def stageId(self) -> int:
        return self._stage

    def partitionId(self) -> int:
        return self._partition

    def attemptNumber(self) -> int:
        return self._attempt

    def taskAttemptId(self) -> int:
        return self._stage << 32 | self._partition << 4 | self._attempt & 15

    def getLocalProperty(self, key: str) -> str | None:
        return self._properties.get(key)

    def cpus(self) -> int:
        return 1

    def cpuAmount(self) -> float:
        return 1.0

    def resources(self) -> dict[str, Any]:
        return {}

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


class BarrierTaskInfo:
    def __init__(self, address: str) -> None:
        self.address = address


class BarrierTaskContext(TaskContext):
    """The context of a task in a barrier stage, whose tasks all run at once."""

    # Set by the executor: gives every task's message, in partition order, once all have sent one.
    exchange: Callable[[str], list[str]]
    hosts: list[str]

    @classmethod
    def get(cls) -> BarrierTaskContext:
        task = _current.get()
        if not isinstance(task, BarrierTaskContext):
            raise FiresteelError("BarrierTaskContext.get() works only inside rdd.barrier().mapPartitions(...)")
        return task

    def barrier(self) -> None:
        self.exchange("")

    def allGather(self, message: str = "") -> list[str]:
        if not isinstance(message, str):
            raise TypeError(f"The message must be a str, not {type(message).__name__}")
        return self.exchange(message)

    def getTaskInfos(self) -> list[BarrierTaskInfo]:
        return [BarrierTaskInfo(host) for host in self.hosts]
