"""Users' classes as table functions: what `udtf` makes, its table arguments, and `spark.udtf`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from firesteel.errors import IllegalArgumentException, NotSupportedYet, PySparkTypeError
from firesteel.rdd.rdd import RDD
from firesteel.sql.builtins.registry import Builtin, apply
from firesteel.sql.column import Column, unpacked
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.dataframe.base import opaque
from firesteel.sql.functions.calling import call, lit
from firesteel.sql.logical import syntax
from firesteel.sql.logical.expressions import attributes_of
from firesteel.sql.runtime.storing import Accepts
from firesteel.sql.session import SparkSession
from firesteel.sql.tables.importing import storing
from firesteel.sql.types import ArrayType, StructType, as_schema
from firesteel.sql.udf import UserDefinedFunction
from firesteel.sql.udfs.captured import Captured
from firesteel.sql.udfs.rows import called

if TYPE_CHECKING:
    from firesteel.plan.lineage import Lineage


class SkipRestOfInputTableException(Exception):
    """`eval` raises it to be given no more of its partition's rows."""


class TableArg(NamedTuple):
    """`keys` divide the rows among instances of the class: None as they happen to be divided, and () not at all."""

    frame: DataFrame
    keys: tuple[Any, ...] | None = None
    orders: tuple[Any, ...] = ()

    def partitionBy(self, *cols: Any) -> Self:
        if self.keys is not None:
            raise IllegalArgumentException("A table takes one call of partitionBy or withSinglePartition")
        return self._replace(keys=tuple(unpacked(cols)))

    def withSinglePartition(self) -> Self:
        return self.partitionBy()

    def orderBy(self, *cols: Any) -> Self:
        if self.keys is None:
            raise IllegalArgumentException("orderBy must follow partitionBy or withSinglePartition")
        return self._replace(orders=tuple(unpacked(cols)))

    def _arranged(self) -> DataFrame:
        if self.keys is None:
            return self.frame
        frame = self.frame.repartition(*self.keys) if self.keys else self.frame.repartition(1)
        return frame.sortWithinPartitions(*self.keys, *self.orders) if self.keys or self.orders else frame


class UserDefinedTableFunction:
    def __init__(self, func: type, returnType: StructType | str | None, name: str | None = None) -> None:
        if not isinstance(func, type) or not hasattr(func, "eval"):
            raise PySparkTypeError(f"[INVALID_UDTF_HANDLER_TYPE] A UDTF is a class with an eval method, not {func!r}")
        if returnType is None:
            raise NotSupportedYet("A UDTF needs a returnType; its analyze method is not supported")
        self.func, self.returnType, self._name = func, as_schema(returnType), name or func.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> DataFrame:
        given = [arg.asTable() if isinstance(arg, DataFrame) else arg for arg in [*args, *kwargs.values()]]
        tables = [arg for arg in given if isinstance(arg, TableArg)]
        if len(tables) > 1:
            raise NotSupportedYet("A UDTF can take only one table")
        one_row = SparkSession.active().range(1, numPartitions=1)
        if not tables and not self._has_ending:
            values = tuple([lit(arg)._syntax for arg in given])
            return one_row.select(Column(syntax.Function(self._generator(list(kwargs)), values)))
        table = tables[0] if tables else TableArg(one_row)
        arguments = [call("struct", "*") if arg is table else lit(arg) for arg in given]
        inputs = table._arranged().select(call("struct", *table.keys or ()), call("struct", *arguments))
        run = partial(_run, Captured(self.func), list(kwargs))

        def build(rows: Lineage) -> Lineage:
            results: RDD = inputs._as_rdd(rows).mapPartitions(run)
            return results._lineage.then(storing(self.returnType, Accepts.CONVERTIBLE))

        return inputs._derive(opaque(inputs._plan, attributes_of(self.returnType), self._name, build))

    @property
    def _has_ending(self) -> bool:
        return hasattr(self.func, "terminate") or hasattr(self.func, "cleanup")

    def _generator(self, keywords: Sequence[str] = ()) -> Builtin:
        """As a function that can follow any row, as explode can."""
        if self._has_ending:
            raise NotSupportedYet(f"{self._name} has terminate or cleanup, so call it from Python, not from SQL")
        rows = UserDefinedFunction(_Evaluator(self.func), ArrayType(self.returnType))._builtin(keywords)
        return Builtin(self._name, lambda *args: apply("inline", rows.binder(*args)))


class _Evaluator:
    """Each task has a copy, and so an instance, of its own."""

    def __init__(self, handler: type) -> None:
        self._handler = handler
        self._instance: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> list[Any]:
        if self._instance is None:
            self._instance = self._handler()
        return list(self._instance.eval(*args, **kwargs) or ())


def _run(handler: Captured, keywords: Sequence[str], records: Iterable[Any]) -> Iterator[Any]:
    """Each record is a key and the arguments."""
    make = handler.copy()
    for _, same in groupby(records, lambda record: record[0]):
        instance = make()
        try:
            with suppress(SkipRestOfInputTableException):
                for _, args in same:
                    yield from called(instance.eval, args, keywords) or ()
            yield from getattr(instance, "terminate", tuple)() or ()
        finally:
            getattr(instance, "cleanup", tuple)()


class UDTFRegistration:
    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(self, name: str, f: UserDefinedTableFunction) -> UserDefinedTableFunction:
        self.sparkSession._routines[name.lower()] = f._generator()
        return f
