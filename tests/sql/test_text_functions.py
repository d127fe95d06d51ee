import base64
import hashlib
import hmac
import random
import re
import zlib
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from firesteel._ext import hashes
from firesteel.errors import FiresteelError, NotSupportedYet, PySparkException
from firesteel.sql import Row
from firesteel.sql import functions as F
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.runtime.text import cells

CASES = [line for line in Path(__file__).with_name("text_functions.txt").read_text().splitlines() if " => " in line]
TYPES = {str: "string", bytes: "binary", int: "int"}


def values(frame, column):
    return [value.asDict(True) if isinstance(value, Row) else value for (value,) in frame.select(column).collect()]


@pytest.mark.parametrize("case", CASES)
def test_gives_what_spark_gives(spark, case):
    call, expected = case.split(" => ")
    name, arguments = call[:-1].split("(", 1)
    first, *others = eval(f"[{arguments}]")
    frame = spark.createDataFrame([(first,)] * 2, f"v {TYPES.get(type(first), 'double')}")
    for subject in [F.lit(first)] if name.startswith("schema_of") else [F.lit(first), F.col("v")]:
        column = F.call_function(name, subject, *map(F.lit, others))
        if expected == "ERROR":
            with pytest.raises(PySparkException):
                values(frame, column)
        else:
            assert values(frame, column) == [eval(expected, {"Decimal": Decimal, "Row": Row})] * 2


def test_like_agrees_with_a_regular_expression(spark):
    chance = random.Random(1)
    rows = [
        ("".join(chance.choices("abñ", k=chance.choice([0, 1, 3, 6, 70]))), "".join(chance.choices("abñ%%_", k=size)))
        for size in range(7)
        for _ in range(500)
    ]
    expected = [bool(re.fullmatch(pattern.replace("%", ".*").replace("_", "."), text)) for text, pattern in rows]
    assert values(spark.createDataFrame(rows, "text string, pattern string"), F.like("text", "pattern")) == expected


def test_fixed_point_formats_agree_with_python(spark):
    chance = random.Random(2)
    numbers = [round(chance.uniform(-1, 1) * 10 ** chance.randrange(12), chance.randrange(5)) for _ in range(2000)]
    frame = spark.createDataFrame([(number,) for number in numbers], "x double")
    assert values(frame, F.format_number("x", 2)) == [f"{number:,.2f}" for number in numbers]
    half_up = [str(Decimal(repr(number)).quantize(Decimal("0.01"), "ROUND_HALF_UP")) for number in numbers]
    assert values(frame, F.format_string("%.2f", "x")) == half_up


def test_nulls_and_arguments_that_vary(any_spark):
    rows = [("a,b", ",", 2), (None, ",", 1), ("ñ b", " ", None), ("a", None, 1)]
    frame = any_spark.createDataFrame(rows, "s string, d string, n int")
    parts = F.split("s", F.col("d"))
    results = frame.select(
        F.split_part("s", "d", "n"),
        F.regexp_replace("s", F.col("d"), "<$0>"),
        F.concat_ws("/", parts, "n"),
        F.format_string("%s:%03d", "d", "n"),
        F.upper("s").like("_,B"),
        F.hash(parts) == F.hash(F.get(parts, 0), F.get(parts, 1)),
    )
    assert list(map(tuple, results.collect())) == [
        ("b", "a<,>b", "a/b/2", ",:002", True, True),
        (None, None, "1", ",:001", None, True),
        (None, "ñ< >b", "ñ/b", " :null", False, True),
        (None, None, "1", "null:001", False, True),
    ]


def test_a_hash_of_nested_values_is_that_of_their_leaves(spark):
    frame = spark.createDataFrame([([(1, ["a", None]), None, (2, ["b"])],)], "v array<struct<i:int,s:array<string>>>")
    assert values(frame, F.xxhash64("v") == F.xxhash64(*map(F.lit, [1, "a", 2, "b"]))) == [True]


def test_standard_murmur3_has_the_published_values():
    states = np.zeros(2, np.int64)
    texts = texts_of(["hello", "The quick brown fox jumps over the lazy dog"])
    hashes.mix_texts(hashes.Algorithm.STANDARD_MURMUR3, states, np.arange(2), cells(texts))
    assert states.tolist() == [0x248BFA47, 0x2E4FF723]


