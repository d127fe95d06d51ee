"""The likeliest next word after each pair of words."""

import string
import sys
from collections import Counter

from pyspark import SparkContext


def clean(line):
    return "".join(c for c in line.lower() if c not in string.punctuation).split()


def likeliest(followers):
    counts = Counter(followers)
    return min(counts.items(), key=lambda kv: (-kv[1], kv[0]))


sc = SparkContext(appName="markov")
words = sc.textFile(sys.argv[1] + "/abstracts.tsv").map(lambda line: clean(line.split("\t")[1]))
triples = words.flatMap(lambda w: [((a, b), c) for a, b, c in zip(w, w[1:], w[2:])])
print(triples.groupByKey().mapValues(likeliest).takeOrdered(3, key=lambda kv: (-kv[1][1], kv[0])))
sc.stop()
