"""Classifiers, under PySpark's names."""

from firesteel.ml.predictors import ClassificationModel as ClassificationModel
from firesteel.ml.predictors import Classifier as Classifier
from firesteel.ml.predictors import ProbabilisticClassificationModel as ProbabilisticClassificationModel
from firesteel.ml.predictors import ProbabilisticClassifier as ProbabilisticClassifier
