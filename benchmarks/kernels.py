"""For asv: the kernels, on one core and in this process."""

import os
import tempfile
from operator import add
from pathlib import Path

import numpy as np

from firesteel.columns import BATCH_ROWS, Stream, from_list
from firesteel.columns.frozen import freeze
from firesteel.compiler.fold import Fold
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep
from firesteel.operators.buckets import scatter
from firesteel.operators.chunks import HashRouter
from firesteel.operators.keys import KeyTable, paired
from firesteel.operators.sort import order_of
from firesteel.operators.store import Store

from . import SOURCE

ROWS = 500_000
RECORDS = {
    "int": lambda n: n,
    "float": lambda n: n / 8,
    "short str": lambda n: f"w{n}",
    "long str": lambda n: f"https://example.org/articles/{n}/index.html",
    "tuple": lambda n: (f"w{n % 1000}", n // 1000),
}


def draws(distinct):
    return np.random.default_rng(0).integers(distinct, size=ROWS)


def column_of(record, distinct=ROWS):
    return from_list(list(map(record, draws(distinct).tolist())))


def batches_of(column):
    return [column.slice(start, min(start + BATCH_ROWS, ROWS)) for start in range(0, ROWS, BATCH_ROWS)]


class Keys:
    params = (list(RECORDS), [1000, ROWS])
    param_names = ("key", "distinct")

    def setup(self, key, distinct):
        self.batches = batches_of(column_of(RECORDS[key], distinct))
        self.table = self.time_add()

    def time_add(self, *_):
        table = KeyTable()
        for batch in self.batches:
            table.add(batch)
        return table

    def time_find(self, *_):
        for batch in self.batches:
            self.table.find(batch)


class Scatter:
    params = (list(RECORDS), [8, 4000])
    param_names = ("key", "partitions")

    def setup(self, key, partitions):
        self.batches = batches_of(paired(column_of(RECORDS[key]), column_of(float)))

    def time_scatter(self, key, partitions):
        never_spills = Store(1 << 32, Path(tempfile.gettempdir()))
        list(scatter(self.batches, HashRouter(partitions, 1), partitions, never_spills))


class Columns:
    params = (list(RECORDS),)
    param_names = ("record",)

    def setup(self, record):
        self.column = column_of(RECORDS[record])
        self.records = self.column.to_list()
        # Out of order, or freezing would have nothing to copy.
        self.places = np.random.default_rng(0).permutation(ROWS).astype(np.int32)
        self.frozen = freeze(self.column)

    def time_sort(self, _):
        order_of(self.column, False, ROWS)

    def time_top_ten(self, _):
        order_of(self.column, True, 10)

    def time_freeze(self, _):
        freeze(self.column, None, self.places)

    def time_thaw(self, _):
        self.frozen.window(0, ROWS).thaw()

    def time_from_objects(self, _):
        from_list(self.records)

    def time_to_objects(self, _):
        self.column.to_list()


# Name: the record made from a number, and the steps.
PIPELINES = {
    "arithmetic": (int, {"map": lambda n: (n * n + 1) % 1009, "filter": lambda n: n % 3 == 0}),
    "loop": (int, {"map": lambda n: sum(n % k for k in range(1, 9))}),
    "words": (lambda n: f"one word{n} and some more", {"flatMap": lambda s: s.split(), "map": lambda w: (w, 1)}),
    "fields": (
        lambda n: f"{n},2024-01-01,S{n % 500},{n / 8}",
        {"map": lambda s: s.split(","), "filter": lambda f: float(f[3]) > 100, "keyBy": lambda f: f[2]},
    ),
}


class Pipelines:
    params = (list(PIPELINES), ["always", "off"])
    param_names = ("pipeline", "compile")

    def setup(self, name, mode):
        record, steps = PIPELINES[name]
        self.batches = batches_of(column_of(record))
        self.steps = [RowStep(*step) for step in steps.items()]
        report = Report()
        self.pipeline = Pipeline(self.steps, report, mode)
        self.time_run()
        assert mode == "off" or not (report.interpreted_rows or report.replayed_rows), report

    def time_run(self, *_):
        for _ in self.pipeline.run(Stream.of_batches(self.batches), self.steps, ROWS).batches():
            pass


REDUCERS = {
    "sum": (int, add),
    "maximum": (float, lambda a, b: a if a > b else b),
    "tuple": (lambda n: (n / 8, 1), lambda a, b: (a[0] + b[0], a[1] + b[1])),
}


class Folds:
    params = (list(REDUCERS), [1000, ROWS], ["always", "off"])
    param_names = ("reducer", "distinct", "compile")

    def setup(self, name, distinct, mode):
        record, self.function = REDUCERS[name]
        table = KeyTable()
        batches = zip(batches_of(column_of(int, distinct)), batches_of(column_of(record)), strict=True)
        self.updates = [(table.add(keys), values, table.count) for keys, values in batches]
        self.fold = Fold(self.function, None, Report(), mode)
        assert self.time_fold().length == table.count

    def time_fold(self, *_):
        state = self.fold.begin(self.function, None, ROWS)
        for update in self.updates:
            state.update(*update)
        return state.finish()


class Latency:
    """From a new process's first batch to its first result, the compiler's own imports included."""

    params = (list(PIPELINES), ["cold", "warm"])
    param_names = ("pipeline", "cache")

    def timeraw_first_batch(self, name, cache):
        setup = f"""
            import os, sys, tempfile
            sys.path.insert(0, {os.fspath(SOURCE.parent)!r})
            from benchmarks.kernels import first_batch
            cache = tempfile.TemporaryDirectory()
            os.environ["FIRESTEEL_CACHE_DIR"] = cache.name
            if {cache == "warm"}:
                if not os.fork():
                    first_batch({name!r})
                    os._exit(0)
                assert os.wait()[1] == 0
        """
        return f"first_batch({name!r})", setup


def first_batch(name):
    record, steps = PIPELINES[name]
    steps = [RowStep(*step) for step in steps.items()]
    batch = from_list([record(n) for n in range(1000)])
    list(Pipeline(steps, Report(), "always").run(Stream.of_batches([batch]), steps, ROWS).batches())
