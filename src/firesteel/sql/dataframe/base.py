"""What every family of DataFrame methods builds on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeVar, cast

from firesteel.errors import FiresteelError, PySparkIndexError, PySparkTypeError
from firesteel.plan.lineage import Lineage
from firesteel.rdd.rdd import RDD
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import NeedsEnclosingQuery, Scope, enclosing
from firesteel.sql.column import Column, as_columns, unpacked
from firesteel.sql.logical import syntax
from firesteel.sql.logical.expressions import Attribute, Expr, schema_of
from firesteel.sql.logical.plans import Opaque, Plan
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

Arguments = ParamSpec("Arguments")
Frame = TypeVar("Frame", bound="DataFrameBase")


class DataFrameBase:
    """One with an outer reference has no plan until it is used as a subquery, only a function that builds it."""

    def __init__(self, session: SparkSession, plan: Plan | Callable[[], Plan]) -> None:
        self.sparkSession, self._source = session, plan
        self._last_built: tuple[Scope | None, Plan] | None = None

    @property
    def _plan(self) -> Plan:
        if isinstance(self._source, Plan):
            return self._source
        if self._last_built is None or self._last_built[0] is not enclosing.get():
            self._last_built = enclosing.get(), self._source()
        return self._last_built[1]

    @property
    def _frame(self) -> DataFrame:
        """Itself, for a method that calls those of another family."""
        return cast("DataFrame", self)

    def _derive(self, plan: Plan | Callable[[], Plan]) -> DataFrame:
        return type(self._frame)(self.sparkSession, plan)

    def _derive_or_defer(self, build: Callable[[], Plan]) -> DataFrame:
        try:
            return self._derive(build())
        except NeedsEnclosingQuery:
            return self._derive(build)

    def _plan_of(self, other: DataFrameBase) -> Plan:
        if not isinstance(other, DataFrameBase):
            raise PySparkTypeError(f"[NOT_DATAFRAME] Expected a DataFrame, not a {type(other).__name__}")
        if other.sparkSession.sparkContext is not self.sparkSession.sparkContext:
            raise FiresteelError("These DataFrames belong to different SparkContexts")
        return other._plan

    def _runnable_plan(self) -> Plan:
        """With the parts that are cached read from their caches."""
        return self.sparkSession._caches.used_in(self._plan)

    def _stored_rows(self) -> Lineage:
        """Tuples of stored values. To plan joins, this may run parts of the query."""
        return Planner(self.sparkSession.sparkContext).rows(self._runnable_plan())

    def _stored_rdd(self) -> RDD:
        return RDD(self.sparkSession.sparkContext, self._stored_rows())

    def _resolved(self, name: str) -> Expr:
        return Resolver(Scope(self._plan)).expr(syntax.column_named(name))

    def _named(self, names: str | Iterable[str] | None) -> list[Expr]:
        """The columns of a `subset`, which by default is all."""
        if names is None:
            return list(self._plan.output)
        return [self._resolved(name) for name in ([names] if isinstance(names, str) else names)]

    def _keys(self, cols: Sequence[Any]) -> list[syntax.Syntax]:
        """As `as_columns`, where a number is a position, counted from 1."""
        return as_columns([self._at(col) if isinstance(col, int) else col for col in unpacked(cols)])

    def _at(self, position: int) -> Column:
        if not 1 <= position <= len(self._plan.output):
            raise PySparkIndexError(f"[INDEX_NOT_POSITIVE] Columns count from 1 to {len(self.columns)}, not {position}")
        return known(self._plan.output[position - 1])

    @property
    def schema(self) -> StructType:
        return schema_of(self._plan.output)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._plan.output]

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(column.name, column.type.simpleString()) for column in self._plan.output]

    def __reduce__(self) -> NoReturn:
        raise FiresteelError("a DataFrame can be used only on the driver; collect its rows, or join with it")


def transformation(
    method: Callable[Concatenate[Frame, Arguments], Plan],
) -> Callable[Concatenate[Frame, Arguments], DataFrame]:
    """Makes a method that gives a plan give a DataFrame."""

    @wraps(method)
    def transform(self: Frame, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> DataFrame:
        return self._derive_or_defer(partial(method, self, *args, **kwargs))

    return transform


def opaque(plan: Plan, made: Sequence[Attribute], label: str, build: Callable[[Lineage], Lineage]) -> Plan:
    """An operation on the lineage of a plan's stored rows."""
    return Opaque((plan,), tuple(made), (plan.output,), label, build)


def known(expr: Expr) -> Column:
    return Column(syntax.Known(expr))
