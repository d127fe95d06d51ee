"""sqlglot's expressions as `logical.syntax`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from firesteel.errors import AnalysisException, ParseException
from firesteel.sql.analysis.literals import literal_of
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.registry import constant
from firesteel.sql.ddl import parse_type
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import Expr, Frame, Literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Function, Known, Name, Syntax
from firesteel.sql.parser import literals
from firesteel.sql.parser.dialect import refuse
from firesteel.sql.types import STRING, IntegralType

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.Neg: "negate",
    exp.Pos: "positive",
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
    exp.Not: "not",
    exp.DPipe: "concat",
    exp.RegexpLike: "rlike",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
    exp.BitwiseNot: "~",
    exp.BitwiseLeftShift: "shiftleft",
    exp.BitwiseRightShift: "shiftright",
}
_CASTS = {"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal"}
_CASTS |= {"string", "binary", "date", "timestamp"}
# With three arguments, the first is a bare word.
_TAKE_UNITS = {"timestampadd": "timestampadd", "dateadd": "timestampadd", "date_add": "timestampadd"}
_TAKE_UNITS |= dict.fromkeys(["timestampdiff", "datediff", "date_diff", "timediff"], "timestampdiff")
# The defaults of the arguments between the first and the one that says to ignore nulls.
_IGNORE_NULLS: dict[str, tuple[int | None, ...]] = {"lag": (1, None), "lead": (1, None), "nth_value": (1,)}
_IGNORE_NULLS |= dict.fromkeys(["first", "last", "first_value", "last_value", "any_value"], ())
_NO_COLUMNS = Scope(plans.Union((), (), ()))


def value(item: object) -> Known:
    return Known(literal_of(item))


def call(name: str, *args: Syntax) -> Function:
    return Function(name, args)


def resolved(item: Syntax) -> Expr:
    """Of an expression that has no table to take columns from."""
    return Resolver(_NO_COLUMNS).expr(item)


@dataclass(frozen=True)
class Expressions:
    """`query` plans a subquery. `windows` are those that the SELECT has named."""

    query: Callable[[exp.Expr], Plan]
    parameters: Mapping[str, Syntax]
    windows: Mapping[str, exp.Window] = field(default_factory=dict)

    def all(self, nodes: Iterable[exp.Expr] | None) -> tuple[Syntax, ...]:
        return tuple([self.one(node) for node in nodes or ()])

    def one(self, node: exp.Expr) -> Syntax:
        match node:
            case exp.Literal():
                return value(node.this) if node.is_string else Known(literals.number(node.this))
            case exp.Neg(this=exp.Literal(is_string=False) as digits):
                return Known(literals.number(f"-{digits.this}"))
            case exp.Not(this=exp.Is(expression=exp.Null()) as test) if not test.args.get("negate"):
                return call("isnotnull", self.one(test.this))
            case _ if type(node) in _OPERATORS:
                return Function(_OPERATORS[type(node)], self.all(filter(None, [node.this, node.expression])))
            case exp.Column(this=exp.Star() as star):
                return self._star(star, tuple([part.name for part in node.parts[:-1]]))
            case exp.Column():
                return Name(tuple([part.name for part in node.parts]))
            case exp.Identifier():
                return Name((node.name,))
            case exp.Star():
                return self._star(node, ())
            case exp.Dot():
                return self._field(self.one(node.this), node.expression)
            case exp.Bracket(expressions=[key]):
                return call("getitem", self.one(node.this), self.one(key))
            case exp.Paren() | exp.RespectNulls():
                return self.one(node.this)
            case exp.And() | exp.Or():
                return Function(node.key, self.all(node.flatten(unnest=False)))
            case exp.Alias() if isinstance(node.args["alias"], exp.Placeholder):
                refuse(node, " (for a path into JSON, use get_json_object)")
            case exp.Alias() | exp.PivotAlias():
                return syntax.Alias(self.one(node.this), (node.alias,))
            case exp.Aliases():
                return syntax.Alias(self.one(node.this), tuple([name.name for name in node.expressions]))
            case exp.Tuple():
                return Function("struct", self.all(node.expressions))
            case exp.TryCast():
                return syntax.Cast(self.one(node.this), parse_type(node.to.meta["text"]), bool(node.args.get("safe")))
            case exp.Case():
                return self._case(node)
            case exp.Ordered():
                return syntax.Ordering(self.one(node.this), bool(node.args.get("desc")), node.args["nulls_first"])
            case exp.Lambda():
                return syntax.Lambda(tuple([name.name for name in node.expressions]), self.one(node.this))
            case exp.Anonymous():
                return self._function(node)
            case exp.Filter() | exp.IgnoreNulls() | exp.WithinGroup():
                return self._modified(node)
            case exp.Window():
                return self._windowed(node)
            case exp.Query():
                return syntax.Query("scalar", partial(self.query, node))
            case exp.Predicate() | exp.Escape():
                return self._predicate(node)
        return self._literal(node)

    def _literal(self, node: exp.Expr) -> Syntax:
        match node:
            case exp.Null() | exp.Boolean() | exp.RawString():
                return value(node.this)
            case exp.Concat():
                return value("".join(part.name for part in node.expressions))
            case exp.HexString():
                return Known(literals.binary(node.this))
            case exp.Cast(this=exp.Literal(is_string=True)):
                return Known(literals.typed(node.name, parse_type(node.to.meta["text"])))
            case exp.Interval():
                from firesteel.sql.builtins.intervals import interval_literal

                return Known(interval_literal(node.name))
            case exp.Placeholder():
                if node.name not in self.parameters:
                    name = f"number {int(node.name) + 1}" if node.name.isdigit() else f":{node.name}"
                    raise AnalysisException(f"[UNBOUND_SQL_PARAMETER] args has no value for the parameter {name}")
                return self.parameters[node.name]
        refuse(node)

    def whole_number(self, node: exp.Expr, what: str) -> int:
        expr = resolved(self.one(node))
        if not isinstance(expr.type, IntegralType) or (number := constant(expr, what)) is None:
            raise AnalysisException(f"[DATATYPE_MISMATCH] {what} must be a whole number, not {expr}")
        return int(number)

    def identifier(self, node: exp.Expr) -> tuple[str, ...]:
        """The name in `IDENTIFIER(text)`."""
        expr = resolved(self.one(node))
        if expr.type != STRING or (text := constant(expr, "The argument of IDENTIFIER")) is None:
            raise AnalysisException(f"[NOT_A_CONSTANT_STRING] IDENTIFIER takes a string, not {expr}")
        return syntax.split_name(text)

    def _star(self, star: exp.Star, parts: tuple[str, ...]) -> Syntax:
        without = self.all(star.args.get("except_"))
        names = tuple([name for name in without if isinstance(name, Name)])
        return syntax.Star(parts, names) if names == without else refuse(star)

    def _field(self, owner: Syntax, node: exp.Expr) -> Syntax:
        if isinstance(node, exp.Star) and isinstance(owner, Name):
            return self._star(node, owner.parts)
        if not isinstance(node, exp.Identifier):
            refuse(node.parent or node)
        return Name((*owner.parts, node.name)) if isinstance(owner, Name) else call("getfield", owner, value(node.name))

    def _case(self, node: exp.Case) -> Syntax:
        args: list[Syntax] = []
        for branch in node.args["ifs"]:
            test = self.one(branch.this)
            args += [call("=", self.one(node.this), test) if node.this else test, self.one(branch.args["true"])]
        return call("when", *args, *self.all(filter(None, [node.args.get("default")])))

    def _predicate(self, node: exp.Expr, *escape: Syntax) -> Syntax:
        test: Syntax
        match node:
            case exp.Escape(this=exp.Like() | exp.ILike()):
                return self._predicate(node.this, self.one(node.expression))
            case exp.Exists():
                return syntax.Query("exists", partial(self.query, node.this))
            case exp.In():
                return self._among(node)
            case exp.Between():
                return Function("between", self.all([node.this, node.args["low"], node.args["high"]]))
            case exp.NullSafeNEQ():
                return call("not", Function("<=>", self.all([node.this, node.expression])))
            case exp.Is(expression=exp.Null()):
                return call("isnotnull" if node.args.get("negate") else "isnull", self.one(node.this))
            case exp.Is(expression=exp.Boolean()):
                test = Function("<=>", self.all([node.this, node.expression]))
            case exp.Like() | exp.ILike():
                return self._like(node, escape)
            case _:
                refuse(node)
        return call("not", test) if node.args.get("negate") else test

    def _like(self, node: exp.Expr, escape: tuple[Syntax, ...]) -> Syntax:
        patterns, word = [node.expression], "and"
        if isinstance(node.expression, exp.Any | exp.All):
            listed = node.expression.this
            patterns = listed.expressions if isinstance(listed, exp.Tuple) else [listed]
            word = "or" if isinstance(node.expression, exp.Any) else "and"
        tests = [call(node.key, self.one(node.this), pattern, *escape) for pattern in self.all(patterns)]
        tests = [call("not", test) for test in tests] if node.args.get("negate") else tests
        return call(word, *tests) if len(tests) > 1 else tests[0]

    def _among(self, node: exp.In) -> Syntax:
        values = self.all(node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this])
        match node.expressions or [node.args.get("query")]:
            case [exp.Query() as query]:
                return syntax.Query("in", partial(self.query, query), values)
        if not node.expressions:
            raise ParseException("[PARSE_SYNTAX_ERROR] IN needs at least one value")
        return call("in", self.one(node.this), *self.all(node.expressions))

    def _function(self, node: exp.Anonymous) -> Syntax:
        name, nodes = node.name.lower(), node.expressions
        match nodes:
            case [exp.Distinct() as distinct]:
                return Function(name, self.all(distinct.expressions), is_distinct=True)
            case [*others, exp.IgnoreNulls() as last]:
                return _ignoring_nulls(Function(name, self.all([*others, last.this])))
            case [exp.Query() as query] if name == "exists":
                return syntax.Query("exists", partial(self.query, query))
            case [argument] if name == "identifier":
                return Name(self.identifier(argument))
            case [argument] if name in _CASTS:
                return syntax.Cast(self.one(argument), parse_type(name))
            case [exp.Column() as unit, first, second] if name in _TAKE_UNITS:
                return call(_TAKE_UNITS[name], value(unit.name), self.one(first), self.one(second))
        return Function(name, self.all(nodes))

    def _modified(self, node: exp.Expr) -> Syntax:
        if not isinstance(function := self.one(node.this), Function):
            refuse(node)
        if isinstance(node, exp.Filter):
            return replace(function, where=self.one(node.expression.this))
        if isinstance(node, exp.IgnoreNulls):
            return _ignoring_nulls(function)
        match function.target, function.args, self.all(node.expression.expressions):
            case "percentile_cont", [share], [syntax.Ordering(key, descending)]:
                return call("percentile", key, call("-", value(1), share) if descending else share)
            case "percentile_disc", [share], [syntax.Ordering(key, descending=False)]:
                return call("percentile_disc", key, share)
            case "listagg" | "string_agg", [item, *separator], [syntax.Ordering(key, descending, first)] if (
                first != descending and (key == item or not function.is_distinct)
            ):
                pairs = replace(
                    function, target="collect_list", args=(call("named_struct", value("k"), key, value("v"), item),)
                )
                items = call("getfield", call("sort_array", pairs, value(not descending)), value("v"))
                joined = call("listagg_of", items, *separator)
                return call("when", call(">", call("count", item), value(0)), joined)
            case "mode", [], [syntax.Ordering(key, descending=False)]:
                return call("mode", key, value(True))
        refuse(node)

    def _windowed(self, node: exp.Expr) -> Syntax:
        function, seen = self.one(node.this), set()
        while node.alias:
            if any(node.args.get(part) for part in ("partition_by", "order", "spec")):
                refuse(node, " (a window that adds to a named one)")
            if (name := node.alias.lower()) in seen or name not in self.windows:
                raise AnalysisException(f"[MISSING_WINDOW_SPECIFICATION] No WINDOW clause defines {node.alias}")
            seen.add(name)
            node = self.windows[name]
        order, spec = node.args.get("order"), node.args.get("spec")
        frame = spec and Frame(spec.text("kind").lower(), self._bound(spec, "start"), self._bound(spec, "end"))
        if frame and frame.unit not in ("rows", "range"):
            refuse(spec)
        partition = self.all(node.args.get("partition_by"))
        return syntax.Windowed(function, partition, self.all(order and order.expressions), frame, is_sql=True)

    def _bound(self, spec: exp.WindowSpec, which: str) -> int | Literal | None:
        bound, precedes = spec.args.get(which) or "CURRENT ROW", spec.text(f"{which}_side").lower() == "preceding"
        if bound == "UNBOUNDED" and precedes != (which == "start"):
            raise ParseException("[PARSE_SYNTAX_ERROR] A window frame can't end before it starts")
        if isinstance(bound, str):
            return None if bound == "UNBOUNDED" else 0
        expr = resolved(call("negate", self.one(bound)) if precedes else self.one(bound))
        offset = constant(expr, "The bound of a window frame")
        return int(offset) if isinstance(expr.type, IntegralType) else Literal(expr.type, False, (), offset)


def _ignoring_nulls(function: Function) -> Syntax:
    if (defaults := _IGNORE_NULLS.get(str(function.target))) is None:
        raise AnalysisException(f"[INVALID_SQL_SYNTAX] {function.target} takes no IGNORE NULLS")
    return replace(function, args=(*function.args, *map(value, defaults[len(function.args) - 1 :]), value(True)))
