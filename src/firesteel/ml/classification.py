"""Classifiers, under PySpark's names."""

from firesteel.ml.bayes import NaiveBayes as NaiveBayes
from firesteel.ml.bayes import NaiveBayesModel as NaiveBayesModel
from firesteel.ml.linear.classifiers import LinearSVC as LinearSVC
from firesteel.ml.linear.classifiers import LinearSVCModel as LinearSVCModel
from firesteel.ml.linear.classifiers import LogisticRegression as LogisticRegression
from firesteel.ml.linear.classifiers import LogisticRegressionModel as LogisticRegressionModel
from firesteel.ml.one_vs_rest import OneVsRest as OneVsRest
from firesteel.ml.one_vs_rest import OneVsRestModel as OneVsRestModel
from firesteel.ml.predictors import ClassificationModel as ClassificationModel
from firesteel.ml.predictors import Classifier as Classifier
from firesteel.ml.predictors import ProbabilisticClassificationModel as ProbabilisticClassificationModel
from firesteel.ml.predictors import ProbabilisticClassifier as ProbabilisticClassifier
from firesteel.ml.summaries import BinaryClassificationSummary, ClassificationSummary
from firesteel.ml.trees.estimators import DecisionTreeClassifier as DecisionTreeClassifier
from firesteel.ml.trees.estimators import GBTClassifier as GBTClassifier
from firesteel.ml.trees.estimators import RandomForestClassifier as RandomForestClassifier
from firesteel.ml.trees.models import DecisionTreeClassificationModel as DecisionTreeClassificationModel
from firesteel.ml.trees.models import GBTClassificationModel as GBTClassificationModel
from firesteel.ml.trees.models import RandomForestClassificationModel as RandomForestClassificationModel

LogisticRegressionSummary = LogisticRegressionTrainingSummary = ClassificationSummary
BinaryLogisticRegressionSummary = BinaryLogisticRegressionTrainingSummary = BinaryClassificationSummary
LinearSVCSummary = LinearSVCTrainingSummary = BinaryClassificationSummary
