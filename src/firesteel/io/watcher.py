"""Finds the files that are new in a place where files keep arriving."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from math import inf

from firesteel.errors import PathNotFound
from firesteel.io.stores import File

# A file that stays away for this long is forgotten, and would be new if it came back.
_ABSENT_SECONDS = 60.0


class NewFiles:
    """Gives each file once, oldest first. `seen` holds their URLs, and grows only with the place itself.

    A file must be whole when it appears: write it elsewhere, or under a hidden name, and move it in.
    """

    def __init__(
        self, listing: Callable[[], Iterable[File]], seen: Iterable[str] = (), newest_first: bool = False
    ) -> None:
        self._listing, self._newest_first = listing, newest_first
        self.seen = set(seen)
        self._absent_since: dict[str, float] = {}
        # The next to be given is last.
        self.waiting: list[File] = []

    def look(self) -> None:
        try:
            files = {file.url: file for file in self._listing()}
        except PathNotFound:
            self.waiting = []
            return
        now = time.monotonic()
        self._absent_since = {url: self._absent_since.get(url, now) for url in self.seen - files.keys()}
        self.seen -= {url for url, since in self._absent_since.items() if now - since > _ABSENT_SECONDS}
        new = [files[url] for url in files.keys() - self.seen]
        self.waiting = sorted(new, key=lambda file: (file.modified, file.path), reverse=not self._newest_first)

    def take(self, most_files: float = inf, most_bytes: float = inf) -> list[File]:
        """Of those that the last look found. One is given even if it is too large."""
        taken: list[File] = []
        while self.waiting and len(taken) < most_files:
            if (most_bytes := most_bytes - self.waiting[-1].size) < 0 and taken:
                break
            taken.append(self.waiting.pop())
        self.seen.update(file.url for file in taken)
        return taken
