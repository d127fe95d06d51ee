"""An RDD's name, its lineage, and how it will run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn, Self

from firesteel.errors import NotSupportedYet
from firesteel.plan.nodes import Cartesian, Given, Node, Scan, Shuffle, Union
from firesteel.plan.ranges import RangeSource
from firesteel.plan.steps import label
from firesteel.rdd.base import RDDBase

_SPARK_NAMES = {Given: "ParallelCollectionRDD", Shuffle: "ShuffledRDD", Union: "UnionRDD", Cartesian: "CartesianRDD"}
_MOST_INDENTS = 20

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Describing(RDDBase):
    _name: str | None = None

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def __repr__(self) -> str:
        steps = self._lineage.steps
        what = ", ".join(map(label, steps)) if steps else self._lineage.inputs[0].describe()
        kind = "PythonRDD" if self.getNumPartitions() else "EmptyRDD"
        return f"{self._name or ''} {kind}[{self._id}] {what}".lstrip()

    def toDebugString(self) -> bytes:
        """The lineage, latest first, in Spark's terms and then in ours. Each `+-` begins a stage, or another input."""
        lines, seen = [f"({self.getNumPartitions()}) {self!r}"], set()
        pending = [(self._lineage.close(), 0, False)]
        while pending:
            node, depth, begins = pending.pop()
            lead = " " * (1 + 3 * min(depth, _MOST_INDENTS)) + (f"+-({node.partitions})" if begins else "|")
            remark = " [as above]" if node.id in seen else " [persisted]" if node.storage else ""
            lines.append(f"{lead} {_spark_name(node)}: {node.describe()}{remark}")
            if node.id not in seen:
                branches = isinstance(node, Shuffle) or len(node.parents) > 1
                pending += [(parent, depth + begins, branches) for parent in reversed(node.parents)]
            seen.add(node.id)
        return "\n".join(lines).encode()

    def explain(self) -> None:
        """Prints the stages, and whether each function compiles. To find out, it runs them on a few records.

        Accumulators and caches are left as they were. Not in Spark.
        """
        from firesteel.scheduler.rehearsal import explanation

        print(explanation(self.ctx._scheduler, self._lineage.close()))

    def getResourceProfile(self) -> None:
        return None

    def withResources(self, profile: object) -> NoReturn:
        raise NotSupportedYet(
            "Resource profiles are not supported: all ranks are alike. Size them with -n and --memory."
        )

    def toDF(self, schema: Any = None, sampleRatio: float | None = None) -> DataFrame:
        from firesteel.sql.session import SparkSession

        return (SparkSession.getActiveSession() or SparkSession(self.ctx)).createDataFrame(self, schema, sampleRatio)


def _spark_name(node: Node) -> str:
    if isinstance(node, Scan):
        return "ParallelCollectionRDD" if isinstance(node.source, RangeSource) else "HadoopRDD"
    return _SPARK_NAMES.get(type(node), "PythonRDD")
