"""A task's exception, as the driver raises it."""

from __future__ import annotations

import pickle
from traceback import format_list

from firesteel.plan.stage import Failure, Reply


def raise_first_failure(replies: list[Reply]) -> None:
    failures = [(rank, reply.failure) for rank, reply in enumerate(replies) if reply.failure]
    if failures:
        rank, failure = min(failures, key=lambda found: (found[1].partition is None, found[1].partition))
        raise _rebuilt(failure, rank) from None


def _rebuilt(failure: Failure, rank: int) -> Exception:
    error: Exception = pickle.loads(failure.pickled)
    *causes, (_, frames) = failure.tracebacks
    lines = [f"Raised on rank {rank}" + ("" if failure.partition is None else f", in partition {failure.partition}")]
    # Source lines are looked up here, where those of a notebook's cells are known.
    lines += [", at:\n", *format_list(frames)] if frames else [".\n"]
    for summary, earlier_frames in reversed(causes):
        lines += [f"It followed {summary}\n", *format_list(earlier_frames)]
    error.__notes__ = ["".join(lines).rstrip(), *getattr(error, "__notes__", ())]
    return error
