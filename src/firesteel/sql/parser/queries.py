"""Queries as plans: WITH, set operations, SELECT and the clauses that follow it. FROM is in `relations`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

from sqlglot import exp

from firesteel.errors import AnalysisException, ParseException
from firesteel.sql.analysis import build, combine
from firesteel.sql.analysis.expose import is_grouped
from firesteel.sql.analysis.resolve import Named, Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import Literal, Over, Subquery
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Known, Syntax
from firesteel.sql.parser.dialect import refuse
from firesteel.sql.parser.expressions import Expressions
from firesteel.sql.parser.relations import Relations
from firesteel.sql.types import INTEGER

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

_BROADCASTS = {"broadcast", "broadcastjoin", "mapjoin"}
# The others choose among ways to join of which there is only one here.
_JOIN_HINTS = _BROADCASTS | {"merge", "mergejoin", "shuffle_merge", "shuffle_hash", "shuffle_replicate_nl"}


@dataclass(frozen=True)
class Queries:
    """`tables` are those that WITH has named, in lower case. `lookup` finds any other."""

    session: SparkSession
    lookup: Callable[[Sequence[str]], Plan]
    parameters: Mapping[str, Syntax] = field(default_factory=dict)
    tables: Mapping[str, Plan] = field(default_factory=dict)

    @property
    def expressions(self) -> Expressions:
        return Expressions(self.plan, self.parameters)

    def plan(self, node: exp.Expr) -> Plan:
        for table in node.args["with_"].expressions if node.args.get("with_") else ():
            self = replace(self, tables={**self.tables, table.alias.lower(): self._common_table(table)})
        if isinstance(node, exp.Select):
            return self._select(node)
        if isinstance(node, exp.SetOperation):
            plan = self._set_operation(node)
        elif isinstance(node, exp.Subquery) and not any(map(node.args.get, ("alias", "pivots", "sample", "joins"))):
            plan = self.plan(node.this)
        else:
            plan = Relations(self).relation(node)
        return _Tail(self.expressions, node).applied(plan)

    def _common_table(self, table: exp.CTE) -> Plan:
        name, columns = table.alias, table.alias_column_names
        is_used = any(not each.db and each.name.lower() == name.lower() for each in table.this.find_all(exp.Table))
        if not (is_used and table.parent and table.parent.args.get("recursive")):
            return build.alias(self.plan(table.this), [name], columns)
        from firesteel.sql.tables.recursive import Recursive

        union = table.this
        if not isinstance(union, exp.Union) or any(
            union.args[part] for part in union.args.keys() - {"this", "expression"}
        ):
            refuse(table, " (a recursive query is one query UNION ALL another)")

        def step(latest: Plan) -> Plan:
            tables = {**self.tables, name.lower(): build.alias(latest, [name])}
            return replace(self, tables=tables).plan(union.expression)

        start = build.alias(self.plan(union.this), [], columns)
        return build.alias(Recursive(self.session.sparkContext, start, step).scan(), [name])

    def _set_operation(self, node: exp.SetOperation) -> Plan:
        left, right, is_distinct = self.plan(node.this), self.plan(node.expression), node.args["distinct"]
        if not isinstance(node, exp.Union):
            plan = combine.set_operation(left, right, isinstance(node, exp.Intersect), not is_distinct)
        else:
            plan = build.distinct(combine.union([left, right])) if is_distinct else combine.union([left, right])
        return build.alias(plan, [])

    def _select(self, node: exp.Select) -> Plan:
        if not node.expressions:
            raise ParseException("[PARSE_SYNTAX_ERROR] SELECT needs at least one column")
        windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
        translate = replace(self.expressions, windows=windows)
        hints = node.args["hint"].expressions if node.args.get("hint") else []
        shared = {arg.name.lower() for hint in hints if hint.name.lower() in _BROADCASTS for arg in hint.expressions}
        plan = Relations(self, frozenset(shared)).source(node)
        if where := node.args.get("where"):
            plan = build.where(plan, translate.one(where.this))
        items = translate.all(node.expressions)
        if node.args.get("group") or node.args.get("having"):
            plan = _grouped(translate, node, plan, items)
        else:
            plan = build.select(plan, items)
        if qualify := node.args.get("qualify"):
            plan = build.where(plan, translate.one(qualify.this), allows_windows=True)
        plan = build.distinct(plan) if node.args.get("distinct") else plan
        for hint in reversed(hints):
            plan = _hinted(translate, hint, plan)
        return _Tail(translate, node, items).applied(plan)


def _ordinal(item: Syntax, count: int, clause: str) -> int | None:
    """For the 2 of `ORDER BY 2`, the index."""
    if not (isinstance(item, Known) and isinstance(item.expr, Literal) and item.expr.type == INTEGER):
        return None
    if not 1 <= item.expr.value <= count:
        raise AnalysisException(f"[{clause}_POS_OUT_OF_RANGE] There is no column {item.expr.value}, only {count}")
    return int(item.expr.value) - 1


def _grouped(translate: Expressions, node: exp.Select, plan: Plan, items: Sequence[Syntax]) -> Plan:
    group = node.args.get("group") or exp.Group()
    # Resolved only when needed, as an item may name a column that the keys make, such as `window`.
    selection = cache(lambda: Resolver(Scope(plan)).selection(items))
    is_by_position = group.args.get("all") or _has_positions(group)
    if is_by_position or any(item.find(exp.Query) for item in node.expressions):
        items = _resolved_once(items, selection())
    keys: list[Syntax] = []
    if group.args.get("all"):
        keys = [Known(named.expr) for named in selection() if not is_grouped(named.expr)]

    def position(key_node: exp.Expr) -> int:
        key = translate.one(key_node)
        at = _ordinal(key, len(selection()), "GROUP_BY") if isinstance(key_node, exp.Literal) else None
        keys.append(key if at is None else Known(selection()[at].expr))
        return len(keys) - 1

    def sets_of(part: exp.Expr) -> list[list[int]]:
        if isinstance(part, exp.GroupingSets):
            return [each for inner in part.expressions for each in sets_of(inner)]
        if not isinstance(part, exp.Rollup | exp.Cube):
            return [list(map(position, part.expressions if isinstance(part, exp.Tuple) else [part]))]
        units = [sets_of(inner)[0] for inner in part.expressions or group.expressions]
        choices = (build.rollup if isinstance(part, exp.Rollup) else build.cube)(len(units))
        return [[at for unit in chosen for at in units[unit]] for chosen in choices]

    # After `GROUP BY a, b`, these say which sets of those keys are wanted.
    suffixes = [part for name in ("rollup", "cube", "grouping_sets") for part in group.args.get(name) or ()]
    factors = [sets_of(part) for part in suffixes or group.expressions]
    sets = None
    if any(isinstance(part, exp.Rollup | exp.Cube | exp.GroupingSets) for part in suffixes or group.expressions):
        sets = [[at for chosen in choice for at in chosen] for choice in product(*factors)]
    sets = None if sets == [[]] else sets
    having = translate.one(node.args["having"].this) if node.args.get("having") else None
    try:
        return build.aggregate(plan, keys, items, sets, having)
    except AnalysisException as error:
        # In `SELECT sum(x) AS x ... HAVING x > 1`, the name is the alias, as the column is not a key.
        is_windowed = any(named.expr.contains(Over) for named in selection())
        if having is None or is_windowed or error.getCondition() != "MISSING_AGGREGATION":
            raise
    return build.where(build.aggregate(plan, keys, items, sets), having)


def _has_positions(part: exp.Expr) -> bool:
    is_list = isinstance(part, exp.Group | exp.GroupingSets | exp.Rollup | exp.Cube | exp.Tuple)
    return any(map(_has_positions, part.iter_expressions())) if is_list else isinstance(part, exp.Literal)


def _resolved_once(items: Sequence[Syntax], selection: Sequence[Named]) -> Sequence[Syntax]:
    """A subquery or a random value that is resolved twice gives two expressions, but a key must be its item's."""
    is_unique = [named.expr.contains(Subquery) or not named.expr.is_deterministic for named in selection]
    known = [syntax.Alias(Known(named.expr), (named.name,)) for named in selection]
    if len(items) != len(selection):
        return known if any(is_unique) else items
    return [once if unique else item for item, once, unique in zip(items, known, is_unique, strict=True)]


