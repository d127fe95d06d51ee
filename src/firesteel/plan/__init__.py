"""Lineage as pure data: nodes with partitions and parents, the narrow steps between them, and the stages cut from them.

The driver imports this package, so it never imports NumPy.
"""
