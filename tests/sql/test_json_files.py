import datetime
import json
from decimal import Decimal

import pytest

from firesteel.errors import InputError


@pytest.fixture
def read(spark, tmp_path):
    def read(text, **options):
        (tmp_path / "a.json").write_bytes(text.encode())
        return spark.read.json(tmp_path, **options)

    return read


@pytest.mark.parametrize(
    ("text", "options", "schema", "expected"),
    [
        (
            '\ufeff{"b":1,"a":"x\\n"}\r\n\n[{"b":2.5},{}]\n[]',
            {},
            "a:string,b:double",
            [("x\n", 1), (None, 2.5), (None, None)],
        ),
        ('{"a":{"z":null,"y":[]},"e":{}}', {}, "a:struct<y:array<string>,z:string>", [(([], None),)]),
        ('{"a":1.50}\n{"a":{"k": "}"}}\n{"a":true}', {}, "a:string", [("1.50",), ('{"k": "}"}',), ("true",)]),
        ('{"a":""}\n{"a":1,"a":2}', {}, "a:bigint", [(None,), (2,)]),
        ('{"a":[99999999999999999999,1]}', {}, "a:array<decimal(20,0)>", [([10**20 - 1, 1],)]),
        (
            '{"a":1.10,"b":null}',
            {"prefersDecimal": True, "dropFieldIfAllNull": True},
            "a:decimal(3,2)",
            [(Decimal("1.1"),)],
        ),
        ('{"a":[1,false]}', {"primitivesAsString": True}, "a:array<string>", [(["1", "false"],)]),
        ("{'a':'p\"q\\'', \"b\":\"\\ud83d\"}", {}, "a:string,b:string", [("p\"q'", "?")]),
        (
            "{a: 007 /* x */} // y",
            {"allowComments": True, "allowUnquotedFieldNames": True, "allowNumericLeadingZeros": True},
            "a:bigint",
            [(7,)],
        ),
        ('[\n {"a": 1},\n {"a": 2}\n]\n', {"multiLine": True}, "a:bigint", [(1,), (2,)]),
        (
            '{"a":1}\n5\n{"a":',
            {"mode": "PERMISSIVE"},
            "_corrupt_record:string,a:bigint",
            [(None, 1), ("5", None), ('{"a":', None)],
        ),
        ('{"a":1}\n{"a":"x"}\n{', {"mode": "DROPMALFORMED", "schema": "a int"}, "a:int", [(1,)]),
        (
            '{"a":[1,"x"],"b":{"c":"x","d":1}}',
            {"mode": "PERMISSIVE", "schema": "a array<int>, b struct<c:int,d:int>"},
            "a:array<int>,b:struct<c:int,d:int>",
            [(None, (None, 1))],
        ),
        (
            '{"a":{"k":"-Infinity"},"b":"YQ==","c":"2020-01-02","z":1}',
            {"schema": "a map<string,double>, b binary, c date"},
            "a:map<string,double>,b:binary,c:date",
            [({"k": -float("inf")}, b"a", datetime.date(2020, 1, 2))],
        ),
    ],
)
def test_documents(read, text, options, schema, expected):
    frame = read(text, **options)
    assert frame.schema.simpleString() == f"struct<{schema}>"
    assert [tuple(row) for row in frame.collect()] == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"a":1}\n\n{"a":x}\n', {}, r"a.json, line 3: .* is not JSON \(Expecting value at column 6\).*mode="),
        ('{\n "a": 1\n}\n', {}, "line 1: .*pass multiLine=True"),
        ('{"a":1}\n{"a":2}\n', {"multiLine": True}, "line 2: .*leave out multiLine"),
        ('{"a":1} {"a":2}\n', {}, "Extra data"),
        ("[1]\n", {}, "not a JSON object"),
        ('{"a":1}\n{"a":1.5}\n', {"schema": "a int"}, "line 2: '1.5' in column a is not of type int"),
        ('{"a":"2/1/20"}\n', {"schema": "a date"}, "dateFormat="),
        ('{"a":' * 100_000 + "1" + "}" * 100_000, {}, "nested more than 64 deep"),
        (json.dumps(dict.fromkeys(map(str, range(10_001)))), {}, "more than 10,000 different keys"),
    ],
    ids=range(9),
)
def test_errors_name_the_place_and_the_cure(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options).collect()


def test_what_is_written_is_json(spark, tmp_path):
    table = [('"\\\n\x01é', float("nan"), [1, None], {2: None}, (None, 1)), (None, 1e10, None, {}, (None, None))]
    frame = spark.createDataFrame(table, "s string, d double, a array<int>, m map<int,int>, r struct<x:int,y:int>")
    frame.write.json(tmp_path / "out")
    assert "".join(path.read_text() for path in sorted(tmp_path.glob("out/*.json"))).splitlines() == [
        '{"s":"\\"\\\\\\n\\u0001é","d":"NaN","a":[1,null],"m":{"2":null},"r":{"y":1}}',
        '{"d":1.0E10,"m":{},"r":{}}',
    ]


def test_an_rdd_of_documents(any_spark):
    texts = any_spark.sparkContext.parallelize(['{"a":1}', '{"b":\n"x"}', {"a": 2}], 4)
    assert [tuple(row) for row in any_spark.read.json(texts).collect()] == [(1, None), (None, "x"), (2, None)]
