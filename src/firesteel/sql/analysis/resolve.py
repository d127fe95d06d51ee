"""Syntax to typed expressions, with the names that Spark gives them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from firesteel.errors import AnalysisException
from firesteel.sql.analysis.literals import shown
from firesteel.sql.analysis.scope import NeedsEnclosingQuery, Scope, enclosing
from firesteel.sql.analysis.windowing import bound_shown, frame_for, in_window, over
from firesteel.sql.builtins import registry
from firesteel.sql.builtins.access import field_at
from firesteel.sql.builtins.casting import converted
from firesteel.sql.builtins.coercion import TIMES, Mismatch, coerced, explained
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import (
    Attribute,
    Call,
    Expr,
    Lambda,
    Order,
    Outer,
    Reduce,
    Subquery,
    attribute,
    attribute_for,
    literal,
    order,
)
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.types import (
    BOOLEAN,
    DATE,
    INTEGER,
    STRING,
    AnsiIntervalType,
    CalendarIntervalType,
    DataType,
    DayTimeIntervalType,
    IntegralType,
    MapType,
    StructType,
)


class Named(NamedTuple):
    """`shown` is how it reads inside another expression's name. `names` are its own, if it has any."""

    expr: Any
    shown: str
    names: tuple[str, ...] = ()
    metadata: Mapping[str, Any] | None = None
    is_alias: bool = False

    @property
    def name(self) -> str:
        return self.names[0] if self.names else self.shown


