"""Tasks kill their own ranks, at known points."""

import os
import random
import shutil
import signal
import threading
import time
from collections import Counter
from dataclasses import dataclass
from operator import add
from pathlib import Path

import pytest

from firesteel import TaskContext
from firesteel.checkpoint import frames
from firesteel.errors import FatalTask

PARTS = 12


class Probe:
    """Passes records on, and logs each task. The last task of the step named `fatal` kills its rank, once."""

    def __init__(self, folder, fatal=None, before_dying=None):
        self.folder, self.fatal, self.before_dying = folder, fatal, before_dying

    def __call__(self, rdd, step):
        last = rdd.getNumPartitions() - 1

        def passing(index, records):
            with open(self.folder / step, "a") as log:
                print(index, file=log)
            if step == self.fatal and index == last and not (self.folder / "died").exists():
                (self.folder / "died").touch()
                self.wait_for_seals()
                if self.before_dying:
                    self.before_dying(sorted(self.folder.glob("seals/*/*.sealed")))
                os.kill(os.getpid(), signal.SIGKILL)
            return records

        return rdd.mapPartitionsWithIndex(passing, True)

    def wait_for_seals(self):
        """Until the other ranks have been quiet for a while."""
        before = None
        while before != (before := [(path, path.stat().st_size) for path in self.folder.glob("[a-z]*")]):
            time.sleep(0.7)

    def runs(self, step):
        return len((self.folder / step).read_text().split())


@pytest.fixture
def sc(make_context):
    return make_context(3, firesteel_checkpoint_interval=0.05)


@pytest.fixture
def shared_sc(make_context, tmp_path):
    return make_context(3, firesteel_checkpoint_interval=0.05, firesteel_checkpoint_dir=tmp_path / "seals")


SHUFFLES = {
    "hash": lambda pairs: pairs.reduceByKey(add, PARTS),
    "range": lambda pairs: pairs.sortByKey(numPartitions=PARTS),
    "dealt": lambda pairs: pairs.repartition(PARTS),
    "objects": lambda pairs: pairs.mapValues(lambda value: Counter([value])).reduceByKey(add, PARTS),
}


@pytest.mark.parametrize(
    ("shuffle", "fatal", "ranks_after"),
    [
        ("hash", "map", 3),
        ("hash", "reduce", 2),
        ("range", "map", 2),
        ("range", "reduce", 2),
        ("dealt", "reduce", 1),
        ("objects", "reduce", 3),
    ],
)
def test_only_unfinished_tasks_run_again(sc, tmp_path, monkeypatch, shuffle, fatal, ranks_after):
    def job(probe):
        counted = sc.accumulator(0)
        pairs = sc.range(40_000, numSlices=PARTS).map(lambda n: counted.add(1) or (f"k{n * n % 1009}", n / 7))
        result = probe(SHUFFLES[shuffle](probe(pairs, "map")), "reduce").map(lambda pair: counted.add(1) or pair)
        return result.glom().collect(), counted.value

    expected = job(lambda rdd, step: rdd)
    monkeypatch.setenv("FIRESTEEL_RANKS", str(ranks_after))
    assert job(probe := Probe(tmp_path, fatal)) == expected
    assert sc._scheduler.cluster.size == ranks_after and sc.defaultParallelism == 3
    assert {step: probe.runs(step) for step in ("map", "reduce")} == {"map": PARTS, "reduce": PARTS, fatal: PARTS + 1}


def test_spilled_work_is_sealed_and_adopted(make_context, tmp_path):
    sc, probe = make_context(2, 8 << 20, firesteel_checkpoint_interval=0.05), Probe(tmp_path, "reduce")
    lines = probe(sc.range(30_000, numSlices=PARTS), "map").map(lambda n: f"{n * 7 % 30_000:0400}")
    assert probe(lines.sortBy(str), "reduce").map(int).collect() == [*range(30_000)]
    assert probe.runs("map") == PARTS and any(stage.spilled_bytes for stage in sc.metrics())


def test_cached_partitions_and_a_shared_join_side_are_adopted(sc, tmp_path, monkeypatch):
    probe = Probe(tmp_path, "joined")
    large = probe(sc.range(200_000, numSlices=PARTS).map(lambda n: (n % 50, n)), "parse").cache()
    small = probe(sc.parallelize([(key, -key) for key in range(50)], 2), "small")
    assert large.count() == 200_000
    monkeypatch.setenv("FIRESTEEL_RANKS", "2")

    def die_late(pair):
        if pair[1][0] == 199_999 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            probe.wait_for_seals()
            os._exit(1)
        return sum(pair[1])

    assert large.join(small).map(die_late).sum() == sum(n - n % 50 for n in range(200_000))
    assert (tmp_path / "died").exists() and any("broadcast" in str(stage.steps) for stage in sc.metrics())
    assert (probe.runs("parse"), probe.runs("small")) == (PARTS, 2)


