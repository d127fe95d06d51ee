"""What the compiler knows about a Python value: its class, and the registers that hold the rest.

A `Value` is a `Type` and a flat list of registers, its `parts`. That is all it takes for a value to cross a
branch, go round a loop, sit in a list or be the state of a fold.
"""

from __future__ import annotations

import builtins
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.compiler.ir import F64, I1, I8, I64, PTR, Block, Reg
from firesteel.records import Grouped

if TYPE_CHECKING:
    from firesteel.compiler.trace import Trace

UNKNOWN: Any = object()
NoneType = type(None)
MAX_OPTIONS = 16

INTS = (int, bool)
REALS = (int, bool, float)
NUMPY_NUMBERS = (np.int64, np.bool_, np.float64)
NUMBERS = REALS + NUMPY_NUMBERS
_MACHINE_TYPES = {int: I64, bool: I1, float: F64, np.int64: I64, np.bool_: I1, np.float64: F64}
_NATIVE = (int, float, str, bytes, tuple, list, dict, set, frozenset, range, slice, np.ndarray, np.generic, Grouped)


class Dead(Exception):
    """No row gets past this point: they have all raised, or gone to be replayed."""


class Unsupported(Dead):
    """A construct that isn't compiled. Rows that reach it are replayed; if all must, the function is interpreted."""


class Type:
    """How values of one Python class are held. Types are equal when their class and `key` are."""

    key: Hashable
    layout: tuple[str, ...]  # the machine types of a value's parts
    shape: Hashable  # types of one shape are joined; those of different shapes make a union
    lasting = True  # whether it means the same in the next trace, as the type of a variable or an item must

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def build(self, t: Trace, parts: Iterator[Reg]) -> Value:
        """A value, from as many of `parts` as it needs."""
        raise NotImplementedError

    def join(self, t: Trace, other: Any) -> Type:
        """A type for the values of both; `other` has the same shape. It equals this one if this one will do."""
        return self

    def convert(self, t: Trace, value: Any) -> Value:
        """`value`, whose type has been joined into this one, as this type."""
        return value

    def durable(self, t: Trace) -> Type:
        """A type for these values that doesn't refer to a Reader's column, which changes with each batch."""
        return self

    def load(self, t: Trace, address: Reg) -> Value:
        return self.build(t, iter([(address + 8 * at).load(part) for at, part in enumerate(self.layout)]))

    def store(self, t: Trace, address: Reg, value: Value) -> None:
        """In memory, every part takes eight bytes."""
        for at, part in enumerate(t.convert(value, self).parts):
            (address + 8 * at).store(part)

    @property
    def size(self) -> int:
        return 8 * len(self.layout)


class Value:
    kind: builtins.type  # the exact Python class
    # The Python value, for a constant or a capture. Relying on a capture's compiles again when it changes.
    known: Any = UNKNOWN
    is_constant = False  # written in the code, as opposed to captured

    @property
    def type(self) -> Type:
        raise NotImplementedError

    @property
    def parts(self) -> Sequence[Reg]:
        return ()

    def extent(self, t: Trace) -> tuple[Reg, Reg | None] | None:
        """Where a value lies, if it can be changed in place: its header, or its elements and their size in bytes."""
        return None


class ScalarType(Type):
    def __init__(self, kind: type) -> None:
        self.key = self.shape = self.kind = kind
        self.layout = (_MACHINE_TYPES[kind],) if kind in _MACHINE_TYPES else (PTR, I64)

    def build(self, t: Trace, parts: Iterator[Reg]) -> Value:
        if self.kind in _MACHINE_TYPES:
            return Number(next(parts), self.kind)
        return Text(next(parts), next(parts), self.kind)


SCALARS: dict[type, ScalarType] = {kind: ScalarType(kind) for kind in (*NUMBERS, str, bytes)}