class Resolver:
    """`aliases` are names that stand for expressions when no column has them, as in `SELECT a + 1 AS b, b * 2`."""

    def __init__(self, scope: Scope, aliases: Mapping[str, Syntax] | None = None) -> None:
        self._scope, self._aliases = scope, dict(aliases or {})
        self._variables: Mapping[str, Attribute] = {}
        # By the id of their syntax, which is kept so that the id stays its own.
        self._randoms: dict[int, tuple[Syntax, Named]] = {}

    def within(self, scope: Scope, aliases: Mapping[str, Syntax] | None = None) -> Resolver:
        """For another clause of the query, in which an item that was random is still the same value."""
        other = Resolver(scope, aliases)
        other._randoms = self._randoms
        return other

    def expr(self, item: Syntax) -> Expr:
        expr: Expr = self.one(item).expr
        if isinstance(expr, Order):
            raise AnalysisException("asc and desc can be used only to sort")
        return expr

    def condition(self, item: Syntax) -> Expr:
        named = self.one(item)
        try:
            return coerced(named.expr, BOOLEAN)
        except Mismatch as mismatch:
            raise explained(mismatch, f"the condition {named.shown}") from None

    def orders(self, items: Iterable[Syntax]) -> tuple[Order, ...]:
        keys = [named.expr for named in self.all(items)]
        if any(isinstance(key.type, MapType) for key in keys):
            raise AnalysisException("[DATATYPE_MISMATCH.INVALID_ORDERING_TYPE] Maps have no order to sort by")
        return tuple([key if isinstance(key, Order) else order(key) for key in keys])

    def all(self, items: Iterable[Syntax]) -> list[Named]:
        """With stars expanded."""
        return [named for item in items for named in self._expanded(item, self.one)]

    def columns(self, items: Iterable[Syntax]) -> list[Named]:
        """As `all`, for whole columns of a result."""
        return [named for item in items for named in self._expanded(item, self._column)]

    def _expanded(self, item: Syntax, resolve: Callable[[Syntax], Named]) -> list[Named]:
        return self._star(item) if isinstance(item, syntax.Star) else [resolve(item)]

    def _column(self, item: Syntax) -> Named:
        """A column that is selected and grouped by, or used through its alias, draws its random numbers once."""
        if id(item) in self._randoms:
            return self._randoms[id(item)][1]
        if not (named := self.one(item)).expr.is_deterministic:
            self._randoms[id(item)] = item, named
        return named

    def selection(self, items: Iterable[Syntax]) -> list[Named]:
        """As `columns`, but an item may use the aliases before it."""
        resolved = []
        for item in items:
            resolved += self.columns([item])
            if isinstance(item, syntax.Alias):
                self._aliases[item.names[0].lower()] = item.child
        return resolved

    def one(self, item: Syntax) -> Named:
        match item:
            case syntax.Name():
                return self._name(item)
            case syntax.Bound():
                return self._bound(item)
            case syntax.Known(expr):
                return Named(expr, expr.name, (expr.name,)) if isinstance(expr, Attribute) else Named(expr, shown(expr))
            case syntax.Function():
                return self._function(item)
            case syntax.Alias(child, names, metadata):
                inner = self._column(child)
                metadata = inner.metadata if metadata is None else metadata
                return Named(inner.expr, f"{inner.shown} AS {names[0]}", names, metadata, True)
            case syntax.Cast(child, kind, is_try):
                inner = self.one(child)
                text = f"{'TRY_' * is_try}CAST({inner.shown} AS {kind._sql()})"
                return Named(converted(inner.expr, kind, is_try), text, inner.names)
            case syntax.Ordering(child, descending, nulls_first):
                inner = self.one(child)
                key = order(inner.expr, descending, nulls_first)
                direction = f"{'DESC' if descending else 'ASC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}"
                return Named(key, f"{inner.shown} {direction}")
            case syntax.Windowed():
                return self._windowed(item)
            case syntax.Lambda():
                return self._lambda(item)
            case syntax.Query():
                return self._subquery(item)
        raise AnalysisException("[INVALID_USAGE_OF_STAR_OR_REGEX] A * can't be used here")

    def _name(self, name: syntax.Name) -> Named:
        parts, outer = name.parts, enclosing.get()
        value: Expr
        if parts[0].lower() in self._variables:
            value, used = self._variables[parts[0].lower()], 1
            if len(parts) == 1:
                return Named(value, "namedlambdavariable()", parts)
        elif found := self._scope.find(parts):
            value, used = found
        elif (aliased := self._aliases.get(parts[0].lower())) is not None:
            others = {other: item for other, item in self._aliases.items() if item is not aliased}
            value, used = self.within(self._scope, others)._column(aliased).expr, 1
        elif outer and (found := outer.find(parts)):
            value, used = Outer(found[0].type, found[0].nullable, (), found[0]), found[1]
        elif len(parts) == 1 and parts[0].lower() in ("current_date", "current_timestamp", "current_user"):
            return self._function(syntax.Function(parts[0].lower()))
        elif name.is_outer and not outer:
            raise NeedsEnclosingQuery(*self._scope.missing(parts).args)
        else:
            raise self._scope.missing(parts)
        for field in parts[used:]:
            try:
                value = registry.apply("getfield", value, literal(field, STRING))
            except Mismatch as mismatch:
                raise explained(mismatch, ".".join(parts)) from None
        return Named(value, ".".join(parts[used - 1 :]), parts[-1:], getattr(value, "metadata", None))

    def _bound(self, bound: syntax.Bound) -> Named:
        name, outer = bound.column.name, enclosing.get()
        if column := self._scope.locate(bound):
            return Named(column, name, (name,), column.metadata)
        if outer and (column := outer.locate(bound)):
            return Named(Outer(column.type, column.nullable, (), column), name, (name,))
        raise (NeedsEnclosingQuery if bound.is_outer and not outer else AnalysisException)(
            f"[MISSING_ATTRIBUTES] The column `{name}` belongs to another DataFrame, or has since been replaced. "
            f"To look it up by name, use col({name!r})."
        )

    def _star(self, star: syntax.Star) -> list[Named]:
        if star.columns is not None:
            return list(map(self._bound, star.columns))
        columns = self._scope.qualified(star.parts) if star.parts else self._scope.plan.output
        every = [Named(column, column.name, (column.name,), column.metadata) for column in columns]
        if star.parts and not columns:
            struct = self._name(syntax.Name(star.parts))
            if not isinstance(struct.expr.type, StructType):
                raise AnalysisException(f"Only a table or a struct has a .*, but {struct.shown} is neither")
            names = struct.expr.type.names
            every = [
                Named(field_at(struct.expr, at), f"{struct.shown}.{name}", (name,)) for at, name in enumerate(names)
            ]
        unwanted = {self._name(name).expr for name in star.without}
        matches = re.compile(star.pattern or "(?s).*", re.IGNORECASE).fullmatch
        return [named for named in every if named.expr not in unwanted and matches(named.name)]

    def _function(self, function: syntax.Function, is_windowed: bool = False) -> Named:
        target, items = function.target, function.args
        entry = _routine(target) if isinstance(target, str) else target
        if entry.name == "count" and not function.is_distinct and all(map(_is_whole_row, items)):
            items = (syntax.Known(literal(1, INTEGER)),)
        rows = copy(self)
        rows._scope = self._scope if is_windowed else self._scope.of_aggregated_rows()
        if rows._scope is not self._scope:
            # In HAVING and ORDER BY, an aggregate's arguments are columns of the rows that were grouped.
            try:
                named, made = rows._bind(entry, items, function)
                if made:
                    return named
            except AnalysisException:
                pass
        return self._bind(entry, items, function)[0]

    def _bind(self, entry: registry.Builtin, items: Sequence[Syntax], function: syntax.Function) -> tuple[Named, bool]:
        """Also whether the function is an aggregate."""
        args = self.all(items)
        args += [Named(default, shown(default)) for default in entry.defaults_after(len(args))]
        names = {"names": [arg.names[0] if arg.names else None for arg in args]} if entry.takes_names else {}
        try:
            value = entry.binder(*[arg.expr for arg in args], **names)
        except Mismatch as mismatch:
            raise explained(mismatch, f"{entry.name}({', '.join(arg.shown for arg in args)})") from None
        # A lambda has a name only once the binder has typed it.
        text = entry.show([getattr(arg.expr, "shown", arg.shown) for arg in args], function.is_distinct)
        if entry.name in ("getitem", "getfield") and isinstance(args[0].expr.type, StructType | MapType):
            text = ("{}.{}" if isinstance(args[0].expr.type, StructType) else "{}[{}]").format(*[a.shown for a in args])
        if entry.name in ("+", "-"):
            text = _moved_time_shown(entry.name, *args) or text
        own = _own_reductions(value, [arg.expr for arg in args])
        if (function.is_distinct or function.where) and not own:
            raise AnalysisException(
                f"[INVALID_SQL_SYNTAX] {entry.name} is no aggregate, so it takes no DISTINCT or FILTER"
            )
        if function.is_distinct or function.where:
            tests = (self.condition(function.where),) if function.where else ()
            text += f" FILTER (WHERE {self.one(function.where).shown})" if function.where else ""
            changes = {"is_distinct": function.is_distinct, "is_filtered": bool(tests)}
            value = value.substitute({part: part.but(args=part.args + tests, **changes) for part in own})
        return Named(value if own else _with_single_draws(value, args), text), bool(own)

    def _windowed(self, windowed: syntax.Windowed) -> Named:
        function = windowed.child
        if isinstance(function, syntax.Alias):
            inner = replace(windowed, child=function.child)
            return self.one(syntax.Alias(inner, function.names, function.metadata))
        named = self._function(function, True) if isinstance(function, syntax.Function) else self.one(function)
        partition, orders = self.all(windowed.partition), self.orders(windowed.orders)
        reductions = _own_reductions(named.expr, ())
        if not reductions:
            raise AnalysisException(f"[UNSUPPORTED_EXPR_FOR_WINDOW] {named.shown} can't be computed over a window")
        frame = frame_for(reductions[0].reducer, windowed.frame, bool(orders))
        keys = (*[key.expr for key in partition], *orders)
        overs = {part: over(part, keys, frame, len(orders)) for part in reductions}
        value = named.expr.rewrite(partial(in_window, overs))
        ordered = [
            self.one(item if isinstance(item, syntax.Ordering) else syntax.Ordering(item)) for item in windowed.orders
        ]
        clauses = [f"PARTITION BY {', '.join(key.shown for key in partition)}"] * bool(partition)
        clauses += [f"ORDER BY {', '.join(key.shown for key in ordered)}"] * bool(orders)
        start = bound_shown(frame.start, "PRECEDING", windowed.is_sql)
        end = bound_shown(frame.end, "FOLLOWING", windowed.is_sql)
        return Named(
            value, f"{named.shown} OVER ({' '.join([*clauses, frame.unit.upper()])} BETWEEN {start} AND {end})"
        )

    def _lambda(self, function: syntax.Lambda) -> Named:
        count = len(function.parameters)
        variables = ", ".join(["namedlambdavariable()"] * count)

        def typed(*kinds: DataType) -> Lambda:
            if count > len(kinds):
                raise Mismatch(f"its lambda can have at most {len(kinds)} parameters, not {count}")
            parameters = tuple(map(attribute, function.parameters, kinds))
            inner = copy(self)
            inner._variables = {**self._variables, **{column.name.lower(): column for column in parameters}}
            body = inner.one(function.body)
            typed.shown = f"lambdafunction({body.shown}, {variables})"  # type: ignore[attr-defined]
            return Lambda(body.expr.type, body.expr.nullable, (body.expr,), parameters)

        return Named(typed, "a lambda")

    def _subquery(self, query: syntax.Query) -> Named:
        token = enclosing.set(self._scope)
        try:
            plan = query.build()
        finally:
            enclosing.reset(token)
        values = self.all(query.values)
        if query.kind != "exists" and len(plan.output) != (wanted := len(values) or 1):
            raise AnalysisException(
                f"[INVALID_SUBQUERY_EXPRESSION] The subquery must give {wanted} columns, not {len(plan.output)}"
            )
        sought = [value.expr for value in values]
        if sought:
            sought, plan = _made_comparable(sought, plan)
        outer = outer_columns(plan)
        kind = plan.output[0].type if query.kind == "scalar" else BOOLEAN
        value = Subquery(kind, query.kind != "exists", (*sought, *outer), query.kind, plan, outer)
        names = ", ".join(column.name for column in outer)
        texts = {"scalar": "scalarsubquery({1})", "exists": "exists({1})", "in": "({0} IN (listquery({1})))"}
        return Named(value, texts[query.kind].format(", ".join(value.shown for value in values), names))


