import json
from decimal import Decimal

import pytest

from firesteel.errors import AnalysisException, FiresteelError, InputError
from firesteel.sql import SparkSession


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def sql(spark, warehouse):
    spark.conf.set("spark.sql.warehouse.dir", warehouse)
    return lambda text: sorted(map(tuple, spark.sql(text).collect()), key=repr)


def fails(condition):
    return pytest.raises(AnalysisException, match=condition)


def test_a_later_session_finds_tables_and_views(any_spark, warehouse):
    any_spark.conf.set("spark.sql.warehouse.dir", warehouse)
    any_spark.sql("create database shop")
    any_spark.sql("use shop")
    any_spark.sql("create table Sales partitioned by (day) as select id % 2 as day, id from range(4)")
    any_spark.sql("create view odd (n) as select id from sales where day = 1")
    later = SparkSession(any_spark.sparkContext)
    later.range(9).createTempView("sales")
    assert sorted(later.table("SHOP.odd").collect()) == [(1,), (3,)]
    assert later.table("spark_catalog.shop.sales").dtypes == [("id", "bigint"), ("day", "bigint")]
    assert [(t.name, t.tableType) for t in later.catalog.listTables("shop")] == [
        ("odd", "VIEW"),
        ("sales", "MANAGED"),
        ("sales", "TEMPORARY"),
    ]
    assert (warehouse / "shop.db/sales/day=1").is_dir()


def test_queries_and_temporary_views_write_nothing(spark, sql, warehouse):
    sql("create temp view v as select 1 as a")
    sql("create global temp view g as select a + 1 as b from v")
    assert sql("select * from global_temp.g") == [(2,)]
    sql("create or replace temp view v as select 5 as a")
    assert SparkSession(spark.sparkContext).table("global_temp.g").collect() == [(6,)]
    with fails("RECURSIVE_VIEW"):
        sql("create or replace temp view v as select b as a from global_temp.g")
    with fails("ALREADY_EXISTS"):
        spark.range(1).createTempView("V")
    with fails("INVALID_TEMP_OBJ_REFERENCE"):
        sql("create view lasting as select * from v")
    assert sql("show tables") == [("", "v", True)]
    assert [spark.catalog.dropTempView("v"), spark.catalog.dropTempView("v")] == [True, False]
    assert not warehouse.exists()


@pytest.mark.parametrize(
    "storage", ["", "using csv options (header true)", "using json", "stored as orc", "using hive"]
)
def test_insert(sql, storage):
    sql(f"create table t (a int, b decimal(3, 1), s string) {storage}")
    assert sql("select count(*) from t") == [(0,)]
    sql("insert into t values (1, 2, 'x'), (2.9, null, '3')")
    sql("insert into table t (s, a) select 'y', 4")
    sql("with q as (select 'z' as s, 5 as a) insert into t by name select * from q")
    assert sql("table t") == [(1, Decimal(2), "x"), (2, None, "3"), (4, None, "y"), (5, None, "z")]
    sql("from t insert overwrite table t select a + 1, b, s where a > 4")
    assert sql("table t") == [(6, None, "z")]
    sql("truncate table t")
    assert sql("table t") == []


def test_a_failed_insert_changes_nothing(sql):
    sql("create table t as select 1 as a, 'x' as s")
    for rows in [
        "select 1",
        "select 'one', 'x'",
        "(a, a) select 1, 2",
        "(b) select 1",
        "select 1 / id, '' from range(2)",
    ]:
        with pytest.raises(FiresteelError):
            sql(f"insert overwrite t {rows}")
    with pytest.raises(FiresteelError):
        sql("create table u as select 1 / id from range(2)")
    assert sql("table t") == [(1, "x")]
    assert sql("show tables") == [("default", "t", False)]


