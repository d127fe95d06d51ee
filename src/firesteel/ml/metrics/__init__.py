"""How good predictions are. Evaluators, summaries and mllib's metrics are fronts over these."""
