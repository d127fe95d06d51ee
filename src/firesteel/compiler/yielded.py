"""The containers that a row has already given as output.

A kernel copies its output at once, where CPython passes on the object itself, and so shows any later change to it. A
row that makes such a change is replayed.
"""

from __future__ import annotations

from firesteel.compiler.containers.mappings import Dict
from firesteel.compiler.ir import I64
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Number, Value


class Yielded:
    """Make one where a row starts to expand. It emits nothing unless the loop both changes and outputs containers."""

    def __init__(self, t: Trace) -> None:
        self._changes, self._outputs = t.hints.site("changes in a loop"), t.hints.site("outputs what may change")
        is_needed = t.hints.is_mutated(self._changes) & t.hints.is_mutated(self._outputs)
        self._headers = Dict.empty(t, site=t.hints.site("yielded")) if is_needed else None
        if is_needed:
            # An array's views have other addresses than its own, so arrays are known by the span that holds them all.
            self._low, self._high = t.slot(2**63 - 1), t.slot(0)

    def add(self, t: Trace, value: Value) -> None:
        site = getattr(value, "site", None)
        if site is None or not t.hints.is_mutated(site):
            return
        t.hints.mutate(self._outputs)
        if self._headers is not None and (extent := value.extent(t)):
            start, size = extent[0].to(I64), extent[1]
            if size is None:
                self._headers.put(t, Number(start), NONE)
            else:
                self._low.set(t.least(self._low.get(), start))
                self._high.set(t.most(self._high.get(), start + size))

    def require_absent(self, t: Trace, value: Value) -> None:
        t.hints.mutate(self._changes)
        if self._headers is not None and (extent := value.extent(t)):
            start, size = extent[0].to(I64), extent[1]
            if size is None:
                t.replay_if(self._headers.has(t, Number(start)))
            else:
                t.replay_if((start < self._high.get()) & (start + size > self._low.get()))
