import os
import stat
from collections import Counter, namedtuple
from operator import add
from pathlib import Path

import pytest

from firesteel.checkpoint import frames
from firesteel.errors import CheckpointDamaged, CheckpointRefused, FiresteelError

Point = namedtuple("Point", "x y")


@pytest.fixture
def sc(make_context, tmp_path):
    context = make_context(2)
    context.setCheckpointDir(tmp_path)
    return context


def checkpointed(sc, records):
    """An RDD that has been saved, its part files, and a count of the records computed."""
    computed = sc.accumulator(0)
    rdd = sc.parallelize(records, 3).map(lambda record: computed.add(1) or record)
    rdd.checkpoint()
    assert rdd.is_checkpointed and not rdd.isCheckpointed() and rdd.getCheckpointFile() is None
    assert rdd.map(repr).first() == repr(records[0])
    assert rdd.isCheckpointed() and rdd.getCheckpointFile().startswith(sc.getCheckpointDir())
    return rdd, sorted(Path(rdd.getCheckpointFile().removeprefix("file:")).iterdir()), computed


def test_records_of_every_kind_are_computed_once_and_kept_private(sc):
    records = [1, 2.5, "é", None, (1, [b"x"]), Point(1, 2), Counter("aab"), 2**70, {"k": 1}] * 20
    rdd, parts, computed = checkpointed(sc, records)
    assert list(map(repr, rdd.cache().unpersist().collect())) == list(map(repr, records))
    assert computed.value == len(records)
    assert [part.name for part in parts] == ["part-00000", "part-00001", "part-00002"]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o77 for path in [*parts, *parts[0].parents[:2]]} == {0}


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda part: os.truncate(part, part.stat().st_size // 2),
        lambda part: part.write_bytes(part.read_bytes().replace(b"word77", b"word78")),
        lambda part: part.write_bytes(part.with_name("part-00000").read_bytes()),
    ],
    ids=["missing", "torn", "corrupt", "swapped"],
)
def test_a_damaged_part_is_computed_again(sc, damage):
    records = [f"word{number}" for number in range(200)]
    rdd, parts, _ = checkpointed(sc, records)
    damage(parts[1])
    assert rdd.collect() == records


def test_a_newer_format_is_refused(sc):
    rdd, parts, _ = checkpointed(sc, [1, 2, 3])
    parts[0].write_bytes(parts[0].read_bytes().replace(frames.header(), frames.header(frames.VERSION + 1)))
    with pytest.raises(CheckpointRefused, match="has format 2"):
        rdd.collect()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_is_refused(sc):
    rdd, parts, _ = checkpointed(sc, [1, 2, 3])
    os.chown(parts[0], 12345, -1)
    with pytest.raises(CheckpointRefused, match="another user"):
        rdd.collect()


def test_every_cut_and_every_changed_byte_is_detected(tmp_path):
    path = tmp_path / "file"
    with frames.writing(str(path), is_durable=False) as file:
        frames.write(file, ["value", 1])
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(CheckpointDamaged), frames.Reader(str(path)) as reader:
                reader.read()


def test_a_checkpoint_keeps_its_partitioner(sc):
    sums = sc.range(100).map(lambda n: (n % 7, n)).reduceByKey(add, 3)
    expected = sums.glom().collect()
    sums.checkpoint()
    assert sorted(sums.join(sums).keys().collect()) == list(range(7))
    assert sums.partitioner is not None and sums.glom().collect() == expected


def test_a_local_checkpoint_needs_no_directory(make_context):
    sc = make_context(2)
    computed = sc.accumulator(0)
    rdd = sc.range(10, numSlices=3).map(lambda n: computed.add(1) or n)
    with pytest.raises(FiresteelError, match="has not been set"):
        rdd.checkpoint()
    rdd.localCheckpoint()
    assert rdd.isLocallyCheckpointed() and not rdd.isCheckpointed() and sc.getCheckpointDir() is None
    assert rdd.collect() == rdd.collect() == list(range(10))
    assert rdd.isCheckpointed() and rdd.getCheckpointFile() is None and computed.value == 10
