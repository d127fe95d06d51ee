"""An RDD's name, its lineage, and how it will run."""

from __future__ import annotations

from typing import NoReturn, Self

from firesteel.errors import NotSupportedYet
from firesteel.plan.nodes import Node, Shuffle
from firesteel.plan.steps import label
from firesteel.rdd.base import RDDBase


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
        return f"{self._name + ' ' if self._name else ''}RDD[{self._id}] {what}"

    def toDebugString(self) -> bytes:
        """The lineage, latest first. Each `+-` begins a stage, or another input."""
        root = self._lineage.close()
        lines, seen = [f"({root.partitions}) {self!r}{_storage(root)}"], set()
        pending = [(parent, root, 0) for parent in reversed(root.parents)]
        while pending:
            node, child, depth = pending.pop()
            margin = " " * (1 + 3 * min(depth, 20))
            branches = isinstance(child, Shuffle) or len(child.parents) > 1
            lead = f"+-({node.partitions})" if branches else "|"
            lines.append(f"{margin}{lead} {node.describe()}{' [as above]' if node.id in seen else _storage(node)}")
            if node.id not in seen:
                pending += [(parent, node, depth + branches) for parent in reversed(node.parents)]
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

    def toDF(self, schema: object = None, sampleRatio: float | None = None) -> NoReturn:
        raise NotSupportedYet("RDD.toDF is not supported yet: Firesteel has RDDs, but no DataFrames or SQL")


def _storage(node: Node) -> str:
    return " [persisted]" if node.storage else ""