@pytest.mark.parametrize(("storage", "kept"), [("using parquet", []), ("stored as parquet", [(1, "a/b", 1)])])
def test_partitions(sql, storage, kept):
    sql(f"create table t (n int) {storage} partitioned by (p string, q int)")
    sql("insert into t values (1, 'a/b', 1), (2, '007', 1), (3, '007', null)")
    sql("insert overwrite t partition (p = '007', q = 1) values (4)")
    sql("insert into t partition (p = '007', q) values (5, 2)")
    assert sql("table t") == [(1, "a/b", 1), (3, "007", None), (4, "007", 1), (5, "007", 2)]
    sql("alter table t drop partition (p = '007', q = null)")
    assert sql("show partitions t") == [("p=007/q=1",), ("p=007/q=2",), ("p=a%2Fb/q=1",)]
    sql("truncate table t partition (p = '007')")
    sql("insert overwrite t values (6, 'c', 1)")
    assert sql("table t") == [*kept, (6, "c", 1)]
    with fails("INVALID_PARTITION_SPEC"):
        sql("truncate table t partition (n = 1)")


def test_files_of_external_tables_are_never_deleted(spark, sql, tmp_path):
    spark.range(4).selectExpr("id", "id % 2 as p").write.partitionBy("p").parquet(str(tmp_path / "data"))
    sql(f"create database d location '{tmp_path}'")
    sql(f"create table d.t using parquet location '{tmp_path}/data'")
    assert sql("select sum(id) from d.t where p = 1") == [(4,)]
    with fails("external"):
        sql("truncate table d.t")
    with fails("LOCATION_ALREADY_EXISTS"):
        sql("create table d.data (a int)")
    with fails("LOCATION_ALREADY_EXISTS"):
        sql(f"create table u location '{tmp_path}/data' as select 1 as a")
    with fails("SCHEMA_NOT_EMPTY"):
        sql("drop database d")
    sql("drop database d cascade")
    assert sql(f"select count(*) from parquet.`{tmp_path}/data`") == [(4,)]


def test_rename_and_drop(sql, warehouse):
    sql("create table t as select 1 as a")
    sql("alter table t rename to u")
    sql("alter table u add columns (b string comment 'new')")
    assert sql("table u") == [(1, None)]
    assert sql("describe u") == [("a", "int", None), ("b", "string", "new")]
    with fails("Did you mean"):
        sql("table uu")
    with fails("DROP TABLE"):
        sql("drop view u")
    sql("drop table u")
    sql("drop table if exists u")
    assert [path.name for path in warehouse.iterdir()] == [".catalog"]


@pytest.mark.parametrize("name", ["`../t`", "`/tmp/t`", "`a b`", "`..`.t", "``", "`.catalog`", "`t.db`"])
def test_names_are_never_paths(sql, tmp_path, name):
    with pytest.raises(AnalysisException):
        sql(f"create table {name} as select 1 as a")
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_catalog_file_that_cannot_be_read_is_named(sql, warehouse):
    sql("create table t (a int)")
    path = warehouse / ".catalog/default/t.json"
    for text in (json.dumps(json.loads(path.read_text()) | {"version": 2}), "{", "[]"):
        path.write_text(text)
        with pytest.raises(InputError, match=r"t\.json"):
            sql("table t")


def test_hive_text_and_load_data(sql, tmp_path):
    (source := tmp_path / "people.txt").write_text('name\tage\n"Al\t31\nBo\t\\N\nCy\told\nDi\n')
    sql(r"""
        create table people (name string, age int) partitioned by (year int)
        row format delimited fields terminated by '\t' lines terminated by '\n' stored as textfile
        tblproperties ('skip.header.line.count' = '1')""")
    sql("alter table people add if not exists partition (year = 2020)")
    for manner in ("", "", "overwrite", ""):
        sql(f"load data local inpath '{source}' {manner} into table people partition (year = 2020)")
    assert sql("select distinct name, age from people") == [('"Al', 31), ("Bo", None), ("Cy", None), ("Di", None)]
    assert sql("select year, count(*) from people group by year") == [(2020, 8)]
    storage = "row format delimited fields terminated by ','"
    sql(f"insert overwrite directory '{tmp_path}/out' {storage} select 'a', int(null)")
    assert [path.read_text() for path in (tmp_path / "out").glob("part*")] == ["a,\\N\n"]


