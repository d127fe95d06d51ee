"""Unpivoting, transposing, and putting columns side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from firesteel.columns import Column as Batch
from firesteel.columns import StructColumn
from firesteel.errors import AnalysisException
from firesteel.operators.keys import unpair
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import MapBatches
from firesteel.rdd.rdd import RDD
from firesteel.sql.analysis import reshape
from firesteel.sql.analysis.sameness import signature
from firesteel.sql.builtins.coercion import Mismatch, common_type, explained
from firesteel.sql.column import Column, as_columns
from firesteel.sql.dataframe.base import DataFrameBase, known, opaque, transformation
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, attribute
from firesteel.sql.logical.plans import Plan
from firesteel.sql.settings import setting
from firesteel.sql.tables.local import of_stored_rows
from firesteel.sql.types import LONG, STRING, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Reshaping(DataFrameBase):
    @transformation
    def unpivot(self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str) -> Plan:
        melted = None if values is None else as_columns([values])
        return reshape.unpivot(self._plan, as_columns([ids]), melted, (variableColumnName, valueColumnName))

    melt = unpivot

    def transpose(self, indexColumn: Column | str | None = None) -> DataFrame:
        """The values of the index column, by default the first, name the new columns. This runs the query."""
        key = self._at(1) if indexColumn is None else Column(as_columns([indexColumn])[0])
        index = self._frame.select(key)._plan.output[0]
        others = [column for column in self._plan.output if column != index]
        try:
            kind = common_type([column.type for column in others] or [STRING])
        except Mismatch as mismatch:
            raise explained(mismatch, "the columns to transpose") from None
        most = int(setting("spark.sql.transposeMaxValues") or 500)
        cells = [key.cast(STRING), *[known(column).cast(kind) for column in others]]
        rows = self._frame.filter(key.isNotNull()).sort(key).select(cells).limit(most + 1)._stored_rdd().collect()
        if len(rows) > most:
            raise AnalysisException(
                f"[TRANSPOSE_EXCEED_ROW_LIMIT] There are over {most} rows; raise spark.sql.transposeMaxValues"
            )
        schema = StructType([StructField("key", STRING, False), *[StructField(row[0], kind) for row in rows]])
        turned = [(column.name, *[row[at] for row in rows]) for at, column in enumerate(others, 1)]
        return self._derive(of_stored_rows(self.sparkSession.sparkContext, turned, schema).scan())

    @transformation
    def zipWithIndex(self, indexColName: str = "index") -> Plan:
        def numbered(rows: Lineage) -> Lineage:
            return RDD(self.sparkSession.sparkContext, rows).zipWithIndex()._lineage.then(MapBatches(_appended))

        return opaque(self._plan, [*self._plan.output, attribute(indexColName, LONG, False)], "ZipWithIndex", numbered)

    @transformation
    def zip(self, other: DataFrame) -> Plan:
        """Both must come from the same rows, by projections alone."""
        (source, ours), (twin, theirs) = _projections(self._plan), _projections(self._plan_of(other))
        if source is not twin and signature(source) != signature(twin):
            raise AnalysisException("[ZIP_PLANS_NOT_MERGEABLE] The DataFrames must be projections of the same rows")
        plan = source
        outputs: list[Attribute] = []
        for base, steps in ((source, ours), (twin, theirs)):
            current: dict[Attribute, Attribute] = dict(zip(base.output, source.output, strict=True))
            made = source.output
            for step in steps:
                made = tuple([column.renewed() for column in step.made])
                plan = plans.extend(plan, zip(made, [value.substitute(current) for value in step.values], strict=True))
                current = dict(zip(step.made, made, strict=True))
            outputs += made
        return plans.only(plan, outputs)


def _projections(plan: Plan) -> tuple[Plan, list[plans.Project]]:
    """What is below the last projections, and those in order."""
    steps = []
    while isinstance(plan, plans.Project):
        steps.append(plan)
        plan = plan.child
    return plan, steps[::-1]


def _appended(_index: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    for rows, numbers in map(unpair, batches):
        yield StructColumn([*rows.children, numbers], numbers.length)
