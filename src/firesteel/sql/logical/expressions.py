"""Expressions whose columns and types are known. They are immutable, and equal if they compute the same thing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from typing import Literal as OneOf

from firesteel.sql.types import BOOLEAN, DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql.logical.plans import Plan
    from firesteel.sql.runtime.accumulators import Accumulator

_ids = count()


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """`nullable` is for schemas only: no result depends on it."""

    type: DataType
    nullable: bool
    args: tuple[Expr, ...]

    def _identity(self) -> Any:
        """What tells it from others of its class that have the same type and arguments."""

    @cached_property
    def _hash(self) -> int:
        return hash((self.__class__, self._identity(), self.args))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return self is other or (
            self.__class__ is other.__class__
            and self._identity() == other._identity()
            and self.args == other.args
            and self.type == other.type
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}

    def but(self, **changes: Any) -> Self:
        changed = object.__new__(self.__class__)
        vars(changed).update(self.__getstate__(), **changes)
        return changed

    def with_args(self, args: Iterable[Expr]) -> Self:
        args = tuple(args)
        return self if all(new is old for new, old in zip(args, self.args, strict=True)) else self.but(args=args)

    @cached_property
    def references(self) -> frozenset[Attribute]:
        return frozenset().union(*[arg.references for arg in self.args])

    @cached_property
    def is_deterministic(self) -> bool:
        return all(arg.is_deterministic for arg in self.args)

    def walk(self) -> Iterator[Expr]:
        """Parents before their arguments."""
        pending: list[Expr] = [self]
        while pending:
            yield (expr := pending.pop())
            pending += reversed(expr.args)

    def contains(self, kind: Any) -> bool:
        return any(isinstance(part, kind) for part in self.walk())

    def rewrite(self, rule: Callable[[Expr], Expr | None]) -> Expr:
        """From the top down. Where `rule` gives a replacement, nothing below is looked at."""
        replacement = rule(self)
        return self.with_args([arg.rewrite(rule) for arg in self.args]) if replacement is None else replacement

    def substitute(self, replacements: Mapping[Any, Expr]) -> Expr:
        return self.rewrite(replacements.get)

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({', '.join(map(repr, self.args))})"


@dataclass(frozen=True, eq=False, repr=False)
class Attribute(Expr):
    """A column. Only its id matters once the names in a query are resolved."""

    id: int
    name: str
    qualifier: tuple[str, ...] = ()
    metadata: Mapping[str, Any] | None = None

    def __hash__(self) -> int:
        return self.id

    def __eq__(self, other: Any) -> bool:
        return other.__class__ is Attribute and self.id == other.id

    @property
    def references(self) -> frozenset[Attribute]:
        return frozenset([self])

    def renewed(self, **changes: Any) -> Attribute:
        return self.but(id=next(_ids), **changes)

    def __repr__(self) -> str:
        return f"{self.name}#{self.id}"


def attribute(name: str, type: DataType, nullable: bool = True, metadata: Mapping[str, Any] | None = None) -> Attribute:
    return Attribute(type, nullable, (), next(_ids), name, (), metadata)


def attribute_for(value: Expr, name: str | None = None) -> Attribute:
    return attribute(getattr(value, "name", "value") if name is None else name, value.type, value.nullable)


def attributes_of(schema: StructType) -> tuple[Attribute, ...]:
    return tuple([attribute(part.name, part.dataType, part.nullable, part.metadata) for part in schema])


def schema_of(columns: Iterable[Attribute]) -> StructType:
    return StructType([StructField(each.name, each.type, each.nullable, dict(each.metadata or {})) for each in columns])


@dataclass(frozen=True, eq=False, repr=False)
class Literal(Expr):
    """`value` is in the stored form that `runtime.values` describes."""

    value: Any

    def _identity(self) -> Any:
        # Unlike ==, this tells 0.0 from -0.0, and matches NaN.
        return repr(self.value)

    def __repr__(self) -> str:
        from firesteel.sql.analysis.literals import shown

        return shown(self)


def literal(value: Any, type: DataType) -> Literal:
    return Literal(type, value is None, (), value)


TRUE, FALSE = literal(True, BOOLEAN), literal(False, BOOLEAN)

# "strict": a null argument gives a null, and the kernel sees only the other rows. "nulls": the kernel sees every row.
# "lazy": the kernel gets the `Batch` and the arguments, and evaluates them itself, on the rows that it chooses.
Convention = OneOf["strict", "nulls", "lazy"]


@dataclass(frozen=True, eq=False, repr=False)
class Call(Expr):
    """A function of one row. `detail` holds whatever shapes the kernel but isn't the name, an argument or the type."""

    name: str
    kernel: Callable[..., Any]
    convention: Convention = "strict"
    detail: Any = None
    # Whether it may give another value for the same arguments, as rand does.
    is_volatile: bool = False

    def _identity(self) -> Any:
        return self.name, self.detail

    @cached_property
    def is_deterministic(self) -> bool:
        return not self.is_volatile and all(arg.is_deterministic for arg in self.args)

    def __repr__(self) -> str:
        if len(self.args) > 1 and (self.name in ("and", "or") or not self.name[0].isalpha()):
            return f"({f' {self.name.upper()} '.join(map(repr, self.args))})"
        target = f" as {self.type.simpleString()}" if self.name.endswith("cast") else ""
        return f"{self.name}({', '.join(map(repr, self.args))}{target})"


