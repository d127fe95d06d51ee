"""Moves each condition as far down as it can go: below projections and aggregates, into joins, and into scans."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set

from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, Literal, Subquery, is_call, operands
from firesteel.sql.logical.plans import Join, Plan
from firesteel.sql.optimizer.terms import cannot_fail, rejects_nulls

Terms = Sequence[Expr]


def push_filters(plan: Plan) -> Plan:
    return _pushed(plan, ())


def _split(terms: Terms, goes_down: Callable[[Expr], bool]) -> tuple[list[Expr], list[Expr]]:
    """A term overtakes one that stays behind only if it can't fail on the rows that the other would have dropped."""
    down: list[Expr] = []
    staying: list[Expr] = []
    for term in terms:
        may_overtake = not staying or (cannot_fail(term) and all(other.is_deterministic for other in staying))
        (down if may_overtake and term.is_deterministic and goes_down(term) else staying).append(term)
    return down, staying


def _pushed(plan: Plan, terms: Terms) -> Plan:
    match plan:
        case plans.Filter():
            return _pushed(
                plan.child,
                list(dict.fromkeys([*plan.conditions, *terms]))
                if all(t.is_deterministic for t in terms)
                else [*plan.conditions, *terms],
            )
        case plans.Scan():
            hints, _ = _split(terms, lambda term: not term.contains(Subquery))
            return plans.where(plan.but(filters=tuple(hints)), terms)
        case plans.Project() if all(value.is_deterministic for value in plan.values):
            # What costs anything is computed once, above the filter.
            cheap = {column: value for column, value in plan.definitions.items() if _is_cheap(value)}
            return _through(plan, terms, cheap)
        case plans.Aggregate() if plan.keys:
            return _through(
                plan, terms, {c: key for c, key in zip(plan.made, plan.keys, strict=False) if _is_cheap(key)}
            )
        case plans.Window():
            keys = plan.functions[0].partition
            return _through(plan, terms, {key: key for key in keys if isinstance(key, Attribute)})
        case plans.Generate():
            down, staying = _split(terms, lambda term: term.references <= plan.child.columns and cannot_fail(term))
            return plans.where(plan.with_children([_pushed(plan.child, down)]), staying)
        case plans.Sort(partitions=None) | plans.Repartition() | plans.Hint():
            return _through(plan, terms, {column: column for column in plan.output})
        case plans.Watermark():
            return _through(plan, terms, {column: column for column in plan.output if column != plan.time})
        case plans.Union():
            down, staying = _split(terms, lambda term: True)
            children = [
                _pushed(child, [term.substitute(dict(zip(plan.made, values, strict=True))) for term in down])
                for child, values in zip(plan.children, plan.inputs, strict=True)
            ]
            return plans.where(plan.with_children(children), staying)
        case Join():
            return _into_join(plan, terms)
    return plans.where(plan.with_children(map(push_filters, plan.children)), terms)


def _is_cheap(value: Expr) -> bool:
    return isinstance(value, Attribute | Literal) or (len(list(value.walk())) <= 4 and cannot_fail(value))


def _through(plan: Plan, terms: Terms, definitions: Mapping[Attribute, Expr]) -> Plan:
    down, staying = _split(terms, lambda term: term.references <= definitions.keys())
    child = _pushed(plan.child, [term.substitute(definitions) for term in down])
    return plans.where(plan.with_children([child]), staying)


def _into_join(plan: Join, terms: Terms) -> Plan:
    columns = [child.columns for child in plan.children]
    how = plan.how
    if how in ("left", "right", "full"):
        keeps_left = how != "right" and not any(rejects_nulls(term, columns[1]) for term in terms)
        keeps_right = how != "left" and not any(rejects_nulls(term, columns[0]) for term in terms)
        how = ("full" if keeps_right else "left") if keeps_left else "right" if keeps_right else "inner"
    own, above = list(plan.conditions), list(terms)
    if how == "inner":
        down, above = _split(
            above, lambda term: not term.contains(Subquery) or any(term.references <= c for c in columns)
        )
        own += down
    children = []
    for which, side in enumerate(columns):
        # The join's own terms may filter a side whose unmatched rows are dropped; those above, one with no nulls added.
        takes_own = how in (("inner", "right", "semi"), ("inner", "left", "semi", "anti", "mark"))[which]
        takes_above = how in (("left", "semi", "anti", "mark"), ("right",))[which]
        down = []
        if takes_own:
            down = [term for term in own if _belongs(term, side)]
            own = [term for term in own if term not in down]
            down += _implied(own, side)
        if takes_above:
            more, above = _split(above, lambda term, side=side: _belongs(term, side))  # type: ignore[misc]
            down += more + _implied(above, side)
        children.append(_pushed(plan.children[which], down))
    return plans.where(plan.but(children=tuple(children), how=how, conditions=tuple(own)), above)


def _belongs(term: Expr, side: Set[Attribute]) -> bool:
    return term.references <= side and term.is_deterministic


def _implied(terms: Terms, side: Set[Attribute]) -> list[Expr]:
    """`(a1 AND b1) OR (a2 AND b2)` implies `a1 OR a2`."""
    implied = []
    for term in terms:
        if is_call(term, "or") and term.is_deterministic:
            choices = [
                [part for part in operands(arg) if part.references <= side and cannot_fail(part)] for arg in term.args
            ]
            if all(choices):
                implied.append(apply("or", *[apply("and", *choice) for choice in choices]))
    return implied
