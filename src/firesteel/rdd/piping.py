"""A partition through another program. This runs on the ranks."""

from __future__ import annotations

import os
import select
import shlex
from collections.abc import Iterator
from subprocess import PIPE, Popen

import numpy as np

from firesteel.columns import (
    PADDING,
    STR,
    Column,
    NumberColumn,
    ObjectColumn,
    SeqColumn,
    Stream,
    StructColumn,
    TextColumn,
)
from firesteel.io.codecs import Bytes
from firesteel.io.line_writer import lines_of

_NEWLINE = ord("\n")
_BATCH_BYTES = 1 << 18


def pipe(command: str, variables: dict[str, str], checks_code: bool, batches: Iterator[Column]) -> Iterator[Column]:
    with Popen(shlex.split(command), env=variables, stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        try:
            yield from _lines(_converse(process, lines_of(Stream.of_batches(map(_without_newlines, batches)))))
        except BaseException:
            process.kill()
            raise
    if checks_code and process.returncode:
        raise RuntimeError(f"The command {command!r} exited with code {process.returncode}")


def _without_newlines(batch: Column) -> Column:
    """Records whose `str` is the line to send."""
    if isinstance(batch, NumberColumn | StructColumn | SeqColumn):
        return batch
    if isinstance(batch, TextColumn) and batch.type is STR:
        last_bytes = batch.data[batch.ends[batch.ends > batch.starts] - 1]
        if _NEWLINE not in last_bytes:
            return batch
    return ObjectColumn([str(record).rstrip("\n") for record in batch.to_list()])


def _converse(process: Popen[bytes], chunks: Iterator[Bytes]) -> Iterator[bytes]:
    """Feeds the process and gives its output. One thread does both, as the input must be computed in the task's."""
    assert process.stdin and process.stdout
    sending, receiving, poll = process.stdin.fileno(), process.stdout.fileno(), select.poll()
    os.set_blocking(sending, False)
    poll.register(sending, select.POLLOUT)
    poll.register(receiving, select.POLLIN)
    unsent: Bytes = b""
    open_ends = {sending: process.stdin, receiving: process.stdout}
    while open_ends:
        for end, _ in poll.poll():
            if end == receiving:
                if output := os.read(receiving, _BATCH_BYTES):
                    yield output
                    continue
            elif (chunk := unsent or next(chunks, None)) is not None:
                try:
                    unsent = memoryview(chunk)[os.write(sending, chunk) :]
                    continue
                except BrokenPipeError:  # It has read all that it wants, as `head` does.
                    pass
            poll.unregister(end)
            open_ends.pop(end).close()


def _lines(outputs: Iterator[bytes]) -> Iterator[Column]:
    pending = bytearray()
    for output in outputs:
        pending += output
        if b"\n" in output:
            whole = pending.rfind(b"\n") + 1
            yield _as_column(pending[:whole])
            del pending[:whole]
    if pending:
        yield _as_column(pending + b"\n")


def _as_column(text: bytearray) -> TextColumn:
    if not text.isascii():
        text.decode()  # Raises unless it is UTF-8.
    data = np.frombuffer(text + bytes(PADDING), np.uint8)
    ends = np.flatnonzero(data == _NEWLINE)
    return TextColumn(STR, data, np.concatenate([[0], ends[:-1] + 1]), ends)
