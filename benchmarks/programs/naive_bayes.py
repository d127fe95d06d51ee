"""Gaussian naive Bayes, with the model as an object whose method is mapped."""

import math
import sys

from pyspark import SparkContext


class Model:
    def __init__(self, moments):
        self.params = {}
        for key, (n, s, ss) in moments.items():
            self.params[key] = (s / n, ss / n - (s / n) ** 2)

    def log_likelihood(self, label, features):
        total = 0.0
        for j, x in enumerate(features):
            mean, var = self.params[(label, j)]
            total -= 0.5 * math.log(2 * math.pi * var) + (x - mean) ** 2 / (2 * var)
        return total

    def judge(self, example):
        label, features = example
        return label, max((0, 1), key=lambda c: self.log_likelihood(c, features))


sc = SparkContext(appName="bayes")
rows = sc.textFile(sys.argv[1] + "/labelled.csv").map(lambda l: l.split(","))
examples = rows.map(lambda r: (int(r[0]), [float(v) for v in r[1:]])).zipWithIndex().cache()
for fold in range(4):
    train = examples.filter(lambda e, fold=fold: e[1] % 4 != fold).keys()
    test = examples.filter(lambda e, fold=fold: e[1] % 4 == fold).keys()
    moments = train.flatMap(lambda e: [((e[0], j), (1, x, x * x)) for j, x in enumerate(e[1])])
    model = Model(moments.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2])).collectAsMap())
    print(fold, sorted(test.map(model.judge).countByValue().items()))
sc.stop()
