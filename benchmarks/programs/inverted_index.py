"""Sorted posting lists, and a query of two words."""

import os
import string
import sys

from pyspark import SparkContext


def postings(line):
    doc, body = line.split("\t")
    for position, word in enumerate(body.split()):
        word = word.strip(string.punctuation).lower()
        if len(word) > 2:
            yield word, (doc, position)


if __name__ == "__main__":
    sc = SparkContext.getOrCreate()
    index = sc.textFile(os.path.join(sys.argv[1], "abstracts.tsv")).flatMap(postings).groupByKey()
    index = index.mapValues(lambda hits: sorted(set(doc for doc, _ in hits))).cache()
    print("terms:", index.count())
    print("longest:", index.map(lambda t: (len(t[1]), t[0])).top(5))
    both = set(index.lookup("with")[0]) & set(index.lookup("from")[0])
    print("with AND from:", len(both), sorted(both)[:3])
    sc.stop()
