"""Logistic regression on NumPy vectors."""

import sys

import numpy as np
from pyspark import SparkContext


def read_point(line):
    values = [float(x) for x in line.split(",")]
    return values[0], np.array(values[1:] + [1.0])


def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


sc = SparkContext(appName="logistic")
data = sc.textFile(sys.argv[1] + "/labelled.csv").map(read_point).persist()
m = data.count()
w = np.zeros(7)
for epoch in range(10):
    gradient = data.map(lambda p: (sigmoid(np.dot(w, p[1])) - p[0]) * p[1]).reduce(lambda a, b: a + b)
    w = w - 2.0 * gradient / m
print("weights", np.round(w, 3).tolist())
print("correct", data.filter(lambda p: (p[1].dot(w) > 0) == (p[0] == 1)).count(), "of", m)
sc.stop()
