"""What holds for every learner, and for pipelines and users' own stages."""

import json
import math

import pytest

from firesteel import keyword_only
from firesteel.errors import IllegalArgumentException, InputError, OutputExists
from firesteel.ml import Estimator, Pipeline, PipelineModel, Predictor, Transformer, classification, regression
from firesteel.ml.classification import LinearSVC, LogisticRegression, OneVsRest
from firesteel.ml.evaluation import BinaryClassificationEvaluator, RegressionEvaluator
from firesteel.ml.functions import array_to_vector, vector_to_array
from firesteel.ml.linalg import Matrices, Vectors, VectorUDT
from firesteel.ml.param.shared import HasInputCol, Param, Params, TypeConverters
from firesteel.ml.regression import LinearRegression
from firesteel.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder, TrainValidationSplit
from firesteel.ml.util import DefaultParamsReadable, DefaultParamsWritable, Saved
from firesteel.sql.types import StructType

LEARNERS = [
    each
    for module in (classification, regression)
    for each in vars(module).values()
    if isinstance(each, type) and issubclass(each, Predictor) and issubclass(each, Saved)
]
ROWS = [(Vectors.dense(n % 7, n % 3), float(n % 7 + n % 2 > 3), 1.0) for n in range(30)]
ROWS += [(Vectors.sparse(2, {1: 1}), 0.0, 2.0)]
SCHEMA = StructType().add("features", VectorUDT()).add("label", "double").add("weight", "double")


@pytest.fixture(params=LEARNERS, ids=lambda kind: kind.__name__)
def learner(request):
    learner = request.param(classifier=LinearSVC(maxIter=2)) if request.param is OneVsRest else request.param()
    return learner.setParams(
        weightCol="weight", **{name: 2 for name in ("maxIter", "numTrees") if learner.hasParam(name)}
    )


class Doubler(Transformer, HasInputCol, DefaultParamsReadable, DefaultParamsWritable):
    factor = Param(Params._dummy(), "factor", "by how much", TypeConverters.toFloat)

    @keyword_only
    def __init__(self, inputCol=None, factor=2):
        super().__init__()
        self._setDefault(factor=2)._set(**self._input_kwargs)

    def _transform(self, dataset):
        return dataset.withColumn(self.getInputCol(), dataset[self.getInputCol()] * self.getOrDefault(self.factor))


def test_parameters(learner):
    assert isinstance(learner, Estimator)
    for param in learner.params:
        name = param.name[0].upper() + param.name[1:]
        assert callable(getattr(learner, f"set{name}")) and param.name in learner.explainParams()
        assert not learner.isDefined(param) or getattr(learner, f"get{name}")() == learner.getOrDefault(param)
    copied = learner.copy({learner.labelCol: "other"})
    assert (copied.uid, copied.getLabelCol(), learner.getLabelCol()) == (learner.uid, "other", "label")
    for wrong in {"labelCol": 1}, {"unknown": 1}:
        with pytest.raises(TypeError, match=next(iter(wrong))):
            type(learner)(**wrong)


def test_a_loaded_model_predicts_the_same(spark, learner, tmp_path):
    data = spark.createDataFrame(ROWS, SCHEMA)
    learner.save(tmp_path / "learner")
    model = type(learner).load(tmp_path / "learner").fit(data, {learner.predictionCol: "guess"})
    model.save(tmp_path / "model")
    loaded, rows = type(model).load(tmp_path / "model"), model.transform(data).collect()
    assert loaded.uid == learner.uid and loaded.transform(data).collect() == rows
    assert [loaded.predict(row.features) for row in rows] == pytest.approx([row.guess for row in rows])


@pytest.mark.parametrize(
    "row, message",
    [
        ((None, 0.0, 1.0), "features has a null"),
        ((Vectors.dense(1, math.nan), 0.0, 1.0), "features has the value nan"),
        ((Vectors.sparse(3, {}), 0.0, 1.0), "features has a vector of size 3"),
        ((Vectors.dense(1, 1), None, 1.0), "label has a null"),
        ((Vectors.dense(1, 1), math.inf, 1.0), "label has the value inf"),
        ((Vectors.dense(1, 1), 0.0, -1.0), "weight has the value -1"),
    ],
)
def test_a_bad_row_is_named(spark, learner, row, message):
    with pytest.raises(IllegalArgumentException, match=message):
        learner.fit(spark.createDataFrame([*ROWS, row], SCHEMA))


def test_a_bad_table_is_refused(spark, learner):
    data = spark.createDataFrame(ROWS, SCHEMA)
    cases = {
        "empty": data.limit(0),
        "label does not exist": data.drop("label"),
        "features must hold vectors": data.withColumn("features", data.label),
        "all zero": data.withColumn("weight", data.weight * 0),
    }
    for message, wrong in cases.items():
        with pytest.raises(IllegalArgumentException, match=message):
            learner.fit(wrong)


def test_values_out_of_range_are_refused():
    for wrong in {"regParam": -1}, {"tol": math.nan}, {"solver": "sgd"}, {"loss": "huber"}:
        with pytest.raises(IllegalArgumentException, match=next(iter(wrong))):
            LinearRegression(**wrong)


