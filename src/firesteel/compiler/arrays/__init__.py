"""NumPy's vectors and matrices, of float64, int64 or bool. Importing this package fills the tables."""

from firesteel.compiler.arrays import elementwise, indexing, making, ordering, reductions  # noqa: F401
