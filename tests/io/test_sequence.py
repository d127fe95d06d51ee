from collections import Counter, namedtuple
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.errors import FiresteelError, InputError, NeedsJvm
from firesteel.io import sequence_format
from firesteel.io.codecs import CODECS
from firesteel.io.sequence import PickleOutput, PickleSource, SequenceOutput, SequenceSource
from firesteel.io.writables import PACKAGE
from firesteel.records import Grouped, Row

SPARK = Path(__file__).with_name("spark")
PAIRS = [(1, "é"), (-2, ""), (3, "x" * 200)]

scalars = [st.none(), st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.text()]
maps = st.dictionaries(st.one_of(scalars), st.one_of(*scalars, st.just({"inner": bytearray(b"x")})), max_size=3)
kinds = st.sampled_from([*scalars, st.binary().map(bytearray), maps])
pair_lists = st.tuples(kinds, kinds).flatmap(lambda kind: st.lists(st.tuples(*kind), max_size=20))


@pytest.mark.parametrize("name", ["plain", "default-blocks", "snappy-blocks", "lz4-blocks", "compressed-records"])
def test_files_that_spark_wrote(read, name):
    assert read(SequenceSource(SPARK / f"{name}.seq", 3, 1)) == PAIRS


def test_maps_and_objects_that_spark_wrote(read):
    assert read(SequenceSource(SPARK / "map.seq", 1, 1)) == [(None, {"a": 1.5, 2: None, True: {2**40: b"y"}})]
    assert repr(read(PickleSource(SPARK / "objects.seq", 1, 1))) == "[1, Row(a=1), (2, 3)]"


def test_the_bytes_written_are_spark_s_but_for_sync_marks(tmp_path, save):
    save(SequenceOutput(tmp_path / "out", key_class=PACKAGE + "IntWritable"), [PAIRS])
    ours, theirs = (tmp_path / "out/part-00000").read_bytes(), (SPARK / "plain.seq").read_bytes()
    sync_at = theirs.index(b"Text") + 10
    assert (ours[:sync_at], ours[sync_at + 36 :]) == (theirs[:sync_at], theirs[sync_at + 16 :])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(pair_lists, st.sampled_from([None, *[codec.name for codec in CODECS]]), st.booleans(), st.integers(1, 30))
def test_pairs_survive_any_codec_and_any_cut(tmp_path_factory, save, read, pairs, codec, as_rows, partitions):
    path = tmp_path_factory.mktemp("pairs") / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sequence_format, "BLOCK", 16)
        save(SequenceOutput(path, codec), [pairs, []], as_rows)
        assert repr(read(SequenceSource(path, partitions, 1))) == repr(pairs)


@pytest.mark.parametrize("name", ["Byte", "Short", "Int", "VInt", "VLong"])
def test_named_integer_classes(tmp_path, save, read, name):
    pairs = [
        [number, number / 2] for number in (0, 127, -112, -113, -128, *([300, -(2**31)] if name[0] in "IV" else []))
    ]
    save(SequenceOutput(tmp_path / "out", None, None, f"{PACKAGE}{name}Writable", PACKAGE + "FloatWritable"), [pairs])
    assert read(SequenceSource(tmp_path / "out", 1, 1)) == list(map(tuple, pairs))


@pytest.mark.parametrize(
    ("records", "key_class", "error", "message"),
    [
        ([1], None, TypeError, "pairs, not 1"),
        ([(1, [2])], None, TypeError, "no standard class for a list"),
        ([(1, "a"), (2, None)], None, TypeError, "NoneType cannot be saved as Text"),
        ([(1, 1), (1.5, 1)], None, TypeError, "float cannot be saved as LongWritable"),
        ([(2**63, 1)], None, OverflowError, "does not fit in LongWritable"),
        ([(2**31, 1)], PACKAGE + "IntWritable", OverflowError, "does not fit in IntWritable"),
        ([(1, 1)], "com.example.Key", NeedsJvm, "com.example.Key needs a JVM"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, save, records, key_class, error, message):
    with pytest.raises(error, match=message):
        save(SequenceOutput(tmp_path / "out", key_class=key_class), [records])


@pytest.mark.parametrize("name", ["plain", "lz4-blocks", "compressed-records", "map"])
def test_damage_is_never_a_crash(tmp_path, read, name):
    content = (SPARK / f"{name}.seq").read_bytes()
    whole = read(SequenceSource(SPARK / f"{name}.seq", 1, 1))
    for at in range(1, len(content)):
        (tmp_path / "cut").write_bytes(content[:at])
        with suppress(InputError):  # the format cannot show a cut between two records
            records = read(SequenceSource(tmp_path / "cut", 1, 1))
            assert records == whole[: len(records)] != whole
        (tmp_path / "changed").write_bytes(content[:at] + bytes([content[at] ^ 0x88]) + content[at + 1 :])
        with suppress(FiresteelError):
            assert len(read(SequenceSource(tmp_path / "changed", 1, 1))) <= len(whole)


def test_text_that_is_not_utf8(tmp_path, read):
    (tmp_path / "a").write_bytes((SPARK / "plain.seq").read_bytes().replace("é".encode(), b"\xe9!"))
    with pytest.raises(InputError, match="a, in a Text field: the text is not UTF-8"):
        read(SequenceSource(tmp_path, 1, 1))
    assert read(SequenceSource(tmp_path, 1, 1, strict=False))[0] == (1, "\ufffd!")


def test_the_wrong_kind_of_file_is_named(tmp_path, read):
    (tmp_path / "a").write_text("only text")
    with pytest.raises(InputError, match="a is not a SequenceFile"):
        read(PickleSource(tmp_path, 1, 1))
    with pytest.raises(InputError, match="Read it with sequenceFile"):
        read(PickleSource(SPARK / "plain.seq", 1, 1))


@pytest.mark.parametrize("as_rows", [False, True])
def test_pickles_keep_any_object_and_do_not_mention_firesteel(tmp_path, save, read, as_rows):
    odd = [Row(a=1), Row(1, 2), namedtuple("Point", "x y")(2, 3), Counter("aab"), np.arange(2), None, 2**70]
    save(PickleOutput(tmp_path / "out"), [odd, [], list(range(100_000)), [Grouped([1, 2])]], as_rows)
    *records, group = read(PickleSource(tmp_path / "out", 9, 1))
    assert repr(records[:7]) == repr(odd)
    assert records[7:] == list(range(100_000))
    assert isinstance(group, Grouped) and list(group) == [1, 2]
    assert not any(b"firesteel" in part.read_bytes() for part in (tmp_path / "out").iterdir())
