"""Runs a copy of a plan on the first few records of its inputs, to learn its stages and what the compiler does."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import TYPE_CHECKING, Any

from firesteel.errors import RanksLost
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Given, Node, Scan, Shuffle
from firesteel.plan.steps import Count
from firesteel.scheduler.metrics import StageMetrics
from firesteel.scheduler.scheduler import Scheduler

if TYPE_CHECKING:
    from firesteel.columns import Column

_ROWS = 1000
_PARTITIONS = 2


def explanation(scheduler: Scheduler, node: Node) -> str:
    stages, failure = _rehearse(scheduler, node)
    lines = []
    for number, stage in enumerate(stages, 1):
        steps = stage.steps[:-1] if number == len(stages) and stage.steps[-1:] == ["Count"] else stage.steps
        lines.append(f"Stage {number}, {stage.tasks} tasks: {' | '.join(steps) or 'the stored result'}")
        lines += [f"  {function}: {verdict}" for function, verdict in stage.compiler.functions.items()]
    if failure is not None:
        lines.append(f"The sample stopped there, with {failure!r}")
    return "\n".join(lines)


def _rehearse(scheduler: Scheduler, node: Node) -> tuple[list[StageMetrics], Exception | None]:
    with scheduler._lock:
        usual = scheduler.metrics, scheduler.compile_mode, scheduler.options
        stages: deque[StageMetrics] = deque()
        scheduler.metrics, scheduler.compile_mode = stages, "always"
        scheduler.options = scheduler.options._replace(attempts=1, accumulates=False)
        try:
            scheduler.run(Lineage([_sampled(node)], (Count(),)).close(), None, True)
        except RanksLost:
            raise
        except Exception as error:
            return list(stages), error
        finally:
            scheduler.metrics, scheduler.compile_mode, scheduler.options = usual
    return list(stages), None


def _sampled(root: Node) -> Node:
    """The same plan in new nodes, which store nothing and read little."""
    originals, pending = {}, [root]
    while pending:
        node = pending.pop()
        if node.id not in originals:
            originals[node.id] = node
            pending += node.parents
    twins = {id: copy(node) for id, node in originals.items()}
    for twin in twins.values():
        twin.id, twin.storage, twin.parents = Node(0).id, None, [twins[parent.id] for parent in twin.parents]
        if isinstance(twin, Scan):
            twin.source = _FirstRecords(twin.source)
        elif isinstance(twin, Given):
            twin.slices = [lots[:1] for lots in twin.slices]
        elif isinstance(twin, Shuffle):
            twin.rows = None
    return twins[root.id]


class _FirstRecords:
    def __init__(self, source: Any) -> None:
        self._source = source

    def read(self, index: int) -> Iterator[Column]:
        if index < _PARTITIONS:
            yield from (batch.slice(0, min(batch.length, _ROWS)) for batch in islice(self._source.read(index), 1))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_source"), name)
