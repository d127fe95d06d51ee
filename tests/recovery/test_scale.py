import sys
from collections import Counter

import pytest
from launching import ROOT, Sandbox


@pytest.mark.parametrize("make", [int, str, lambda n: Counter([n]), lambda n: n if n < 2500 else str(n)])
def test_tiny_pieces_keep_their_order_when_they_are_joined(make_context, make):
    pairs = make_context(2).range(5000, numSlices=50).map(lambda n: (n * n % 101, make(n)))
    records = pairs.collect()
    expected = [[pair for pair in records if pair[0] % 40 == index] for index in range(40)]
    assert pairs.partitionBy(40).glom().collect() == expected


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_64_ranks_with_4000_partitions_a_side(tmp_path):
    box = Sandbox(tmp_path)
    assert box.start(sys.executable, str(ROOT / "benchmarks/recovery/scaling.py"), "--ranks", "64").wait() == 0
