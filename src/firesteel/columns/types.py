"""Record types. Two values of one type behave alike in Python, so a tuple, a list and a Row all differ."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum
from typing import NamedTuple


class Scalar(Enum):
    INT = "int"
    FLOAT = "float"
    BOOL = "bool"
    NP_INT = "numpy.int64"
    NP_FLOAT = "numpy.float64"
    NP_BOOL = "numpy.bool"
    STR = "str"
    BYTES = "bytes"
    NONE = "None"
    OBJECT = "object"

    __hash__ = object.__hash__  # Enum's own is Python code, and types are looked up for every batch

    @property
    def shape(self) -> Hashable:
        return self

    def __str__(self) -> str:
        return self.value


INT, FLOAT, BOOL, NP_INT, NP_FLOAT, NP_BOOL, STR, BYTES, NONE, OBJECT = Scalar
DTYPES = {INT: "int64", FLOAT: "float64", BOOL: "bool", NP_INT: "int64", NP_FLOAT: "float64", NP_BOOL: "bool"}

# A wider tuple or dict is stored as a sequence, so that the cost of a batch doesn't grow with its width.
MAX_FIELDS = 64


class Struct(NamedTuple):
    """Fixed fields. `kind` is tuple, a namedtuple class, or one with `names`.

    Those are Row, dict, a class of the user's, whose attributes they are, and the classes of `moments`.
    """

    fields: tuple[Type, ...]
    kind: type = tuple
    names: tuple[str, ...] = ()

    @property
    def shape(self) -> Hashable:
        """What two types must share for their columns to be joined part by part."""
        return self.kind, self.names, len(self.fields)

    @property
    def is_tuple(self) -> bool:
        return issubclass(self.kind, tuple)

    def __str__(self) -> str:
        labels = [f"{name}: " for name in self.names] or [""] * len(self.fields)
        inner = ", ".join(f"{label}{field}" for label, field in zip(labels, self.fields, strict=True))
        return f"({inner})" if self.kind is tuple else f"{self.kind.__name__}({inner})"


class Seq(NamedTuple):
    """Any number of items. `kind` is list, tuple, a set, Grouped, ndarray, or (of pairs) a class of dict.

    A matrix is an ndarray of at least one ndarray, its rows, which lie one after another.
    """

    item: Type
    kind: type = list

    @property
    def shape(self) -> Hashable:
        # An array's items can't be a union.
        return (self.kind, self.item) if self.kind.__name__ == "ndarray" else self.kind

    def __str__(self) -> str:
        return f"{self.kind.__name__}[{self.item}]"


class Union(NamedTuple):
    """One of several types of different shapes, none of them a union."""

    options: tuple[Type, ...]

    @property
    def shape(self) -> Hashable:
        return Union

    def __str__(self) -> str:
        return " | ".join(map(str, self.options))


Type = Scalar | Struct | Seq | Union
