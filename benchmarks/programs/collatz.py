"""The longest Collatz chains: integer loops, and no input."""

import json
import sys

from pyspark import SparkContext


def chain_length(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


with open(sys.argv[1] + "/params.json") as f:
    limit = json.load(f)["numbers"]
sc = SparkContext(appName="collatz")
print(sc.range(1, limit, numSlices=8).map(lambda n: (chain_length(n), n)).top(3))
sc.stop()
