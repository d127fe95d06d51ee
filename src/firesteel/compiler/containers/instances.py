"""Instances of the user's own plain classes and dataclasses: making and changing them, and their columns.

If only `__init__` sets a class's attributes, an instance is just their values. Otherwise it is a dict in the arena.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from types import FunctionType, MemberDescriptorType
from typing import Any, NoReturn

from firesteel.columns import Column, ObjectColumn, Struct, StructColumn, simplified
from firesteel.compiler.bytecode import operations
from firesteel.compiler.calls import CapturedCell, Cell
from firesteel.compiler.containers.mappings import PLAIN, Dict, DictType, Record
from firesteel.compiler.containers.objects import declared_in, member_of_class
from firesteel.compiler.dispatch import call, compare, get_attribute, known, python_attribute
from firesteel.compiler.frames import UNBOUND, Frame
from firesteel.compiler.hints import Site
from firesteel.compiler.instructions import expression, instruction
from firesteel.compiler.ir import PTR, Reg
from firesteel.compiler.library.callables import Callback
from firesteel.compiler.readers import STRUCTS, Reader
from firesteel.compiler.tables import attribute, call_fallback, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, UNKNOWN, Const, Dead, Instance, NoneType, Static, Type, Unsupported, Value
from firesteel.compiler.writers import WRITERS, Finish, Output


def _site_of(t: Trace, kind: type) -> Site:
    return t.hints.site(("instances of", kind))


class _Unfinished(Static):
    """The `self` of `__init__`."""

    def __init__(self, t: Trace, cls: Const) -> None:
        self.kind, self.cls, self.is_open = _Unfinished, cls, True
        code = cls.known.__init__.__code__
        self.cells = {name: Cell(t, code, f".{name}", UNBOUND) for name in _attributes_of(cls.known)}
        self.assigned: dict[str, Cell] = {}

    def set(self, t: Trace, name: str, value: Value) -> None:
        if not self.is_open or name not in self.cells:
            _make_changeable(t, self.cls)
        self.assigned.setdefault(name, self.cells[name]).set(t, value)


class ChangeableType(Type):
    layout = (PTR,)

    def __init__(self, cls: Const, site: Site) -> None:
        self.cls, self.site = cls, site
        self.key = self.shape = (ChangeableType, cls.known)

    def build(self, t: Trace, parts: Iterator[Reg]) -> Changeable:
        return Changeable(self.cls, Dict(next(parts), self.site, PLAIN))

    def durable(self, t: Trace) -> Type:
        DictType(self.site, PLAIN).durable(t)
        return self


class Changeable(Instance):
    def __init__(self, cls: Const, namespace: Dict) -> None:
        super().__init__(cls, {})
        self.namespace = namespace

    @property
    def type(self) -> Type:
        return ChangeableType(self.cls, self.namespace.site)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.namespace.parts


def _make_changeable(t: Trace, cls: Const) -> NoReturn:
    """Ends this path. The next trace will hold the instances of `cls` in the arena."""
    t.hints.mutate(_site_of(t, cls.known))
    raise Dead


def _is_frozen(kind: Any) -> bool:
    return "__dataclass_params__" in vars(kind) and kind.__dataclass_params__.frozen


def _is_plain(kind: Any) -> bool:
    """Whether making and reading an instance does nothing out of the ordinary."""
    initialiser = getattr(kind, "__init__", None)
    if kind.__class__ is not type or not isinstance(initialiser, FunctionType) or hasattr(kind, "__del__"):
        return False
    hooks = ["__new__", "__getattribute__"] + ([] if _is_frozen(kind) else ["__setattr__"])
    is_library = kind.__module__.partition(".")[0] in sys.stdlib_module_names
    return not is_library and all(getattr(kind, hook) is getattr(object, hook) for hook in hooks)


def _attributes_of(kind: Any) -> list[str]:
    """The names that its initialisers may set."""
    if _is_frozen(kind):
        return [field.name for field in dataclasses.fields(kind)]
    codes = [own.__init__.__code__ for own in kind.__mro__ if isinstance(own.__init__, FunctionType)]
    return list(dict.fromkeys(op.argument for code in codes for op in operations(code) if op.name == "store_attr"))


def _blank(t: Trace, cls: Const) -> _Unfinished | Changeable:
    site = _site_of(t, cls.known)
    return Changeable(cls, Dict.empty(t, site=site)) if t.hints.is_mutated(site) else _Unfinished(t, cls)


def _finished(t: Trace, made: _Unfinished | Changeable) -> Instance:
    if isinstance(made, Changeable):
        return made
    made.is_open = False
    return Instance(made.cls, {name: cell.get(t) for name, cell in made.assigned.items()})


@call_fallback
def _construct(t: Trace, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
    if not isinstance(callee, Const) or not _is_plain(callee.known):
        return None
    made = _blank(t, callee)
    if call(t, python_attribute(t, callee, "__init__"), made, *arguments, **keywords).kind is not NoneType:
        raise Unsupported("an __init__ that returns something")
    return _finished(t, made)


@function(object.__setattr__, splits=False)
def _assign(t: Trace, owner: Value, name: Value, value: Value, /) -> None:
    if not isinstance(owner, _Unfinished | Instance):
        raise Unsupported("assigning to an attribute")
    if name.known is UNKNOWN and name.kind is str:
        return _assign_any(t, owner, name, value)
    kind, text = owner.cls.known, known(name, "an attribute name")
    declared = declared_in(kind.__mro__, text)
    if not isinstance(declared, MemberDescriptorType) and (hasattr(declared, "__set__") or not kind.__dictoffset__):
        raise Unsupported(f"assigning to {kind.__name__}.{text}")
    if isinstance(owner, _Unfinished):
        owner.set(t, text, value)
    elif isinstance(owner, Changeable):
        owner.namespace.mutable(t).put(t, t.constant(text), value)
    else:
        _make_changeable(t, owner.cls)


def _assign_any(t: Trace, owner: _Unfinished | Instance, name: Value, value: Value) -> None:
    """To an attribute whose name varies, as when fields are set in a loop."""
    kind = owner.cls.known
    if not kind.__dictoffset__:
        raise Unsupported(f"assigning to any attribute of {kind.__name__}")
    if not isinstance(owner, Changeable):
        _make_changeable(t, owner.cls)
    descriptors = {text for own in kind.__mro__ for text, found in vars(own).items() if hasattr(found, "__set__")}
    for text in sorted(descriptors):
        t.replay_if(compare(t, "==", name, t.constant(text)))
    owner.namespace.mutable(t).put(t, name, value)


@function(setattr, splits=False)
def _setattr(t: Trace, owners: Value, name: Value, value: Value, /) -> Value:
    def store(owner: Value) -> Value:
        if isinstance(owner, _Unfinished | Instance) and _is_frozen(owner.cls.known):
            raise Dead
        _assign(t, owner, name, value)
        return NONE

    return t.split(store, owners)


@instruction
def store_attr(f: Frame, name: str) -> None:
    value, owner = f.pop(2)
    _setattr(f.t, owner, f.t.constant(name), value)


@method(Instance, "__hasattr__")
def _hasattr(t: Trace, owner: Instance, name: Value) -> Reg:
    declared = [vars(own)[name.known] for own in owner.kind.__mro__ if name.known in vars(own)][:1]
    if name.known in owner.attributes or any(isinstance(own, FunctionType) for own in declared):
        return t.reg(True)
    if any(hasattr(own, "__get__") for own in declared) or hasattr(owner.kind, "__getattr__"):
        raise Unsupported(f"hasattr() of {owner.kind.__name__}")
    return owner.namespace.has(t, name) | bool(declared) if isinstance(owner, Changeable) else t.reg(bool(declared))


def _member(t: Trace, instance: _Unfinished | Instance, name: str) -> Value:
    cls = instance.cls
    if name == "__class__":
        return cls
    declared = declared_in(cls.known.__mro__, name)
    is_class_variable = declared is not None and not hasattr(declared, "__get__")
    if is_class_variable or isinstance(declared, staticmethod | classmethod):
        return python_attribute(t, cls, name)
    return member_of_class(t, instance, cls.known, name)


@attribute(_Unfinished, "__getattr__")
def _so_far(t: Trace, owner: _Unfinished, name: str) -> Value:
    return owner.cells[name].get(t) if name in owner.cells else _member(t, owner, name)


@attribute(Instance, "__getattr__")
def _attribute(t: Trace, owner: Instance, name: str) -> Value:
    if not isinstance(owner, Changeable):
        return owner.attributes[name] if name in owner.attributes else _member(t, owner, name)

    def inherited() -> Value:
        declared = declared_in(owner.kind.__mro__, name)
        if isinstance(declared, MemberDescriptorType) or not hasattr(owner.kind, name):
            raise Dead
        return _member(t, owner, name)

    return owner.namespace.get(t, t.constant(name), inherited)


class _Super(Static):
    def __init__(self, cls: Value, instance: Value) -> None:
        self.kind, self.cls, self.instance = _Super, cls, instance


@function(super)
def _super(t: Trace, *arguments: Value) -> Value:
    frame = t.scopes[-1]
    if not arguments and isinstance(frame, Frame):
        code = frame.function.code
        cell = dict(zip(code.co_freevars, frame.function.cells, strict=True)).get("__class__")
        if isinstance(cell, CapturedCell) and code.co_argcount:
            arguments = cell.get(t), frame.arguments[code.co_varnames[0]]
    if len(arguments) != 2:
        raise Unsupported("this use of super()")
    return _Super(*arguments)


@attribute(_Super, "__getattr__")
def _inherited(t: Trace, above: _Super, name: str) -> Value:
    order = above.instance.cls.known.__mro__ if isinstance(above.instance, _Unfinished | Instance) else ()
    declared = declared_in(order[order.index(above.cls.known) + 1 :], name) if above.cls.known in order else None
    if declared is object.__init__:
        return Callback(partial(call, t, Const(_nothing)))
    if not isinstance(declared, FunctionType):
        raise Unsupported(f"super().{name}")
    return Callback(partial(call, t, Const(declared, (lambda _: declared,)), above.instance))


def _nothing() -> None:
    pass


expression("load_super_attr", 3, lambda t, name, callee, *pair: get_attribute(t, call(t, callee, *pair), name))


def _is_pickled_plainly(kind: type) -> bool:
    """A column of instances is stored and sent as their attributes."""
    hooks = ["__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"]
    overrides = [vars(own)[hook] for own in kind.__mro__[:-1] for hook in hooks if hook in vars(own)]
    return all(hook.__module__ == "dataclasses" for hook in overrides)


def rebuilt(t: Trace, kind: type, attributes: Mapping[str, Value]) -> Instance:
    """An instance with these attributes, made without `__init__`."""
    cls, site = Const(kind, (lambda _: kind,)), _site_of(t, kind)
    if not t.hints.is_mutated(site):
        return Instance(cls, dict(attributes))
    return Changeable(cls, Dict.copy(t, Record(dict(attributes), site), PLAIN, site))


def is_rebuildable(value: Any) -> bool:
    kind = type(value)
    return _is_plain(kind) and _is_pickled_plainly(kind) and not hasattr(kind, "__slots__")


def _read(t: Trace, reader: Reader, fields: list[Value]) -> Value:
    assert isinstance(reader.type, Struct)
    instance = rebuilt(t, reader.type.kind, dict(zip(reader.type.names, fields, strict=True)))
    if isinstance(instance, Changeable):
        t.hints.mutate(reader.site)  # so that a list of them is copied once, and not read again
    return instance


def _write(t: Trace, output: Output, instance: Instance, row: Reg) -> Finish:
    kind, names = instance.kind, tuple(instance.attributes)
    if not _is_pickled_plainly(kind):
        raise Unsupported(f"a result of type {kind.__name__}, which pickles itself")
    state = output.write(instance.namespace if isinstance(instance, Changeable) else instance.fields, row)

    def finish() -> Column:
        column = simplified(state())
        if isinstance(column, StructColumn):
            return StructColumn(column.fields, column.length, kind, names or column.type.names)
        made: list[Any] = list(map(object.__new__, repeat(kind, column.length)))
        for own, attributes in zip(made, column.to_list(), strict=True):
            for name, value in attributes.items():
                object.__setattr__(own, name, value)
        return ObjectColumn(made, opaque=True)

    return finish


STRUCTS[object], WRITERS[Instance] = _read, _write
