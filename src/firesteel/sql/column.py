"""`Column`: an expression under construction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.analysis.literals import literal_of
from firesteel.sql.logical import syntax
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.types import DataType, as_type

if TYPE_CHECKING:
    from firesteel.sql.window import WindowSpec


def as_value(value: Any) -> Syntax:
    """For an argument in which a str is a literal."""
    if isinstance(value, Column):
        return value._syntax
    if isinstance(value, list | tuple | np.ndarray):
        return syntax.Function("array", tuple(map(as_value, value)))
    return syntax.Known(literal_of(value))


def as_column(column: Any) -> Syntax:
    """For an argument in which a str is the name of a column."""
    return syntax.column_named(column) if isinstance(column, str) else as_value(column)


def unpacked(args: Sequence[Any]) -> list[Any]:
    return list(args[0] if len(args) == 1 and isinstance(args[0], list | tuple | set) else args)


def checked(column: Any, name: str) -> Syntax:
    """For an argument that only a Column will do for."""
    if not isinstance(column, Column):
        raise PySparkTypeError(f"[NOT_COLUMN] `{name}` must be a Column, not {column!r}; see col() and lit()")
    return column._syntax


def checked_names(names: Iterable[Any], what: str) -> None:
    for name in names:
        if not isinstance(name, str):
            raise PySparkTypeError(f"[NOT_STR] The name of {what} must be a str, not {name!r}")


def as_columns(columns: Any) -> list[Syntax]:
    """For `*cols`, which may also be given as one list."""
    columns = unpacked(columns)
    if wrong := [column for column in columns if not isinstance(column, str | Column)]:
        raise PySparkTypeError(f"[NOT_COLUMN_OR_STR] Expected a Column or a name, not {wrong[0]!r}; see lit()")
    return list(map(as_column, columns))


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Column]:
    def method(self: Column, *others: Any) -> Column:
        args = self._syntax, *map(as_value, others)
        return Column(syntax.Function(name, args[::-1] if is_reflected else args))

    return method


def _ordering(descending: bool, nulls_first: bool) -> Callable[[Column], Column]:
    def method(self: Column) -> Column:
        key = self._syntax.child if isinstance(self._syntax, syntax.Ordering) else self._syntax
        return Column(syntax.Ordering(key, descending, nulls_first))

    return method


class Column:
    def __init__(self, expression: Syntax) -> None:
        self._syntax = expression

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __and__, __rand__ = _operator("and"), _operator("and")
    __or__, __ror__ = _operator("or"), _operator("or")
    __neg__, __invert__ = _operator("negative"), _operator("not")
    __eq__, __ne__ = _operator("="), _operator("!=")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __hash__ = object.__hash__

    eqNullSafe, isNull, isNotNull, isNaN = (
        _operator("<=>"),
        _operator("isnull"),
        _operator("isnotnull"),
        _operator("isnan"),
    )
    bitwiseAND, bitwiseOR, bitwiseXOR = _operator("&"), _operator("|"), _operator("^")
    contains, startswith, endswith = _operator("contains"), _operator("startswith"), _operator("endswith")
    like, ilike, rlike = _operator("like"), _operator("ilike"), _operator("rlike")
    getItem, getField = _operator("getitem"), _operator("getfield")

    asc = asc_nulls_first = _ordering(False, True)
    desc = desc_nulls_last = _ordering(True, False)
    asc_nulls_last, desc_nulls_first = _ordering(False, False), _ordering(True, True)

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        return Column(syntax.Alias(self._syntax, alias, metadata))

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        return Column(syntax.Cast(self._syntax, as_type(dataType)))

    astype = cast

    def try_cast(self, dataType: DataType | str) -> Column:
        return Column(syntax.Cast(self._syntax, as_type(dataType), is_try=True))

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        return _operator("substr")(self, startPos, length)

    def withField(self, fieldName: str, col: Column) -> Column:
        return _operator("with_field")(self, fieldName, Column(checked(col, "col")))

    def dropFields(self, *fieldNames: str) -> Column:
        return _operator("drop_fields")(self, *fieldNames)

    def transform(self, f: Callable[[Column], Column]) -> Column:
        return f(self)

    def outer(self) -> Column:
        """In a subquery, a column of the query around it."""
        own = self._syntax
        return Column(replace(own, is_outer=True)) if isinstance(own, syntax.Name | syntax.Bound) else self

    def isin(self, *cols: Any) -> Column:
        from firesteel.sql.dataframe.base import DataFrameBase

        if len(cols) == 1 and isinstance(frame := cols[0], DataFrameBase):
            own = self._syntax
            values = own.args if isinstance(own, syntax.Function) and own.target == "struct" else (own,)
            return Column(syntax.Query("in", lambda: frame._plan, values))
        return _operator("in")(self, *unpacked(cols))

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        return (self >= lowerBound) & (self <= upperBound)

    def when(self, condition: Column, value: Any) -> Column:
        return self._more_cases(Column(checked(condition, "condition")), value)

    def otherwise(self, value: Any) -> Column:
        return self._more_cases(value)

    def _more_cases(self, *args: Any) -> Column:
        own = self._syntax
        if not isinstance(own, syntax.Function) or own.target != "when" or len(own.args) % 2:
            raise PySparkValueError("when and otherwise can only follow a when that has no otherwise yet")
        return Column(syntax.Function("when", (*own.args, *map(as_value, args))))

    def over(self, window: WindowSpec) -> Column:
        from firesteel.sql.window import WindowSpec

        if not isinstance(window, WindowSpec):
            raise PySparkTypeError(f"[NOT_WINDOWSPEC] Expected a window such as Window.partitionBy(), not {window!r}")
        return Column(syntax.Windowed(self._syntax, window._partition, window._orders, window._frame))

    def __getitem__(self, key: Any) -> Column:
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise PySparkValueError("[SLICE_WITH_STEP] A slice of a Column is its start and length, with no step")
        return _operator("substr")(self, key.start, key.stop)

    def __repr__(self) -> str:
        from firesteel.sql.analysis.printing import printed

        return f"Column<'{printed(self._syntax)}'>"

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError("[CANNOT_APPLY_IN_FOR_COLUMN] On a Column, use contains or array_contains, not `in`")

    def __getattr__(self, item: str) -> Column:
        if item.startswith("__"):
            raise AttributeError(item)
        return self[item]

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("[NOT_ITERABLE] A Column is not iterable")

    def __bool__(self) -> NoReturn:
        raise PySparkValueError("[CANNOT_CONVERT_COLUMN_INTO_BOOL] On Columns, use & for and, | for or, and ~ for not")
