"""The public RDD API. Each family of operations has a module, and builds plans for the scheduler."""

from firesteel.rdd.partitioner import Partitioner, portable_hash
from firesteel.rdd.rdd import RDD

__all__ = ["RDD", "Partitioner", "portable_hash"]
