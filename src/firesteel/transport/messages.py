"""Objects as lists of buffers, and those lists over a socket."""

import pickle
import socket
import struct
from collections.abc import Sequence
from typing import Any

from firesteel._ext.process import ALIGNMENT, allocate

# A head, then the large buffers that it lists. The head holds: the number of parts, their sizes, and then the
# small parts themselves, each aligned. The first part is the pickle; the rest are its out-of-band buffers.
Packed = list[memoryview]

_SMALL = 16 << 10  # Below this, a copy is cheaper than a message.


def pack(value: object) -> Packed:
    """Large buffers are views of `value`'s own memory."""
    buffers: list[pickle.PickleBuffer] = []
    parts = [memoryview(pickle.dumps(value, 5, buffer_callback=buffers.append)), *(each.raw() for each in buffers)]
    pieces: list[bytes | memoryview] = [struct.pack(f"{len(parts) + 1}q", len(parts), *map(len, parts))]
    for part in parts:
        if len(part) < _SMALL:
            pieces += bytes(-len(pieces[-1]) % ALIGNMENT), part
    return [memoryview(b"".join(pieces)), *(part for part in parts if len(part) >= _SMALL)]


def _part_sizes(head: memoryview) -> tuple[int, ...]:
    return struct.unpack_from(f"{struct.unpack_from('q', head)[0]}q", head, 8)


def room_for(head: memoryview) -> Packed:
    """A message of which only the head has arrived."""
    return [head, *(allocate(size) for size in _part_sizes(head) if size >= _SMALL)]


def unpack(message: Packed) -> Any:
    """Arrays in the result are views of `message`, which must be a received one or a `copy`."""
    head, large = message[0], iter(message[1:])
    sizes = _part_sizes(head)
    parts, end = [], 8 * (len(sizes) + 1)
    for size in sizes:
        if size < _SMALL:
            end += -end % ALIGNMENT + size
        parts.append(head[end - size : end] if size < _SMALL else next(large))
    return pickle.loads(parts[0], buffers=parts[1:])


def copy(message: Packed) -> Packed:
    """The message as another process would receive it."""
    copies = [allocate(len(part)) for part in message]
    for target, part in zip(copies, message, strict=True):
        target[:] = part
    return copies


def send(peer: socket.socket, messages: Sequence[Packed]) -> None:
    pending = bytearray(struct.pack(f"{len(messages) + 1}q", len(messages), *(len(each[0]) for each in messages)))
    for message in messages:
        pending += message[0]
        for part in message[1:]:
            peer.sendall(pending, socket.MSG_NOSIGNAL)
            peer.sendall(part, socket.MSG_NOSIGNAL)
            pending.clear()
    if pending:
        peer.sendall(pending, socket.MSG_NOSIGNAL)


def receive(peer: socket.socket) -> list[Packed]:
    """What one `send` sent. Raises ConnectionError when the peer has gone."""

    def fill(view: memoryview) -> memoryview:
        done = 0
        while done < len(view):
            if not (count := peer.recv_into(view[done:], min(len(view) - done, 1 << 30), socket.MSG_WAITALL)):
                raise ConnectionResetError
            done += count
        return view

    messages = []
    for size in fill(allocate(8 * fill(allocate(8)).cast("q")[0])).cast("q"):
        messages.append(room_for(fill(allocate(size))))
        for part in messages[-1][1:]:
            fill(part)
    return messages