def test_saved_output_holds_each_record_once(sc, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    probe = Probe(logs, "save")
    probe(sc.range(100_000, numSlices=5).repartition(PARTS), "save").saveAsTextFile(tmp_path / "out")
    assert sorted(int(n) for part in tmp_path.glob("out/part-*") for n in part.read_text().split()) == [*range(100_000)]
    assert probe.runs("save") == PARTS + 1 and sorted(os.listdir(tmp_path)) == ["logs", "out"]


def label_of(path):
    with frames.Reader(str(path)) as reader:
        return reader.read()


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[-20] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [Path.unlink, flip_a_byte, lambda path: os.truncate(path, 30)])
def test_results_of_two_runs_of_a_map_task_are_never_mixed(shared_sc, tmp_path, damage):
    def damage_the_shuffle(files):
        by_kind = {label_of(path).layout.kind: path for path in files if not path.name.startswith("results")}
        for kind in by_kind.keys() - {"cache"}:
            damage(by_kind[kind])

    probe = Probe(tmp_path, "reduce", damage_the_shuffle)
    scattered = shared_sc.range(20_000, numSlices=PARTS).map(lambda n: (random.SystemRandom().random(), n))
    assert sorted(probe(scattered.partitionBy(PARTS), "reduce").cache().values().collect()) == [*range(20_000)]
    assert probe.runs("reduce") == 2 * PARTS


def die_once(flag):
    if not flag.exists():
        flag.touch()
        time.sleep(0.7)
        os.kill(os.getpid(), signal.SIGKILL)


def revive_key(number, folder):
    # A sort's sampled keys are unpickled outside tasks: as the exchange begins, and when sealed tasks are adopted.
    if TaskContext.get() is None:
        die_once(folder / "died")
        die_once(folder / "died-again")
    return Key(number, folder)


@dataclass(order=True)
class Key:
    number: int
    folder: Path

    def __reduce__(self):
        return revive_key, (self.number, self.folder)


def test_kills_in_the_exchange_and_then_in_recovery(sc, tmp_path):
    probe = Probe(tmp_path)
    numbers = probe(sc.range(600, numSlices=PARTS), "map").map(lambda n: time.sleep(0.001) or n * 7 % 600)
    assert numbers.sortBy(lambda n: Key(n, tmp_path)).collect() == [*range(600)]
    assert (tmp_path / "died-again").exists() and probe.runs("map") == PARTS


def test_a_task_that_kills_its_rank_three_times_is_named(sc, tmp_path):
    def crash(n):
        if n == 7:
            with open(tmp_path / "crashes", "a") as log:
                log.write("x")
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(FatalTask, match=r"partition 7 of .*map\(crash\).* 3 times"):
        sc.range(PARTS, numSlices=PARTS).map(crash).count()
    assert (tmp_path / "crashes").read_text() == "xxx"
    assert sc.range(10).sum() == 45


def test_the_context_outlives_ctrl_c(sc):
    sums = sc.range(100, numSlices=4).map(lambda n: (n % 3, n)).reduceByKey(add).cache()
    expected = sums.collect()
    threading.Timer(0.5, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        sums.foreach(lambda _: time.sleep(100))
    assert sums.collect() == expected


def test_a_slow_rank_leaves_the_other_tasks_to_the_others(sc, tmp_path):
    def work(n):
        (tmp_path / str(n)).touch()
        while TaskContext.get().partitionId() == 0 and len(os.listdir(tmp_path)) < 30:
            time.sleep(0.01)
        return os.getpid()

    slow, *others = sc.range(30, numSlices=30).map(work).collect()
    assert slow not in others


def test_an_iterative_job_keeps_few_files_and_loses_few_rounds(shared_sc, tmp_path):
    probe = Probe(tmp_path, "last")
    values = shared_sc.range(30, numSlices=3).map(lambda n: (n, 0))
    for _ in range(40):
        values = probe(values, "round").map(lambda pair: time.sleep(0.003) or ((pair[0] + 1) % 30, pair[1] + 1))
        values = values.partitionBy(3)
    assert sorted(probe(values, "last").collect()) == [(n, 40) for n in range(30)]
    assert probe.runs("round") == 3 * 40
    assert len(list(tmp_path.glob("seals/*/*.sealed"))) < 60


def test_the_job_goes_on_when_nothing_can_be_sealed(shared_sc, tmp_path):
    shutil.rmtree(tmp_path / "seals")
    assert Probe(tmp_path, "map")(shared_sc.range(100, numSlices=PARTS), "map").sum() == 4950


def test_a_short_job_writes_nothing(make_context, tmp_path):
    sc = make_context(2, firesteel_checkpoint_interval=60, firesteel_checkpoint_dir=tmp_path)
    assert sc.range(1000).map(lambda n: (n % 9, 1)).reduceByKey(add).cache().count() == 9
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["journal", "lock"]
