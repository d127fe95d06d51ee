"""The FROM clause as a plan: tables, VALUES, table functions, joins and lateral views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from sqlglot import exp

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import build, combine
from firesteel.sql.analysis.lateral import lateral_join
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import Mismatch, common_type, explained
from firesteel.sql.builtins.registry import is_constant
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import TRUE, Explode, Expr, Literal, attributes_of
from firesteel.sql.logical.plans import How, Plan
from firesteel.sql.parser.dialect import refuse
from firesteel.sql.parser.expressions import resolved
from firesteel.sql.parser.reshaping import reshaped
from firesteel.sql.runtime.batch import value_of
from firesteel.sql.tables.local import of_range, of_stored_rows
from firesteel.sql.types import StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql.parser.queries import Queries

_JOINS: dict[str, How] = {"": "inner", "INNER": "inner", "CROSS": "inner", "SEMI": "semi", "ANTI": "anti"}
_JOINS |= {"LEFT": "left", "RIGHT": "right", "FULL": "full", "LEFT SEMI": "semi", "LEFT ANTI": "anti"}


@dataclass(frozen=True)
class Relations:
    """`shared` are the names of the tables that a hint says to broadcast."""

    queries: Queries
    shared: frozenset[str] = frozenset()

    def source(self, select: exp.Select) -> Plan:
        clause = select.args.get("from_")
        return self._extended(self.relation(clause.this) if clause else self._one_row(), select)

    def relation(self, node: exp.Expr) -> Plan:
        plan = self._primary(node)
        if sample := node.args.get("sample"):
            plan = self._sampled(plan, sample)
        plan = _aliased(plan, node)
        if node.alias_or_name.lower() in self.shared:
            plan = plans.Hint((plan,), (), "broadcast")
        return self._extended(self._reshaped(plan, node), node)

    def _extended(self, plan: Plan, node: exp.Expr) -> Plan:
        for join in node.args.get("joins") or ():
            plan = self._reshaped(self._joined(plan, join), join)
        for view in node.args.get("laterals") or ():
            plan = self._generated(plan, view)
        return plan

    def _primary(self, node: exp.Expr) -> Plan:
        match node:
            case exp.Table(this=exp.Identifier() | exp.Dot()):
                return self._named([part.name for part in node.parts])
            case exp.Table(this=exp.Anonymous() as function, db="") | exp.Lateral(this=exp.Anonymous() as function):
                return self._table_function(function)
            case exp.Subquery(this=exp.Table()):
                return self.relation(node.this)
            case exp.Subquery() | exp.Lateral():
                return build.alias(self.queries.plan(node.this), [])
            case exp.Values():
                return self._values(node)
        refuse(node)

    def _named(self, parts: Sequence[str]) -> Plan:
        if len(parts) == 1 and parts[0].lower() in self.queries.tables:
            return self.queries.tables[parts[0].lower()]
        return self.queries.lookup(parts)

    def _one_row(self) -> Plan:
        return build.alias(plans.only(of_range(self.queries.session.sparkContext, range(1), 1).scan(), []), [])

    def _table_function(self, node: exp.Anonymous) -> Plan:
        translate, name, args = self.queries.expressions, node.name.lower(), node.expressions
        if name == "identifier" and len(args) == 1:
            return self._named(translate.identifier(args[0]))
        if name != "range":
            source = self._one_row()
            return build.alias(build.generate(source, self._generator(source, node)), [])
        if not 1 <= len(args) <= 4:
            raise AnalysisException(f"[WRONG_NUM_ARGS] range takes 1 to 4 arguments, not {len(args)}")
        return self.queries.session.range(*[translate.whole_number(arg, "An argument of range") for arg in args])._plan

    def _generator(self, plan: Plan, node: exp.Expr) -> Explode:
        if not isinstance(rows := Resolver(Scope(plan)).expr(self.queries.expressions.one(node)), Explode):
            raise AnalysisException(f"[UNRESOLVABLE_TABLE_VALUED_FUNCTION] {node.name} gives a value, not rows")
        return rows

    def _generated(self, plan: Plan, node: exp.Lateral) -> Plan:
        rows = self._generator(plan, node.this)
        rows = rows.but(is_outer=True) if node.args.get("outer") else rows
        wider = build.generate(combine.with_hidden(plan), rows, node.alias_column_names)
        made = tuple([column.but(qualifier=(node.alias,)) for column in wider.made])
        return combine.hiding(wider.but(made=made), plan.output + made)

    def _values(self, node: exp.Values) -> Plan:
        items = [self.queries.expressions.all(row.expressions) for row in node.expressions]
        if len(widths := {len(row) for row in items}) > 1:
            raise AnalysisException(
                f"[INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH] The rows of VALUES differ in length: {sorted(widths)}"
            )
        fields, columns = [], []
        for number, column in enumerate(zip(*items, strict=True), 1):
            name = column[0].names[0] if isinstance(column[0], syntax.Alias) else f"col{number}"
            exprs = list(map(resolved, column))
            try:
                kind = common_type(list(dict.fromkeys(expr.type for expr in exprs)))
            except Mismatch as mismatch:
                raise explained(mismatch, f"the column {name} of VALUES") from None
            fields.append(StructField(name, kind, any(expr.nullable for expr in exprs)))
            columns.append([cast(expr, kind) for expr in exprs])
        rows: list[tuple[Expr, ...]] = list(zip(*columns, strict=True))
        if not all(is_constant(expr) for row in rows for expr in row):
            return build.alias(plans.Expand((self._one_row(),), attributes_of(StructType(fields)), tuple(rows)), [])
        stored = [tuple([expr.value if isinstance(expr, Literal) else value_of(expr) for expr in row]) for row in rows]
        return of_stored_rows(self.queries.session.sparkContext, stored, StructType(fields)).scan()

    def _joined(self, left: Plan, node: exp.Join) -> Plan:
        how = _JOINS.get(f"{node.side} {node.kind}".removesuffix(" OUTER").strip() or node.kind)
        if how is None or node.method not in ("", "NATURAL"):
            refuse(node)
        condition = self.queries.expressions.one(node.args["on"]) if node.args.get("on") else None
        names = [name.name for name in node.args.get("using") or ()]
        if isinstance(node.this, exp.Lateral):
            if names or node.method:
                refuse(node)
            if isinstance(node.this.this, exp.Anonymous) and how == "inner":
                plan = self._generated(left, node.this)
                return build.where(plan, condition) if condition else plan
            return lateral_join(left, partial(self.relation, node.this), how, condition)
        right = self.relation(node.this)
        if node.method:
            if names or condition not in (None, syntax.Known(TRUE)):
                refuse(node)
            names = list(dict.fromkeys(each.name for each in left.output if each.name.lower() in right.by_name))
        return combine.join_by_names(left, right, how, names) if names else combine.join(left, right, how, condition)

    def _sampled(self, plan: Plan, node: exp.TableSample) -> Plan:
        translate, parts = self.queries.expressions, node.args
        if parts.get("size"):
            return plans.Limit((plan,), (), translate.whole_number(parts["size"], "The size of a sample"))
        if parts.get("percent"):
            share = float(parts["percent"].name) / 100
        else:
            share = int(parts["bucket_numerator"].name) / int(parts["bucket_denominator"].name)
        seed = translate.whole_number(parts["seed"], "A seed") if parts.get("seed") else None
        return DataFrame(self.queries.session, plan).sample(False, share, seed)._plan

    def _reshaped(self, plan: Plan, node: exp.Expr) -> Plan:
        for pivot in node.args.get("pivots") or ():
            plan = _aliased(reshaped(self.queries.expressions, plan, pivot), pivot)
        return plan


def _aliased(plan: Plan, node: exp.Expr) -> Plan:
    return build.alias(plan, [node.alias], node.alias_column_names) if node.args.get("alias") else plan