def is_call(expr: Expr, *names: str) -> bool:
    return isinstance(expr, Call) and expr.name in names


@dataclass(frozen=True, eq=False, repr=False)
class Lambda(Expr):
    """An argument of a function over arrays or maps. Its own one argument is its body."""

    parameters: tuple[Attribute, ...]

    @cached_property
    def references(self) -> frozenset[Attribute]:
        return self.args[0].references - set(self.parameters)


class Reducer(NamedTuple):
    """A primitive aggregate. Its results for parts of a group are folded by `merge`, or else by itself."""

    name: str
    begin: Callable[[], Accumulator] | None
    merge: Reducer | None = None
    # Whether rows with a null argument are left out.
    skips_nulls: bool = True
    # Its own way to work over a window. One with no `begin`, such as rank, works only there.
    over_window: Callable[..., Any] | None = None
    detail: Any = None
    # The only frame that it allows, if there is one.
    frame: Frame | None = None
    # Over a window, what turns its states, of the type `state`, into results.
    finish: Callable[..., Any] | None = None
    state: DataType | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(Expr):
    """A value for each group. If it `is_filtered`, the last argument says which rows count."""

    reducer: Reducer
    is_distinct: bool = False
    is_filtered: bool = False

    def merging(self, partial: Expr) -> Reduce:
        """The same reduction, from its results for parts of each group."""
        return self.but(args=(partial,), reducer=self.reducer.merge or self.reducer, is_filtered=False)

    def _identity(self) -> Any:
        return self.reducer.name, self.reducer.detail, self.is_distinct, self.is_filtered

    def __repr__(self) -> str:
        return f"{self.reducer.name}({'distinct ' * self.is_distinct}{', '.join(map(repr, self.args))})"


@dataclass(frozen=True, eq=False, repr=False)
class Order(Expr):
    descending: bool
    nulls_first: bool

    def reversed(self) -> Order:
        return self.but(descending=not self.descending, nulls_first=not self.nulls_first)

    def _identity(self) -> Any:
        return self.descending, self.nulls_first

    def __repr__(self) -> str:
        return f"{self.args[0]} {'DESC' if self.descending else 'ASC'} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


def order(key: Expr, descending: bool = False, nulls_first: bool | None = None) -> Order:
    return Order(key.type, key.nullable, (key,), descending, not descending if nulls_first is None else nulls_first)


class Frame(NamedTuple):
    """Offsets from the current row, negative before it; None is unbounded. In a range they may be intervals."""

    unit: OneOf["rows", "range"]
    start: int | Literal | None
    end: int | Literal | None


@dataclass(frozen=True, eq=False, repr=False)
class Over(Expr):
    """A reducer over a window. The arguments are its own, then the partition's keys, then the `Order`s."""

    reducer: Reducer
    frame: Frame
    inputs_count: int
    orders_count: int

    @property
    def inputs(self) -> tuple[Expr, ...]:
        return self.args[: self.inputs_count]

    @property
    def partition(self) -> tuple[Expr, ...]:
        return self.args[self.inputs_count : len(self.args) - self.orders_count]

    @property
    def orders(self) -> tuple[Any, ...]:
        return self.args[len(self.args) - self.orders_count :]

    def _identity(self) -> Any:
        return self.reducer.name, self.reducer.detail, self.frame, self.inputs_count, self.orders_count

    def __repr__(self) -> str:
        inputs, partition, orders = (", ".join(map(repr, part)) for part in (self.inputs, self.partition, self.orders))
        return f"{self.reducer.name}({inputs}) over ({partition}; {orders}; {' '.join(map(str, self.frame))})"


@dataclass(frozen=True, eq=False, repr=False)
class Explode(Expr):
    """A row for each struct of an array, with a column for each field. If `is_outer`, an empty array gives nulls."""

    is_outer: bool

    def _identity(self) -> Any:
        return self.is_outer


@dataclass(frozen=True, eq=False, repr=False)
class Outer(Expr):
    """In a subquery, a column of the query around it."""

    column: Attribute

    def _identity(self) -> Any:
        return self.column

    def __repr__(self) -> str:
        return f"outer({self.column})"


@dataclass(frozen=True, eq=False, repr=False)
class Subquery(Expr):
    """The arguments are the values that IN looks for, if any, and then one for each of the `outer` columns.

    The plan's `Outer(outer[i])` stands for that argument, so the query around it can be rewritten freely.
    """

    kind: OneOf["scalar", "exists", "in"]
    plan: Plan = field(repr=False)
    outer: tuple[Attribute, ...] = ()

    def _identity(self) -> Any:
        return self.kind, id(self.plan)

    def __repr__(self) -> str:
        return f"{self.kind}-subquery({', '.join(map(repr, self.args))})"


def references_of(exprs: Iterable[Expr]) -> frozenset[Attribute]:
    return frozenset().union(*[expr.references for expr in exprs])


def operands(expr: Expr, name: str = "and") -> list[Expr]:
    """The terms of a chain of ANDs, or of ORs."""
    return [term for arg in expr.args for term in operands(arg, name)] if is_call(expr, name) else [expr]
