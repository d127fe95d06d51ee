"""Frequent word pairs, after cleaning each line with a regular expression."""

import re
import sys

from pyspark import SparkConf, SparkContext


def ngrams(tokens, n=2):
    return [" ".join(tokens[i : i + n]) for i in range(len(tokens) - n + 1)]


sc = SparkContext(conf=SparkConf().setAppName("ngrams"))
text = sc.textFile(sys.argv[1] + "/abstracts.tsv").map(lambda l: l.split("\t", 1)[1])
tokens = text.map(lambda l: re.sub(r"[^a-z ]", "", l.lower()).split())
grams = tokens.flatMap(ngrams).map(lambda g: (g, 1)).reduceByKey(lambda a, b: a + b)
frequent = grams.filter(lambda kv: kv[1] > 1).map(lambda kv: (kv[1], kv[0]))
print(frequent.count(), "bigrams occur more than once")
print(frequent.top(8))
sc.stop()
