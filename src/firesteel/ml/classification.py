"""Classifiers, under PySpark's names."""

from firesteel.ml.predictors import ClassificationModel as ClassificationModel
from firesteel.ml.predictors import Classifier as Classifier
from firesteel.ml.predictors import ProbabilisticClassificationModel as ProbabilisticClassificationModel
from firesteel.ml.predictors import ProbabilisticClassifier as ProbabilisticClassifier
from firesteel.ml.trees.estimators import DecisionTreeClassifier as DecisionTreeClassifier
from firesteel.ml.trees.estimators import GBTClassifier as GBTClassifier
from firesteel.ml.trees.estimators import RandomForestClassifier as RandomForestClassifier
from firesteel.ml.trees.models import DecisionTreeClassificationModel as DecisionTreeClassificationModel
from firesteel.ml.trees.models import GBTClassificationModel as GBTClassificationModel
from firesteel.ml.trees.models import RandomForestClassificationModel as RandomForestClassificationModel
