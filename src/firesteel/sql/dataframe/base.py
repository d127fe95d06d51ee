"""What every family of DataFrame methods builds on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NoReturn, Self

from firesteel.columns import Column as Batch
from firesteel.errors import FiresteelError
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import MapBatches
from firesteel.rdd.rdd import RDD
from firesteel.sql.logical.expressions import schema_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.runtime.python import to_python
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


class DataFrameBase:
    def __init__(self, session: SparkSession, plan: Plan) -> None:
        self.sparkSession, self._plan = session, plan

    def _derive(self, plan: Plan) -> Self:
        return type(self)(self.sparkSession, plan)

    def _stored_rows(self) -> Lineage:
        """Tuples of stored values. To plan joins, this may run parts of the query."""
        return Planner(self.sparkSession.sparkContext).rows(self._plan)

    @property
    def schema(self) -> StructType:
        return schema_of(self._plan.output)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._plan.output]

    @property
    def rdd(self) -> RDD:
        rows = self._stored_rows().then(MapBatches(partial(_as_rows, self.schema), row_wise=True))
        return RDD(self.sparkSession.sparkContext, rows)

    def __reduce__(self) -> NoReturn:
        raise FiresteelError("a DataFrame can be used only on the driver; collect its rows, or join with it")


def _as_rows(schema: StructType, _index: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    return (to_python(batch, schema) for batch in batches)
