"""Users' functions as SQL's: what `udf` and `pandas_udf` make, and `spark.udf`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from firesteel.errors import NeedsJvm, PySparkTypeError
from firesteel.sql.builtins.access import struct_of
from firesteel.sql.builtins.registry import Builtin, apply, call
from firesteel.sql.column import Column, as_column
from firesteel.sql.logical import syntax
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.types import STRING, DataType, as_type
from firesteel.sql.udfs import batches, rows
from firesteel.sql.udfs.captured import Captured

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


class PandasUDFType:
    SCALAR, GROUPED_MAP, GROUPED_AGG, SCALAR_ITER = 200, 201, 202, 204


ON_ROWS = 100
_KERNELS = {
    PandasUDFType.SCALAR: batches.OnEachBatch,
    PandasUDFType.SCALAR_ITER: batches.OnAllBatches,
    PandasUDFType.GROUPED_AGG: batches.OnEachGroup,
}


class UserDefinedFunction:
    """As in PySpark, what the function captures is fixed when it is first applied to columns."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: DataType | str = STRING,
        name: str | None = None,
        evalType: int = ON_ROWS,
        deterministic: bool = True,
        library: str = "pandas",
    ) -> None:
        if not callable(func):
            raise PySparkTypeError(f"[NOT_CALLABLE] A UDF needs a function, not {func!r}")
        functools.update_wrapper(self, func, updated=())
        self.func, self.returnType, self.evalType, self.deterministic = (
            func,
            as_type(returnType),
            evalType,
            deterministic,
        )
        self._name: str = name or getattr(func, "__name__", type(func).__name__)
        self._library = library

    @functools.cached_property
    def _captured(self) -> Captured:
        return Captured(self.func)

    def asNondeterministic(self) -> Self:
        self.deterministic = False
        return self

    def __call__(self, *args: Column | str, **kwargs: Column | str) -> Column:
        return Column(syntax.Function(self._builtin(list(kwargs)), tuple(map(as_column, [*args, *kwargs.values()]))))

    def _builtin(self, keywords: Sequence[str] = ()) -> Builtin:
        if self.evalType == PandasUDFType.GROUPED_MAP:
            raise PySparkTypeError(f"{self._name} maps groups, so it can be used only in groupBy(...).apply")
        function, result, is_volatile = self._captured, self.returnType, not self.deterministic

        def binder(*args: Expr) -> Expr:
            kernel: Any
            if self.evalType == ON_ROWS:
                kernel = rows.OnEachRow(function, result, keywords)
            else:
                kernel = _KERNELS[self.evalType](self._library, function, result, keywords)
            if self.evalType == PandasUDFType.GROUPED_AGG:
                args = (apply("collect_list", struct_of(args, [f"_{at}" for at in range(len(args))])),)
            detail = function, tuple(keywords)
            return call("udf", kernel, args, result, "lazy", nullable=True, detail=detail, is_volatile=is_volatile)

        def shown(*names: str) -> str:
            prefixes = [""] * (len(names) - len(keywords)) + [f"{keyword} => " for keyword in keywords]
            return f"{self._name}({', '.join(map(str.__add__, prefixes, names))})"

        return Builtin(self._name, binder, shown)


class UDFRegistration:
    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(
        self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None
    ) -> UserDefinedFunction:
        if not isinstance(f, UserDefinedFunction):
            named = UserDefinedFunction(f, returnType or STRING, name)
        elif returnType is None:
            named = UserDefinedFunction(f.func, f.returnType, name, f.evalType, f.deterministic, f._library)
        else:
            raise PySparkTypeError("[CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF] A UDF has its return type already")
        self.sparkSession._routines[name.lower()] = named._builtin()
        return named

    def registerJavaFunction(self, name: str, javaClassName: str, returnType: Any = None) -> NoReturn:
        raise NeedsJvm(f"{javaClassName} needs a JVM; write the function in Python, and register that")

    registerJavaUDAF = registerJavaFunction
