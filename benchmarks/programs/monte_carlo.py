"""The price of an Asian option, from seeded random walks."""

import json
import math
import random
import sys

from pyspark import SparkContext

with open(sys.argv[1] + "/params.json") as f:
    PATHS = json.load(f)["paths"]
SPOT, STRIKE, RATE, SIGMA, STEPS = 100.0, 105.0, 0.03, 0.25, 36


def simulate(index, trials):
    rng = random.Random(index)
    dt = 1.0 / STEPS
    for _ in trials:
        price, total = SPOT, 0.0
        for _step in range(STEPS):
            price *= math.exp((RATE - SIGMA**2 / 2) * dt + SIGMA * math.sqrt(dt) * rng.gauss(0, 1))
            total += price
        yield max(total / STEPS - STRIKE, 0.0)


sc = SparkContext(appName="option")
payoffs = sc.parallelize(range(PATHS), 8).mapPartitionsWithIndex(simulate).stats()
print("price %.4f, deviation %.3f" % (payoffs.mean() * math.exp(-RATE), payoffs.stdev()))
sc.stop()
