"""The file methods of SparkContext and RDD, end to end."""

import os
import signal
from collections import namedtuple
from operator import add

import pytest

from firesteel.errors import InputError, NeedsJvm, OutputExists, PathNotFound
from firesteel.io.hadoop import NEW_INPUTS, NEW_OUTPUTS, OLD_API

TEXT, LONG, INT = (f"org.apache.hadoop.io.{name}" for name in ("Text", "LongWritable", "IntWritable"))
PAIRS = [(number, f"é{number}") for number in range(1000)]
Point = namedtuple("Point", "x y")


def test_text_round_trip(sc, tmp_path):
    sc.parallelize(["a b", "b é"] * 500, 5).saveAsTextFile(tmp_path / "words", "gzip")
    counts = sc.textFile(f"{tmp_path}/words").flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add, 9)
    counts.saveAsTextFile(tmp_path / "counts")
    assert sorted(os.listdir(tmp_path / "counts")) == ["_SUCCESS", *[f"part-0000{index}" for index in range(9)]]
    assert sorted(sc.textFile(tmp_path / "counts", 4).collect()) == ["('a', 500)", "('b', 1000)", "('é', 500)"]
    with pytest.raises(OutputExists):
        counts.saveAsTextFile(tmp_path / "words")


def test_a_failed_save_leaves_nothing(sc, tmp_path):
    with pytest.raises(ZeroDivisionError):
        sc.parallelize(range(100), 10).map(lambda number: 1 / (number - 95)).saveAsTextFile(tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_a_rank_killed_during_a_save_loses_and_doubles_nothing(make_context, tmp_path):
    def die_once(number):
        if number == 150_000 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    sc = make_context(2)
    sc.parallelize(range(200_000), 4).map(die_once).saveAsTextFile(tmp_path / "out")
    assert sorted(os.listdir(tmp_path)) == ["died", "out"]
    assert sc.textFile(tmp_path / "out").collect() == list(map(str, range(200_000)))


def test_input_errors_reach_the_driver(sc, tmp_path):
    with pytest.raises(PathNotFound, match="missing"):
        sc.textFile(tmp_path / "missing").count()
    (tmp_path / "a").write_bytes(b"fine\ncaf\xe9\n")
    assert sc.textFile(tmp_path, 1).first() == "fine"
    with pytest.raises(InputError, match=r"a, line 2: .*encoding="):
        sc.textFile(tmp_path).count()
    assert sc.textFile(tmp_path, encoding="latin-1").collect() == ["fine", "café"]


@pytest.mark.parametrize(
    ("setting", "text"),
    [({"firesteel_input_strict": "false"}, "\ufffd!"), ({"firesteel_input_encoding": "cp1252"}, "é!")],
)
def test_settings_for_scripts_that_cannot_change(make_context, tmp_path, setting, text):
    (tmp_path / "a").write_bytes(b"\xe9!")
    sc = make_context(0, **setting)
    assert sc.textFile(tmp_path).collect() == sc.wholeTextFiles(tmp_path).values().collect() == [text]


def test_whole_files_and_fixed_records(sc, tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name * 4)
    assert sc.wholeTextFiles(tmp_path).collect() == [(f"file:{tmp_path}/{name}", name * 4) for name in "abc"]
    assert sc.binaryFiles(tmp_path, 3).mapValues(len).values().collect() == [4, 4, 4]
    assert sc.binaryFiles(tmp_path).name() == str(tmp_path)
    assert sc.binaryRecords(tmp_path, 2).collect() == [b"aa", b"aa", b"bb", b"bb", b"cc", b"cc"]


def test_pickle_and_sequence_files(sc, tmp_path):
    sc.parallelize(range(1000), 3).map(lambda number: Point(number, {number})).saveAsPickleFile(tmp_path / "points")
    assert sc.pickleFile(tmp_path / "points", 5).map(lambda point: point.y).collect() == [{n} for n in range(1000)]
    sc.parallelize(PAIRS, 3).saveAsSequenceFile(tmp_path / "pairs", "org.apache.hadoop.io.compress.SnappyCodec")
    assert sc.sequenceFile(tmp_path / "pairs").collect() == PAIRS


def test_hadoop_formats_by_argument(sc, tmp_path):
    pairs = sc.parallelize(PAIRS, 2)
    pairs.saveAsHadoopFile(tmp_path / "text", OLD_API + "TextOutputFormat")
    lines = sc.hadoopFile(tmp_path / "text", OLD_API + "TextInputFormat", LONG, TEXT)
    assert lines.take(2) == [(0, "0\té0"), (6, "1\té1")]
    pairs.saveAsNewAPIHadoopFile(tmp_path / "seq", NEW_OUTPUTS + "SequenceFileOutputFormat", INT, TEXT)
    assert b"IntWritable" in (tmp_path / "seq/part-r-00001").read_bytes()
    assert sc.newAPIHadoopFile(tmp_path / "seq", NEW_INPUTS + "SequenceFileInputFormat", INT, TEXT).collect() == PAIRS


def test_hadoop_formats_by_configuration(make_context, tmp_path):
    sc = make_context(0, spark_hadoop_mapred_output_compress="true")
    pairs = sc.parallelize(PAIRS, 1)
    pairs.saveAsHadoopDataset(
        {"mapred.output.format.class": OLD_API + "TextOutputFormat", "mapred.output.dir": tmp_path / "out"}
    )
    assert sorted(os.listdir(tmp_path / "out")) == ["_SUCCESS", "part-00000.deflate"]
    conf = {"mapreduce.input.fileinputformat.inputdir": tmp_path / "out"}
    assert sc.newAPIHadoopRDD(NEW_INPUTS + "KeyValueTextInputFormat", TEXT, TEXT, conf=conf).first() == ("0", "é0")
    with pytest.raises(ValueError, match=r"must set mapreduce\.job\.outputformat\.class"):
        pairs.saveAsNewAPIHadoopDataset({})


def test_the_hadoop_configuration_reaches_text_files(make_context, tmp_path):
    (tmp_path / "a").write_text("one\ntwo\n\nthree")
    sc = make_context(0)
    sc._jsc.hadoopConfiguration().set("textinputformat.record.delimiter", "\n\n")
    assert sc.textFile(tmp_path).collect() == ["one\ntwo", "three"]


def test_java_classes_are_refused_with_an_alternative(make_context, tmp_path):
    sc = make_context(0)
    with pytest.raises(NeedsJvm, match="with map"):
        sc.sequenceFile(tmp_path, valueConverter="com.example.Converter")
    with pytest.raises(NeedsJvm, match="foreachPartition"):
        sc.parallelize(PAIRS).saveAsNewAPIHadoopDataset({"mapreduce.job.outputformat.class": "com.example.Table"})
