"""Lines of text from a TCP server, received in the background."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from firesteel.errors import InputError

MOST_BYTES = 16 << 20
_READ_BYTES = 1 << 18
_CONNECT_SECONDS = 10
# Beside its text, an arrival takes about this much.
_ARRIVAL_BYTES = 128


class Arrival(NamedTuple):
    """Whole lines of valid UTF-8, each with its line break, and when they came, in microseconds."""

    time: int
    text: bytes


class LineReceiver:
    """Stops reading while it holds `most_bytes`, so that TCP holds the sender back. No line may be longer than that.

    Unless it is `strict`, bytes that aren't UTF-8 become U+FFFD.
    """

    def __init__(self, host: str, port: int, strict: bool = True, most_bytes: int = MOST_BYTES) -> None:
        self._address, self._most_bytes = f"{host}:{port}", most_bytes
        self._errors = "strict" if strict else "replace"
        try:
            self._socket = socket.create_connection((host, port), _CONNECT_SECONDS)
        except OSError as error:
            raise InputError(f"Cannot connect to {self._address}: {error.strerror or error}") from None
        self._socket.settimeout(None)
        self._room = threading.Condition()
        self._held: list[Arrival] = []
        self._nbytes, self._is_closed = 0, False
        self._error: InputError | None = None
        self._thread = threading.Thread(target=self._run, name=f"receiver of {self._address}", daemon=True)
        self._thread.start()

    @property
    def has_ended(self) -> bool:
        """Whether the server has hung up, and all that it sent has been taken."""
        return not (self._thread.is_alive() or self._held or self._error)

    def take(self) -> list[Arrival]:
        """What has come since the last call. A failure is raised once all that came before it has been taken."""
        with self._room:
            taken, self._held, self._nbytes = self._held, [], 0
            self._room.notify()
            if self._error and not taken:
                raise self._error
        return taken

    def close(self) -> None:
        with self._room:
            self._is_closed = True
            self._room.notify()
        with suppress(OSError):  # The server may have gone first.
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._socket.close()

    def _run(self) -> None:
        try:
            self._receive()
        except (OSError, ValueError) as error:
            with self._room:
                self._error = InputError(f"Cannot read from {self._address}: {error}")

    def _receive(self) -> None:
        begun = bytearray()
        while not self._is_closed and (chunk := self._socket.recv(_READ_BYTES)):
            if end := chunk.rfind(b"\n") + 1:
                self._hold(b"".join([begun, chunk[:end]]))
                begun.clear()
            begun += chunk[end:]
            if len(begun) > self._most_bytes:
                raise ValueError(f"a line is longer than {self._most_bytes:,} bytes")
        if begun and not self._is_closed:
            self._hold(bytes(begun) + b"\n")

    def _hold(self, text: bytes) -> None:
        try:
            text = text if text.isascii() else text.decode(errors=self._errors).encode()
        except UnicodeDecodeError as error:
            if end := text.rfind(b"\n", 0, error.start) + 1:
                self._hold(text[:end])
            raise ValueError("a line is not UTF-8. --conf firesteel.input.strict=false reads it anyway.") from None
        with self._room:
            self._held.append(Arrival(time.time_ns() // 1000, text))
            self._nbytes += len(text) + _ARRIVAL_BYTES
            self._room.wait_for(lambda: self._nbytes < self._most_bytes or self._is_closed)
