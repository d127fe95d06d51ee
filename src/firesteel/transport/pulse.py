"""Heartbeats. A stopped process or a frozen node hangs MPI for ever, and only its silence gives it away.

Ranks write their beats to the launcher's standard output, which reaches the driver from any node with no port of ours.
"""

import os
import select
import time
from collections.abc import Callable

from firesteel._ext.process import start_heartbeat

_MARK = b"firesteel-beat"


def silence_limit() -> float:
    return float(os.environ.get("FIRESTEEL_HEARTBEAT_TIMEOUT", 30))


def _interval() -> float:
    return min(silence_limit() / 10, 1)


def start_beating(descriptor: int, rank: int) -> None:
    line = b"%s %d %d\n" % (_MARK, rank, os.getpid())
    os.write(descriptor, line)
    start_heartbeat(descriptor, line, _interval())


def listen(descriptor: int, on_silence: Callable[[int, int], None], on_other: Callable[[bytes], None]) -> bool:
    """Read until every writer has gone, and tell whether any beat. Reports the first rank to fall silent."""
    stream = select.poll()
    stream.register(descriptor, select.POLLIN)
    last_beats: dict[tuple[int, int], float] = {}
    interval, limit = _interval(), silence_limit()
    # Our clock runs only while we do, so that suspending the whole job does not condemn its ranks.
    clock = checked = 0.0
    unfinished, before = b"", time.monotonic()
    while True:
        if stream.poll(1000 * interval):
            if not (data := os.read(descriptor, 1 << 16)):
                return bool(last_beats)
            *lines, unfinished = (unfinished + data).split(b"\n")
            for line in lines:
                words = line.rpartition(_MARK)[2].split()
                if _MARK in line and len(words) == 2 and all(map(bytes.isdigit, words)):
                    last_beats[int(words[0]), int(words[1])] = clock
                else:
                    on_other(line)
        now = time.monotonic()
        clock, before = clock + min(now - before, 2 * interval), now
        if last_beats and clock - checked >= interval:
            checked, quietest = clock, min(last_beats, key=last_beats.__getitem__)
            if clock - last_beats[quietest] > limit:
                on_silence(*quietest)
                limit = float("inf")
