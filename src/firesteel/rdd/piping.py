"""A partition through another program. This runs on the ranks."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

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
from firesteel.io.line_writer import lines_of
from firesteel.transport.conversation import Conversation

_NEWLINE = ord("\n")
_BATCH_BYTES = 1 << 18


def pipe(command: str, variables: dict[str, str], checks_code: bool, batches: Iterator[Column]) -> Iterator[Column]:
    chunks = lines_of(Stream.of_batches(map(_without_newlines, batches)))
    with Conversation(shlex.split(command), variables, chunks) as program:
        yield from _lines(_outputs(program))
    if checks_code and program.status:
        raise RuntimeError(f"The command {command!r} exited with code {program.status}")


def _without_newlines(batch: Column) -> Column:
    """Records whose `str` is the line to send."""
    if isinstance(batch, NumberColumn | StructColumn | SeqColumn):
        return batch
    if isinstance(batch, TextColumn) and batch.type is STR:
        last_bytes = batch.data[batch.ends[batch.ends > batch.starts] - 1]
        if _NEWLINE not in last_bytes:
            return batch
    return ObjectColumn([str(record).rstrip("\n") for record in batch.to_list()])


def _outputs(program: Conversation) -> Iterator[bytes]:
    buffer = memoryview(bytearray(_BATCH_BYTES))
    while count := program.read_into(buffer):
        yield bytes(buffer[:count])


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
