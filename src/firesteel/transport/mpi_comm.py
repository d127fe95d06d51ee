"""`Comm` over mpi4py.

A blocking MPI call burns a core, so every collective begins with a meeting: a node's ranks sleep in the kernel until
the last arrives, and only then does MPI move data. Each rank brings its purpose to the meeting, so one that has failed
or gone astray releases the others instead of leaving them to wait for ever.
"""

import mmap
import os
import threading
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pickle import PickleBuffer
from typing import Any

from mpi4py import MPI

from firesteel._ext.process import BOARD_BYTES, COUNTERS, Board, allocate
from firesteel.transport.comm import Abandoned, Comm, T
from firesteel.transport.messages import Packed, pack, room_for, unpack

_CHUNK = 256 << 20  # Open MPI fails on counts over 2 GiB.
_HEAD, _BODY, _ASK, _ANSWER = range(4)
_BARRIER, _NODE_BARRIER, _BROADCAST, _GATHER, _ALLGATHER, _ALLTOALL, _START, _FINISH, _FAIL = (1 << n for n in range(9))


def _chunks(parts: Sequence[memoryview]) -> Iterator[memoryview]:
    return (part[start : start + _CHUNK] for part in parts for start in range(0, len(part), _CHUNK))


def _unlink_shared_memory() -> None:
    """MPI removes its files only in Finalize, so a kill would leak them. They can go once all have them mapped."""
    with open("/proc/self/maps", "rb") as maps:
        for path in {line.split(maxsplit=5)[-1].rstrip() for line in maps}:
            if path.startswith((b"/dev/shm/mpich_shm_", b"/dev/shm/sm_segment.", b"/dev/shm/vader_segment.")):
                with suppress(FileNotFoundError):
                    os.unlink(path)


