"""The nodes of a logical plan. They are immutable, and refer to columns by id, never by position or name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self
from typing import Literal as OneOf

from firesteel.errors import AnalysisException
from firesteel.sql.logical.expressions import Attribute, Expr, Order, Over, Reduce, attribute
from firesteel.sql.types import BOOLEAN

if TYPE_CHECKING:
    from firesteel.plan.lineage import Lineage
    from firesteel.sql.tables.table import Table

Attributes = tuple[Attribute, ...]

MOST_DEPTH = 2500


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """`made` are the columns that it defines. `_reads` names the fields that hold expressions over its inputs."""

    children: tuple[Plan, ...]
    made: Attributes
    _reads: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        # Worked out as the plan grows, so that nothing has to recurse for them.
        vars(self).update(
            depth=1 + max([child.depth for child in self.children], default=0),
            has_twins=getattr(self, "role", "") == "renew" or any(child.has_twins for child in self.children),
            is_streaming=self._reads_stream(),
            output=self._output(),
        )
        if self.depth > MOST_DEPTH:
            raise AnalysisException(
                f"A query may be {MOST_DEPTH:,} steps deep at most. In a long loop, cut it now and then with "
                "localCheckpoint(), or do many columns at once with withColumns."
            )

    if TYPE_CHECKING:
        depth: ClassVar[int]
        # Whether it holds a self-join.
        has_twins: ClassVar[bool]
        is_streaming: ClassVar[bool]
        output: ClassVar[Attributes]

    @property
    def child(self) -> Plan:
        return self.children[0]

    def _output(self) -> Attributes:
        return self.child.output + self.made

    def _reads_stream(self) -> bool:
        return any(child.is_streaming for child in self.children)

    @cached_property
    def columns(self) -> frozenset[Attribute]:
        return frozenset(self.output)

    @cached_property
    def by_name(self) -> Mapping[str, Sequence[Attribute]]:
        """By name in lower case."""
        index: dict[str, list[Attribute]] = {}
        for column in self.output:
            index.setdefault(column.name.lower(), []).append(column)
        return index

    def but(self, **changes: Any) -> Self:
        changed = object.__new__(self.__class__)
        vars(changed).update({name: vars(self)[name] for name in self.__match_args__}, **changes)
        changed.__post_init__()
        return changed

    def with_children(self, children: Iterable[Plan]) -> Self:
        children = tuple(children)
        return self if children == self.children else self.but(children=children)

    def expressions(self) -> Iterator[Expr]:
        pending = [getattr(self, name) for name in self._reads]
        while pending:
            if isinstance(item := pending.pop(), tuple):
                pending += item
            elif item is not None:
                yield item

    def map_expressions(self, change: Callable[[Expr], Expr]) -> Self:
        def mapped(item: Any) -> Any:
            return tuple(map(mapped, item)) if isinstance(item, tuple) else None if item is None else change(item)

        return self.but(**{name: mapped(getattr(self, name)) for name in self._reads}) if self._reads else self

    def walk(self) -> Iterator[Plan]:
        """Parents first. A plan that is used in several places comes once."""
        pending: list[Plan] = [self]
        seen = set[Plan]()
        while pending:
            if (plan := pending.pop()) not in seen:
                seen.add(plan)
                yield plan
                pending += reversed(plan.children)

    def rewrite_upwards(self, rule: Callable[[Plan], Plan]) -> Plan:
        return rule(self.with_children([child.rewrite_upwards(rule) for child in self.children]))


class Redefining(Plan):
    """Gives only the columns that it makes."""

    def _output(self) -> Attributes:
        return self.made


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Redefining):
    """Some of a table's fields. The table may leave out rows that fail `filters`, but need not."""

    table: Table
    fields: tuple[int, ...]
    filters: tuple[Expr, ...] = ()
    _reads = ("filters",)

    def _reads_stream(self) -> bool:
        return self.table.is_streaming


