"""Choosing, adding and renaming columns, and filtering rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, overload

from firesteel.errors import (
    AnalysisException,
    NeedsJvm,
    NotSupportedYet,
    PySparkAttributeError,
    PySparkTypeError,
)
from firesteel.sql.analysis import build
from firesteel.sql.analysis.scope import NeedsEnclosingQuery, Scope
from firesteel.sql.column import Column, as_columns, checked, checked_names, unpacked
from firesteel.sql.dataframe.base import DataFrameBase, transformation
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.udtf import TableArg

_UNSUPPORTED = ("mergeInto", "metadataColumn", "pandas_api")


class Selecting(DataFrameBase):
    @overload
    def __getitem__(self, item: int | str) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> DataFrame: ...

    def __getitem__(self, item: Any) -> Column | DataFrame:
        if isinstance(item, Column):
            return self.filter(item)
        if isinstance(item, list | tuple):
            return self.select(*item)
        if isinstance(item, int):
            return Column(syntax.Bound(self._plan.output[item], self._plan))
        if not isinstance(item, str):
            raise PySparkTypeError(f"A DataFrame's index is a name, a position, a Column or a list, not {item!r}")
        try:
            return Column(self._bound(syntax.column_named(item)))
        except NeedsEnclosingQuery:
            return Column(syntax.column_named(item))

    def _bound(self, name: syntax.Name | syntax.Star) -> syntax.Syntax:
        plan = self._plan
        if isinstance(name, syntax.Star):
            return name if name.parts else syntax.Star(columns=tuple([syntax.Bound(c, plan) for c in plan.output]))
        if (found := Scope(plan).find(name.parts)) is None:
            raise Scope(plan).missing(name.parts)
        column, used = found
        value = Column(syntax.Bound(column.but(name=name.parts[used - 1]), plan))
        for field in name.parts[used:]:
            value = value.getField(field)
        return value._syntax if used == len(name.parts) else syntax.Alias(value._syntax, name.parts[-1:])

    def __getattr__(self, name: str) -> Column:
        if name == "_jdf":
            raise NeedsJvm("There is no JVM, so no _jdf; use the Python API")
        if name in _UNSUPPORTED:
            raise NotSupportedYet(f"DataFrame.{name} is not supported yet")
        source = vars(self).get("_source")
        if callable(source) and not name.startswith("_"):
            return Column(syntax.Name((name,)))
        if source is None or callable(source) or all(c.name != name for c in source.by_name.get(name.lower(), ())):
            raise PySparkAttributeError(f"[ATTRIBUTE_NOT_SUPPORTED] A DataFrame has no attribute or column `{name}`")
        return Column(self._bound(syntax.Name((name,))))

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkTypeError("To ask whether a DataFrame has a column, use `name in df.columns`")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    def colRegex(self, colName: str) -> Column:
        qualifier, backtick, pattern = colName.partition("`")
        if not backtick:
            return self[colName]
        return Column(syntax.Star(tuple(filter(None, qualifier.split("."))), pattern=pattern.removesuffix("`")))

    @transformation
    def select(self, *cols: Any) -> Plan:
        return build.select(self._plan, as_columns(cols))

    def selectExpr(self, *expr: str | list[str]) -> DataFrame:
        from firesteel.sql.parser import parse_expression

        return self.select([Column(parse_expression(text)) for text in unpacked(expr)])

    @transformation
    def filter(self, condition: Column | str) -> Plan:
        if isinstance(condition, str):
            from firesteel.sql.parser import parse_expression

            return build.where(self._plan, parse_expression(condition))
        return build.where(self._plan, checked(condition, "condition"))

    where = filter

    @transformation
    def withColumns(self, colsMap: Mapping[str, Column]) -> Plan:
        checked_names(colsMap, "a column")
        return build.with_columns(self._plan, {name: checked(col, name) for name, col in colsMap.items()})

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        checked_names([colName], "a column")
        return self.withColumns({colName: col})

    @transformation
    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> Plan:
        """The renamings apply one after another. A name that no column has is ignored."""
        checked_names([*colsMap, *colsMap.values()], "a column")
        names = self.columns
        for existing, new in colsMap.items():
            names = [new if name.lower() == existing.lower() else name for name in names]
        return _renamed(self._plan, names)

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        checked_names([existing], "a column")
        return self.withColumnsRenamed({existing: new})

    @transformation
    def toDF(self, *cols: str) -> Plan:
        checked_names(cols, "a column")
        if len(cols) != len(self.columns):
            raise AnalysisException(f"[ASSIGNMENT_ARITY_MISMATCH] The columns {self.columns} can't be named {cols}")
        return _renamed(self._plan, list(cols))

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> DataFrame:
        return self.withColumn(columnName, self[columnName].alias(columnName, metadata=metadata))

    @transformation
    def drop(self, *cols: Column | str) -> Plan:
        """A str is a column's whole name, whatever is in it. A column that isn't there is ignored."""
        plan = self._plan
        unwanted = {column for col in cols for column in _meant_by(plan, col)}
        return plans.only(plan, [column for column in plan.output if column not in unwanted])

    @transformation
    def alias(self, alias: str) -> Plan:
        return build.alias(self._plan, [alias])

    @transformation
    def to(self, schema: StructType) -> Plan:
        """Columns and their fields are matched by name and cast; a missing one is null."""
        from firesteel.sql.analysis.conform import conformed

        return conformed(self._plan, schema)

    def transform(self, func: Callable[..., DataFrame], *args: Any, **kwargs: Any) -> DataFrame:
        if not isinstance(result := func(self, *args, **kwargs), DataFrameBase):
            raise PySparkTypeError(f"[NOT_DATAFRAME] The function must give a DataFrame, not a {type(result).__name__}")
        return result

    def asTable(self) -> TableArg:
        from firesteel.sql.udtf import TableArg

        return TableArg(self._frame)

    def scalar(self) -> Column:
        return Column(syntax.Query("scalar", lambda: self._plan))

    def exists(self) -> Column:
        return Column(syntax.Query("exists", lambda: self._plan))


def _renamed(plan: Plan, names: list[str]) -> Plan:
    if wrong := [name for name in names if not isinstance(name, str)]:
        raise PySparkTypeError(f"[NOT_LIST_OF_STR] A column's name must be a str, not {wrong[0]!r}")
    made = [
        column if column.name == name else column.renewed(name=name, qualifier=())
        for column, name in zip(plan.output, names, strict=True)
    ]
    return plans.project(plan, zip(made, plan.output, strict=True))


def _meant_by(plan: Plan, col: Column | str) -> list[Attribute]:
    if isinstance(col, str):
        return list(plan.by_name.get(col.lower(), ()))
    if isinstance(col, list | tuple):
        raise PySparkTypeError("[NOT_COLUMN_OR_STR] drop takes no list; unpack it, as in drop(*names)")
    match checked(col, "col"):
        case syntax.Name(parts) if (found := Scope(plan).find(parts)) and found[1] == len(parts):
            return [found[0]]
        # In a self-join, Spark drops the left side's copy, whichever DataFrame named it.
        case syntax.Bound() as bound if bound.column in plan.columns:
            return [bound.column]
        case syntax.Bound() as bound if column := Scope(plan).locate(bound):
            return [column]
    return []
