"""Finds the records of CSV files, on a rank.

A quoted field may hold line breaks, so a split can't tell for certain where its first record starts. It judges that
from the text ahead, and the split before it, which reads up to the same place, confirms that a record ends there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from firesteel._ext import separated
from firesteel.columns import PADDING, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import InputError
from firesteel.io import splits as limits
from firesteel.io.decoding import place_of
from firesteel.io.line_reader import Block, LineReader, Part, line_start, lines_in
from firesteel.io.splits import Split, too_large
from firesteel.io.stores import File
from firesteel.sql.formats.csv_records import CsvParser, Records
from firesteel.sql.formats.textual import BATCH_VALUES

_WINDOWS = (1 << 16, 1 << 20, 1 << 24)


class Header(NamedTuple):
    """The fields' names, in the schema's order. Unless it `is_binding`, other names are matched by position."""

    names: list[str]
    is_binding: bool

    def order_of(self, found: list[str], place: str) -> Array:
        """For each field of a file, its place in the schema; -1 if it has none."""
        wanted, given = [name.lower() for name in self.names], [name.lower() for name in found]
        places = {name: at for at, name in enumerate(wanted)}
        order = [places.get(name, -1) for name in given]
        has_each_once = sorted(at for at in order if at >= 0) == list(range(len(wanted)))
        if has_each_once and (len(given) == len(wanted) or not self.is_binding):
            return np.array(order)
        if given != wanted and self.is_binding:
            raise InputError(
                f"{place}: the header has the columns {found}, not {self.names}. Read the files apart and use "
                "unionByName, or pass enforceSchema=True to match columns by position."
            )
        return np.arange(len(wanted))


class CsvFiles(NamedTuple):
    """With a header that has no `names`, columns go by position."""

    parser: CsvParser
    encoding: str
    is_strict: bool
    spanning: int
    skipped_lines: int
    has_header: bool
    header: Header | None = None

    def blocks(self, splits: Sequence[Split]) -> Iterator[Block]:
        return LineReader(self.encoding, True, self.is_strict).blocks(splits)

    def records(self, splits: Sequence[Split], slots: Array, unwanted: int) -> Iterator[Records]:
        return _Scan(self, slots, unwanted).records(splits)

    def opening(self, file: File, wanted: int) -> dict[int, list[str]]:
        """Up to so many of a file's first records, by the number of lines before each one's last."""
        whole = None
        for block in self.blocks([Split(file, 0, file.size)]):
            whole = _joined([whole, block]) if whole else block
            if (found := self._first_records(whole.lines, wanted, False)) or whole.lines.data.size > _WINDOWS[-1]:
                return found or self._first_records(whole.lines, wanted, True)
        return self._first_records(whole.lines, wanted, True) if whole else {}

    def _first_records(self, lines: TextColumn, wanted: int, is_final: bool) -> dict[int, list[str]]:
        records, line = dict[int, list[str]](), min(self.skipped_lines, lines.length)
        while len(records) < wanted:
            fields, line = self.parser.first_record(lines, line, lines.length, self.spanning, is_final)
            if fields is None:
                break
            records[line - 1] = fields
        return records


class _Scan:
    """One partition's."""

    def __init__(self, files: CsvFiles, slots: Array, unwanted: int) -> None:
        self._files, self._tokenizer = files, files.parser.tokenizer(files.spanning)
        self._usual_slots, self._unwanted = slots, unwanted
        # For the file that is being read; None until its header has been.
        self._slots: Array | None = None
        self._slots_by_header: dict[bytes, Array] = {}
        self._is_resumed = False

    def records(self, splits: Sequence[Split]) -> Iterator[Records]:
        splits = [aligned for aligned in map(self._aligned, splits) if aligned.start < aligned.end]
        held: list[Block] = []
        size = needed = 0
        for block in _bounded(self._files.blocks(splits), 1 + BATCH_VALUES // (1 + self._unwanted)):
            held.append(block)
            # An unfinished record is tried again only when the text has doubled, which keeps the work linear.
            if (size := size + block.lines.data.size - int(block.lines.starts[0])) >= needed:
                records, held = self._split(_joined(held), is_final=False)
                size = held[0].lines.data.size if held else 0
                needed = 2 * size
                yield records
                if size > limits.MAX_RECORD:
                    raise too_large(f"The quoted field at {held[0].place(0)}")
        if held:
            records, held = self._split(_joined(held), is_final=False)
            yield records
        if held:
            self._confirm_stray_quote(held[0])
            yield self._split(held[0], is_final=True)[0]

    def _split(self, block: Block, is_final: bool) -> tuple[Records, list[Block]]:
        """Its whole records, and what is left."""
        lines, parts = block
        records = Records(self._files.parser, lines, self._unwanted, block.place)
        for part, stop in zip(parts, [*[part.row for part in parts[1:]], lines.length], strict=True):
            ends_here, line = is_final or part is not parts[-1], part.row
            if not part.skipped and not self._is_resumed:
                self._slots = self._slots_within(part.split) if part.split.start or not self._files.has_header else None
            self._is_resumed = False
            if not part.split.start:
                line = min(stop, line + max(0, self._files.skipped_lines - part.skipped))
            if self._slots is None:
                line = self._after_header(block, line, stop, ends_here)
            if self._slots is not None:
                line = self._tokenizer.split(records.fields, line, stop, self._slots, ends_here)
        if line == lines.length:
            return records, []
        self._is_resumed = True
        rest = part._replace(row=0, skipped=part.skipped + line - part.row)
        return records, [Block(lines_in(_text_from(lines, line)), [rest])]

    def _after_header(self, block: Block, line: int, stop: int, is_final: bool) -> int:
        lines = block.lines
        text = lines.data[lines.starts[line] : lines.ends[line]].tobytes() if line < stop else b""
        if (known := self._slots_by_header.get(text)) is not None:
            self._slots = known
            return line + 1
        names, after = self._files.parser.first_record(lines, line, stop, self._files.spanning, is_final)
        if names is not None:
            self._slots = self._slots_for(names, block.place(after - 1))
            if after == line + 1:
                self._slots_by_header[text] = self._slots
        return after

    def _slots_within(self, split: Split) -> Array:
        if self._files.header is None:
            return self._usual_slots
        opening = self._files.opening(split.file, 1).items()
        return next((self._slots_for(names, place_of(split.file, 0, at)) for at, names in opening), self._usual_slots)

    def _slots_for(self, names: list[str], place: str) -> Array:
        if self._files.header is None:
            return self._usual_slots
        slots: Array = np.append(self._usual_slots, self._unwanted)[self._files.header.order_of(names, place)]
        return slots

    def _aligned(self, split: Split) -> Split:
        """The same records, in a range whose ends are the starts of records."""
        if (
            self._files.spanning == separated.NEVER
            or not self._files.parser.quote
            or (split.is_last and not split.start)
        ):
            return split
        slots = self._slots_within(split)
        with split.open() as file:
            start, end = (self._record_start(file, at, split.file.size, slots) for at in (split.start, split.end))
        if start > end:
            raise _misjudged(f"{split.file}, byte {end}")
        return Split(split.file, start, end)

    def _record_start(self, file: BinaryIO, position: int, size: int, slots: Array) -> int:
        """The start of the next line, unless the text ahead makes more sense as the rest of a quoted field."""
        if position in (0, size):
            return position
        start, quote = line_start(file, position, size), self._files.parser.quote
        for window in _WINDOWS:
            file.seek(start)
            text = file.read(window)
            is_all = start + len(text) >= size
            text = text + b"\n" if is_all else text[: max(text.rfind(b"\n"), text.rfind(b"\r")) + 1]
            outside = self._trial(text, slots, is_all)[1] if text else None
            if outside is not None and outside.count and not outside.faults.any():
                break
            if outside is not None and quote in text:
                lines, inside = self._trial(quote + text, slots, is_all)
                if inside.count:
                    is_closed = not inside.faults[0] & (separated.UNCLOSED | separated.STRAY_QUOTE)
                    if is_closed and np.count_nonzero(inside.faults[1:]) < np.count_nonzero(outside.faults):
                        return line_start(file, start + int(lines.ends[inside.last_lines[0]]), size)
                    break
            if is_all:
                break
        return start

    def _trial(self, text: bytes, slots: Array, is_final: bool) -> tuple[TextColumn, separated.Fields]:
        lines = lines_in(text)
        fields = separated.Fields(lines, 0, lines.length)
        self._files.parser.tokenizer(separated.ALWAYS).split(fields, 0, lines.length, np.zeros_like(slots), is_final)
        return lines, fields

    def _confirm_stray_quote(self, rest: Block) -> None:
        """A quote is open at the end of the split. If it is closed further on, the next split began in mid-record."""
        split = rest.parts[-1].split
        if split.is_last or self._slots is None:
            return
        for block in self._files.blocks([Split(split.file, split.end, split.file.size)]):
            if self._files.parser.quote in block.lines.data.tobytes():
                whole = _joined([rest, block]).lines
                fields = separated.Fields(whole, 0, 1)
                self._tokenizer.split(fields, 0, whole.length, np.zeros_like(self._slots), False)
                if fields.count and fields.last_lines[0] >= rest.lines.length:
                    raise _misjudged(rest.place(0))
                if fields.count:
                    return


def _misjudged(place: str) -> InputError:
    return InputError(
        f"{place}: a quoted field has so many lines that look like records that the file can't be read in parts. "
        "Pass multiLine=True to read each file from start to end."
    )


def _text_from(lines: TextColumn, line: int) -> bytes:
    return lines.data[lines.starts[line] : -PADDING].tobytes()


def _bounded(blocks: Iterator[Block], most: int) -> Iterator[Block]:
    """In pieces of at most so many lines."""
    for lines, parts in blocks:
        for start in range(0, lines.length, most):
            stop = min(start + most, lines.length)
            first, *others = [part for part in parts if part.row <= start][-1:] + [
                part._replace(row=part.row - start) for part in parts if start < part.row < stop
            ]
            data = lines.data if stop == lines.length else lines.data[: lines.starts[stop] + PADDING]
            some = TextColumn(lines.type, data, lines.starts[start:stop], lines.ends[start:stop])
            yield Block(some, [first._replace(row=0, skipped=first.skipped + start - first.row), *others])


def _joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    parts: list[Part] = []
    rows = 0
    for lines, own in blocks:
        parts += [part._replace(row=rows + part.row) for part in own if not (parts and part.skipped)]
        rows += lines.length
    return Block(lines_in(b"".join([_text_from(block.lines, 0) for block in blocks])), parts)
