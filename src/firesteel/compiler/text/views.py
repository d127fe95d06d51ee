"""What every operation on text is built from: measuring, comparing, slicing and joining views."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_

from firesteel.compiler.dispatch import for_each, name_of
from firesteel.compiler.ir import I8, I64, PTR, Operand, Reg
from firesteel.compiler.sequences import Array, List, Seq
from firesteel.compiler.trace import Trace, encoded
from firesteel.compiler.values import SCALARS, Dead, Text, Unsupported, Value

# Text of up to this size is dealt with inside the kernel, with no call.
SHORT = 32
_FIRST_ROOM = 256


def literal(t: Trace, content: str | bytes) -> Text:
    text = t.constant(content)
    assert isinstance(text, Text)
    return text


def content_of(text: Value) -> bytes | None:
    """The bytes of a text that is written in the code."""
    return encoded(text.known) if text.is_constant and isinstance(text, Text) else None


def alike(text: Text, other: Value) -> Text:
    """`other`, which must be of the same class as `text`."""
    if not isinstance(other, Text) or other.kind is not text.kind:
        raise Unsupported(f"{name_of(other)} where {text.kind.__name__} is needed")
    return other


def texts(t: Trace, data: Reg, count: Reg, kind: type = str) -> Seq:
    """A new list of the views at `data`."""
    return Array(data, count, SCALARS[kind], t.site()).settled(t)


def views_of(t: Trace, items: Value) -> tuple[Reg, Reg]:
    """The address and count of an array of the str that `items` yields."""
    gathered = List.empty(t)
    for_each(t, items, lambda item: gathered.append(t, checked(t, item, str)))
    return gathered.address(SCALARS[str], 0), gathered.length(t)


def require_ascii(t: Trace, text: Text) -> None:
    t.guard(t.native("text.text_is_ascii", I64, *text.parts, pure=True).ne(0))


def made(t: Trace, symbol: str, *arguments: Operand, kind: type = str) -> Text:
    """The result of a runtime function that writes text to the arena."""
    return Text(*allocated(t, symbol, *arguments), kind)


def allocated(t: Trace, symbol: str, *arguments: Operand) -> tuple[Reg, Reg]:
    """The address and size that a runtime function gives."""
    size = t.slot(I64)
    data = t.native(symbol, PTR, t.arena, *arguments, size.address)
    t.replay_if(data.is_null())
    return data, size.get()


def _spread(t: Trace, byte: Reg | int, width: int) -> Reg:
    vector = f"<{width} x i8>"
    first = t.emit(vector, f"insertelement {vector} undef, i8 {byte}, i32 0")
    return t.emit(vector, f"shufflevector {vector} {first}, {vector} undef, <{width} x i32> zeroinitializer")


def _mask(t: Trace, test: str, block: Reg, byte: Reg | int, width: int) -> Reg:
    hits = t.emit(f"<{width} x i1>", f"icmp {test} {block.type} {block}, {_spread(t, byte, width)}")
    return t.emit(f"i{width}", f"bitcast {hits.type} {hits} to i{width}").to(I64)


def bytes_equal(t: Trace, data: Reg, byte: Reg | int, width: int = 64) -> Reg:
    """A mask of those of the first `width` bytes that are `byte`."""
    return _mask(t, "eq", data.load(f"<{width} x i8>"), byte, width)


def bytes_within(t: Trace, data: Reg, ranges: Sequence[tuple[int, int]], width: int) -> Reg:
    """A mask of those of the first `width` bytes that lie in one of the ranges, both ends included."""
    block = data.load(f"<{width} x i8>")
    return reduce(or_, [_mask(t, "ule", block - _spread(t, low, width), high - low, width) for low, high in ranges])


def with_case_flipped(t: Trace, text: Text, first: int) -> tuple[Text, Reg]:
    """A copy in which the 26 letters from the byte `first` on change case, and whether all of it is ASCII."""
    out, position, is_ascii = t.allocate(text.size), t.slot(0), t.slot(True)
    with t.loop() as done:
        at = position.get()
        block = (text.data + at).load("<64 x i8>")
        hits = t.emit("<64 x i1>", f"icmp ult {block.type} {block - _spread(t, first, 64)}, {_spread(t, 26, 64)}")
        flipped = block ^ _spread(t, 32, 64)
        (out + at).store(t.emit(block.type, f"select {hits.type} {hits}, {block.type} {flipped}, {block.type} {block}"))
        is_ascii.set(lowest_bit(t, _mask(t, "slt", block, 0, 64)) >= t.least(text.size - at, 64))
        position.set(at + 64)
        t.jump_if((at + 64 >= text.size) | ~is_ascii.get(), done)
    return Text(out, text.size, text.kind), is_ascii.get()


def is_short_ascii(t: Trace, text: Text) -> Reg:
    """Whether `text` is ASCII and fits in a vector of SHORT bytes."""
    return lowest_bit(t, bytes_within(t, text.data, [(128, 255)], SHORT) | 1 << SHORT) >= text.size


def lowest_bit(t: Trace, mask: Reg) -> Reg:
    """64 for an empty mask."""
    return t.native("llvm.cttz.i64", I64, mask, False)


def length(t: Trace, text: Text) -> Reg:
    if text.kind is bytes:
        return text.size
    if text.is_constant:
        return t.reg(len(text.known))
    inner = bytes_within(t, text.data, [(0x80, 0xBF)], SHORT) & (t.reg(1) << (text.size & 63)) - 1
    counted = t.slot(text.size - t.native("llvm.ctpop.i64", I64, inner))
    with t.when(text.size > SHORT):
        # Remembering the last text spares a loop over its indices from counting it each time.
        data, size, result = t.slot(PTR), t.slot(I64), t.slot(I64)
        with t.inside(t.entry):
            data.set(0)
            size.set(0)
        t.remembered.append(data)
        with t.when(data.get().ne(text.data) | size.get().ne(text.size)):
            result.set(t.native("text.text_length", I64, *text.parts, pure=True))
            data.set(text.data)
            size.set(text.size)
        counted.set(result.get())
    return counted.get()


def offset(t: Trace, text: Text, count: Reg, index: Reg) -> Reg:
    """Where a character starts, for an `index` from 0 to the text's length, which is `count`."""
    if text.kind is bytes or index.literal == 0:
        return index
    found = t.slot(index)
    with t.when(count.ne(text.size)):
        found.set(t.native("text.text_offset", I64, *text.parts, index, pure=True))
    return found.get()


