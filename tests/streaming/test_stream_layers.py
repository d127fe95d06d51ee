"""State in two layers gives what state in one does, across a restart and a killed rank too."""

import os
import random
import signal
from functools import partial

import pytest

from firesteel.sql import functions as F
from firesteel.sql.lowering import planner
from firesteel.sql.streaming import keyed


def watermarked(events):
    return events.withWatermark("t", "20 seconds")


QUERIES = {
    "by key": ("update", lambda s: s.groupBy("k").agg(F.sum("v"), F.first("v"), F.last("v"))),
    "updated windows": ("update", lambda s: watermarked(s).groupBy(F.window("t", "15 seconds"), "k").count()),
    "appended windows": ("append", lambda s: watermarked(s).groupBy(F.window("t", "15 seconds"), "k").sum("v")),
    "distinct": ("append", lambda s: s.dropDuplicates(["k"])),
    "within watermark": ("append", lambda s: watermarked(s).dropDuplicatesWithinWatermark(["k"])),
}


def files():
    draw = random.Random(1)
    key = partial(draw.choice, [None, *map(str, range(90))])
    rows = [[(100 + draw.randrange(30), key(), row) for row in range(120)]]
    return rows + [[(110 + 3 * step + draw.randrange(-30, 10), key(), row) for row in range(6)] for step in range(13)]


@pytest.mark.parametrize(("ranks", "name"), [*[(0, name) for name in QUERIES], (3, "appended windows")])
def test_layers_change_neither_results_nor_counts(make_session, inbox, drain, tmp_path, monkeypatch, ranks, name):
    spark, (mode, build) = make_session(ranks), QUERIES[name]
    monkeypatch.setattr(planner, "_ROWS_A_PARTITION", 4)
    monkeypatch.setattr(keyed, "_BASE_RATIO", 2)

    def run(least_base):
        monkeypatch.setattr(keyed, "_LEAST_BASE", least_base)
        batches, progress = drain(build(inbox.stream(spark)), mode, checkpointLocation=str(tmp_path / str(least_base)))
        reports = [each.stateOperators[0] for each in progress]
        return batches, [(each.numRowsTotal, each.numRowsUpdated, each.numRowsRemoved) for each in reports]

    layered, usual = [], keyed.Keyed._layered

    def counted(*args):
        layered.append(None)
        if ranks and len(layered) == 2:
            os.kill(spark.sparkContext._scheduler.cluster.pids[1], signal.SIGKILL)
        return usual(*args)

    monkeypatch.setattr(keyed.Keyed, "_layered", counted)
    for part in files()[:4], files()[4:]:
        inbox.add(*part)
        assert run(1) == run(1000)
    assert len(layered) >= 3
