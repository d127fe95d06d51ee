"""TF-IDF by joining term frequencies with document frequencies."""

import math
import re
import sys
from collections import Counter

from pyspark import SparkContext

sc = SparkContext(appName="tfidf")


def tokenize(s):
    return [t for t in re.split(r"\W+", s.lower()) if len(t) > 3]


def term_freqs(doc):
    doc_id, words = doc
    counts = Counter(words)
    return [(w, (doc_id, c / float(len(words)))) for w, c in counts.items()]


docs = sc.textFile(sys.argv[1] + "/abstracts.tsv").map(lambda x: x.split("\t")).map(lambda x: (x[0], tokenize(x[1])))
N = docs.count()
tf = docs.flatMap(term_freqs)
df = docs.flatMap(lambda d: set(d[1])).map(lambda w: (w, 1)).reduceByKey(lambda x, y: x + y)
idf = df.mapValues(lambda n: math.log10(N / n))
tfidf = tf.join(idf).map(lambda x: (x[1][0][0], x[0], round(x[1][0][1] * x[1][1], 6)))
for doc_id, word, score in tfidf.takeOrdered(8, lambda x: (-x[2], x[0], x[1])):
    print("{}\t{}\t{:.6f}".format(doc_id, word, score))
sc.stop()
