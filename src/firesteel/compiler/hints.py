"""What one trace learns for the next.

A trace must choose the type of a loop's variable, or of a list's items, before it has seen all that goes in.
When it finds that it chose too narrowly it notes a wider type here, and the function is traced again.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from firesteel.compiler.values import Type, Unsupported

if TYPE_CHECKING:
    from firesteel.compiler.trace import Trace

# A place in the program that makes a variable or a container, counting each inlined call separately.
Site = int

_MAX_PARTS = 400


class Hints:
    """Sites whose containers may meet in one variable are linked, and share their hints."""

    def __init__(self) -> None:
        self.stale = False  # whether the trace under way has relied on something since changed
        self.cache: dict[Hashable, Any] = {}  # for whatever should be made once, however many traces it takes
        self._sites: dict[Hashable, Site] = {}
        self._links: dict[Site, Site] = {}
        self._types: dict[Site, Type] = {}
        self._mutated: set[Site] = set()
        self._relied_on: set[Site] = set()
        self._assumed_constant: set[Site] = set()

    def begin(self) -> None:
        self.stale, self._relied_on, self._assumed_constant = False, set(), set()

    def site(self, key: Hashable) -> Site:
        """The site with this key, which must be the same in every trace."""
        return self._sites.setdefault(key, len(self._sites))

    def root(self, site: Site) -> Site:
        while site in self._links:
            site = self._links[site]
        return site

    def type_at(self, site: Site) -> Type | None:
        """The type of what `site` holds; None if nothing is ever put there."""
        site = self.root(site)
        self._relied_on.add(site)
        return self._types.get(site)

    def widen(self, t: Trace, site: Site, type: Type) -> Type:
        """Lets `site` hold values of `type`, and gives its type."""
        if not type.lasting:
            raise Unsupported("keeping a function or an iterator in a container, or changing one in a loop")
        old = self._types.get(self.root(site))
        new = type if old is None else t.join(old, type)
        if len(new.layout) > _MAX_PARTS:
            raise Unsupported("a value whose type keeps growing")
        site = self.root(site)
        if new != old:
            self._types[site] = new
            self.stale |= site in self._relied_on
        self._relied_on.add(site)
        return new

    def is_mutated(self, site: Site) -> bool:
        """Whether the containers made at `site` are ever changed. If not, they can be views."""
        site = self.root(site)
        if site not in self._mutated:
            self._assumed_constant.add(site)
        return site in self._mutated

    def mutate(self, site: Site) -> None:
        site = self.root(site)
        if site not in self._mutated:
            self._mutated.add(site)
            self.stale |= site in self._assumed_constant

    def link(self, t: Trace, kept: Site, other: Site) -> None:
        kept, other = self.root(kept), self.root(other)
        if kept == other:
            return
        if kept in self._mutated or other in self._mutated:
            self.mutate(kept)
            self.mutate(other)
        if other in self._assumed_constant:
            self._assumed_constant.add(kept)
        self._links[other] = kept
        theirs = self._types.pop(other, None)
        joined = self._types.get(kept) if theirs is None else self.widen(t, kept, theirs)
        if other in self._relied_on:
            self._relied_on.add(self.root(kept))
            # Even the same options in another order are stored otherwise.
            self.stale |= joined != theirs
