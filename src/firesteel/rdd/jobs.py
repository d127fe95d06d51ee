"""Naming, watching and cancelling jobs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from firesteel.compiler.steps import RowStep
from firesteel.rdd.context_base import ContextBase
from firesteel.rdd.rdd import RDD
from firesteel.rdd.status import GROUP, StatusTracker
from firesteel.scheduler.metrics import StageMetrics

_TAGS = "spark.job.tags"


class JobControl(ContextBase):
    def runJob(
        self,
        rdd: RDD,
        partitionFunc: Callable[[Iterator[Any]], Iterable[Any]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[Any]:
        total = rdd.getNumPartitions()
        for partition in partitions or ():
            if partition not in range(total):
                raise ValueError(f"There is no partition {partition}; the RDD has {total}")
        return list(chain.from_iterable(rdd._run(RowStep("mapPartitions", partitionFunc), partitions=partitions)))

    def metrics(self) -> list[StageMetrics]:
        """What the latest stages did, oldest first. Not in Spark."""
        return list(self._scheduler.metrics)

    def statusTracker(self) -> StatusTracker:
        return StatusTracker(self._scheduler)

    def setLocalProperty(self, key: str, value: str | None) -> None:
        properties = self._scheduler.jobs.thread.properties
        if value is None:
            properties.pop(key, None)
        else:
            properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return self._scheduler.jobs.thread.properties.get(key)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty(GROUP, groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    def getJobTags(self) -> set[str]:
        return _tags(self._scheduler.jobs.thread.properties)

    def addJobTag(self, tag: str) -> None:
        if not tag or "," in tag:
            raise ValueError(f"A job tag must not be empty or contain a comma, but is {tag!r}")
        self.setLocalProperty(_TAGS, ",".join(sorted(self.getJobTags() | {tag})))

    def removeJobTag(self, tag: str) -> None:
        self.setLocalProperty(_TAGS, ",".join(sorted(self.getJobTags() - {tag})) or None)

    def clearJobTags(self) -> None:
        self.setLocalProperty(_TAGS, None)

    def cancelJobGroup(self, groupId: str) -> None:
        self._scheduler.jobs.cancel(lambda job: job.properties.get(GROUP) == groupId, f"it is in the group {groupId}")

    def cancelJobsWithTag(self, tag: str) -> None:
        self._scheduler.jobs.cancel(lambda job: tag in _tags(job.properties), f"it has the tag {tag}")

    def cancelAllJobs(self) -> None:
        self._scheduler.jobs.cancel(lambda job: True, "all jobs were")


def _tags(properties: dict[str, str]) -> set[str]:
    return set(filter(None, properties.get(_TAGS, "").split(",")))
