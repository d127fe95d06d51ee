"""A rank's share of its node: memory and scratch space."""

import os
from pathlib import Path
from typing import NamedTuple

from firesteel.transport import slurm

_RANKS_SHARE = 0.8  # The rest is for the driver, the interpreters and the page cache.


class Resources(NamedTuple):
    memory: int
    """Bytes for this rank."""
    scratch: Path
    """This rank's own directory. It starts empty, after a restart too."""
    node_scratch: Path
    """Shared by the node's ranks. It outlives a restart, and is removed when the cluster is closed."""


def memory_per_rank(ranks_on_node: int) -> int:
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(min(machine, slurm.node_memory() or machine, *_cgroup_limits()) * _RANKS_SHARE / ranks_on_node)


def available_memory() -> int:
    """What this process could take now, at most."""
    free = next(line for line in Path("/proc/meminfo").read_text().splitlines() if line.startswith("MemAvailable"))
    return min([int(free.split()[1]) << 10, *_cgroup_limits()])


def _cgroup_limits() -> list[int]:
    """The memory limits of this process's cgroup and its ancestors, in either version of cgroups."""
    limits = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, name = line.split(":", 2)
        if controller in ("", "memory"):
            group = Path(name.lstrip("/"))
            for each in (group, *group.parents):
                limit = Path(
                    "/sys/fs/cgroup", controller, each, "memory.limit_in_bytes" if controller else "memory.max"
                )
                if os.access(limit, os.R_OK) and (text := limit.read_text().strip()).isdigit():
                    limits.append(int(text))
    return limits