@dataclass(frozen=True, eq=False, repr=False)
class Project(Redefining):
    """A column that is only passed on keeps its id, and may change its name.

    `role` matters only to the lookup of names. A filter or a sort may use the columns below a "select", any query those
    below a "hide" (as after a join by names), and none those below an "alias". A "renew" just gives new ids, so that
    the sides of a self-join differ.
    """

    values: tuple[Expr, ...]
    role: OneOf["select", "hide", "alias", "renew"] = "select"
    _reads = ("values",)

    @cached_property
    def definitions(self) -> Mapping[Attribute, Expr]:
        return dict(zip(self.made, self.values, strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Filter(Plan):
    """The rows for which all the conditions are true. They are tested in order."""

    conditions: tuple[Expr, ...]
    _reads = ("conditions",)


# "semi" and "anti" give the left rows that have a match, or have none. "mark" gives all, and makes a column to tell.
How = OneOf["inner", "left", "right", "full", "semi", "anti", "mark"]


@dataclass(frozen=True, eq=False, repr=False)
class Join(Plan):
    how: How
    conditions: tuple[Expr, ...]
    _reads = ("conditions",)

    @property
    def keeps(self) -> tuple[bool, bool]:
        """For each side, whether the join must tell which of its rows have no match."""
        return self.how not in ("inner", "right"), self.how in ("right", "full")

    def _output(self) -> Attributes:
        left, right = (child.output for child in self.children)
        if self.how in ("semi", "anti", "mark"):
            return left + self.made
        return (_nullable(left) if self.how in ("right", "full") else left) + (
            _nullable(right) if self.how in ("left", "full") else right
        )


def _nullable(columns: Attributes) -> Attributes:
    return tuple([column if column.nullable else column.but(nullable=True) for column in columns])


@dataclass(frozen=True, eq=False, repr=False)
class Aggregate(Redefining):
    """Makes a column for each key, and then for each reduction. With no keys, there is always one row.

    Over grouping sets, `written` maps the keys as the user wrote them to their columns.
    """

    keys: tuple[Expr, ...]
    reductions: tuple[Reduce, ...]
    written: Mapping[Expr, Attribute] | None = None
    _reads = ("keys", "reductions")


@dataclass(frozen=True, eq=False, repr=False)
class Window(Plan):
    """Adds a column for each function. They have the same partition and order."""

    functions: tuple[Over, ...]
    _reads = ("functions",)


@dataclass(frozen=True, eq=False, repr=False)
class Generate(Plan):
    """Repeats each row for each struct of an array, whose fields are added."""

    array: Expr
    is_outer: bool
    _reads = ("array",)


@dataclass(frozen=True, eq=False, repr=False)
class Expand(Redefining):
    """Gives each row once in each of several projections: one after another, if they are to be `in_order`."""

    projections: tuple[tuple[Expr, ...], ...]
    in_order: bool = True
    _reads = ("projections",)


@dataclass(frozen=True, eq=False, repr=False)
class Sort(Plan):
    orders: tuple[Order, ...]
    within_partitions: bool = False
    partitions: int | None = None
    _reads = ("orders",)


@dataclass(frozen=True, eq=False, repr=False)
class Limit(Plan):
    count: int | None
    offset: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Repartition(Plan):
    """By the hash of `keys`, or else evenly. Unless it `shuffles`, it only joins neighbouring partitions."""

    partitions: int | None
    keys: tuple[Expr, ...] = ()
    shuffles: bool = True
    _reads = ("keys",)


@dataclass(frozen=True, eq=False, repr=False)
class Hint(Plan):
    name: str


@dataclass(frozen=True, eq=False, repr=False)
class Union(Redefining):
    """`inputs` has the values that each child gives for the columns."""

    inputs: tuple[tuple[Expr, ...], ...]
    _reads = ("inputs",)


@dataclass(frozen=True, eq=False, repr=False)
class Opaque(Redefining):
    """An operation that the optimizer doesn't look into, on lineages whose records are tuples of `inputs`."""

    inputs: tuple[tuple[Expr, ...], ...]
    label: str
    build: Callable[..., Lineage]
    _reads = ("inputs",)


@dataclass(frozen=True, eq=False, repr=False)
class Sessions(Plan):
    """Adds each row's session: its `span` of time, joined with all those of its partition that it reaches."""

    span: Expr
    partition: tuple[Expr, ...]
    _reads = ("span", "partition")


@dataclass(frozen=True, eq=False, repr=False)
class Watermark(Plan):
    """Of a stream: a row may be dropped once it is `delay` microseconds behind the latest `time`."""

    time: Attribute
    delay: int
    _reads = ("time",)


@dataclass(frozen=True, eq=False, repr=False)
class Deduplicate(Plan):
    """Of a stream: the first row for each value of the columns `by`."""

    by: Attributes
    within_watermark: bool = False
    _reads = ("by",)


def project(child: Plan, definitions: Iterable[tuple[Attribute, Expr]]) -> Project:
    pairs = list(definitions)
    return Project((child,), tuple([column for column, _ in pairs]), tuple([value for _, value in pairs]))


def only(child: Plan, columns: Sequence[Attribute]) -> Project:
    return Project((child,), tuple(columns), tuple(columns))


def extend(child: Plan, definitions: Iterable[tuple[Attribute, Expr]]) -> Project:
    return project(child, [*zip(child.output, child.output, strict=True), *definitions])


def where(child: Plan, conditions: Iterable[Expr]) -> Plan:
    conditions = tuple(conditions)
    return Filter((child,), (), conditions) if conditions else child


def join(left: Plan, right: Plan, how: How, conditions: Iterable[Expr] = (), mark: Attribute | None = None) -> Join:
    return Join((left, right), () if mark is None else (mark,), how, tuple(conditions))


def mark_column() -> Attribute:
    return attribute("exists", BOOLEAN, nullable=False)


def not_streaming(plan: Plan) -> Plan:
    if plan.is_streaming:
        raise AnalysisException(
            "Queries with streaming sources must be executed with writeStream.start(). "
            "To act on each batch as a DataFrame, use writeStream.foreachBatch."
        )
    return plan
