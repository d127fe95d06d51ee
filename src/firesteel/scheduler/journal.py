"""The finished actions of a run, in order, from which the same command continues after the driver has died.

A resumed program runs from its start. Its actions are answered from the journal for as long as their fingerprints
match, and everything from the first mismatch on is done again.
"""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from firesteel.checkpoint import fingerprint, frames
from firesteel.checkpoint.directory import RunDirectory
from firesteel.checkpoint.stamps import first_changed
from firesteel.errors import CheckpointDamaged
from firesteel.plan.nodes import Checkpoint, Node, Shuffle
from firesteel.plan.sealing import Label, Stamps
from firesteel.plan.stage import JobFile
from firesteel.scheduler.keys import Keys
from firesteel.scheduler.outcome import Outcome, accumulate

T = TypeVar("T")
# What the driver learns of a shuffle or checkpoint by running it.
_FACTS = {
    Shuffle: ("rows", "partition_rows", "row_bytes", "has_objects"),
    Checkpoint: ("rows", "edition"),
}


class _Choice(NamedTuple):
    """Something that the next run must choose alike."""

    fingerprint: str
    value: Any


class _Began(NamedTuple):
    fingerprint: str


class _Stage(NamedTuple):
    key: str
    facts: dict[str, Any]
    updates: list[bytes]
    stamps: Stamps


class _Ended(NamedTuple):
    outcome: Outcome
    stamps: Stamps


