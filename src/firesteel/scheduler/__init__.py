"""The driver's side of a job: cutting lineage into stages, running them in order, and knowing what the ranks hold."""