def test_save_as_table_and_insert_into(spark, sql):
    frame = spark.createDataFrame([(1, "a")], "n int, s string")
    frame.write.format("json").saveAsTable("t")
    with fails("ALREADY_EXISTS"):
        frame.write.saveAsTable("t")
    frame.write.mode("ignore").saveAsTable("t")
    frame.select("s", "n").write.mode("append").saveAsTable("t")
    frame.selectExpr("2", "'b'").write.insertInto("t")
    assert sql("table t") == [(1, "a"), (1, "a"), (2, "b")]
    spark.table("t").groupBy("s").count().write.mode("overwrite").saveAsTable("t")
    assert sql("table t") == [("a", 2), ("b", 1)]


def test_appending_to_a_path_keeps_its_files(spark, sql, tmp_path):
    for name in ("t", "u"):
        spark.range(2).write.mode("append").saveAsTable(name, path=str(tmp_path / "data"))
    assert sql("select count(*) from t") == [(4,)]


def test_frames_and_caches_see_changes(spark, sql):
    sql("create table t as select 1 as a")
    sql("create temp view v as select sum(a) from t")
    sql("cache table v")
    plain, cached = spark.table("t"), spark.table("t").where("a > 0").cache()
    assert (plain.count(), cached.count(), spark.catalog.isCached("v")) == (1, 1, True)
    sql("insert into t values (2)")
    assert (plain.count(), cached.count(), sql("table v")) == (2, 2, [(3,)])
    sql("drop table t")
    sql("create table t as select 7 as a")
    assert sql("table v") == [(7,)]


def test_show_create_table_makes_the_same_table(spark, sql):
    sql(r"create table t (`a b` array<int> comment 'it\'s', p date) partitioned by (p) comment 'c' tblproperties (k 1)")
    ((text,),), described = sql("show create table t"), sql("describe extended t")
    sql("drop table t")
    sql(text)
    assert sql("describe extended t") == described
    assert [(c.name, c.description, c.isPartition) for c in spark.catalog.listColumns("t")] == [
        ("a b", "it's", False),
        ("p", None, True),
    ]


def test_settings_and_variables(sql):
    assert sql("set hivevar:least = 2") == [("least", "2")]
    assert sql("select id, '${other}' from range(3) where id >= ${hivevar:least}") == [(2, "${other}")]
    assert sql("set fs.s3a.secret.key=hush") == [("fs.s3a.secret.key", "*********(redacted)")]
    sql("reset least")
    assert sql("set least") == [("least", "<undefined>")]
    assert "Physical Plan" in sql("explain extended select 1")[0][0]


def test_write_to(spark, sql):
    writer = spark.sql("select 1 as a, 'x' as b").writeTo("t").using("json").partitionedBy("b")
    for change in writer.append, writer.replace:
        with fails("NOT_FOUND"):
            change()
    writer.create()
    writer.append()
    assert sql("select * from t") == [(1, "x")] * 2
    with fails("ALREADY_EXISTS"):
        writer.create()
    writer.replace()
    spark.sql("select 2, 'y'").write.option("partitionOverwriteMode", "dynamic").insertInto("t", overwrite=True)
    assert sql("select * from t") == [(1, "x"), (2, "y")]


def test_a_clustered_table_holds_rows(sql):
    sql("create table t (a int) clustered by (a) sorted by (a desc) into 4 buckets stored as orc")
    sql("insert into t values (1), (2)")
    assert sql("select * from t") == [(1,), (2,)]


def test_properties_can_be_unset_and_columns_analyzed(sql):
    sql("create table t (a int) tblproperties ('x' = '1', 'y' = '2')")
    sql("alter table t unset tblproperties if exists ('x', 'z')")
    sql("analyze table t compute statistics for columns a")
    assert sql("show tblproperties t") == [("y", "2")]
