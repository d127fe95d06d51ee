import csv
import datetime
import gzip
import io
import random
from decimal import Decimal

import pytest

from firesteel.errors import AnalysisException, IllegalArgumentException, InputError, NotSupportedYet
from firesteel.io import line_reader, splits
from firesteel.sql.formats import csv_files


@pytest.fixture
def read(spark, tmp_path):
    def read(*contents, **options):
        for number, content in enumerate(contents):
            (tmp_path / f"{number}.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return spark.read.csv(tmp_path, **options)

    return read


def cut_into(monkeypatch, size):
    monkeypatch.setattr(splits, "MOST_BYTES", size)
    monkeypatch.setattr(splits, "WORTH_A_TASK", size)


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('a,"b,c",\n', {}, [("a", "b,c", None)]),
        ('"p""q","x\r\n\ny"\r\n"",z', {}, [('p"q', "x\r\n\ny"), (None, "z")]),
        (
            '"p\\"q",1\n"a\\"",2\n"5\\", 6",3\n"C:\\",4\n',
            {},
            [('p"q', "1"), ('a"', "2"), ('5", 6', "3"), ("C:\\", "4")],
        ),
        ('"\\"a, b",0\n"a\\"\nb",1\n', {}, [('"a, b', "0"), ('a"\nb', "1")]),
        ('x,"a\n\\""\nx,"b"\n', {}, [("x", 'a\n"'), ("x", "b")]),
        ('"a\\\\b","c\\d"\n', {"escape": "\\"}, [("a\\b", "c\\d")]),
        ('5" disk,"p"q,"a" \n', {}, [('5" disk', '"p"q', "a")]),
        ('"a,b\n', {"quote": ""}, [('"a', "b")]),
        ("'a,b',c\n", {"quote": "'"}, [("a,b", "c")]),
        ("\ufeff\n# x\n1,2\r  \r\n3\n4,5,,\n", {"comment": "#"}, [("1", "2"), ("3", None), ("4", "5")]),
        ("a::b:c::\n", {"sep": "::"}, [("a", "b:c", None)]),
        ("a\t\tb\n", {"sep": "\\t"}, [("a", None, "b")]),
        (' a , "b,c"\n', {"ignoreLeadingWhiteSpace": True, "ignoreTrailingWhiteSpace": True}, [("a", "b,c")]),
        ('NA,"NA","",\n', {"nullValue": "NA"}, [(None, None, "", None)]),
        ('"",\n', {"emptyValue": "-"}, [("-", None)]),
        ("é,b\n".encode("utf-16"), {"encoding": "UTF-16"}, [("é", "b")]),
        ("Title\n\na,b\n1,2\n", {"header": True, "skipRows": 2}, [("1", "2")]),
        ('"a\nb"\n"c\nd",e\n', {"multiLine": True, "schema": "x string, y string"}, [("a\nb", None), ("c\nd", "e")]),
        ('"a\nb"\n', {"multiLine": False, "mode": "PERMISSIVE"}, [("a",), ('b"',)]),
        ("b,c,a\n1,2,3\n", {"header": True, "schema": "a int, B int"}, [(3, 1)]),
        ("b,a\n1,2\n", {"header": True, "schema": "a int, b int", "enforceSchema": True}, [(1, 2)]),
        (
            '"1,000.5", 1, ,x\n',
            {"schema": "a decimal(8,2), b int, c int, d binary"},
            [(Decimal("1000.5"), 1, None, b"x")],
        ),
        ("?,+oo\n", {"schema": "a string, b float", "positiveInf": "+oo"}, [("?", float("inf"))]),
        ("02/01/2020\n", {"schema": "a date", "dateFormat": "dd/MM/yyyy"}, [(datetime.date(2020, 1, 2),)]),
        ("1,2,3\n4\nx,5\n6,7\n", {"schema": "a int, b int", "mode": "DROPMALFORMED"}, [(6, 7)]),
        ("1,2,3\nx,5\n", {"schema": "a int, b int", "mode": "permissive"}, [(1, 2), (None, 5)]),
        ("1,2\nx\n", {"schema": "a int, _corrupt_record string, b int"}, [(1, None, 2), (None, "x", None)]),
        (
            '"a,1\nb,2\n"c",3\n',
            {"schema": "a string, b int", "mode": "PERMISSIVE"},
            [("a,1", None), ("b", 2), ("c", 3)],
        ),
        ("", {"header": True, "inferSchema": True}, []),
    ],
)
def test_spellings(read, text, options, expected):
    assert rows(read(text, **options)) == expected


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ("1|+4|007||-2147483648", "int"),
        ("1|2147483648", "bigint"),
        ("1|-99999999999999999999", "decimal(20,0)"),
        ("99999999999999999999|1.5", "double"),
        ("1| 2", "double"),
        ("1e3|NaN|-Inf|.5", "double"),
        ("true|FALSE", "boolean"),
        ("1|true", "string"),
        ("t|f", "string"),
        ("2020-01-01", "date"),
        ("2020-01-01|2020-01-01 01:02:03.5|2020-01-01T01:02:03Z", "timestamp"),
        ("2020|2020-01-01", "string"),
        ("2020-13-01", "string"),
        ("12:30:00", "string"),
        ("|", "string"),
    ],
)
def test_inferred_types_do_not_depend_on_where_batches_end(read, monkeypatch, values, kind):
    text = "".join(f"{value},x\n" * 20 for value in values.split("|"))
    assert read(text, inferSchema=True).dtypes[0][1] == kind
    monkeypatch.setattr(line_reader, "BLOCK", 16)
    monkeypatch.setattr(line_reader, "_free_blocks", [])
    assert read(text, inferSchema=True).dtypes[0][1] == kind


