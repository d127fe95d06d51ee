"""Regressors, under PySpark's names."""

from firesteel.ml.linear.generalized import GeneralizedLinearRegression as GeneralizedLinearRegression
from firesteel.ml.linear.generalized import GeneralizedLinearRegressionModel as GeneralizedLinearRegressionModel
from firesteel.ml.linear.generalized import GeneralizedLinearRegressionSummary as GeneralizedLinearRegressionSummary
from firesteel.ml.linear.regression import LinearRegression as LinearRegression
from firesteel.ml.linear.regression import LinearRegressionModel as LinearRegressionModel
from firesteel.ml.linear.regression import LinearRegressionSummary as LinearRegressionSummary
from firesteel.ml.trees.estimators import DecisionTreeRegressor as DecisionTreeRegressor
from firesteel.ml.trees.estimators import GBTRegressor as GBTRegressor
from firesteel.ml.trees.estimators import RandomForestRegressor as RandomForestRegressor
from firesteel.ml.trees.models import DecisionTreeRegressionModel as DecisionTreeRegressionModel
from firesteel.ml.trees.models import GBTRegressionModel as GBTRegressionModel
from firesteel.ml.trees.models import RandomForestRegressionModel as RandomForestRegressionModel

LinearRegressionTrainingSummary = LinearRegressionSummary
GeneralizedLinearRegressionTrainingSummary = GeneralizedLinearRegressionSummary