class Journal:
    def __init__(self, root: str, resume: bool, end_ranks: Callable[[], None]) -> None:
        fingerprint.name_classes_repeatably()
        self.directory, self._keys = RunDirectory(root, resume), Keys()
        self._path = f"{self.directory.path}/journal"
        # What the ranks have read since the last entry.
        self.stamps: Stamps = {}
        # Whether the ranks of the last run may have left work for this one.
        self.has_sealed_work = False
        self._replayed = 0
        self._nodes: WeakValueDictionary[str, Node] = WeakValueDictionary()
        self._files: list[str] = []
        self._file: BinaryIO | None = None
        self._reader: frames.Reader | None = None
        if self.directory.is_resumed:
            with suppress(CheckpointDamaged):
                self._reader = frames.Reader(self._path)
        if self._reader is None:
            if resume:
                _say(f"{root} has no unfinished run of this command, so it starts from the beginning")
            self.directory.discard_sealed_work()
            with suppress(FileNotFoundError):
                os.unlink(self._path)
            self._file = frames.create(self._path)
        atexit.register(self._finish, os.getpid(), end_ranks)

    def key(self, node: Node) -> str:
        self._nodes.update({self._keys.nodes[named]: named for named in self._keys.name(node)})
        return self._keys.nodes[node]

    def known_key(self, node: Node) -> str | None:
        return self._keys.nodes.get(node)

    def choose(self, about: object, value: T) -> T:
        """What the last run chose at this point, or else `value`."""
        entry = _Choice(fingerprint.of_value(about), value)
        if self._reader:
            position, found = self._reader.position, self._next()
            if isinstance(found, _Choice) and found.fingerprint == entry.fingerprint:
                value = found.value
                return value
            self._stop_replaying(position, found and "a setting or a path is not the same")
        self._append(entry)
        return value

    def begin(
        self, node: Node, about: object, files: list[JobFile], is_usable: Callable[[Outcome], bool]
    ) -> Outcome | None:
        """Enters an action, and returns its outcome if the last run finished it."""
        self._files += [file.name + fingerprint.of_bytes(file.content) for file in files[len(self._files) :]]
        began = _Began(fingerprint.digest(self.key(node), about, self._files))
        if self._reader:
            start, found = self._reader.position, self._next()
            veto = found and "the code, values or input files of the next are not the same"
            if found == began:
                stages, ended, position = self._rest_of_action()
                if not (veto := _veto(stages, ended, is_usable)):
                    self._take_in(stages)
                    if ended is None:
                        self._stop_replaying(position, None)
                        return None
                    self._replayed += 1
                    return ended.outcome
            self._stop_replaying(start, veto)
        self._append(began)
        return None

    def note(self, node: Shuffle | Checkpoint, updates: list[bytes]) -> None:
        facts = {name: getattr(node, name) for name in _FACTS[type(node)]}
        self._append(_Stage(self.key(node), facts, updates, self._new_stamps()))

    def end(self, outcome: Outcome) -> None:
        self._append(_Ended(outcome, self._new_stamps()))

    def accepts(self, labels: list[Label]) -> bool:
        """Whether the last run's sealed work still holds. If not, it is removed."""
        self.has_sealed_work = False
        if changed := first_changed({item for label in labels for item in (label.stamps or {}).items()}):
            _say(f"unfinished work is done again: {changed} has changed")
            self.directory.discard_sealed_work()
        return not changed

    def hurry(self) -> None:
        self.directory.hurry()
        self.sync()

    def sync(self) -> None:
        if self._file:
            with self._tolerating():
                os.fsync(self._file.fileno())

    def _new_stamps(self) -> Stamps:
        stamps, self.stamps = self.stamps, {}
        return stamps

    def _next(self) -> Any:
        """None at the end, which a crash may have torn."""
        assert self._reader
        try:
            return self._reader.read()
        except CheckpointDamaged:
            return None

    def _rest_of_action(self) -> tuple[list[_Stage], _Ended | None, int]:
        """Its finished stages, its end if it has one, and the position after those stages."""
        assert self._reader
        stages, position = [], self._reader.position
        while isinstance(entry := self._next(), _Stage):
            stages.append(entry)
            position = self._reader.position
        return stages, entry if isinstance(entry, _Ended) else None, position

    def _take_in(self, stages: list[_Stage]) -> None:
        for stage in stages:
            accumulate(stage.updates)
            # A node that the scheduler itself added to a join may not exist yet.
            if node := self._nodes.get(stage.key):
                vars(node).update(stage.facts)

    def _stop_replaying(self, position: int, veto: str | None) -> None:
        assert self._reader
        _say(
            f"resuming after {self._replayed} finished action(s)" + (f"; the rest is redone, as {veto}" if veto else "")
        )
        self._reader.close()
        self._reader, self.has_sealed_work = None, not veto
        if veto:
            self.directory.discard_sealed_work()
        os.truncate(self._path, position)
        self._file = open(self._path, "ab")  # noqa: SIM115

    def _append(self, entry: _Choice | _Began | _Stage | _Ended) -> None:
        assert self._file
        with self._tolerating():
            frames.write(self._file, entry)
            self._file.flush()

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        """A full disk ends the journal, but not the job. What was written up to then still holds."""
        assert self._file
        try:
            yield
        except OSError as error:
            if self._file.name != os.devnull:
                _say(f"can't write {self._path}, so --resume would start from here: {error.strerror}")
                with suppress(OSError):
                    self._file.close()
                self._file = open(os.devnull, "wb")  # noqa: SIM115

    def _finish(self, process: int, end_ranks: Callable[[], None]) -> None:
        """A program has failed if an exception ended it."""
        if os.getpid() != process:
            return
        if hasattr(sys, "last_value") and not hasattr(sys, "ps1") and "IPython" not in sys.modules:
            _say("the program did not finish; the same command with --resume continues it")
        else:
            end_ranks()
            self.directory.remove()


def _veto(stages: list[_Stage], ended: _Ended | None, is_usable: Callable[[Outcome], bool]) -> str | None:
    stamps = [stage.stamps for stage in stages] + ([ended.stamps] if ended else [])
    if changed := first_changed(item for some in stamps for item in some.items()):
        return f"{changed} has changed"
    return "the next one's output is gone" if ended and not is_usable(ended.outcome) else None


def _say(message: str) -> None:
    print(f"firesteel: {message}", file=sys.stderr)
