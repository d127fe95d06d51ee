"""How ranks talk to each other during a call."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

from firesteel._ext.process import COUNTERS

T = TypeVar("T")


class Abandoned(BaseException):
    """Unwinds a handler from a collective that another rank will never join. Handlers must let it pass."""


class Comm(ABC):
    """Every rank makes the same collective calls in the same order. A rank's own value is never copied."""

    rank: int
    size: int
    node_rank: int
    node_size: int

    @abstractmethod
    def barrier(self) -> None: ...

    @abstractmethod
    def node_barrier(self) -> None:
        """Wait for the ranks of this node only."""

    @abstractmethod
    def broadcast(self, value: Any, root: int = 0) -> Any: ...

    @abstractmethod
    def gather(self, value: T) -> list[T] | None:
        """Every rank's value on rank 0, and None elsewhere."""

    @abstractmethod
    def allgather(self, value: T) -> list[T]: ...

    @abstractmethod
    def alltoall(self, values: Sequence[T]) -> list[T]:
        """From values by destination to values by source. Arrays arrive aligned; None costs no message."""

    def claim(self, counter: int) -> int:
        """The next value of a counter that all ranks share. Each call from the driver starts them at 0."""
        if not 0 <= counter < COUNTERS:
            raise ValueError(f"counters are numbered from 0 to {COUNTERS - 1}, not {counter}")
        return self._add(counter, 1)

    def cancel(self) -> None:
        """Make `cancelled` true on every rank, for the rest of this call."""
        self._add(COUNTERS, 1)

    def cancelled(self) -> bool:
        return self._add(COUNTERS, 0) > 0

    @abstractmethod
    def _add(self, counter: int, amount: int) -> int:
        """Add atomically, and return the value before."""


class SoloComm(Comm):
    """The only rank, with no MPI."""

    rank = node_rank = 0
    size = node_size = 1

    def __init__(self) -> None:
        self.counters: dict[int, int] = {}

    def barrier(self) -> None:
        pass

    def node_barrier(self) -> None:
        pass

    def broadcast(self, value: Any, root: int = 0) -> Any:
        return value

    def gather(self, value: T) -> list[T]:
        return [value]

    def allgather(self, value: T) -> list[T]:
        return [value]

    def alltoall(self, values: Sequence[T]) -> list[T]:
        return list(values)

    def _add(self, counter: int, amount: int) -> int:
        before = self.counters.get(counter, 0)
        self.counters[counter] = before + amount
        return before
