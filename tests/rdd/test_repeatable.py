"""Order and float rounding depend on neither the number of ranks nor on what was compiled."""

from operator import add


def outcome(sc):
    pairs = sc.range(700_000, numSlices=2).map(lambda i: (i * 7919 % 300_007, 1 / (i + 1))).filter(lambda p: p[0] % 5)
    sums = pairs.reduceByKey(add, 3)
    joined = sums.leftOuterJoin(sums.filter(lambda p: p[0] % 3)).map(lambda row: (row[0] % 11, row[1][0]))
    by_size = sums.sortBy(lambda p: p[1], numPartitions=4).values()
    return sums.take(500), joined.reduceByKey(add).collect(), by_size.sum(), by_size.glom().map(len).collect()


def test_the_same_to_the_last_bit(make_context):
    outcomes = []
    for ranks, mode in [(0, "off"), (3, "auto"), (2, "always")]:
        sc = make_context(ranks)
        sc._scheduler.compile_mode = mode
        outcomes.append(outcome(sc))
    assert outcomes[0] == outcomes[1] == outcomes[2]
