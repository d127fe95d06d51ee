"""Firesteel runs PySpark programs, unchanged, as native code on MPI ranks."""

import os as _os

from firesteel.aliases import MOVED as _MOVED

TYPE_CHECKING = False  # As typing's, without the time that importing typing takes.
if TYPE_CHECKING:
    from typing import Any

    from firesteel.errors import FiresteelError as FiresteelError
    from firesteel.rdd.conf import SparkConf as SparkConf
    from firesteel.rdd.context import SparkContext as SparkContext
    from firesteel.rdd.rdd import RDD as RDD
    from firesteel.rdd.storagelevel import StorageLevel as StorageLevel

__version__ = "0.1.0"

# Each public name and its module, imported on first use so that `import firesteel` costs nothing.
_EXPORTS = {
    "Accumulator": "firesteel.shared.accumulators",
    "AccumulatorParam": "firesteel.shared.accumulators",
    "BarrierTaskContext": "firesteel.shared.task",
    "BarrierTaskInfo": "firesteel.shared.task",
    "Broadcast": "firesteel.shared.broadcast",
    "CPickleSerializer": "firesteel.rdd.serializers",
    "FiresteelError": "firesteel.errors",
    "HiveContext": "firesteel.sql.context",
    "InheritableThread": "firesteel.rdd.threads",
    "MarshalSerializer": "firesteel.rdd.serializers",
    "RDD": "firesteel.rdd.rdd",
    "RDDBarrier": "firesteel.rdd.barrier",
    "Row": "firesteel.records",
    "SQLContext": "firesteel.sql.context",
    "SparkConf": "firesteel.rdd.conf",
    "SparkContext": "firesteel.rdd.context",
    "SparkExecutorInfo": "firesteel.rdd.status",
    "SparkFiles": "firesteel.shared.files",
    "SparkJobInfo": "firesteel.rdd.status",
    "SparkStageInfo": "firesteel.rdd.status",
    "StatusTracker": "firesteel.rdd.status",
    "StorageLevel": "firesteel.rdd.storagelevel",
    "TaskContext": "firesteel.shared.task",
    "inheritable_thread_target": "firesteel.rdd.threads",
    "keyword_only": "firesteel.keywords",
}

# A star import doesn't pay for SQL.
__all__ = [_name for _name, _module in _EXPORTS.items() if not _module.startswith("firesteel.sql")]


def __getattr__(name: str) -> "Any":
    if name in ("errors", "ml", "mllib", "rdd", "sql") or f"firesteel.{name}" in _MOVED:
        __import__(f"firesteel.{name}")
        return globals()[name]
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(__import__(_EXPORTS[name], fromlist=[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})


# Under mpirun or srun, the launched processes become ranks here, and the script runs once, in a driver of their own.
if "FIRESTEEL_LAUNCHED" in _os.environ:
    __import__("firesteel.transport.job", fromlist=["adopt"]).adopt(int(_os.environ.pop("FIRESTEEL_LAUNCHED")))
elif any(name in _os.environ for name in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")):
    __import__("firesteel.transport.supervisor", fromlist=["take_over"]).take_over()