class MpiComm(Comm):
    def __init__(self) -> None:
        self._world = MPI.COMM_WORLD
        node = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        assert isinstance(node, MPI.Intracomm)
        self.rank, self.size, self.node_rank, self.node_size = self._world.rank, self._world.size, node.rank, node.size
        self._turn = threading.Lock()  # MPI is serialised between the main thread and `_answer_remote_ranks`.
        # A file with no name can't be left behind. The node's other ranks open it through /proc.
        descriptor = os.memfd_create("firesteel-board")
        os.ftruncate(descriptor, BOARD_BYTES)
        first = array("q", [self.rank, os.getpid(), descriptor])
        self._wait([node.Ibcast(first)])
        with open(f"/proc/{first[1]}/fd/{first[2]}", "r+b") as file:
            self._board = Board(mmap.mmap(file.fileno(), BOARD_BYTES), node.size)
        self._has_counters = first[0] == 0
        self._meet(_START)
        _unlink_shared_memory()
        self._cancelled, self._next_inquiry = False, 0.0
        self._calling = threading.Event()
        if self.rank == 0 and self.node_size < self.size:
            threading.Thread(target=self._answer_remote_ranks, daemon=True).start()

    def close(self) -> None:
        self._calling.clear()
        self._turn.acquire()
        MPI.Finalize()

    # The frame of a call from the driver.

    def start_call(self, common: Packed, each: Sequence[Packed]) -> tuple[Packed, Packed]:
        """Spread rank 0's arguments. `each` is empty, or has a message for every rank."""
        if self.rank == 0:
            self._board.clear_counters()
            self._calling.set()
        self._cancelled, self._next_inquiry = False, 0.0
        self._meet(_START)
        common = self._broadcast(common, 0)
        sizes, size = array("q", [len(message[0]) for message in each] or [0] * self.size), array("q", [0])
        with self._turn:
            request = self._world.Iscatter(sizes, size)
        self._wait([request])
        if self.rank == 0:
            self._transfer(dict(enumerate(each[1:], 1)), {})
            return common, each[0] if each else []
        return common, self._transfer({}, {0: size[0]}).get(0, [])

    def end_handler(self, failed: bool) -> None:
        """Raises Abandoned unless the handler has returned on every rank."""
        self._meet(_FAIL if failed else _FINISH)

    def finish_call(self, reply: Packed) -> list[Packed]:
        replies = self._gather(reply)
        self._calling.clear()
        return replies

    # Collectives.

    def barrier(self) -> None:
        self._meet(_BARRIER)

    def node_barrier(self) -> None:
        self._meet(_NODE_BARRIER)

    def broadcast(self, value: Any, root: int = 0) -> Any:
        message = pack(value) if self.rank == root else []
        self._meet(_BROADCAST)
        message = self._broadcast(message, root)
        return value if self.rank == root else unpack(message)

    def gather(self, value: T) -> list[T] | None:
        message = pack(value if self.rank else None)
        self._meet(_GATHER)
        messages = self._gather(message)
        return None if self.rank else [value, *map(unpack, messages[1:])]

    def allgather(self, value: T) -> list[T]:
        message = pack(value)
        self._meet(_ALLGATHER)
        messages = self._gather(message)
        # Rank 0 passes the messages on unopened, so nothing can raise between the two steps.
        bundle = pack([[PickleBuffer(part) for part in each] for each in messages]) if self.rank == 0 else []
        bundle = self._broadcast(bundle, 0)
        messages = unpack(bundle) if self.rank else messages
        return [value if rank == self.rank else unpack(each) for rank, each in enumerate(messages)]

    def alltoall(self, values: Sequence[T]) -> list[T]:
        if len(values) != self.size:
            raise ValueError(f"alltoall takes one value for each of the {self.size} ranks, not {len(values)}")
        # Each rank starts with its neighbour, so that they don't all send to rank 0 first.
        others = [*range(self.rank + 1, self.size), *range(self.rank)]
        outgoing = {rank: pack(values[rank]) for rank in others if values[rank] is not None}
        sizes = array("q", [len(outgoing[rank][0]) if rank in outgoing else 0 for rank in range(self.size)])
        self._meet(_ALLTOALL)
        with self._turn:
            request = self._world.Ialltoall(MPI.IN_PLACE, sizes)
        self._wait([request])
        received: list[Any] = [None] * self.size
        for rank, message in self._transfer(outgoing, {rank: sizes[rank] for rank in reversed(others)}).items():
            received[rank] = unpack(message)
        received[self.rank] = values[self.rank]
        return received

    def _meet(self, purpose: int) -> None:
        self._board.arrive(purpose)
        patience = 0.001
        while not (purposes := self._board.wait(patience)):
            with self._turn:
                self._world.Iprobe()  # A send that we saw complete may still need MPI to push it out.
            patience = min(2 * patience, 0.25)
        if self.node_size < self.size and purposes != _NODE_BARRIER:
            union = array("I", [purposes])
            with self._turn:
                request = self._world.Iallreduce(MPI.IN_PLACE, union, MPI.BOR)
            self._wait([request])
            purposes = union[0]
        if purposes != purpose:
            raise Abandoned

    def _wait(self, requests: list[MPI.Request], moving: bool = False) -> None:
        """Yield at first, then sleep for a small share of the time waited. Data that is `moving` needs our polls."""
        eager, longest_sleep = (0.5, 0.00005) if moving else (0.001, 0.005)
        since = time.monotonic()
        while True:
            with self._turn:
                if MPI.Request.Testall(requests):
                    return
            if (waited := time.monotonic() - since) < eager:
                os.sched_yield()
            else:
                time.sleep(min(waited / 32, longest_sleep))

    def _broadcast(self, message: Packed, root: int) -> Packed:
        def spread(parts: Sequence[memoryview]) -> None:
            with self._turn:
                requests: list[MPI.Request] = [self._world.Ibcast(chunk, root) for chunk in _chunks(parts)]
            self._wait(requests, moving=len(parts[0]) >= 4096)

        size = array("q", [len(message[0]) if self.rank == root else 0])
        spread([memoryview(size).cast("B")])
        head = message[0] if self.rank == root else allocate(size[0])
        spread([head])
        message = message if self.rank == root else room_for(head)
        if message[1:]:
            spread(message[1:])
        return message

    def _gather(self, message: Packed) -> list[Packed]:
        sizes = array("q", [0] * self.size)
        with self._turn:
            request = self._world.Igather(array("q", [len(message[0])]), sizes)
        self._wait([request])
        if self.rank:
            self._transfer({0: message}, {})
            return []
        return [message, *self._transfer({}, dict(enumerate(sizes[1:], 1))).values()]

    def _transfer(self, outgoing: dict[int, Packed], head_sizes: dict[int, int]) -> dict[int, Packed]:
        """Send and receive messages by rank. A head size of 0 means that there is none."""
        send, receive = self._world.Isend, self._world.Irecv
        heads = {rank: allocate(size) for rank, size in head_sizes.items() if size}
        with self._turn:
            requests = [receive(head, rank, _HEAD) for rank, head in heads.items()]
            requests += [send(message[0], rank, _HEAD) for rank, message in outgoing.items()]
        self._wait(requests)
        incoming = {rank: room_for(head) for rank, head in heads.items()}
        with self._turn:
            requests = [receive(chunk, rank, _BODY) for rank, each in incoming.items() for chunk in _chunks(each[1:])]
            requests += [send(chunk, rank, _BODY) for rank, each in outgoing.items() for chunk in _chunks(each[1:])]
        self._wait(requests, moving=True)
        return incoming

    # The counters are on the board of rank 0's node. Other nodes ask a thread of rank 0.

    def cancel(self) -> None:
        self._cancelled = True
        super().cancel()

    def cancelled(self) -> bool:
        if self._has_counters:
            return self._board.add(COUNTERS, 0) > 0
        if not self._cancelled and time.monotonic() >= self._next_inquiry:
            self._cancelled = super().cancelled()
            self._next_inquiry = time.monotonic() + max(0.05, self.size / 1000)
        return self._cancelled

    def _add(self, counter: int, amount: int) -> int:
        if self._has_counters:
            return self._board.add(counter, amount)
        answer = array("q", [0])
        self._wait([self._world.Irecv(answer, 0, _ANSWER), self._world.Isend(array("q", [counter, amount]), 0, _ASK)])
        return answer[0]

    def _answer_remote_ranks(self) -> None:
        question, status, since = array("q", [0, 0]), MPI.Status(), time.monotonic()
        while self._calling.wait():
            with self._turn:
                while self._world.Iprobe(MPI.ANY_SOURCE, _ASK, status):
                    self._world.Recv(question, status.source, _ASK)
                    self._world.Send(array("q", [self._board.add(*question)]), status.source, _ANSWER)
                    since = time.monotonic()
            time.sleep(min(0.0002 + (time.monotonic() - since) / 32, 0.002))
