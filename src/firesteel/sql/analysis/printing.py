"""Syntax as the text of a Column's `repr`."""

from __future__ import annotations

from firesteel.sql.analysis.literals import shown
from firesteel.sql.logical import syntax
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.types import STRING

_SPELLINGS = {"not": "!", "isnull": "isNull", "isnotnull": "isNotNull", "isnan": "isNaN"}


def printed(item: Syntax) -> str:
    match item:
        case syntax.Name(parts):
            return ".".join(parts)
        case syntax.Star(parts):
            return ".".join([*parts, "*"])
        case syntax.Bound(column):
            return column.name
        case syntax.Known(expr):
            return f"'{shown(expr)}'" if expr.type == STRING else shown(expr)
        case syntax.Function("when", args):
            texts = list(map(printed, args))
            cases = [f"WHEN {test} THEN {value}" for test, value in zip(texts[::2], texts[1::2], strict=False)]
            return " ".join(["CASE", *cases, *[f"ELSE {texts[-1]}"] * (len(args) % 2), "END"])
        case syntax.Function("getitem" | "getfield", (container, key)):
            return f"{printed(container)}[{printed(key)}]"
        case syntax.Function(target, args, is_distinct):
            name = _SPELLINGS.get(target, target) if isinstance(target, str) else target.name
            return f"{name}({'DISTINCT ' * is_distinct}{', '.join(map(printed, args))})"
        case syntax.Alias(child, names):
            return f"{printed(child)} AS {names[0] if len(names) == 1 else '(' + ', '.join(names) + ')'}"
        case syntax.Cast(child, kind, is_try):
            return f"{'TRY_' * is_try}CAST({printed(child)} AS {kind._sql()})"
        case syntax.Ordering(child, descending, nulls_first):
            is_first = not descending if nulls_first is None else nulls_first
            return f"{printed(child)} {'DESC' if descending else 'ASC'} NULLS {'FIRST' if is_first else 'LAST'}"
        case syntax.Windowed(child, partition, orders):
            clauses = {"PARTITION BY": partition, "ORDER BY": orders}
            window = " ".join(f"{word} {', '.join(map(printed, keys))}" for word, keys in clauses.items() if keys)
            return f"{printed(child)} OVER ({window})"
        case syntax.Lambda(parameters, body):
            return f"({', '.join(parameters)}) -> {printed(body)}"
    return "subquery"