def _made_comparable(sought: list[Expr], plan: plans.Plan) -> tuple[list[Expr], plans.Plan]:
    """The sides of IN with a subquery. They are cast now, as the casts depend on whether ANSI mode is on."""
    from firesteel.sql.builtins.comparison import comparable

    try:
        values, columns = zip(*[comparable(list(pair)) for pair in zip(sought, plan.output, strict=True)], strict=True)
    except Mismatch as mismatch:
        raise explained(mismatch, "IN with a subquery") from None
    if columns != tuple(plan.output):
        plan = plans.project(
            plan, [(attribute_for(new, old.name), new) for new, old in zip(columns, plan.output, strict=True)]
        )
    return list(values), plan


def _with_single_draws(value: Expr, args: Sequence[Named]) -> Expr:
    """A function that is put together from others may use an argument twice, which mustn't be two random values."""
    for arg in args:
        is_random = isinstance(arg.expr, Call) and not arg.expr.is_deterministic
        if is_random and isinstance(value, Call) and sum(part is arg.expr for part in value.walk()) > 1:
            from firesteel.sql.builtins.lambdas import computed_once

            value = computed_once(arg.expr, value)
    return value


def _is_whole_row(item: Syntax) -> bool:
    return isinstance(item, syntax.Star) and not (item.parts or item.without or item.pattern)


