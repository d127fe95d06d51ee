"""`Column`: an expression under construction."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.analysis.literals import literal_of
from firesteel.sql.logical import syntax
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.types import DataType

if TYPE_CHECKING:
    from firesteel.sql.window import WindowSpec


def as_value(value: Any) -> Syntax:
    """For an argument in which a str is a literal."""
    if isinstance(value, Column):
        return value._syntax
    if isinstance(value, list | tuple):
        return syntax.Function("array", tuple(map(as_value, value)))
    return syntax.Known(literal_of(value))


def as_column(column: Any) -> Syntax:
    """For an argument in which a str is the name of a column."""
    return syntax.column_named(column) if isinstance(column, str) else as_value(column)


def as_columns(columns: Any) -> list[Syntax]:
    """For `*cols`, which may also be given as one list."""
    columns = columns[0] if len(columns) == 1 and isinstance(columns[0], list | tuple | set) else columns
    if wrong := [column for column in columns if not isinstance(column, str | Column)]:
        raise PySparkTypeError(f"[NOT_COLUMN_OR_STR] Expected a Column or a name, not {wrong[0]!r}; see lit()")
    return list(map(as_column, columns))


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Column]:
    def method(self: Column, *others: Any) -> Column:
        args = self._syntax, *map(as_value, others)
        return Column(syntax.Function(name, args[::-1] if is_reflected else args))

    return method


def _ordering(descending: bool, nulls_first: bool) -> Callable[[Column], Column]:
    return lambda self: Column(syntax.Ordering(self._syntax, descending, nulls_first))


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
    getItem = __getitem__ = _operator("getitem")
    getField = _operator("getfield")

    asc = asc_nulls_first = _ordering(False, True)
    desc = desc_nulls_last = _ordering(True, False)
    asc_nulls_last, desc_nulls_first = _ordering(False, False), _ordering(True, True)

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        return Column(syntax.Alias(self._syntax, alias, metadata))

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        return Column(syntax.Cast(self._syntax, DataType.fromDDL(dataType) if isinstance(dataType, str) else dataType))

    astype = cast

    def isin(self, *cols: Any) -> Column:
        choices = cols[0] if len(cols) == 1 and isinstance(cols[0], list | tuple | set) else cols
        return _operator("in")(self, *choices)

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        return (self >= lowerBound) & (self <= upperBound)

    def when(self, condition: Column, value: Any) -> Column:
        return self._more_cases(condition, value)

    def otherwise(self, value: Any) -> Column:
        return self._more_cases(value)

    def _more_cases(self, *args: Any) -> Column:
        own = self._syntax
        if not isinstance(own, syntax.Function) or own.target != "when" or len(own.args) % 2:
            raise PySparkValueError("when and otherwise can only follow a when that has no otherwise yet")
        return Column(syntax.Function("when", (*own.args, *map(as_value, args))))

    def over(self, window: WindowSpec) -> Column:
        return Column(syntax.Windowed(self._syntax, window._partition, window._orders, window._frame))

    def __getattr__(self, item: str) -> Column:
        if item.startswith("__"):
            raise AttributeError(item)
        return self[item]

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("[NOT_ITERABLE] A Column is not iterable")

    def __bool__(self) -> NoReturn:
        raise PySparkValueError("[CANNOT_CONVERT_COLUMN_INTO_BOOL] On Columns, use & for and, | for or, and ~ for not")
