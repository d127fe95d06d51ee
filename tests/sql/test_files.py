import datetime
import os
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import AnalysisException, InputError, NotSupportedYet, OutputError, OutputExists
from firesteel.io import splits
from firesteel.io.stores import LocalStore
from firesteel.sql import functions as F

MOMENT = datetime.datetime(2020, 1, 2, 3, 4, 5, 678000)
ATOMS = {
    "boolean": True, "tinyint": -128, "smallint": 7, "int": 2**31 - 1, "bigint": -(2**63), "float": 1.5,
    "double": 1e-300, "decimal(9,2)": Decimal("-1.25"), "decimal(38,1)": Decimal("9" * 37 + ".5"),
    "string": 'é,"\n.', "date": datetime.date(1582, 10, 15), "timestamp": MOMENT, "timestamp_ntz": MOMENT,
    "interval day to second": datetime.timedelta(1, 2),
}  # fmt: skip
NESTED = {
    "binary": b"\xff\0", "array<struct<a:int,t:timestamp>>": [(1, MOMENT), None], "map<string,array<date>>": {"k": []},
}  # fmt: skip


def rows(frame):
    return [tuple(row) for row in frame.collect()]


def contents(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", ["csv", "json", "orc", "parquet"])
def test_every_type_comes_back(any_spark, tmp_path, format):
    values = ATOMS if format == "csv" else ATOMS | NESTED
    schema = ", ".join(f"c{at} {kind}" for at, kind in enumerate(values))
    frame = any_spark.createDataFrame([tuple(values.values()), (None,) * len(values)], schema)
    frame.write.save(tmp_path / "out", format)
    again = any_spark.read.load(tmp_path / "out", format, schema if format in ("csv", "json") else None)
    assert again.schema == frame.schema and again.collect() == frame.collect() and again.count() == 2


@pytest.mark.parametrize("format", ["orc", "parquet"])
def test_an_empty_table_keeps_its_columns(spark, tmp_path, format):
    spark.range(0, 0, 1, 3).write.save(tmp_path / "out", format)
    again = spark.read.load(tmp_path / "out", format)
    assert again.dtypes == [("id", "bigint")] and again.count() == 0


def test_a_date_that_would_shift_is_refused(spark, tmp_path):
    old = spark.createDataFrame([([datetime.date(1500, 3, 1)],)], "days array<date>")
    old.write.parquet(tmp_path / "new")
    assert spark.read.parquet(tmp_path / "new").collect() == old.collect()
    with pytest.raises(NotImplementedError, match="days has a date before 1582"):
        old.write.orc(tmp_path / "orc")
    pq.write_table(old.toArrow().replace_schema_metadata({"org.apache.spark.version": "2.4.8"}), tmp_path / "old")
    with pytest.raises(NotImplementedError, match="days has a date before 1582"):
        spark.read.parquet(tmp_path / "old").collect()


def test_text(spark, tmp_path):
    spark.createDataFrame([("a",), (None,), ("b",)], "s string").coalesce(1).write.text(tmp_path / "out", "gzip", "|")
    assert rows(spark.read.text(tmp_path / "out", lineSep="|")) == [("a",), ("",), ("b",)]
    assert rows(spark.read.text(tmp_path / "out", True)) == [("a||b|",)]
    with pytest.raises(AnalysisException, match="one string column"):
        spark.range(1).write.text(tmp_path / "other")


def test_other_writers_parquet(spark, tmp_path):
    table = pa.table(
        {"u": pa.array([2**64 - 1], pa.uint64()), "t": [MOMENT], "a.b": pa.array(["x"]).dictionary_encode()}
    )
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    frame = spark.read.parquet(tmp_path)
    assert frame.dtypes == [("u", "decimal(20,0)"), ("t", "timestamp"), ("a.b", "string")]
    assert rows(frame) == [(2**64 - 1, MOMENT.replace(tzinfo=datetime.UTC).astimezone().replace(tzinfo=None), "x")]


def test_files_with_other_schemas(spark, tmp_path):
    pq.write_table(pa.table({"a": pa.array([1], pa.int32()), "s": [{"x": 1}]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"b": ["x"], "s": [{"y": 2, "x": 3}]}), tmp_path / "2.parquet")
    assert rows(spark.read.parquet(tmp_path, mergeSchema=True)) == [(1, (1, None), None), (None, (3, 2), "x")]
    assert rows(spark.read.schema("A decimal(12,2)").parquet(tmp_path)) == [(1,), (None,)]
    with pytest.raises(InputError, match=r"2\.parquet .* column b is string, not int"):
        spark.read.schema("b int").parquet(tmp_path).collect()
    (tmp_path / "3.parquet").write_text("nonsense")
    with pytest.raises(InputError, match=r"3\.parquet as Parquet"):
        spark.read.parquet(tmp_path).collect()


def test_pruning_row_groups_changes_no_result(spark, tmp_path, monkeypatch):
    nan = float("nan")
    table = pa.table({
        "n": pa.array([1, 2, None, None, -5, None, 7, 8], pa.int32()),
        "x": [1.0, nan, -0.0, 0.0, nan, nan, None, 9.0],
        "s": ["a", "é", "b", "b", None, "", "z" * 5000, "zz"],
        "d": pa.array([Decimal(n) for n in (-2, -1, 0, 1, 2, 3, 4, 5)], pa.decimal128(20, 2)),
    })  # fmt: skip
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    monkeypatch.setattr(splits, "MOST_BYTES", 500)
    monkeypatch.setattr(splits, "WORTH_A_TASK", 500)
    frame = spark.read.parquet(tmp_path)
    plain = spark.createDataFrame(frame.collect(), frame.schema)
    assert frame.count() == 8
    for column, values in {
        "n": [-5, 2, 3, 2**40],
        "x": [0.0, 5.0, nan],
        "s": ["", "c", "zz", "é"],
        "d": [-1, 5],
    }.items():
        own = F.col(column)
        tests = [own.isNull(), own.isNotNull(), own.isin(values * 2)]
        for test in tests + [each for value in values for each in (own == value, own < value, F.lit(value) <= own)]:
            assert repr(rows(frame.where(test))) == repr(rows(plain.where(test))), test


def test_partitions(any_spark, tmp_path):
    table = [(1, "../a=b/%41", 2020), (2, None, 2021), (3, "é :", 2020), (4, "../a=b/%41", 2020)]
    any_spark.createDataFrame(table, "n int, k string, year int").write.parquet(
        tmp_path / "out", partitionBy=["K", "year"]
    )
    assert sorted(os.listdir(tmp_path / "out")) == [
        "_SUCCESS",
        "k=..%2Fa%3Db%2F%2541",
        "k=__HIVE_DEFAULT_PARTITION__",
        "k=é %3A",
    ]
    frame = any_spark.read.parquet(tmp_path / "out")
    assert frame.dtypes == [("n", "int"), ("k", "string"), ("year", "int")] and sorted(rows(frame)) == table
    assert rows(any_spark.read.parquet(tmp_path / "out/k=é*")) == [(3, 2020)]
    assert rows(any_spark.read.parquet(tmp_path / "out/k=é*/*", basePath=tmp_path / "out")) == [table[2]]
    pq.write_table(pa.table({"n": ["would be an error, if it were read"]}), next(tmp_path.glob("out/k=é*/*/*")))
    assert rows(any_spark.read.schema("n int, year string").parquet(tmp_path / "out").where("k is null")) == [
        (2, None, "2021")
    ]


def test_finding_files(spark, tmp_path):
    for name in ("a.txt", "b.md", "_c.txt", "d,e/f.txt", "g=1/h.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    found = spark.read.text(tmp_path, recursiveFileLookup=True, pathGlobFilter="*.{txt,log}")
    assert rows(found) == [("a.txt",), ("d,e/f.txt",), ("g=1/h.txt",)]
    assert rows(spark.read.text([tmp_path / "d,e", tmp_path / "*.md"])) == [("d,e/f.txt",), ("b.md",)]
    assert rows(spark.read.text(tmp_path / "a.txt", modifiedBefore="2001-01-01T00:00:00")) == []
    with pytest.raises(InputError, match="CONFLICTING_PARTITION"):
        spark.read.text(tmp_path)
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        spark.read.csv(tmp_path / "missing")
    with pytest.raises(NotSupportedYet, match="avro"):
        spark.read.load(tmp_path, "avro")


def test_modes(any_spark, tmp_path):
    path, read = tmp_path / "out", lambda: sorted(row.id for row in any_spark.read.parquet(tmp_path / "out").collect())
    any_spark.range(2).write.parquet(path, "append")
    any_spark.range(2).write.parquet(path, "append")
    any_spark.range(9).write.parquet(path, "ignore")
    with pytest.raises(OutputExists):
        any_spark.range(9).write.parquet(path)
    assert read() == [0, 0, 1, 1]
    any_spark.read.parquet(path).select((F.col("id") + 1).alias("id")).write.parquet(path, "overwrite")
    assert read() == [1, 1, 2, 2] and os.listdir(tmp_path) == ["out"]


def test_appended_files_are_read_in_order(spark, tmp_path):
    for number in range(6):
        spark.range(number, number + 1, 1, 1).write.json(tmp_path / "out", "append")
    assert rows(spark.read.json(tmp_path / "out")) == [(number,) for number in range(6)]


def test_overwriting_some_partitions_and_limiting_rows(spark, tmp_path):
    def write(numbers, **options):
        frame = spark.createDataFrame([(n, n % 2) for n in numbers], "n int, odd int").coalesce(1)
        frame.write.csv(tmp_path / "out", "overwrite", partitionBy="odd", **options)

    write(range(5), maxRecordsPerFile=2)
    assert sorted(contents(tmp_path / "out").values()) == [b"", b"0\n2\n", b"1\n3\n", b"4\n"]
    write([6], partitionOverwriteMode="dynamic")
    assert sorted(contents(tmp_path / "out").values()) == [b"", b"1\n3\n", b"6\n"]


@pytest.mark.parametrize("mode", ["overwrite", "append"])
@pytest.mark.parametrize("failing_move", [None, 1, 2, 3])
def test_a_failed_save_keeps_the_old_data(spark, tmp_path, monkeypatch, mode, failing_move):
    spark.range(3).write.json(tmp_path / "out")
    before, moves, move = contents(tmp_path), [], LocalStore.move

    def failing(self, targets):
        for source, target in targets.items():
            moves.append(source)
            if len(moves) == (failing_move or 0) + 2 * (mode == "overwrite"):
                raise OSError("no such luck")
            move(self, {source: target})

    monkeypatch.setattr(LocalStore, "move", failing)
    frame = spark.range(0, 9, 1, 3).select(1 / (F.col("id") - (0.5 if failing_move else 8)))
    with pytest.raises(OutputError if failing_move else ArithmeticError):
        frame.write.json(tmp_path / "out", mode)
    assert contents(tmp_path) == before


def test_the_working_directory_is_not_overwritten(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OutputError, match="working directory"):
        spark.range(1).write.csv(".", "overwrite")


def test_input_file_name(any_spark, tmp_path):
    for name in ("k=1/a b.csv", "k=1/c.csv", "k=2/d.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("1\n")
    frame, name = any_spark.read.csv(tmp_path), F.input_file_name()
    urls = [(tmp_path / each).as_uri().replace("%3D", "=") for each in ("k=1/a b.csv", "k=1/c.csv", "k=2/d.csv")]
    assert frame.inputFiles() == urls
    assert rows(frame.select("k").where(~name.endswith("c.csv")).select("k", name)) == [(1, urls[0]), (2, urls[2])]
    assert rows(frame.select("k").union(any_spark.range(1)).select(name)) == [(url,) for url in [*urls, ""]]
    assert rows(frame.groupBy().count().select(name)) == [("",)]
