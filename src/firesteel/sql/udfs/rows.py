"""The kernel of a UDF of one row's values. It is compiled whenever an RDD's `map` of it would be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from firesteel.columns import Column, Stream, StructColumn, concat
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.steps import RowStep, interpret
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.batch import Batch, Task
from firesteel.sql.runtime.python import to_python
from firesteel.sql.runtime.storing import Accepts, from_python
from firesteel.sql.types import DataType
from firesteel.sql.udfs.captured import Captured


class OnEachRow:
    """The last arguments are passed by the names in `keywords`."""

    def __init__(self, function: Captured, result: DataType, keywords: Sequence[str]) -> None:
        self._function, self._result, self._keywords = function, result, keywords

    def __call__(self, batch: Batch, *args: Expr) -> Column:
        columns = [to_python(batch.values(arg), arg.type) for arg in args]
        is_bare = len(args) == 1 and not self._keywords
        records = columns[0] if is_bare else StructColumn(columns, batch.length)
        results = self._run(Stream.of_batches([records]), batch.task, is_bare)
        return concat([from_python(part, self._result, Accepts.CONVERTIBLE) for part in results.batches()])

    def _run(self, records: Stream, task: Task, is_bare: bool) -> Stream:
        if self not in task.state:
            task.state[self] = self._steps(is_bare)
        if (setting := task.setting) is None:
            return Stream.of_rows(interpret(task.state[self], records.rows()))
        if self not in task.stage:
            task.stage[self] = Pipeline(
                self._steps(is_bare), setting.report, setting.compile_mode, room=setting.store.room
            )
        results: Stream = task.stage[self].run(records, task.state[self], setting.expected_rows)
        return results

    def _steps(self, is_bare: bool) -> list[RowStep]:
        function = self._function.copy()
        return [RowStep("map", function if is_bare else _of_tuple(function, self._keywords))]


def _of_tuple(function: Callable[..., Any], keywords: Sequence[str]) -> Callable[[Any], Any]:
    def spread(args: Any) -> Any:
        return function(*args)

    def by_name(args: Any) -> Any:
        return called(function, args, keywords)

    wrapper = by_name if keywords else spread
    wrapper.__name__ = wrapper.__qualname__ = getattr(function, "__name__", type(function).__name__)
    return wrapper


def called(function: Callable[..., Any], args: Sequence[Any], keywords: Sequence[str]) -> Any:
    cut = len(args) - len(keywords)
    return function(*args[:cut], **dict(zip(keywords, args[cut:], strict=True)))
