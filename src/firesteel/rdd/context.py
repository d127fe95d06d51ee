"""The SparkContext class, which only gathers the families of methods."""

from __future__ import annotations

from firesteel.rdd.creating import Creating
from firesteel.rdd.reading import Reading


class SparkContext(Creating, Reading):
    """The driver's connection to the ranks, which it starts if they aren't running."""
