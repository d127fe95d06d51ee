"""Finding a key through an index (see ext/hashtables.pxd), and the indexes of dicts and sets that lie in a column."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from firesteel import columns
from firesteel.columns.column import Array
from firesteel.compiler.containers.hashing import quick_hash
from firesteel.compiler.dispatch import same_item
from firesteel.compiler.ir import I8, I32, I64, VOID, Reg
from firesteel.compiler.readers import Reader
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Unsupported, Value

_SLOTS_PER_ROW = 4


def probe(t: Trace, slots: Reg, mask: Reg, hashed: Reg, matches: Callable[[Reg], Reg]) -> Reg:
    """The position of the entry that `matches`, or -1."""
    at, found = t.slot(hashed), t.slot(I64)
    with t.loop() as done:
        slot = slots.load(I32, at.get() & mask).to(I64)
        found.set((slot & mask) - 1)
        t.jump_if(slot.eq(0), done)
        at.set(at.get() + 1)
        with t.when(((slot ^ (hashed >> 31)) & ~mask).eq(0)):
            t.jump_if(matches(found.get()), done)
    return found.get()


class _Room:
    """Zeroed memory for the indexes of a reader's column: a flag and some slots for each row."""

    def __init__(self, keys: Reader) -> None:
        self._keys = keys
        self._column: Any = None

    def _current(self) -> _Room:
        if self._keys.column is not self._column:
            self._column = self._keys.column
            self._flags = np.zeros(self._column.length, np.uint8)
            self._slots = np.zeros(self._column.length * _SLOTS_PER_ROW, np.uint32)
        return self

    def flags(self) -> Array:
        return self._current()._flags

    def slots(self) -> Array:
        return self._current()._slots


def search(t: Trace, keys: Reader, start: Reg, count: Reg, key: Value) -> Reg:
    """Where `key` is among the `count` distinct rows from `start`, or -1. The first search of them indexes them."""
    if any(reader.type is columns.OBJECT for reader in keys.family()):
        raise Unsupported("searching among keys that are Python objects")
    room = t.hints.cache.setdefault(("index", keys), _Room(keys))
    flags, all_slots = t.once(("index", keys), lambda: (t.array(room.flags), t.array(room.slots)))
    hashed, found = quick_hash(t, key), t.slot(-1)
    with t.when(count > 0):
        t.guard(count < 2**29)
        slots = all_slots + start * (4 * _SLOTS_PER_ROW)
        mask = t.op("lshr", t.reg(2**63 - 1), t.native("llvm.ctlz.i64", I64, count * _SLOTS_PER_ROW, True))
        with t.when(flags.load(I8, start).eq(0), rarely=True):
            # An earlier attempt may have been cut short by a replay.
            t.native("llvm.memset.p0.i64", VOID, slots, t.reg(0, I8), (mask + 1) * 4, False)
            with t.counting(count) as row:
                t.native("hashtables.index_place", VOID, slots, mask, quick_hash(t, keys.read(t, start + row)), row)
            flags.store(True, start)
        found.set(probe(t, slots, mask, hashed, lambda row: same_item(t, keys.read(t, start + row), key)))
    return found.get()
