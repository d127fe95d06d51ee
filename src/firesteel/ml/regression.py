"""Regressors, under PySpark's names."""

from firesteel.ml.trees.estimators import DecisionTreeRegressor as DecisionTreeRegressor
from firesteel.ml.trees.estimators import GBTRegressor as GBTRegressor
from firesteel.ml.trees.estimators import RandomForestRegressor as RandomForestRegressor
from firesteel.ml.trees.models import DecisionTreeRegressionModel as DecisionTreeRegressionModel
from firesteel.ml.trees.models import GBTRegressionModel as GBTRegressionModel
from firesteel.ml.trees.models import RandomForestRegressionModel as RandomForestRegressionModel
