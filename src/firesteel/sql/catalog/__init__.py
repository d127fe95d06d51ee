"""`spark.catalog`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import build
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import split_name

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


class Catalog:
    def __init__(self, session: SparkSession) -> None:
        self._views: dict[tuple[str, ...], Plan] = {}

    def register_view(self, name: str, plan: Plan, replace: bool, is_global: bool) -> None:
        key = ("global_temp",) * is_global + split_name(name.lower())
        if key in self._views and not replace:
            raise AnalysisException(f"[TEMP_TABLE_OR_VIEW_ALREADY_EXISTS] There is already a view named {name}")
        self._views[key] = plan

    def table_plan(self, name: str | Sequence[str]) -> Plan:
        parts = split_name(name) if isinstance(name, str) else name
        if (plan := self._views.get(tuple(map(str.lower, parts)))) is None:
            raise AnalysisException(f"[TABLE_OR_VIEW_NOT_FOUND] There is no table or view named {'.'.join(parts)}")
        return build.alias(plan, parts)

    def dropTempView(self, viewName: str) -> bool:
        return self._views.pop(split_name(viewName.lower()), None) is not None

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self.dropTempView(f"global_temp.{viewName}")
