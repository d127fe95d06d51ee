import numpy as np
import pytest
from scipy.optimize import nnls

from firesteel.errors import IllegalArgumentException
from firesteel.ml.recommendation import ALS, ALSModel

random = np.random.default_rng(0)
TRUTH = random.normal(size=(30, 2)) @ random.normal(size=(2, 150))
RATED = random.random(TRUTH.shape) < 0.6
USERS, ITEMS = np.arange(30) * 7 - 50, np.arange(150) * 1000


def frame(spark, mask=RATED):
    rows = [(int(USERS[i]), int(ITEMS[j]), float(TRUTH[i, j])) for i, j in np.argwhere(mask)]
    return spark.createDataFrame(rows, "user int, item long, rating double")


def matrix(factors):
    return np.array([row.features for row in factors.orderBy("id").collect()])


def test_it_recovers_held_out_ratings(spark):
    model = ALS(rank=2, regParam=0.001).fit(frame(spark))
    errors = [row.rating - row.prediction for row in model.transform(frame(spark, ~RATED)).collect()]
    assert len(errors) == np.sum(~RATED)
    assert np.abs(errors).max() < 0.05


@pytest.mark.parametrize("rank", [3, 8, 13])
@pytest.mark.parametrize(("implicit", "nonnegative"), [(False, False), (True, False), (False, True)])
def test_users_solve_their_least_squares(spark, rank, implicit, nonnegative):
    learner = ALS(rank=rank, maxIter=2, implicitPrefs=implicit, alpha=3, nonnegative=nonnegative)
    model = learner.setNumUserBlocks(2).setNumItemBlocks(2).fit(frame(spark))
    items = matrix(model.itemFactors)
    for factors, ratings, rated in zip(matrix(model.userFactors), TRUTH * RATED, RATED, strict=True):
        weights, targets = (1 + 3 * np.abs(ratings), ratings > 0) if implicit else (1.0 * rated, ratings)
        penalty = 0.1 * np.sum(targets if implicit else rated)
        rows = np.vstack([items * np.sqrt(weights)[:, None], np.sqrt(penalty) * np.eye(rank)])
        side = np.append(targets * np.sqrt(weights), np.zeros(rank))
        assert factors == pytest.approx((nnls if nonnegative else np.linalg.lstsq)(rows, side)[0], abs=1e-4)


def test_factors_do_not_depend_on_ranks_or_blocks(make_session):
    one, three = [
        matrix(ALS(maxIter=3, numUserBlocks=ranks).fit(frame(make_session(ranks))).userFactors) for ranks in (1, 3)
    ]
    assert (one == three).all()


def test_recommendations(any_spark, tmp_path):
    ALS(rank=2, maxIter=2).fit(frame(any_spark)).save(tmp_path / "model")
    model = ALSModel.load(tmp_path / "model")
    scores = matrix(model.userFactors) @ matrix(model.itemFactors).T
    rows = model.recommendForAllUsers(3).orderBy("user").collect()
    assert [[each.item for each in row.recommendations] for row in rows] == ITEMS[np.argsort(-scores)[:, :3]].tolist()
    subset = any_spark.createDataFrame([(2000,), (2000,), (5,)], ["item"])
    (row,) = model.recommendForItemSubset(subset, 99).collect()
    assert row.item == 2000
    assert [each.rating for each in row.recommendations] == pytest.approx(np.sort(scores[:, 2])[::-1], abs=1e-6)


def test_cold_start(spark):
    model = ALS(maxIter=1, regParam=0).fit(frame(spark))
    pairs = spark.createDataFrame([(-50, 0), (-49, 0), (-50, 10**9)], ["user", "item"])
    assert np.isnan([row.prediction for row in model.transform(pairs).collect()]).tolist() == [False, True, True]
    assert model.setColdStartStrategy("drop").transform(pairs).count() == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((1.5, 1, 1.0), "user has the value 1.5"),
        ((1.0, 2**31, 1.0), "item has the value 2147483648"),
        ((1.0, None, 1.0), "item has a null"),
        ((1.0, 1, float("nan")), "rating has the value nan"),
        (None, "is empty"),
    ],
)
def test_bad_input_is_named(spark, row, message):
    with pytest.raises(IllegalArgumentException, match=message):
        ALS().fit(spark.createDataFrame([row] if row else [], "user double, item long, rating double"))


def test_factors_beyond_the_budget_are_refused(make_session):
    with pytest.raises(IllegalArgumentException, match=r"30 users and 150 items need .* raise --memory"):
        ALS(rank=100_000).fit(frame(make_session(0, memory=256 << 20)))
