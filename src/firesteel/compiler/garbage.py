"""Frees a record's temporaries in a kernel whose row is a whole partition.

Each time a record is taken, the arena goes back to a mark if nothing points past it; otherwise the mark moves up.
A pointer can be kept in two ways: in a register or a slot that is still to be read, or in memory older than the mark.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel.compiler.ir import I64, PTR, Block, Reg

if TYPE_CHECKING:
    from firesteel.compiler.trace import Trace


class Collector:
    """Make one at the start of a row."""

    def __init__(self, t: Trace) -> None:
        self._t = t
        self._mark, self._end, self._is_kept = t.slot(0), t.slot(0), t.slot(True)
        self._points: list[Block] = []

    def _is_young(self, value: Reg) -> Reg:
        # Parts of a union that aren't in use are undefined.
        address = self._t.emit(value.type, f"freeze {value.type} {value}").to(I64)
        return (address - self._mark.get()).below(self._end.get() - self._mark.get())

    def stored(self, address: Reg, pointer: Reg | None = None) -> None:
        """Call this when `pointer`, or one that isn't known, is written at `address`."""
        is_kept = ~self._is_young(address)
        self._is_kept.set(self._is_kept.get() | (is_kept if pointer is None else is_kept & self._is_young(pointer)))

    def point(self) -> None:
        """A place at which to collect."""
        self._points.append(self._t.start())
        self._t.start()

    def finish(self) -> None:
        """Writes the collections, once the rest of the kernel has been written."""
        t = self._t
        if t.arena_index is None or t.hints.stale:
            return
        own = {slot.address.name for slot in (self._mark, self._end, *t.remembered)}
        for block, variables in zip(self._points, t.live_at(self._points), strict=True):
            onward = block.end
            with t.inside(block):
                is_kept = self._is_kept.get() | t.arena.load(I64, 1).ne(self._end.get())
                for name, type, is_slot in variables:
                    # Integers count too, as a position in a JSON document is an address.
                    if type in (PTR, I64) and name not in own:
                        is_kept |= self._is_young(Reg(t, PTR, name).load(type) if is_slot else Reg(t, type, name))
                self._mark.set(t.select(is_kept, t.arena.load(), self._mark.get()))
                self._end.set(t.arena.load(I64, 1))
                self._is_kept.set(False)
                t.arena.store(self._mark.get().to(PTR))
                for address in t.remembered:
                    address.set(0)
                t.block.end = onward