class Number(Value):
    """An int of 64 bits, a float or a bool, as `reg` says; or NumPy's counterpart, if `kind` says so."""

    def __init__(self, reg: Reg, kind: builtins.type | None = None) -> None:
        self.reg, self.kind = reg, kind or {I64: int, F64: float, I1: bool}[reg.type]
        if reg.literal is not None:
            self.known, self.is_constant = self.kind(reg.literal), True

    @property
    def type(self) -> Type:
        return SCALARS[self.kind]

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.reg,)


class Text(Value):
    """A str as UTF-8, or bytes: a view of `size` bytes, with PADDING readable bytes after them."""

    def __init__(self, data: Reg, size: Reg, kind: builtins.type = str) -> None:
        self.data, self.size, self.kind = data, size, kind

    @property
    def type(self) -> Type:
        return SCALARS[self.kind]

    @property
    def parts(self) -> Sequence[Reg]:
        return self.data, self.size


class StaticType(Type):
    layout = ()

    def __init__(self, value: Value, identity: Any, lasting: bool) -> None:
        self.value, self.lasting = value, lasting
        self.key = self.shape = (isinstance(value, Raised), id(identity))

    def build(self, t: Trace, parts: Iterator[Reg]) -> Value:
        return self.value


class Static(Value):
    """A value that exists only while compiling, such as a closure. It may refer to registers."""

    kind: builtins.type = object

    @property
    def type(self) -> Type:
        return StaticType(self, self, lasting=False)


class Const(Value):
    """A Python object with no native form: None, a module, a function, a class.

    `path` leads to a captured one from the step's function; see `captures.follow`.
    """

    def __init__(self, known: Any, path: tuple[Any, ...] = ()) -> None:
        self.known, self.path, self.is_constant = known, path, known is None
        # One that missed its native form must not reach the operations that expect it.
        self.kind = object if isinstance(known, _NATIVE) else type(known)

    @property
    def type(self) -> Type:
        return StaticType(self, self.known, lasting=True)


NONE = Const(None)


class Raised(Value):
    """An exception in flight, of which only the class is known."""

    kind = BaseException

    def __init__(self, error: builtins.type[BaseException]) -> None:
        self.error = error

    @property
    def type(self) -> Type:
        return StaticType(self, self.error, lasting=True)


class Iter(Static):
    """An iterator. It keeps its position in slots, which it sets when it is made."""

    kind = Iterator

    def next(self, t: Trace, done: Block) -> Value:
        """Emits the taking of one item, or a jump to `done` if there is none."""
        raise NotImplementedError


class TupleType(Type):
    def __init__(self, fields: Sequence[Type], kind: type, names: tuple[str, ...]) -> None:
        self.fields, self.kind, self.names = tuple(fields), kind, names
        self.shape = (kind, names, len(fields))
        self.key = (self.fields, kind, names)
        self.layout = tuple([part for field in fields for part in field.layout])
        self.lasting = all(field.lasting for field in fields)

    def build(self, t: Trace, parts: Iterator[Reg]) -> Tuple:
        return Tuple([field.build(t, parts) for field in self.fields], self.kind, self.names)

    def join(self, t: Trace, other: TupleType) -> TupleType:
        return TupleType(list(map(t.join, self.fields, other.fields)), self.kind, self.names)

    def durable(self, t: Trace) -> TupleType:
        return TupleType([field.durable(t) for field in self.fields], self.kind, self.names)

    def convert(self, t: Trace, value: Tuple) -> Tuple:
        return Tuple(list(map(t.convert, value.items, self.fields)), self.kind, self.names)


class Tuple(Value):
    """Fixed fields that never change, as in a Struct column. `kind` may be a namedtuple class, or Row with `names`."""

    def __init__(self, items: Sequence[Value], kind: builtins.type = tuple, names: tuple[str, ...] = ()) -> None:
        self.items, self.kind, self.names = tuple(items), kind, names
        if kind is tuple and all(item.known is not UNKNOWN for item in items):
            self.known = tuple([item.known for item in items])
            self.is_constant = all(item.is_constant for item in items)

    @property
    def type(self) -> TupleType:
        return TupleType([item.type for item in self.items], self.kind, self.names)

    @property
    def parts(self) -> Sequence[Reg]:
        return [part for item in self.items for part in item.parts]


