"""What a Slurm allocation offers."""

import os


def in_allocation() -> bool:
    return "SLURM_JOB_ID" in os.environ and "SLURM_JOB_CPUS_PER_NODE" in os.environ


def node_memory() -> int | None:
    """Bytes that the job has on this node."""
    mebibytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0))
    per_cpu, cpus = int(os.environ.get("SLURM_MEM_PER_CPU", 0)), int(os.environ.get("SLURM_CPUS_ON_NODE", 0))
    return (mebibytes or per_cpu * cpus) << 20 or None
