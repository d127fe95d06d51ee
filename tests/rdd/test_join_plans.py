from operator import add


def plans(sc):
    return " ".join(step for stage in sc._scheduler.metrics for step in stage.steps)


def shuffled_rows(sc):
    return sum(stage.shuffled_rows for stage in sc._scheduler.metrics)


def test_a_small_side_is_broadcast(sc):
    facts = sc.range(100_000, numSlices=5).map(lambda i: (i % 50, i))
    names = sc.parallelize([(key, str(key)) for key in range(40)] + [(0, "again")], 2)
    assert facts.join(names).count() == 82_000
    assert names.rightOuterJoin(facts).filter(lambda row: row[1][0] is None).count() == 20_000
    assert "broadcast" in plans(sc)
    assert shuffled_rows(sc) < 1000


def test_a_side_whose_unmatched_records_are_kept_is_not_broadcast(sc):
    facts = sc.range(100_000, numSlices=5).map(lambda i: (i % 50, i))
    assert facts.rightOuterJoin(sc.parallelize([(1, "a"), (-1, "b")])).count() == 2001


def test_a_hot_key_is_split(sc):
    facts = sc.range(200_000, numSlices=4).map(lambda i: (7 if i % 2 else i, 1))
    weights = sc.range(100_000, numSlices=4).map(lambda i: (i, i % 10))
    total = facts.join(weights).map(lambda row: row[1][1]).reduce(add)
    assert total == 7 * 100_000 + sum(i % 10 for i in range(0, 100_000, 2))
    assert "RoundRobin" in plans(sc)


def test_a_known_partitioner_saves_the_shuffle(sc):
    totals = sc.range(1000).map(lambda i: (i % 100, i)).reduceByKey(add, 3)
    again = totals.join(totals.mapValues(lambda total: -total)).mapValues(sum).reduceByKey(add).groupByKey()
    assert sorted(again.mapValues(list).collect()) == [(key, [0]) for key in range(100)]
    assert len(sc._scheduler.metrics) == 2
