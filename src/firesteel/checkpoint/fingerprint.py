"""Digests of pickles that are equal from one process to the next, though the order of a set's items is not."""

from __future__ import annotations

import io
import pickle
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from typing import Any

import cloudpickle

# Larger pickles are mostly data, and are taken as they are. A digest that differs needlessly only costs time.
_MOST_READ = 4 << 20
_CLASS_MAKERS = ("cloudpickle.cloudpickle._make_skeleton_class", "cloudpickle.cloudpickle._make_skeleton_enum")


def digest(*parts: object) -> str:
    """Of values whose `repr` tells them apart."""
    return sha256(ascii(parts).encode()).hexdigest()[:32]


def of_bytes(data: bytes) -> str:
    return sha256(data).hexdigest()


def of_value(value: object) -> str:
    return of_pickle(cloudpickle.dumps(value))


def of_pickle(pickled: bytes, buffers: list[bytes] | None = None) -> str:
    arrays = [of_bytes(buffer) for buffer in buffers or ()]
    if len(pickled) <= _MOST_READ:
        with suppress(RecursionError, pickle.UnpicklingError, TypeError):
            return digest(_Transcriber(pickled, len(arrays)).transcript(), arrays)
    return digest(of_bytes(pickled), arrays)


class _Transcriber(pickle.Unpickler):
    """Lists the calls that unpickling would make, without making any."""

    def __init__(self, pickled: bytes, buffers: int) -> None:
        super().__init__(io.BytesIO(pickled), buffers=[b""] * buffers)
        self._calls: list[tuple[Any, ...]] = []
        self._numbers: dict[int, int] = {}

    def find_class(self, module: str, name: str) -> type:
        return self._stand_in(f"{module}.{name}")

    def _stand_in(self, name: str) -> type:
        calls, makes_classes = self._calls, name in _CLASS_MAKERS

        def recorder(action: str) -> Any:
            def record(target: Any, /, *arguments: Any, **named: Any) -> Any:
                result: object = self._stand_in(str(len(calls))) if makes_classes else object.__new__(stand_in)
                calls.append((action, target, arguments, named, result))
                return result

            return record

        actions = ("__new__", "__call__", "__setstate__", "__setitem__", "append", "extend", "add")
        stand_in: type = type(name, (), {action: recorder(action) for action in actions})
        return stand_in

    def transcript(self) -> Any:
        return self._plain((self.load(), self._calls))

    def _plain(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | bytearray | float | bool):
            return value
        if isinstance(value, int):
            return "int", hex(value)
        if isinstance(value, type):
            return "class", value.__name__
        if isinstance(value, tuple):
            return "tuple", [self._plain(item) for item in value]
        if isinstance(value, set | frozenset):
            return type(value).__name__, sorted([ascii(self._plain(item)) for item in value])
        if id(value) in self._numbers:
            return "again", self._numbers[id(value)]
        self._numbers[id(value)] = len(self._numbers)
        if isinstance(value, dict):
            return "dict", [(self._plain(key), self._plain(item)) for key, item in value.items()]
        return ("list", [self._plain(item) for item in value]) if isinstance(value, list) else "object"


_classes: Counter[str] = Counter()


def name_classes_repeatably() -> None:
    """cloudpickle knows a script's class by a random id. Records of an earlier run would not be of this run's class."""
    module = cloudpickle.cloudpickle

    def id_of(kind: Any) -> str:
        with module._DYNAMIC_CLASS_TRACKER_LOCK:
            if kind not in module._DYNAMIC_CLASS_TRACKER_BY_CLASS:
                _classes[name := f"{kind.__module__}.{kind.__name__}"] += 1
                module._DYNAMIC_CLASS_TRACKER_BY_CLASS[kind] = name = f"{name}-{_classes[name]}"
                module._DYNAMIC_CLASS_TRACKER_BY_ID[name] = kind
            return str(module._DYNAMIC_CLASS_TRACKER_BY_CLASS[kind])

    module._get_or_create_tracker_id = id_of
