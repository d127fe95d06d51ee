"""The progress of jobs."""

from __future__ import annotations

from typing import NamedTuple

from firesteel.scheduler.scheduler import Scheduler

GROUP = "spark.jobGroup.id"


class SparkJobInfo(NamedTuple):
    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class SparkExecutorInfo(NamedTuple):
    host: str
    port: int
    numRunningTasks: int


class StatusTracker:
    """Ranks report only when a stage ends, so until then none of its tasks counts as complete."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._jobs = scheduler, scheduler.jobs.recent

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        return [job.id for job in reversed(list(self._jobs)) if job.properties.get(GROUP) == jobGroup]

    def getActiveJobsIds(self) -> list[int]:
        return [job.id for job in list(self._jobs) if job.status == "RUNNING"]

    def getActiveStageIds(self) -> list[int]:
        return [stage.stageId for stage in self._active_stages()]

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        found = (SparkJobInfo(job.id, list(job.stage_ids), job.status) for job in list(self._jobs) if job.id == jobId)
        return next(found, None)

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        for stage in list(self._scheduler.metrics):
            if stage.id == stageId:
                completed, failed = 0 if stage.failed_tasks else stage.tasks, stage.failed_tasks
                return SparkStageInfo(stageId, 0, " | ".join(stage.steps), stage.tasks, 0, completed, failed)
        return next((stage for stage in self._active_stages() if stage.stageId == stageId), None)

    def getExecutorInfos(self) -> list[SparkExecutorInfo]:
        """One for each rank. None listens on a port."""
        busy = sum(stage.numActiveTasks for stage in self._active_stages())
        return [SparkExecutorInfo(host, 0, int(rank < busy)) for rank, host in enumerate(self._scheduler.cluster.nodes)]

    def _active_stages(self) -> list[SparkStageInfo]:
        return [
            SparkStageInfo(id, 0, " | ".join(steps), tasks, min(tasks, self._scheduler.cluster.size), 0, 0)
            for id, steps, tasks in filter(None, [job.stage for job in list(self._jobs)])
        ]
