"""The record classes that users see: `Row`, and the values of a group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any


class Row(tuple[Any, ...]):
    """A tuple with named fields. `Row("a", "b")` holds only names, and is called to make rows."""

    __fields__: Sequence[str]

    def __new__(cls, *values: Any, **named: Any) -> Row:
        if values and named:
            raise ValueError("A Row takes positional or named values, not both")
        return named_row(list(named), named.values()) if named else tuple.__new__(cls, values)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """The fields by name; `recursive` converts nested rows too."""
        if "__fields__" not in self.__dict__:
            raise TypeError("This Row has no field names")
        return dict(zip(self.__fields__, map(_plain, self) if recursive else self, strict=False))

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise ValueError(f"Expected at most {len(self)} values for {self}, but got {values}")
        return named_row(self, values)

    def __contains__(self, item: object) -> bool:
        return item in self.__fields__ if "__fields__" in self.__dict__ else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, int | slice):
            return super().__getitem__(item)
        if item not in self.__dict__.get("__fields__", ()):
            raise ValueError(f"{item!r} is not a field of {self}")
        return super().__getitem__(self.__fields__.index(item))

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getitem__(self.__dict__["__fields__"].index(name))
        except (KeyError, ValueError, IndexError):
            raise AttributeError(f"Row has no field {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise RuntimeError("A Row is read-only")
        self.__dict__[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        if "__fields__" in self.__dict__:
            return named_row, (self.__fields__, tuple(self))
        return Row, tuple(self)

    def __repr__(self) -> str:
        if "__fields__" in self.__dict__:
            return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self.__fields__, self, strict=False))})"
        return f"<Row({', '.join(map(repr, self))})>"


def named_row(names: Sequence[str], values: Collection[Any]) -> Row:
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = names
    return row


def is_namedtuple(kind: Any) -> bool:
    """Whether `kind` is a class that `namedtuple` made, as opposed to a subclass of one."""
    # A class that has come through cloudpickle still declares no slots, though its instances have a __dict__.
    return isinstance(kind, type) and kind.__base__ is tuple and {"_fields", "__slots__"} <= vars(kind).keys()


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value


class Grouped:
    """The values of one key, as `groupByKey` and `cogroup` give them. `data` may be read from disk."""

    __slots__ = ("data",)

    def __init__(self, data: Collection[Any]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    @property
    def maxindex(self) -> int:
        return len(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Grouped, (self.data,)


ResultIterable = Grouped


class Defaulting:
    """In a column's type, a subclass stands for the defaultdicts that have its `factory`."""

    factory: type

    def __new__(cls, pairs: Any) -> Any:
        return defaultdict(cls.factory, pairs)


class DefaultInts(Defaulting):
    factory = int


class DefaultFloats(Defaulting):
    factory = float


class DefaultLists(Defaulting):
    factory = list


class DefaultSets(Defaulting):
    factory = set


DEFAULTING: dict[Any, type] = {kind.factory: kind for kind in Defaulting.__subclasses__()}
