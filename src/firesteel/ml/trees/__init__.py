"""Decision trees, alone and in ensembles. `ml.classification` and `ml.regression` export the estimators."""
