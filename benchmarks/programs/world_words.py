"""Word counts by script, in Russian, Greek, accented Latin and Chinese text."""

import sys

from pyspark import SparkContext


def script_of(word):
    code = ord(word[0])
    if code >= 0x4E00:
        return "汉字"
    elif 0x400 <= code < 0x500:
        return "кириллица"
    elif 0x370 <= code < 0x400:
        return "ελληνικά"
    return "latin"


sc = SparkContext(appName="Wörter")
words = sc.textFile(sys.argv[1] + "/world.txt").flatMap(lambda s: s.replace(",", " ").replace(".", " ").split())
words = words.filter(lambda w: w.isalpha() and len(w) >= 3).map(str.lower)
counts = words.map(lambda w: ((script_of(w), w), 1)).reduceByKey(lambda a, b: a + b)
best = counts.map(lambda x: (x[0][0], (x[1], x[0][1]))).reduceByKey(max)
for script, (n, word) in sorted(best.collect()):
    print(script, word, n)
sc.stop()
