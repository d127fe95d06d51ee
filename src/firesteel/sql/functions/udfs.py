"""Making SQL functions of Python's."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from firesteel.errors import PySparkTypeError
from firesteel.sql.types import STRING, DataType
from firesteel.sql.udf import PandasUDFType, UserDefinedFunction

__all__ = ["PandasUDFType", "UserDefinedFunction", "arrow_udf", "pandas_udf", "udf", "udtf"]

_COLUMN_HINTS = {"pandas": r"\b(pd|pandas)\.[\w.]*\b(Series|DataFrame)\b", "arrow": r"\b(pa|pyarrow)\.[\w.]*\bArray\b"}


def udf(f: Any = None, returnType: DataType | str = STRING, *, useArrow: bool | None = None) -> Any:
    """The function is compiled if it can be, whatever `useArrow` says.

    Unless that is given, one whose parameters are hinted as pandas' or Arrow's columns gets batches.
    """
    if f is None or isinstance(f, DataType | str):
        return partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    hints = [str(hint) for name, hint in getattr(f, "__annotations__", {}).items() if name != "return"]
    for library, columns in _COLUMN_HINTS.items():
        if useArrow is None and hints and all(re.search(columns, hint) for hint in hints):
            return _of_batches(library, f, returnType, None)
    return UserDefinedFunction(f, returnType)


def udtf(cls: Any = None, *, returnType: Any = None, useArrow: bool | None = None) -> Any:
    from firesteel.sql.udtf import UserDefinedTableFunction

    return partial(udtf, returnType=returnType) if cls is None else UserDefinedTableFunction(cls, returnType)


def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    return _of_batches("pandas", f, returnType, functionType)


def arrow_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    return _of_batches("arrow", f, returnType, functionType)


def _of_batches(library: str, f: Any, result: Any, style: int | None) -> Any:
    if f is None or isinstance(f, DataType | str):
        result, style = (result, style) if f is None else (f, style or result)
        return lambda function: _of_batches(library, function, result, style)
    if result is None:
        raise PySparkTypeError(f"[CANNOT_BE_NONE] A {library} UDF needs a returnType")
    return UserDefinedFunction(f, result, evalType=style or _style_of(f), library=library)


def _style_of(function: Callable[..., Any]) -> int:
    """As the hint for its result says, which may be a mere string."""
    if (hint := inspect.signature(function).return_annotation) is inspect.Signature.empty:
        return PandasUDFType.SCALAR
    outer = str(hint).partition("[")[0]
    if "Iterator" in outer or "Generator" in outer:
        return PandasUDFType.SCALAR_ITER
    is_column = any(name in outer for name in ("Series", "DataFrame", "Array"))
    return PandasUDFType.SCALAR if is_column else PandasUDFType.GROUPED_AGG