def part(text: Text, start: Operand, stop: Operand) -> Text:
    """The bytes from `start` to `stop`."""
    return Text(text.data + start, text.size.code.reg(stop) - start, text.kind)


def character(t: Trace, data: Reg) -> Text:
    lead = data.load(I8).to(I64)
    size = t.slot(1)
    with t.when(lead >= 0xC0):
        size.set((lead >= 0xE0).to(I64) + (lead >= 0xF0).to(I64) + 2)
    return Text(data, size.get())


def _holds(t: Trace, data: Reg, content: bytes) -> Reg:
    """Whether the bytes at `data` are `content`, which is short."""
    same = t.reg(True)
    for at in range(0, len(content), 8):
        word = content[at : at + 8]
        mask = int.from_bytes(b"\xff" * len(word) + bytes(8 - len(word)), "little", signed=True)
        same &= ((data + at).load() & mask).eq(int.from_bytes(word.ljust(8, b"\0"), "little", signed=True))
    return same


def starts_at(t: Trace, data: Reg, fits: Reg, other: Text) -> Reg:
    """Whether `fits`, and the bytes at `data` are those of `other`."""
    content = content_of(other)
    if content is not None and len(content) <= SHORT:
        return fits & _holds(t, data, content)
    same = t.slot(False)
    with t.when(fits):
        same.set((lowest_bit(t, data.load() ^ other.data.load()) >> 3) >= t.least(other.size, 8))
        with t.when((other.size > 8) & same.get()):
            same.set(t.native("text.text_equal", I64, data, other.size, *other.parts, pure=True).ne(0))
    return same.get()


