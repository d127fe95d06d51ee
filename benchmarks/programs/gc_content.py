"""A histogram of reads by their share of G and C, and their longest runs of one base."""

import sys
from itertools import groupby

from pyspark import SparkContext


def describe(read):
    share = (read.count("G") + read.count("C")) / len(read)
    longest = max(len(list(run)) for _, run in groupby(read))
    return round(share, 1), longest


sc = SparkContext()
reads = sc.textFile(sys.argv[1] + "/reads.fasta").filter(lambda line: not line.startswith(">") and "N" not in line)
summary = reads.map(describe).aggregateByKey(
    (0, 0), lambda a, n: (a[0] + 1, max(a[1], n)), lambda a, b: (a[0] + b[0], max(a[1], b[1]))
)
print(summary.sortByKey().collect())
sc.stop()
