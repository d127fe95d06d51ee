"""The values that `spark.sql` is given beside its text. They are bound to markers, never pasted in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any

from sqlglot.tokens import Token

from firesteel.errors import AnalysisException, PySparkTypeError
from firesteel.sql.analysis import build
from firesteel.sql.column import as_value
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Syntax

Arguments = Mapping[str, Any] | Sequence[Any] | None


class Parameters(Formatter):
    """`args` are for `:name` or `?`. `format` puts a marker, or a table's name, in the place of each `{keyword}`."""

    def __init__(self, args: Arguments) -> None:
        if not isinstance(args, Mapping | list | tuple | None):
            raise PySparkTypeError(f"[INVALID_TYPE] args is a dict or a list, not {type(args).__name__}")
        pairs = args.items() if isinstance(args, Mapping) else enumerate(args or ())
        self.values: dict[str, Syntax] = {str(name): as_value(value) for name, value in pairs}
        self.tables: dict[str, Plan] = {}
        self._markers: list[str] = []

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, tuple | list):
            return f"({', '.join(self.format_field(item, format_spec) for item in value)})"
        if isinstance(value, DataFrame):
            name = f"_frame_{id(value)}"
            self.tables[name] = build.alias(value._plan, [name])
            return name
        self._markers.append(name := f"_keyword_{len(self._markers)}")
        self.values[name] = as_value(format(value, format_spec) if format_spec else value)
        return f":{name}"

    def check_markers(self, tokens: Sequence[Token]) -> None:
        if not {token.text for token in tokens}.issuperset(self._markers):
            raise AnalysisException("A {keyword} stands for a whole value, so it can't be in quotes or part of a name")