def equal(t: Trace, left: Text, right: Text) -> Reg:
    if left.is_constant:
        left, right = right, left
    return starts_at(t, left.data, left.size.eq(right.size), right)


def order(t: Trace, left: Text, right: Text) -> Reg:
    """Negative, zero or positive. UTF-8 sorts as its code points do."""
    at, common = lowest_bit(t, left.data.load() ^ right.data.load()) >> 3, t.least(left.size, right.size)
    difference = left.data.load(I8, at).to(I64) - right.data.load(I8, at).to(I64)
    result = t.slot(t.select(at < common, difference, left.size - right.size))
    with t.when(at.eq(8) & (common > 8)):
        result.set(t.native("text.text_compare", I64, *left.parts, *right.parts, pure=True))
    return result.get()


def find(t: Trace, text: Text, sub: Text) -> Reg:
    """The offset of the first occurrence, or -1."""
    content = content_of(sub)
    if not content or len(content) > SHORT:
        first = lowest_bit(t, bytes_equal(t, text.data, sub.data.load(I8)))
        found = t.slot(t.select(first < text.size, first, -1))
        with t.when(sub.size.ne(1) | (text.size > 64)):
            found.set(t.native("text.text_find", I64, *text.parts, *sub.parts, pure=True))
        return found.get()
    places, at, found = text.size - (len(content) - 1), t.slot(0), t.slot(-1)
    with t.loop() as done:
        t.jump_if(at.get() >= places, done)
        block = text.data + at.get()
        candidates = bytes_equal(t, block, content[0])
        candidates &= bytes_equal(t, block + (len(content) - 1), content[-1])
        step = lowest_bit(t, candidates)
        here = at.get() + step
        at.set(at.get() + 64)
        with t.when(candidates.ne(0) & (here < places)):
            found.set(here)
            t.jump_if(_holds(t, block + step, content if len(content) > 2 else b""), done)
            found.set(-1)
            at.set(here + 1)
    return found.get()


def concatenate(t: Trace, pieces: Sequence[Text], kind: type = str) -> Text:
    pieces = [piece for piece in pieces if piece.size.literal != 0]
    if len(pieces) <= 1:
        return pieces[0] if pieces else literal(t, kind())
    size = sum([piece.size for piece in pieces[1:]], pieces[0].size)
    start = out = t.allocate(size)
    for piece in pieces:
        out = _put(t, out, piece)
    return Text(start, size, kind)


def _put(t: Trace, out: Reg, piece: Text) -> Reg:
    """Copies to padded room, and gives the end of the copy."""
    if piece.size.literal != 0:
        out.store(piece.data.load(f"<{SHORT} x i8>"))
    if piece.size.literal is None or piece.size.literal > SHORT:
        with t.when(piece.size > SHORT):
            t.copy(out, piece.data, piece.size)
    return out + piece.size


class Builder:
    """Text that grows in the arena. Its room has a padding of its own, as more may be allocated after it."""

    def __init__(self, t: Trace, kind: type = str) -> None:
        self.t, self.kind = t, kind
        self._room, self._size = t.slot(_FIRST_ROOM), t.slot(0)
        self._data = t.slot(t.allocate(_FIRST_ROOM + SHORT))

    def add(self, *pieces: Value) -> None:
        """A piece of another class replays the row."""
        t, size = self.t, self._size.get()
        given = [checked(t, piece, self.kind) for piece in pieces]
        needed = sum([piece.size for piece in given], size)
        with t.when(needed > self._room.get(), rarely=True):
            larger = t.allocate(needed * 2 + SHORT)
            t.copy(larger, self._data.get(), size)
            self._data.set(larger)
            self._room.set(needed * 2)
        reduce(partial(_put, t), given, self._data.get() + size)
        self._size.set(needed)

    def text(self) -> Text:
        return Text(self._data.get(), self._size.get(), self.kind)


def checked(t: Trace, value: Value, kind: type) -> Text:
    """Replays the row unless `value` is of this class."""

    def check(option: Value) -> Value:
        if option.kind is not kind:
            raise Dead
        return option

    text = t.split(check, value)
    assert isinstance(text, Text)
    return text