def _hinted(translate: Expressions, hint: exp.Expr, plan: Plan) -> Plan:
    name, args = hint.name.lower(), hint.expressions
    if name in _JOIN_HINTS:
        return plan
    counts = [
        translate.whole_number(arg, "A number of partitions") for arg in args[:1] if not isinstance(arg, exp.Column)
    ]
    count, keys = next(iter(counts), None), translate.all(args[len(counts) :])
    if name in ("repartition", "rebalance"):
        return build.repartition(plan, count, keys)
    if name == "repartition_by_range":
        return build.sort(plan, keys, partitions=count)
    if name == "coalesce" and count and not keys:
        return plans.Repartition((plan,), (), count, (), shuffles=False)
    warnings.warn(f"The hint {hint.sql()} is unknown, and has no effect", stacklevel=2)
    return plan


@dataclass(frozen=True)
class _Tail:
    """The clauses that may follow any query. `items` are the SELECT's, if it is one."""

    translate: Expressions
    node: exp.Expr
    items: Sequence[Syntax] = ()

    def applied(self, plan: Plan) -> Plan:
        if keys := self._keys("distribute", plan) or self._keys("cluster", plan):
            plan = build.repartition(plan, None, [key.child for key in keys])
        if keys := self._keys("sort", plan) or self._keys("cluster", plan):
            plan = build.sort(plan, keys, within_partitions=True)
        if keys := self._keys("order", plan):
            plan = build.sort(plan, keys)
        count, offset = self._count("limit"), self._count("offset")
        return plan if count is None and not offset else plans.Limit((plan,), (), count, offset or 0)

    def _keys(self, clause: str, plan: Plan) -> list[syntax.Ordering]:
        keys = []
        for node in self.node.args[clause].expressions if self.node.args.get(clause) else ():
            node = node if isinstance(node, exp.Ordered) else exp.Ordered(this=node.copy(), nulls_first=True)
            children = map(Known, plan.output) if _is_all(node.this) else [self._key(node.this, plan)]
            keys += [syntax.Ordering(key, bool(node.args.get("desc")), node.args["nulls_first"]) for key in children]
        return keys

    def _key(self, node: exp.Expr, plan: Plan) -> Syntax:
        key = self.translate.one(node)
        if isinstance(node, exp.Literal) and (at := _ordinal(key, len(plan.output), "ORDER_BY")) is not None:
            return Known(plan.output[at])
        # After DISTINCT, a key that repeats an item can no longer be computed afresh.
        if self.node.args.get("distinct") and len(self.items) == len(plan.output):
            is_output = isinstance(key, syntax.Name) and key.parts[0].lower() in plan.by_name
            for item, column in zip(self.items, plan.output, strict=True):
                if not is_output and key == (item.child if isinstance(item, syntax.Alias) else item):
                    return Known(column)
        return key

    def _count(self, clause: str) -> int | None:
        if not (node := self.node.args.get(clause)):
            return None
        if not isinstance(node, exp.Limit | exp.Offset):
            refuse(node)
        if _is_all(node.expression):
            return None
        if (count := self.translate.whole_number(node.expression, clause.upper())) < 0:
            raise AnalysisException(f"[INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE] {clause.upper()} can't be {count}")
        return count


def _is_all(node: exp.Expr) -> bool:
    return isinstance(node, exp.Var) and node.name == "ALL"