def test_headers(read):
    assert read("a,,a,A, b\n", header=True).columns == ["a0", "_c1", "a2", "A3", " b"]
    frame = read("a,b\n1,x\n", "\ufeffB,a\r\ny,2", "a,b\n", header=True, inferSchema=True)
    assert rows(frame) == [(1, "x"), (2, "y")] and rows(frame.select("b")) == [("x",), ("y",)] and frame.count() == 2


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (["a,b\n\n1,2\n3,4,5\n"], {"header": True}, r"0.csv, line 4: .* has 3 fields, not 2.*mode="),
        (["1\n", '"2"\nx\n'], {"schema": "n int"}, r"1.csv, line 2: 'x' in column n is not of type int.*nullValue='x'"),
        (["43831\n"], {"schema": "d date"}, "dateFormat="),
        (["n\n1\n"], {"schema": "n int"}, "pass header=True"),
        (['"a\nb",01/02/2020\n'], {"schema": "s string, d date"}, "line 1: .*dateFormat="),
        (['a,b\n"c,d\ne,f\n'], {}, "line 2: a quoted field is not closed"),
        (["1,2\n3\n"], {"mode": "FAILFAST"}, "line 2: .* has 1 fields, not 2"),
        (["a;b\n1,5;2\n"], {"header": True}, "line 1: .*Pass sep=';'"),
        (["a\tb\n1\t2\n"], {}, r"Pass sep='\\t'"),
        (["Sales\n\na,b\n1,2\n"], {"header": True}, "'Sales' seems to be a title.*skipRows=2"),
        (["Sales,,\na,b,c\n1,2,3\n"], {"header": True}, "skipRows=1"),
        (["a,b\n1,2\n", "a,c\n3,4\n"], {"header": True}, "1.csv, line 1: the header has the columns"),
        ([b"a\n\xe9\n"], {}, "line 2: .*encoding="),
    ],
)
def test_errors_name_the_place_and_the_cure(read, contents, options, message):
    with pytest.raises(InputError, match=message):
        read(*contents, **options).collect()


def test_leniency_as_a_setting(make_session, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"a;b\n\xe9,2\n")
    spark = make_session(0, **{"firesteel.input.strict": "false"})
    assert rows(spark.read.csv(tmp_path, header=True)) == [("\ufffd",)]