def test_tuning_a_pipeline_with_a_stage_of_the_users(spark, tmp_path):
    data, linear = spark.createDataFrame(ROWS, SCHEMA), LinearRegression()
    grid = ParamGridBuilder().addGrid(linear.regParam, [100, 0.01]).build()
    options = {"estimator": Pipeline(stages=[Doubler(inputCol="label"), linear]), "estimatorParamMaps": grid, "seed": 1}
    model = CrossValidator(evaluator=RegressionEvaluator(), **options).fit(data)
    assert model.avgMetrics[0] > model.avgMetrics[1] and model.bestModel.stages[1].getRegParam() == 0.01
    model.save(tmp_path / "model")
    loaded = CrossValidatorModel.load(tmp_path / "model")
    assert loaded.transform(data).collect() == model.transform(data).collect()
    assert (loaded.avgMetrics, loaded.getEstimatorParamMaps()) == (model.avgMetrics, grid)
    split = TrainValidationSplit(evaluator=RegressionEvaluator(metricName="r2"), collectSubModels=True, **options)
    assert [each.stages[1].getRegParam() for each in split.fit(data).subModels] == [100, 0.01]
    with pytest.raises(IllegalArgumentException, match="isn't of the estimator"):
        split.setEstimator(LogisticRegression()).setEvaluator(BinaryClassificationEvaluator()).fit(data)


def test_saving_replaces_only_when_asked_and_loading_imports_nothing(tmp_path):
    PipelineModel([Doubler()]).save(path := tmp_path / "model")
    with pytest.raises(OutputExists):
        PipelineModel([]).save(path)
    PipelineModel([Doubler(factor=3)]).write().overwrite().save(path)
    assert PipelineModel.load(path).stages[0].getOrDefault("factor") == 3
    saved = json.loads((path / "stage.json").read_text())
    cases = {
        "version 99": json.dumps(saved | {"version": 99}),
        "Import or define": json.dumps(saved | {"stage": saved["stage"] | {"module": "this"}}),
        "damaged": json.dumps(saved)[:50],
    }
    for message, text in cases.items():
        (path / "stage.json").write_text(text)
        with pytest.raises(InputError, match=message):
            PipelineModel.load(path)


def test_vectors_and_matrices_in_columns(any_spark, capsys):
    matrix = Matrices.dense(2, 2, [1, 0, 3, 4])
    rows = [(Vectors.dense(1, 2e-7), matrix), (Vectors.sparse(3, [1], [2]), matrix.toSparse()), (None, None)]
    data = any_spark.createDataFrame(rows, ["v", "m"])
    assert list(map(tuple, data.collect())) == rows
    assert [row[0] for row in data.select(vector_to_array("v")).collect()] == [[1, 2e-7], [0, 2, 0], None]
    assert [row[0] for row in data.select(array_to_vector(vector_to_array("v"))).collect()] == [v for v, _ in rows]
    data.select("v").show()
    assert "| [1.0,2.0E-7]|\n|(3,[1],[2.0])|" in capsys.readouterr().out


def test_dense_and_sparse_vectors_agree():
    first, second = (
        [Vectors.dense(v), Vectors.sparse(4, {i: x for i, x in enumerate(v) if x})]
        for v in ([0, 2, 0, 3], [1, 4, 0, 0])
    )
    for left in first:
        assert (left == first[0], hash(left), left[-1], left[2], left.norm(1)) == (True, hash(first[0]), 3, 0, 5)
        for right in [*second, [1, 4, 0, 0]]:
            assert (left.dot(right), left.squared_distance(right)) == (8, 14)


def test_vectors_sort_as_their_values_do_so_that_they_can_be_split(any_spark):
    values = [[], [-2.0, 5.0], [-1.0], [-1.0, -1.0], [-1.0, 0.0], [0.5], [math.inf]]
    data = any_spark.createDataFrame([(Vectors.dense(each),) for each in values[3:] + values[:3]], ["v"])
    assert [list(row.v) for row in data.orderBy("v").collect()] == values
    assert [list(row.v) for row in data.orderBy(data.v.desc()).collect()] == values[::-1]
    assert sorted(list(row.v) for part in data.randomSplit([1, 1], 1) for row in part.collect()) == values


def test_vectors_survive_parquet_and_print_as_text(spark, tmp_path):
    data = spark.createDataFrame([*ROWS[-2:], (None, 0.0, 1.0)], SCHEMA).coalesce(1)
    data.write.parquet(path := str(tmp_path / "rows"))
    assert (spark.read.parquet(path).schema, spark.read.parquet(path).collect()) == (data.schema, data.collect())
    texts = data.select(data.features.cast("string")).collect()
    assert [text for (text,) in texts] == ["[1.0,2.0]", "(2,[1],[1.0])", None]


def test_a_saved_stage_has_its_public_name_and_spares_the_working_directory(tmp_path, monkeypatch):
    LogisticRegression().save(tmp_path / "model")
    assert json.loads((tmp_path / "model/stage.json").read_text())["stage"]["module"] == "firesteel.ml.classification"
    monkeypatch.chdir(tmp_path / "model")
    with pytest.raises(OSError, match="working directory"):
        LogisticRegression().write().overwrite().save(tmp_path)
    assert isinstance(LogisticRegression.load("."), LogisticRegression)
