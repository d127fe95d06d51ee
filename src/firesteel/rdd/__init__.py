"""The public RDD API. Each family of operations has a module, and builds plans for the scheduler."""

from firesteel.rdd.barrier import RDDBarrier
from firesteel.rdd.partitioner import Partitioner, portable_hash
from firesteel.rdd.rdd import RDD
from firesteel.rdd.statistics import BoundedFloat

PipelinedRDD = RDD

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]