def test_digests_and_encodings_agree_with_python_at_every_length(any_spark):
    octets = [random.Random(size).randbytes(size) for size in [*range(1, 270), 1024, 1025]]
    frame = any_spark.createDataFrame([(each,) for each in octets], "v binary")
    models = {
        "md5(v)": lambda v: hashlib.md5(v).hexdigest(),
        "sha1(v)": lambda v: hashlib.sha1(v).hexdigest(),
        **{f"sha2(v, {n})": lambda v, n=n: hashlib.new(f"sha{n}", v).hexdigest() for n in (224, 256, 384, 512)},
        "hmac(v, v, 'SHA-512')": lambda v: hmac.digest(v, v, "sha512"),
        "crc32(v)": zlib.crc32,
        "base64(v)": lambda v: "\r\n".join(base64.encodebytes(v).decode().split()),
        "to_base32(v)": lambda v: base64.b32encode(v).decode(),
        "unbase64(base64(from_base32(to_base32(unhex(hex(v))))))": bytes,
        "string(v)": lambda v: v.decode(errors="replace"),
    }
    assert frame.selectExpr(*models).collect() == [tuple(model(v) for model in models.values()) for v in octets]


def test_levenshtein_is_the_same_for_any_alphabet(spark):
    """Short ASCII text has a way of its own."""
    chance = random.Random(3)
    rows = [["".join(chance.choices("abc", k=chance.choice([0, 1, 5, 63, 64, 65]))) for _ in "xy"] for _ in range(300)]
    frame = spark.createDataFrame(rows, "x string, y string")
    accented = [F.translate(name, "abc", "äßç") for name in "xy"]
    assert values(frame, F.levenshtein("x", "y")) == values(frame, F.levenshtein(*accented))


def test_column_names(spark):
    frame = spark.createDataFrame([], "s string")
    columns = [F.trim("s", "s"), F.col("s").like("a%"), F.rlike("s", "s"), F.split("s", ","), F.substr("s", F.lit(2))]
    assert frame.select(columns).columns == [
        "TRIM(BOTH s FROM s)",
        "s LIKE a%",
        "RLIKE(s, s)",
        "split(s, ,, -1)",
        "substr(s, 2, 2147483647)",
    ]


@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("rlike", ["a", r"\p{IsGreek}"], "IsGreek"),
        ("rlike", ["a", "(?<=a{1,2})b"], "looks behind"),
        ("format_string", ["%tY", 1], "%t"),
        ("format_number", [1, "0.0E0"], "0.0E0"),
        ("xpath", ["<a/>", "a[b > 1]"], "b > 1"),
    ],
)
def test_what_is_not_supported_is_named(spark, name, arguments, named):
    with pytest.raises(NotSupportedYet, match=named):
        values(spark.range(1), F.call_function(name, *map(F.lit, arguments)))


def test_a_string_past_the_limit_is_refused(spark):
    with pytest.raises(PySparkException, match="2 GB"):
        values(spark.range(1), F.repeat(F.lit("ab"), 2**31 - 1))


def test_json_nested_past_the_limit_is_refused(spark):
    with pytest.raises(PySparkException, match="64 deep"):
        values(spark.range(1), F.json_array_length(F.lit("[" * 65 + "]" * 65)))


def test_json_and_csv_go_there_and_back_with_options(any_spark):
    schema, options = "n int, s string, d date", {"dateFormat": "dd/MM/yyyy"}
    frame = any_spark.createDataFrame([(1, 'a,"ñ"', date(2031, 5, 6)), (None, "b", None)], schema)
    as_json, as_csv = F.to_json(F.struct("*"), options), F.to_csv(F.struct("*"), options)
    assert values(frame, as_json) == ['{"n":1,"s":"a,\\"ñ\\"","d":"06/05/2031"}', '{"s":"b"}']
    rows = [row.asDict() for row in frame.collect()]
    assert values(frame, F.from_json(as_json, frame.schema, options)) == rows
    assert values(frame, F.from_csv(as_csv, schema, options)) == rows
    assert frame.select(F.json_tuple(as_json, "s", "n")).collect() == [('a,"ñ"', "1"), ("b", None)]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mode": "FAILFAST"}, "MALFORMED"), ({"mode": "DROPMALFORMED"}, "can't drop"), ({"moed": "x"}, "mean mode")],
)
def test_from_json_checks_its_options(spark, options, message):
    with pytest.raises(FiresteelError, match=message):
        values(spark.range(1), F.from_json(F.lit('{"n": "x"}'), "n int", options))


def test_seeded_uuids_and_strings_are_those_of_spark(spark):
    rows = spark.range(0, 4, 1, 2).select(F.uuid(-7), F.randstr(6, 3)).collect()
    assert rows[1:3] == [
        ("66146566-7af5-4f54-9bb0-28a16bff9c2f", "H4cmmM"),
        ("5c5fd112-4ac3-41e5-b44b-4602902e8f1e", "5H0AsI"),
    ]
