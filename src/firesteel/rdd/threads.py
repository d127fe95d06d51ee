"""Threads that start with their parent's job group, tags and other local properties."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

from firesteel.rdd.context_base import ContextBase


def inheritable_thread_target(f: Any = None) -> Callable[..., Any]:
    """`f`, run with the local properties that this thread has now. Given a session, returns this decorator."""
    if not callable(f):
        return inheritable_thread_target
    if (context := ContextBase._active_spark_context) is None:
        return f
    thread = context._scheduler.jobs.thread
    properties = dict(thread.properties)

    @functools.wraps(f)
    def target(*arguments: Any, **named: Any) -> Any:
        thread.properties = dict(properties)
        return f(*arguments, **named)

    return target


class InheritableThread(threading.Thread):
    def __init__(self, target: Callable[..., Any], *args: Any, session: object = None, **kwargs: Any) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        self.run = inheritable_thread_target(self.run)  # type: ignore[method-assign]
        super().start()
