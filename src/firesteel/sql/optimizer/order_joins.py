"""Orders each group of inner joins: again and again, the two inputs whose join should be smallest are joined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, references_of
from firesteel.sql.logical.plans import Join, Plan
from firesteel.sql.optimizer.estimates import Estimates
from firesteel.sql.optimizer.terms import as_equality, cannot_fail

# Below this the order hardly matters, and the one that was written gives rows in the order that users expect.
_WORTHWHILE_ROWS = 1 << 14
_MOST_INPUTS = 24


def order_joins(plan: Plan) -> Plan:
    return _ordered(plan, Estimates())


def _ordered(plan: Plan, estimates: Estimates) -> Plan:
    if isinstance(plan, Join) and plan.how == "semi" and (lower := _pushed_semi_join(plan, estimates)):
        return _ordered(lower, estimates)
    inputs, terms = _group(plan)
    if not 2 < len(inputs) <= _MOST_INPUTS or (estimates.most_rows(plan) < _WORTHWHILE_ROWS and not _has_product(plan)):
        return plan.with_children([_ordered(child, estimates) for child in plan.children])
    inputs = [_ordered(each, estimates) for each in inputs]
    while len(inputs) > 1:
        best = min(_joins(inputs, terms), key=lambda join: (not _has_keys(join), estimates.rows(join)))
        inputs[inputs.index(best.children[0])] = best
        inputs.remove(best.children[1])
        terms = [term for term in terms if term not in best.conditions]
    return inputs[0]


def _group(plan: Plan) -> tuple[list[Plan], list[Expr]]:
    """The inputs and conditions of the inner joins at the top of a plan."""
    below = plan
    while isinstance(below, plans.Project) and below.made == below.values:
        below = below.child
    if not (isinstance(below, Join) and below.how == "inner" and all(t.is_deterministic for t in below.conditions)):
        return [plan], []
    (lefts, left_terms), (rights, right_terms) = map(_group, below.children)
    return lefts + rights, [*left_terms, *right_terms, *below.conditions]


def _joins(inputs: Sequence[Plan], terms: Sequence[Expr]) -> Iterator[Join]:
    for left, right in combinations(inputs, 2):
        columns = left.columns | right.columns
        yield plans.join(left, right, "inner", [term for term in terms if term.references <= columns])


def _has_keys(join: Join) -> bool:
    return any(as_equality(term, *[child.columns for child in join.children]) for term in join.conditions)


def _has_product(plan: Plan) -> bool:
    return any(isinstance(node, Join) and not _has_keys(node) for node in plan.walk())


def _pushed_semi_join(plan: Join, estimates: Estimates) -> Plan | None:
    """A semi join that drops much of one input of a group of joins, moved down to that input."""
    left, right = plan.children
    needed = references_of(plan.conditions) - right.columns
    inputs, _ = _group(left)
    target = next((each for each in inputs if needed <= each.columns), None)
    if len(inputs) < 2 or target is None or not all(map(cannot_fail, plan.conditions)):
        return None
    if estimates.rows(right) > estimates.rows(target):
        return None

    def replaced(node: Plan) -> Plan:
        return plan.with_children([node, right]) if node is target else node.with_children(map(replaced, node.children))

    return replaced(left)
