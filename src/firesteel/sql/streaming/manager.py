"""`spark.streams`: a session's queries and listeners."""

from __future__ import annotations

import atexit
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from firesteel.errors import IllegalArgumentException
from firesteel.sql.streaming.listener import StreamingQueryListener
from firesteel.sql.streaming.query import StreamingQuery, Trigger, checked_timeout

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession
    from firesteel.sql.streaming.batches import Batches

# When the program ends, a user's function that is still running is waited for this long.
_LAST_WAIT_SECONDS = 10


class StreamingQueryManager:
    def __init__(self, session: SparkSession) -> None:
        self._session, self._changed = session, threading.Condition()
        self._queries: dict[str, StreamingQuery] = {}
        self._listeners: list[StreamingQueryListener] = []
        self._terminated: StreamingQuery | None = None
        atexit.register(self._stop_all)
        session.sparkContext._undo.callback(atexit.unregister, self._stop_all)
        session.sparkContext._undo.callback(self._stop_all)

    @property
    def active(self) -> list[StreamingQuery]:
        with self._changed:
            return list(self._queries.values())

    def get(self, id: str) -> StreamingQuery | None:
        return self._queries.get(str(id))

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        with self._changed:
            ended = self._changed.wait_for(lambda: self._terminated, checked_timeout(timeout))
        if ended:
            ended._raise_failure()
        return None if timeout is None else ended is not None

    def resetTerminated(self) -> None:
        self._terminated = None

    def addListener(self, listener: StreamingQueryListener) -> None:
        self._listeners = [*self._listeners, listener]

    def removeListener(self, listener: StreamingQueryListener) -> None:
        self._listeners = [other for other in self._listeners if other is not listener]

    def _start(self, name: str | None, prepare: Callable[[], Batches], trigger: Trigger) -> StreamingQuery:
        with self._changed:
            if name and any(query.name == name for query in self._queries.values()):
                raise IllegalArgumentException(f"A query with the name {name} is already active in this SparkSession")
            query = StreamingQuery(self, prepare(), trigger)
            self._queries[query.id] = query
        query._start()
        return query

    def _remove(self, query: StreamingQuery) -> None:
        with self._changed:
            if self._queries.get(query.id) is query:
                del self._queries[query.id]

    @contextmanager
    def _terminating(self, query: StreamingQuery) -> Iterator[None]:
        with self._changed:
            yield
            if self._terminated is None or query.exception():
                self._terminated = query
            self._changed.notify_all()

    def _tell(self, method: str, event: object) -> None:
        for listener in self._listeners:
            try:
                getattr(listener, method)(event)
            except Exception:
                traceback.print_exc()

    def _stop_all(self) -> None:
        for query in self.active:
            query._stop(_LAST_WAIT_SECONDS)
