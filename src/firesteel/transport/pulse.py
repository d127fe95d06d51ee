"""Heartbeats. A stopped process or a frozen node hangs MPI for ever, and only its silence gives it away.

Ranks write their beats to the launcher's standard output, which reaches the driver from any node with no port of ours.
"""

import os
import select
import time
from collections.abc import Callable

from firesteel._ext.process import start_heartbeat

JOINED = b"firesteel-joined"  # The line that a rank writes once it is part of MPI's world.
_MARK = b"firesteel-beat "
_STARTING = 10  # Ranks have this many times the limit to join MPI, as Python loads slowly at scale.


def silence_limit() -> float:
    return float(os.environ.get("FIRESTEEL_HEARTBEAT_TIMEOUT", 30))


def _interval() -> float:
    return min(silence_limit() / 10, 1)


def start_beating(descriptor: int, rank: str) -> None:
    start_heartbeat(descriptor, _MARK + f"rank {rank} (process {os.getpid()})\n".encode(), _interval())


def listen(descriptor: int, ranks: int, on_silence: Callable[[str], None], on_other: Callable[[bytes], None]) -> None:
    """Read until every writer has gone. The first silence is reported, in words."""
    stream = select.poll()
    stream.register(descriptor, select.POLLIN)
    last_beats: dict[bytes, float] = {}
    interval, limit = _interval(), silence_limit()
    # Our clock runs only while we do, so that suspending the whole job does not condemn its ranks.
    clock = next_check = 0.0
    joined = 0
    unfinished, before = b"", time.monotonic()
    while True:
        if stream.poll(1000 * interval):
            if not (data := os.read(descriptor, 1 << 16)):
                return
            *lines, unfinished = (unfinished + data).split(b"\n")
            for line in lines:
                _, mark, name = line.rpartition(_MARK)
                if mark and name.endswith(b")"):
                    last_beats[name] = clock
                else:
                    joined += line.endswith(JOINED)
                    on_other(line)
        now = time.monotonic()
        clock, before = clock + min(now - before, 2 * interval), now
        if clock >= next_check:
            silent = [name.decode() for name, beat in last_beats.items() if clock - beat > limit]
            if joined < ranks and clock > _STARTING * limit:
                silent.append("a rank that was starting")
            next_check = float("inf") if silent else clock + interval
            if silent:
                on_silence(f"{silent[0]} stopped responding")