def test_options_are_checked(read):
    with pytest.raises(IllegalArgumentException, match=r"'inferShema' is not an option .* inferSchema"):
        read("a\n", inferShema=True)
    with pytest.raises(IllegalArgumentException, match="header must be one of true, false"):
        read("a\n", header="yes")
    with pytest.raises(NotSupportedYet, match="locale"):
        read("a\n", locale="de-DE")
    with pytest.raises(AnalysisException, match="can't hold the column `a`"):
        read("a\n", schema="a array<int>")


def random_table(seed, count):
    chance = random.Random(seed)
    pieces = ["a", "é", "word", ",", '"', "\n", "\r\n", "\n\n", "7,x,y\n"]
    return [
        (number, *["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in "ab"]) for number in range(count)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_quoted_line_breaks_across_blocks_and_splits(read, monkeypatch, seed):
    table, text = random_table(seed, 400), io.StringIO()
    csv.writer(text, lineterminator=["\n", "\r\n"][seed % 2]).writerows([("n", "a", "b"), *table])
    monkeypatch.setattr(line_reader, "BLOCK", 64 << seed)
    monkeypatch.setattr(line_reader, "_free_blocks", [])
    monkeypatch.setattr(csv_files, "BATCH_VALUES", 10**seed)
    cut_into(monkeypatch, 300)
    frame = read(text.getvalue(), text.getvalue(), header=True, inferSchema=True)
    assert frame.rdd.getNumPartitions() > 50 and rows(frame) == table * 2


def test_a_field_that_looks_like_records_is_never_cut(read, monkeypatch):
    cut_into(monkeypatch, 100_000)
    inner = "1,2\n" * 60_000
    with pytest.raises(InputError, match="multiLine=True"):
        read(f'a,"{inner}"\nb,c\n').collect()
    assert rows(read(f'a,"{inner}"\nb,c\n', multiLine=True)) == [("a", inner), ("b", "c")]


def test_an_error_far_into_a_file_has_its_line(read, monkeypatch):
    cut_into(monkeypatch, 1000)
    frame = read('"a\nb",1\n' * 1000 + "c,x\n", schema="s string, n int")
    assert len(frame.take(10)) == 10
    with pytest.raises(InputError, match="line 2001: 'x'"):
        frame.collect()


def test_what_is_written_is_rfc_4180(any_spark, tmp_path):
    table = random_table(9, 200)
    frame = any_spark.createDataFrame(table, "n int, a string, b string")
    options = {"ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
    frame.write.csv(tmp_path / "out", header=True, compression="gzip", **options)
    written = [
        list(csv.reader(io.StringIO(gzip.decompress(path.read_bytes()).decode(), newline="")))
        for path in sorted(tmp_path.glob("out/*.csv.gz"))
    ]
    assert all(records[0] == ["n", "a", "b"] for records in written)
    assert [(int(n), a, b) for records in written for n, a, b in records[1:]] == table
    assert rows(any_spark.read.csv(tmp_path / "out", header=True, inferSchema=True)) == table


@pytest.mark.parametrize(
    ("row", "options", "expected"),
    [
        ((" a ", "", None, 'p"q'), {}, 'a,"",,"p""q"\n'),
        (('p"\\', None), {"escape": "\\", "nullValue": "NA", "lineSep": "\r\n"}, '"p\\"\\\\",NA\r\n'),
        (("a", "b;c"), {"sep": ";", "quoteAll": True}, '"a";"b;c"\n'),
        ((None,), {}, '""\n'),
        (("é",), {"encoding": "latin-1"}, "é\n"),
    ],
)
def test_writing_options(spark, tmp_path, row, options, expected):
    spark.createDataFrame([row], ", ".join(f"c{at} string" for at in range(len(row)))).write.csv(
        tmp_path / "out", **options
    )
    assert b"".join(path.read_bytes() for path in tmp_path.glob("out/*.csv")) == expected.encode("latin-1")


def test_an_rdd_of_records(any_spark):
    lines = any_spark.sparkContext.parallelize(["", "a,b", "1,x", '2,"y,z"'], 3)
    assert rows(any_spark.read.csv(lines, header=True, inferSchema=True)) == [(1, "x"), (2, "y,z")]
