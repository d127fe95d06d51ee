"""Rows and namedtuples, which are Tuples of their own class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from operator import itemgetter
from types import MethodType
from typing import Any

from firesteel.compiler.captures import NamedTuples, Path, capture
from firesteel.compiler.containers.mappings import Record
from firesteel.compiler.containers.objects import member_of_class
from firesteel.compiler.dispatch import contains, get_item, known
from firesteel.compiler.instructions import unpack
from firesteel.compiler.ir import Reg
from firesteel.compiler.library.callables import Callback
from firesteel.compiler.tables import attribute, call_fallback, captured, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Dead, Number, Raised, Text, Tuple, Unsupported, Value
from firesteel.records import Row, is_namedtuple


def _as_dict(t: Trace, names: Sequence[str], record: Tuple) -> Value:
    return Record(dict(zip(names, record.items, strict=True)), t.site()).settled(t)


def _names(t: Trace, names: Sequence[str]) -> Tuple:
    return Tuple([t.constant(name) for name in names])


def _captured_items(t: Trace, value: tuple[Any, ...], path: Path) -> list[Value]:
    return [capture(t, item, (*path, itemgetter(at))) for at, item in enumerate(value)]


@function(Row, splits=False)
def _row(t: Trace, /, *values: Value, **named: Value) -> Value:
    if values and named:
        raise Dead
    return Tuple([*values, *named.values()], Row, tuple(named))


@captured(Row)
def _captured_row(t: Trace, row: Row, path: Path) -> Value:
    names = tuple(vars(row).get("__fields__", ()))
    return Tuple(_captured_items(t, row, path), Row, names) if len(names) in (0, len(row)) else Const(row, path)


@method(Row, "__call__", splits=False)
def _call_row(t: Trace, maker: Tuple, /, *values: Value) -> Value:
    names = tuple([known(name, "a field's name") for name in maker.items])
    if len(values) != len(names) or {*map(type, names)} != {str}:
        raise Unsupported("a Row whose values and names differ in number")
    return Tuple(values, Row, names)


@attribute(Row, "__getattr__")
def _row_field(t: Trace, row: Tuple, name: str) -> Value:
    if hasattr(Row, name) or name.startswith("__"):
        raise Unsupported(f"Row.{name}")
    return row.items[row.names.index(name)] if name in row.names else t.throw(Raised(AttributeError))


@method(Row, "__getitem__")
def _row_item(t: Trace, row: Tuple, key: Value) -> Value:
    if key.kind in (int, bool, slice):
        return get_item(t, Tuple(row.items), key)
    if not isinstance(key, Text):
        raise Dead
    first_of_each = dict(reversed(list(zip(row.names, row.items, strict=False))))
    return Record(first_of_each, t.site()).get(t, key, lambda: t.throw(Raised(ValueError)))


@method(Row, "__contains__")
def _row_contains(t: Trace, row: Tuple, item: Value) -> Reg:
    return contains(t, _names(t, row.names) if row.names else Tuple(row.items), item)


@method(Row, "asDict")
def _row_as_dict(t: Trace, row: Tuple, recursive: Value = NONE) -> Value:
    is_flat = all(isinstance(item, Number | Text) for item in row.items)
    if not row.names or not (is_flat or not known(recursive, "a recursive")):
        raise Unsupported("asDict() of this Row")
    return _as_dict(t, row.names, row)


@call_fallback
def _namedtuple(t: Trace, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
    kind = callee.known
    if not (is_namedtuple(kind)):
        return None
    names, given = kind._fields, dict(zip(kind._fields, arguments, strict=False))
    defaults = zip(reversed(names), reversed(kind.__new__.__defaults__ or ()), strict=False)
    values = {name: capture(t, default, ()) for name, default in defaults} | given | dict(keywords)
    if len(arguments) > len(names) or given.keys() & keywords.keys() or values.keys() != {*names}:
        t.throw(Raised(TypeError))
    return Tuple([values[name] for name in names], kind)


@captured(NamedTuples)
def _captured_namedtuple(t: Trace, value: tuple[Any, ...], path: Path) -> Value:
    return Tuple(_captured_items(t, value, path), type(value))


@call_fallback
def _make(t: Trace, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
    kind: Any = callee.known.__self__ if isinstance(callee.known, MethodType) else None
    if not (is_namedtuple(kind) and callee.known == kind._make and len(arguments) == 1):
        return None
    with t.uncaught():
        return Tuple(unpack(t, arguments[0], len(kind._fields)).items, kind)


@attribute(tuple, "__getattr__")
def _member(t: Trace, record: Value, name: str) -> Value:
    kind: Any = record.kind
    if not hasattr(kind, name):
        t.throw(Raised(AttributeError))
    if not isinstance(record, Tuple) or kind is tuple:
        raise Unsupported(f"tuple.{name}")
    names = kind._fields

    def replace(**changes: Value) -> Value:
        if not changes.keys() <= {*names}:
            raise Dead
        return Tuple([changes.get(own, item) for own, item in zip(names, record.items, strict=True)], kind)

    if name in names:
        return record.items[names.index(name)]
    if name == "_fields":
        return _names(t, names)
    if name in ("_replace", "_asdict"):
        return Callback(replace if name == "_replace" else partial(_as_dict, t, names, record))
    return member_of_class(t, record, kind, name)