class InstanceType(Type):
    def __init__(self, cls: Const, names: tuple[str, ...], fields: TupleType) -> None:
        self.cls, self.names, self.fields = cls, names, fields
        self.shape, self.key = (InstanceType, cls.known, names), (cls.known, names, fields)
        self.layout, self.lasting = fields.layout, fields.lasting

    def _holding(self, fields: Tuple) -> Instance:
        return Instance(self.cls, dict(zip(self.names, fields.items, strict=True)))

    def build(self, t: Trace, parts: Iterator[Reg]) -> Instance:
        return self._holding(self.fields.build(t, parts))

    def join(self, t: Trace, other: InstanceType) -> InstanceType:
        return InstanceType(self.cls, self.names, self.fields.join(t, other.fields))

    def durable(self, t: Trace) -> Type:
        return InstanceType(self.cls, self.names, self.fields.durable(t))

    def convert(self, t: Trace, value: Instance) -> Instance:
        return self._holding(self.fields.convert(t, value.fields))


class Instance(Value):
    """An object of one of the user's classes, whose attributes never change; see also `instances.Changeable`."""

    def __init__(self, cls: Const, attributes: dict[str, Value]) -> None:
        self.cls, self.kind, self.attributes = cls, cls.known, attributes
        self.fields = Tuple(list(attributes.values()))

    @property
    def type(self) -> Type:
        return InstanceType(self.cls, tuple(self.attributes), self.fields.type)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.fields.parts


class UnionType(Type):
    def __init__(self, options: Sequence[Type]) -> None:
        if len(options) > MAX_OPTIONS:
            raise Unsupported(f"a value of more than {MAX_OPTIONS} types")
        self.key = self.options = tuple(options)
        self.shape = UnionType
        self.layout = (I8, *[part for option in options for part in option.layout])
        self.lasting = all(option.lasting for option in options)

    def build(self, t: Trace, parts: Iterator[Reg]) -> Union:
        return Union(next(parts), [option.build(t, parts) for option in self.options])

    def durable(self, t: Trace) -> Type:
        return UnionType([option.durable(t) for option in self.options])

    def convert(self, t: Trace, value: Value) -> Union:
        shapes = [option.shape for option in self.options]
        options = [option.build(t, map(t.undefined, option.layout)) for option in self.options]

        def placed(option: Value) -> Union:
            tag = shapes.index(option.type.shape)
            return Union(t.reg(tag, I8), [*options[:tag], t.convert(option, self.options[tag]), *options[tag + 1 :]])

        converted = t.split(placed, value)
        assert isinstance(converted, Union)
        return converted


class Union(Value):
    """`options[tag]`. The other options hold rubbish, so look at one only under `Trace.split`."""

    kind = object

    def __init__(self, tag: Reg, options: Sequence[Value]) -> None:
        self.tag, self.options = tag, tuple(options)

    @property
    def type(self) -> UnionType:
        return UnionType([option.type for option in self.options])

    @property
    def parts(self) -> Sequence[Reg]:
        return [self.tag, *[part for option in self.options for part in option.parts]]

    def holds(self, option: Value) -> Reg:
        """Whether this is the singleton `option`."""
        tags = [tag for tag, own in enumerate(self.options) if own.known is option.known]
        return self.tag.eq(tags[0]) if tags else self.tag.code.reg(False)

    def without(self, option: Value) -> Value:
        """This value, where it is known not to be the singleton `option`."""
        kept = [own for own in self.options if own.known is not option.known]
        if len(kept) in (1, len(self.options)):
            return kept[0] if len(kept) == 1 else self
        dropped = next(tag for tag, own in enumerate(self.options) if own.known is option.known)
        return Union(self.tag - (self.tag > dropped).to(I8), kept)