def outer_columns(plan: Any) -> tuple[Attribute, ...]:
    parts = (part for node in plan.walk() for expr in node.expressions() for part in expr.walk())
    return tuple(dict.fromkeys(part.column for part in parts if isinstance(part, Outer)))


def _routine(name: str) -> registry.Builtin:
    from firesteel.sql.session import SparkSession

    session = SparkSession.getActiveSession()
    return (session and session._routines.get(name.lower())) or registry.lookup(name)


def _own_reductions(value: Expr, args: Sequence[Any]) -> list[Reduce]:
    """The outermost aggregates, other than those that came in with the arguments."""
    given, found, pending = {id(arg) for arg in args}, [], [value]
    while pending:
        if id(part := pending.pop()) in given:
            continue
        if isinstance(part, Reduce):
            found.append(part)
        else:
            pending += part.args
    return found


def _moved_time_shown(symbol: str, left: Named, right: Named) -> str | None:
    """Spark names a time plus or minus an amount after the function that it turns into."""
    start, amount = (right, left) if symbol == "+" and right.expr.type in TIMES else (left, right)
    kind = amount.expr.type
    if start.expr.type == DATE and isinstance(kind, IntegralType):
        return f"{'date_add' if symbol == '+' else 'date_sub'}({start.shown}, {amount.shown})"
    if start.expr.type == DATE and kind == DayTimeIntervalType(DayTimeIntervalType.DAY):
        days = f"extractansiintervaldays({amount.shown})"
        return f"date_add({start.shown}, {days if symbol == '+' else f'(- {days})'})"
    is_move = start.expr.type in TIMES and isinstance(kind, AnsiIntervalType | CalendarIntervalType)
    return f"{start.shown} {symbol} {amount.shown}" if is_move else None
