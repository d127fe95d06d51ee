"""Canonical k-mers of sequencing reads."""

import sys

from pyspark import SparkContext

K = 7
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def canonical_kmers(seq):
    out = []
    for i in range(0, len(seq) - K + 1):
        kmer = seq[i : i + K]
        if "N" in kmer:
            continue
        out.append((min(kmer, kmer.translate(COMPLEMENT)[::-1]), 1))
    return out


sc = SparkContext(appName="kmers")
reads = sc.textFile(sys.argv[1] + "/reads.fasta", 4).filter(lambda l: l[0] != ">")
print("GC-rich reads:", reads.filter(lambda s: (s.count("G") + s.count("C")) / len(s) > 0.6).count())
counts = reads.flatMap(canonical_kmers).reduceByKey(lambda a, b: a + b)
print(counts.top(5, key=lambda kv: (kv[1], kv[0])))
sc.stop()
