"""Our decoder of Parquet's pages against Arrow's, and queries on columns that are still coded."""

import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import FiresteelError, InputError
from firesteel.sql import functions as F
from firesteel.sql.formats import parquet_reader

VALUES = {
    "i8": (pa.int8(), lambda n: n % 256 - 128),
    "i32": (pa.int32(), lambda n: n - 7),
    "i64": (pa.int64(), lambda n: -n << 40),
    "f32": (pa.float32(), lambda n: n / 4),
    "f64": (pa.float64(), lambda n: n / 3),
    "day": (pa.date32(), lambda n: n),
    "ms": (pa.timestamp("ms"), lambda n: n),
    "ns": (pa.timestamp("ns"), lambda n: n * 1000),
    "short": (pa.decimal128(7, 2), lambda n: Decimal(50 - n) / 100),
    "long": (pa.decimal128(25, 0), lambda n: Decimal(3 - n)),
    "wide": (pa.decimal128(38, 0), lambda n: Decimal(-n << 70)),
    "text": (pa.string(), lambda n: "é" * (n % 9) + str(n) * (n > 0)),
    "raw": (pa.binary(), lambda n: b"\xff" * (n % 5)),
    "flag": (pa.bool_(), lambda n: n % 2 == 0),
    "list": (pa.list_(pa.int64()), lambda n: [n] * (n % 3)),
}
LAYOUTS = [
    {},
    {"compression": "none", "data_page_version": "2.0", "store_decimal_as_integer": True},
    {"compression": "zstd", "data_page_version": "2.0", "dictionary_pagesize_limit": 300},
    {"compression": "gzip", "use_dictionary": False, "version": "1.0", "allow_truncated_timestamps": True},
    {"compression": "lz4"},
    {"use_dictionary": False, "column_encoding": {"i64": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY"}},
]


def table_of(rows, distinct, nulls):
    """The first rows have no null, and the next nothing else."""
    rng = random.Random(rows)
    picks = [rng.randrange(distinct) for _ in range(rows)]
    picks[200:] = [None if at < 200 * bool(nulls) or rng.random() < nulls else n for at, n in enumerate(picks[200:])]
    arrays = [pa.array([None if n is None else make(n) for n in picks], kind) for kind, make in VALUES.values()]
    return pa.table(arrays, pa.schema([(name, kind, nulls > 0) for name, (kind, _) in VALUES.items()]))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("distinct", "nulls"), [(1, 0), (20, 0.3), (5000, 0), (5000, 0.1)])
def test_pages_are_decoded_as_arrow_does(spark, tmp_path, monkeypatch, layout, distinct, nulls):
    path = tmp_path / "a.parquet"
    pq.write_table(table_of(900, distinct, nulls), path, 700, data_page_size=50, write_batch_size=64, **layout)
    monkeypatch.setattr(parquet_reader, "_MOST_ROWS", 300)
    assert spark.read.parquet(path).collect() == spark.createDataFrame(pq.read_table(path)).collect()


@pytest.mark.parametrize("nulls", [0, 0.2])
def test_queries_on_codes(any_spark, tmp_path, nulls):
    pq.write_table(table := table_of(9000, 20, nulls), tmp_path / "a.parquet", 5000)
    for query in [
        "select upper(text), i32 + 1, short * 2, coalesce(text, '?'), nullif(i8, -120), split(text, 'é') from {t}",
        "select text, raw, count(*), count_if(f64 > 2 or i32 in (1, 2, 3, 4, 5)) from {t} group by 1, 2",
        "select 100 div i32, repeat('a', if(i32 < 0, 2000000000, i32)) from {t} where i32 > 0 and text like 'é%'",
        "select text, count(*), max(i64) from {t} join (select distinct text from {t} where i32 < 3) using (text) "
        "group by 1",
    ]:
        frames = any_spark.read.parquet(tmp_path), any_spark.createDataFrame(table)
        ours, plain = (sorted(map(repr, any_spark.sql(query, t=frame).collect())) for frame in frames)
        assert ours == plain, query
    with pytest.raises(FiresteelError, match="DIVIDE_BY_ZERO"):
        frames[0].select(1 / F.col("i32")).collect()


@pytest.mark.parametrize("layout", LAYOUTS[:3])
def test_damaged_pages_are_refused(spark, tmp_path, layout):
    """Without checksums, damage to a value itself can't be noticed."""
    path, rng, refused = tmp_path / "a.parquet", random.Random(1), 0
    pq.write_table(table_of(500, 30, 0.2).select(["i32", "long", "raw"]), path, **layout)
    whole, frame = path.read_bytes(), spark.read.parquet(path)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[rng.randrange(4, len(whole) - 8 - pq.read_metadata(path).serialized_size)] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            assert len(frame.collect()) == 500
        except InputError:
            refused += 1
    assert refused > 5


@pytest.mark.parametrize("layout", [LAYOUTS[2], LAYOUTS[5]])
def test_batches_that_a_filter_empties_are_passed_over(spark, tmp_path, monkeypatch, layout):
    table = table_of(3000, 5000, 0.1).drop(["flag", "list"])
    pq.write_table(table, tmp_path / "a.parquet", data_page_size=500, write_batch_size=64, **layout)
    monkeypatch.setattr(parquet_reader, "_MOST_ROWS", 100)
    frame = spark.read.parquet(tmp_path)
    expected = [row for row in frame.collect() if row.i32 is not None and row.i32 % 400 == 5]
    assert expected and frame.where("i32 % 400 = 5").collect() == expected
    assert frame.cache().where("i32 % 400 = 5").collect() == expected and not frame.where("i32 = 1e9").take(1)
    frame.unpersist()


def test_wide_decimals_with_nulls_sort(spark, tmp_path):
    wide = pa.array([Decimal(20), Decimal(1), None] * 100, pa.decimal128(38, 18))
    pq.write_table(pa.table({"w": wide}), tmp_path / "a.parquet")
    assert [w for (w,) in spark.read.parquet(tmp_path).orderBy("w").collect()[::100]] == [None, 1, 20]


@pytest.mark.parametrize("nests", [False, True])
@pytest.mark.parametrize("layout", [{}, {"use_dictionary": False}, {"compression": "lz4"}])
def test_text_that_is_not_utf8_is_refused_unless_read_as_binary(spark, tmp_path, layout, nests):
    raw = [b"ok", None, b"caf\xe9", b"x" * 200]
    texts = pa.array(raw).view(pa.string())
    pq.write_table(
        pa.table({"s": pa.ListArray.from_arrays([0, 4], texts) if nests else texts}), tmp_path / "a", **layout
    )
    with pytest.raises(InputError, match="column s has text that is not UTF-8"):
        spark.read.parquet(tmp_path).collect()
    found = [s for (s,) in spark.read.schema("s array<binary>" if nests else "s binary").parquet(tmp_path).collect()]
    assert found == ([raw] if nests else raw)
