"""Whether two plans are the same but for the names and ids of their columns."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.logical.plans import Plan

_FOR_NAMES_ONLY = ("role", "written")


def signature(plan: Plan) -> Hashable:
    """Equal for plans that are surely the same."""
    numbers: dict[Attribute, int] = {}

    def of(item: Any) -> object:
        if isinstance(item, Attribute):
            return numbers.setdefault(item, len(numbers)), item.type
        if isinstance(item, Expr):
            return type(item), item._identity(), item.type, of(item.args)
        if isinstance(item, Plan):
            return type(item), *[of(getattr(item, name)) for name in item.__match_args__ if name not in _FOR_NAMES_ONLY]
        return tuple(map(of, item)) if isinstance(item, tuple) else item

    return (of(plan),)
