"""Instances of the user's own plain classes and dataclasses, made and used inside one kernel.

Their attributes are set by `__init__` and only read afterwards, so an instance is just its attributes' values.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from types import FunctionType, MemberDescriptorType
from typing import Any

from firesteel.compiler.bytecode import operations
from firesteel.compiler.calls import Cell
from firesteel.compiler.containers.objects import member_of_class
from firesteel.compiler.dispatch import call, known, python_attribute
from firesteel.compiler.frames import UNBOUND, Frame
from firesteel.compiler.instructions import instruction
from firesteel.compiler.tables import attribute, call_fallback, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Const, Instance, NoneType, Static, Unsupported, Value


class _Unfinished(Static):
    """The `self` of `__init__`."""

    def __init__(self, t: Trace, cls: Const, names: Sequence[str]) -> None:
        self.kind, self.cls, self.is_open = _Unfinished, cls, True
        self.cells = {name: Cell(t, cls.known.__init__.__code__, f".{name}", UNBOUND) for name in names}

    def set(self, t: Trace, name: str, value: Value) -> None:
        if not self.is_open or name not in self.cells:
            raise Unsupported("assigning to an attribute outside __init__")
        self.cells[name].set(t, value)


def _is_frozen(kind: Any) -> bool:
    return "__dataclass_params__" in vars(kind) and kind.__dataclass_params__.frozen


def _attributes_of(kind: Any) -> list[str] | None:
    """The names that `__init__` sets, if making and reading an instance does nothing out of the ordinary."""
    initialiser = getattr(kind, "__init__", None)
    if kind.__class__ is not type or not isinstance(initialiser, FunctionType) or hasattr(kind, "__del__"):
        return None
    hooks = ["__new__", "__getattribute__"] + ([] if _is_frozen(kind) else ["__setattr__"])
    is_library = kind.__module__.partition(".")[0] in sys.stdlib_module_names
    if is_library or any(getattr(kind, hook) is not getattr(object, hook) for hook in hooks):
        return None
    if _is_frozen(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    else:
        names = list(dict.fromkeys(op.argument for op in operations(initialiser.__code__) if op.name == "store_attr"))
    declared = [getattr(kind, name, None) for name in names]
    in_slots = [isinstance(own, MemberDescriptorType) for own in declared]
    has_setter = any(hasattr(own, "__set__") and not is_slot for own, is_slot in zip(declared, in_slots, strict=True))
    return None if has_setter or not (kind.__dictoffset__ or all(in_slots)) else names


@call_fallback
def _construct(t: Trace, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
    if not isinstance(callee, Const) or (names := _attributes_of(callee.known)) is None:
        return None
    unfinished = _Unfinished(t, callee, names)
    result = call(t, python_attribute(t, callee, "__init__"), unfinished, *arguments, **keywords)
    unfinished.is_open = False
    if result.kind is not NoneType:
        raise Unsupported("an __init__ that returns something")
    return Instance(callee, {name: cell.get(t) for name, cell in unfinished.cells.items()})


@instruction
def store_attr(f: Frame, name: str) -> None:
    value, owner = f.pop(2)
    if not isinstance(owner, _Unfinished) or _is_frozen(owner.cls.known):
        raise Unsupported("assigning to an attribute")
    owner.set(f.t, name, value)


@function(object.__setattr__, splits=False)
def _set_frozen(t: Trace, owner: Value, name: Value, value: Value, /) -> None:
    if not isinstance(owner, _Unfinished):
        raise Unsupported("assigning to an attribute")
    owner.set(t, known(name, "an attribute name"), value)


def _member(t: Trace, instance: Value, cls: Const, name: str) -> Value:
    declared = next((vars(own)[name] for own in cls.known.__mro__ if name in vars(own)), None)
    is_class_variable = declared is not None and not hasattr(declared, "__get__")
    if is_class_variable or isinstance(declared, staticmethod | classmethod):
        return python_attribute(t, cls, name)
    return member_of_class(t, instance, cls.known, name)


@attribute(_Unfinished, "__getattr__")
def _so_far(t: Trace, owner: _Unfinished, name: str) -> Value:
    return owner.cells[name].get(t) if name in owner.cells else _member(t, owner, owner.cls, name)


@attribute(Instance, "__getattr__")
def _attribute(t: Trace, owner: Instance, name: str) -> Value:
    return owner.attributes[name] if name in owner.attributes else _member(t, owner, owner.cls, name)


@method(Instance, "__bool__")
def _truth(t: Trace, instance: Instance) -> Value:
    if hasattr(instance.kind, "__bool__") or hasattr(instance.kind, "__len__"):
        raise Unsupported(f"the truth of a {instance.kind.__name__}")
    return t.constant(True)
