"""Read-only values that reach each rank once, however many tasks use them."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import IO, Any

from firesteel.errors import FiresteelError

_ids = count()
_mentioned: ContextVar[dict[int, Broadcast] | None] = ContextVar("broadcasts", default=None)

# On a rank: how to load each value that has arrived. Each loads once.
loaders: dict[int, Callable[[], Any]] = {}


class Broadcast:
    """Tasks see the value as it was when `SparkContext.broadcast` was called."""

    def __init__(self, value: Any, frozen: tuple[bytes, list[bytes]], release: Callable[[int], None]) -> None:
        self.id = next(_ids)
        self.value = value
        self.frozen: tuple[bytes, list[bytes]] | None = frozen
        self._release: Callable[[int], None] | None = release

    def __getattr__(self, name: str) -> Any:
        # Reached once a task, after which `value` is a plain attribute and as quick as one.
        if name != "value":
            raise AttributeError(f"A Broadcast has no attribute {name!r}; its content is in .value")
        if self._release is not None:
            raise FiresteelError(f"Broadcast {self.id} was destroyed")
        self.value = loaders[self.id]()
        return self.value

    def __class_getitem__(cls, _: object) -> type:
        return cls

    def __reduce__(self) -> tuple[Any, ...]:
        if self._release is not None and self.frozen is None:
            raise FiresteelError(f"Broadcast {self.id} was destroyed, but a function still uses it")
        if (mentioned := _mentioned.get()) is not None:
            mentioned[self.id] = self
        return _copy_for_tasks, (self.id,)

    def unpersist(self, blocking: bool = False) -> None:
        """Drop the ranks' copies. The value is sent again if it is needed."""
        if self._release is None:
            raise FiresteelError("A broadcast can be released only on the driver")
        self._release(self.id)

    def destroy(self, blocking: bool = False) -> None:
        self.unpersist()
        self.frozen = None
        vars(self).pop("value", None)

    def dump(self, value: Any, f: IO[bytes]) -> None:
        with f:
            pickle.dump(value, f, pickle.HIGHEST_PROTOCOL)

    def load(self, file: IO[bytes]) -> Any:
        return pickle.load(file)

    def load_from_path(self, path: str) -> Any:
        with open(path, "rb") as file:
            return self.load(file)


def _copy_for_tasks(id: int) -> Broadcast:
    copy = Broadcast.__new__(Broadcast)
    copy.id, copy.frozen, copy._release = id, None, None
    return copy


@contextmanager
def noting_broadcasts() -> Iterator[dict[int, Broadcast]]:
    """Collects, by id, the broadcasts that are pickled inside the block."""
    mentioned: dict[int, Broadcast] = {}
    token = _mentioned.set(mentioned)
    try:
        yield mentioned
    finally:
        _mentioned.reset(token)
