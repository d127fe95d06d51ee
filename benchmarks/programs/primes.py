"""Primes by trial division, and the digits that they end in."""

import json
import math
import sys

from pyspark import SparkContext


def is_prime(n):
    if n < 2:
        return False
    if n % 2 == 0:
        return n == 2
    return all(n % d for d in range(3, int(math.sqrt(n)) + 1, 2))


def gcd(a, b):
    return a if b == 0 else gcd(b, a % b)


sc = SparkContext(appName="primes")
with open(sys.argv[1] + "/params.json") as f:
    limit = json.load(f)["numbers"]
numbers = sc.parallelize(range(limit), 8)
print(sorted(numbers.filter(is_prime).map(lambda p: (str(p)[-1], 1)).countByKey().items()))
print(numbers.filter(lambda n: gcd(n, 30030) == 1).count())
sc.stop()
