"""Regressors, under PySpark's names."""
