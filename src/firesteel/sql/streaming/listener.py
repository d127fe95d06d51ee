"""Progress reports, and the listeners that are told of them."""

from __future__ import annotations

import json
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np


class _Report(dict[str, Any]):
    """As in PySpark, its fields are both items and attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return UUID(self[name]) if name in ("id", "runId") else self[name]

    @property
    def json(self) -> str:
        return json.dumps(self._plain(), default=str)

    @property
    def prettyJson(self) -> str:
        return json.dumps(self._plain(), default=str, indent=4)

    def _plain(self) -> dict[str, Any]:
        observed = {name: row.asDict() for name, row in self.get("observedMetrics", {}).items()}
        return self | {"observedMetrics": observed} if observed else dict(self)

    def __repr__(self) -> str:
        return self.prettyJson


class StreamingQueryProgress(_Report):
    pass


class StateOperatorProgress(_Report):
    pass


class SourceProgress(_Report):
    pass


class SinkProgress(_Report):
    pass


def progress_of(**fields: Any) -> StreamingQueryProgress:
    return StreamingQueryProgress(
        fields,
        stateOperators=list(map(StateOperatorProgress, fields["stateOperators"])),
        sources=list(map(SourceProgress, fields["sources"])),
        sink=SinkProgress(fields["sink"]),
    )


def timestamp_text(microseconds: int) -> str:
    return f"{np.datetime64(microseconds // 1000, 'ms')}Z"


class QueryStartedEvent(NamedTuple):
    id: UUID
    runId: UUID
    name: str | None
    timestamp: str


class QueryProgressEvent(NamedTuple):
    progress: StreamingQueryProgress


class QueryIdleEvent(NamedTuple):
    id: UUID
    runId: UUID
    timestamp: str


class QueryTerminatedEvent(NamedTuple):
    id: UUID
    runId: UUID
    exception: str | None
    errorClassOnException: str | None


class StreamingQueryListener:
    """Unlike in Spark, it is called on the query's own thread, which waits for it."""

    def onQueryStarted(self, event: QueryStartedEvent) -> None:
        pass

    def onQueryProgress(self, event: QueryProgressEvent) -> None:
        pass

    def onQueryIdle(self, event: QueryIdleEvent) -> None:
        pass

    def onQueryTerminated(self, event: QueryTerminatedEvent) -> None:
        pass
