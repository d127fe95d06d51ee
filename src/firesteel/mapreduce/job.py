"""A job, lowered to the plan's steps."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from firesteel.errors import IllegalArgumentException, InputError
from firesteel.mapreduce import properties as names
from firesteel.mapreduce.files import PairOutput, SplitSource
from firesteel.mapreduce.ordering import Ordering
from firesteel.mapreduce.program import Program, Role, Surroundings
from firesteel.mapreduce.properties import Properties
from firesteel.mapreduce.reporter import AddCounters, Counters
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Scan
from firesteel.plan.routes import ByRange
from firesteel.plan.steps import MapBatches, Merge, Operator, Sort

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext

MOST_REDUCERS = 100_000


class Job(NamedTuple):
    """With no reducer, pairs are sorted and saved as they are. A file or archive may end in `#` and another name."""

    inputs: Sequence[str]
    output: str
    mapper: str
    combiner: str | None
    reducer: str | None
    properties: Properties
    variables: dict[str, str]
    files: Sequence[str] = ()
    archives: Sequence[str] = ()

    def run(self, sc: SparkContext) -> Counters:
        if (reducers := self.properties.number(names.REDUCES, 1)) > MOST_REDUCERS:
            raise IllegalArgumentException(f"There can be at most {MOST_REDUCERS:,} reduce tasks, not {reducers:,}")
        settings = sc._hadoop_settings(self.properties)
        source = SplitSource(self.inputs, self.properties, settings)
        if not source.partitions:
            raise InputError(f"There are no input files in {', '.join(self.inputs)}")
        output, ordering = PairOutput(self.output, self.properties, settings), Ordering(self.properties, reducers)
        counters = sc.accumulator(Counter(), AddCounters())
        sizes = {names.MAPS: source.partitions, names.REDUCES: reducers, "mapred.reduce.tasks": reducers}
        properties = Properties(self.properties | {name: str(size) for name, size in sizes.items()})
        job = Surroundings(properties, self.variables, self._share_files(sc), os.getcwd(), source.splits, counters)

        def program(role: Role, command: str) -> Operator:
            return Operator(Program(role, command, job, feeds_sort=reducers > 0 and role != "Reduce"), command)

        records, pairs = MapBatches(ordering.records), MapBatches(ordering.pairs)
        lineage = Lineage([Scan(source)]).then(program("Map", self.mapper))
        if reducers:
            if self.combiner:
                lineage = lineage.then(records, Sort(False), pairs, program("Combine", self.combiner))
            lineage = lineage.then(records).shuffle(ByRange(False, ordering.is_numbered), reducers)
            lineage = lineage.then(Merge(False), pairs)
            if self.reducer:
                lineage = lineage.then(program("Reduce", self.reducer))
        sc._scheduler.save(lineage, output)
        totals: Counters = counters.value
        return totals

    def _share_files(self, sc: SparkContext) -> dict[str, str]:
        links = {}
        for item in [*self.files, *self.archives]:
            path, _, alias = (item, "", "") if os.path.exists(item) else item.partition("#")
            name = os.path.basename(os.path.abspath(path))
            if "/" in alias or alias in (".", ".."):
                raise IllegalArgumentException(f"The name after the # in {item} must be a plain file name")
            if item in self.files:
                sc.addFile(path, recursive=True)
            else:
                sc.addArchive(path)
            links[alias or name] = name
        return links
