"""The Python objects inside a captured container, which was put in columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain
from types import FunctionType
from typing import Any, cast

import numpy as np

from firesteel import columns
from firesteel.columns.column import Array
from firesteel.compiler.dispatch import call, python_attribute
from firesteel.compiler.library.callables import Callback
from firesteel.compiler.readers import Opaque, Reader, captured_column
from firesteel.compiler.tables import attribute, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Const, Unsupported, Value


def _items(container: Any) -> Any:
    return container.items() if isinstance(container, dict) else container


def _part(column: Any, rows: list[Any], at: int) -> list[Any]:
    """The objects in child `at` of the column that was made of `rows`."""
    if isinstance(column, columns.UnionColumn):
        return [rows[row] for row in np.flatnonzero(column.tags == at).tolist()]
    if isinstance(column, columns.SeqColumn):
        return list(chain.from_iterable(map(_items, rows)))
    key = column.type.names[at] if column.type.kind is dict else at
    return [row[key] for row in rows]


def containers_of(items: Reader) -> tuple[list[Any], Array]:
    """The objects whose items `items` reads, and the row at which each one's start."""
    assert items.origin is not None
    reader, owner = items.origin
    if reader is items:
        return [owner], np.zeros(1, np.int64)
    rows = list(_items(owner))
    while items not in reader.children:
        at = next(at for at, child in enumerate(reader.children) if items in child.family())
        reader, rows = reader.children[at], _part(reader.column, rows, at)
    return rows, reader.column.starts


def declared_in(classes: Sequence[type], name: str) -> Any:
    return next((vars(own)[name] for own in classes if name in vars(own)), None)


def member_of_class(t: Trace, receiver: Value, kind: type, name: str) -> Value:
    """A method or a property of an instance of `kind`."""
    declared = declared_in(kind.__mro__, name)
    function = declared.fget if isinstance(declared, property) else declared
    if not isinstance(function, FunctionType):
        raise Unsupported(f"{kind.__name__}.{name}")
    bound = partial(call, t, Const(function, (lambda _: function,)), receiver)
    return bound() if isinstance(declared, property) else Callback(bound)


def _class_of(t: Trace, value: Value, name: str) -> type:
    """The one class of the captured objects that `value` may be."""
    if not (isinstance(value, Opaque) and value.reader.is_captured):
        raise Unsupported(f"object.{name}")
    if (key := ("classes", value.reader)) not in t.hints.cache:
        t.hints.cache[key] = list({*map(type, value.reader.column.values)})
    kind, *others = t.hints.cache[key]
    if others or kind.__getattribute__ is not object.__getattribute__:
        raise Unsupported(f"{kind.__name__}.{name}")
    return cast(type, kind)


@attribute(object, "__getattr__")
def _attribute(t: Trace, owner: Any, name: str) -> Value:
    if isinstance(owner, Const):
        return python_attribute(t, owner, name)
    kind, objects = _class_of(t, owner, name), owner.reader.column.values
    if (key := ("attribute", owner.reader, name)) not in t.hints.cache:
        t.hints.cache[key] = [vars(own)[name] for own in objects if name in getattr(own, "__dict__", ())]
    values = t.hints.cache[key]
    if not values:
        return member_of_class(t, owner, kind, name)
    if len(values) < len(objects) or hasattr(getattr(kind, name, None), "__set__"):
        raise Unsupported(f"{kind.__name__}.{name}")
    return captured_column(t, values, values.copy).read(t, owner.row)


@method(object, "__bool__")
def _truth(t: Trace, value: Value) -> Value:
    if any(hasattr(_class_of(t, value, "__bool__"), name) for name in ("__bool__", "__len__")):
        raise Unsupported("the truth of an object")
    return t.constant(True)
