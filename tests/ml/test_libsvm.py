import pytest

from firesteel.errors import FiresteelError, InputError
from firesteel.ml.linalg import Vectors


def read(spark, path, **options):
    return spark.read.load(str(path), "libsvm", **options)


def test_reading(spark, tmp_path):
    (path := tmp_path / "data").write_text("# a comment\n+1 1:0.5  4:-2e3 \r\n\n-1\n0 2:1")
    assert read(spark, path).schema["features"].metadata == {"numFeatures": 4, "ml_attr": {"num_attrs": 4}}
    assert [f"{label} {features}" for label, features in read(spark, path).collect()] == [
        "1.0 (4,[0,3],[0.5,-2000.0])",
        "-1.0 (4,[],[])",
        "0.0 (4,[1],[1.0])",
    ]
    assert str(read(spark, path, numFeatures=5, vectorType="dense").first()[1]) == "[0.5,0.0,0.0,-2000.0,0.0]"
    path.write_text("# nothing\n")
    assert read(spark, path).collect() == []


def test_writing(any_spark, tmp_path):
    rows = [(1.0, Vectors.dense(0, 1e-9)), (2.0, Vectors.sparse(2, [1], [3])), (3.0, Vectors.sparse(2, [], []))]
    any_spark.createDataFrame(rows).coalesce(1).write.save(str(tmp_path / "out"), "libsvm")
    (part,) = (tmp_path / "out").glob("part*.libsvm")
    assert part.read_text() == "1.0 1:0.0 2:1.0E-9\n2.0 2:3.0\n3.0\n"
    assert read(any_spark, tmp_path / "out").collect() == rows
    with pytest.raises(FiresteelError, match="then a vector"):
        any_spark.range(1).write.save(str(tmp_path / "other"), "libsvm")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x 1:1", "'x' is not a number"),
        ("1 1:1 2", "'2' is not index:value"),
        ("1 qid:1", "'qid:1' is not index:value"),
        ("1 0:1", "'0:1' is out of order"),
        ("1 2:1 2:1", "'2:1' is out of order"),
        ("1 4:1", "'4:1' is beyond numFeatures=3"),
    ],
)
def test_a_bad_line_is_named(spark, tmp_path, line, message):
    (path := tmp_path / "data").write_text(f"1 3:1\n\n0\n{line}\n1 1:1\n")
    with pytest.raises(InputError, match=f"line 4.*{message}"):
        read(spark, path, numFeatures=3).collect()
