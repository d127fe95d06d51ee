"""From an optimized plan to the lineage that RDDs also use, and so to the same stages, spilling and recovery."""
