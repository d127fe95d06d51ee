"""RDDs of files."""

from __future__ import annotations

from firesteel.plan.nodes import Scan
from firesteel.rdd.context_base import ContextBase
from firesteel.rdd.rdd import RDD


class Reading(ContextBase):
    def textFile(self, name: str, minPartitions: int | None = None, use_unicode: bool = True) -> RDD:
        from firesteel.io.text import TextSource

        least = minPartitions or min(self.defaultParallelism, 2)
        return self._rdd(Scan(TextSource(name, least, self.defaultParallelism, use_unicode)))
