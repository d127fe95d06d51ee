"""Spark's serializers, for programs that name them. The engine has its own formats, and uses none of these."""

from __future__ import annotations

import marshal
import pickle
from typing import Any

import cloudpickle


class Serializer:
    _format: Any = pickle

    def dumps(self, obj: Any) -> bytes:
        return bytes(self._format.dumps(obj))

    def loads(self, obj: bytes) -> Any:
        return self._format.loads(obj)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class PickleSerializer(Serializer):
    pass


class CloudPickleSerializer(Serializer):
    _format = cloudpickle


class MarshalSerializer(Serializer):
    _format = marshal


class BatchedSerializer(Serializer):
    def __init__(self, serializer: Serializer, batchSize: int = -1) -> None:
        self.serializer, self.batchSize = serializer, batchSize


class AutoBatchedSerializer(BatchedSerializer):
    def __init__(self, serializer: Serializer, bestSize: int = 1 << 16) -> None:
        super().__init__(serializer, 0)


CPickleSerializer = CloudPickleSerializer
