"""What a Slurm allocation offers, and how to start processes in it."""

import os
import sys

from firesteel.errors import LaunchError
from firesteel.transport.processes import Child

_FIRST_SPECIAL_STEP = 0xFFFFFFF0  # The batch script and salloc's shell are steps with ids from here up.
_PROBE_SECONDS = 10


def allocation() -> dict[str, int]:
    """The CPUs that each node has for ranks; empty outside Slurm. Inside a step, only the step's own count."""
    get = os.environ.get
    if moved := get("FIRESTEEL_ALLOCATION"):
        return {node: int(count) for node, count in (entry.split(":") for entry in moved.split(","))}
    if "SLURM_STEP_TASKS_PER_NODE" in os.environ and int(get("SLURM_STEP_ID", 0)) < _FIRST_SPECIAL_STEP:
        nodes, tasks = get("SLURM_STEP_NODELIST"), get("SLURM_STEP_TASKS_PER_NODE")
    else:
        nodes, tasks = get("SLURM_JOB_NODELIST"), get("SLURM_TASKS_PER_NODE")
    if not (nodes and tasks):
        return {}
    counts = [count * int(get("SLURM_CPUS_PER_TASK", 1)) for count in _expand_counts(tasks)]
    return dict(zip(_expand_nodes(nodes), counts, strict=True))


def _expand_counts(text: str) -> list[int]:
    """`2(x3),1` is 2, 2, 2, 1."""
    runs = (run.rstrip(")").partition("(x") for run in text.split(","))
    return [int(count) for count, _, repeats in runs for _ in range(int(repeats or 1))]


def _expand_nodes(text: str) -> list[str]:
    if "[" not in text:
        return text.split(",")
    import subprocess

    return subprocess.check_output(["scontrol", "show", "hostnames", text], text=True).split()


def this_node() -> str:
    return os.environ.get("SLURMD_NODENAME") or os.uname().nodename.partition(".")[0]


def node_memory() -> int | None:
    """Bytes that the job has on this node."""
    mebibytes = int(os.environ.get("SLURM_MEM_PER_NODE", 0))
    per_cpu, cpus = int(os.environ.get("SLURM_MEM_PER_CPU", 0)), int(os.environ.get("SLURM_CPUS_ON_NODE", 0))
    return (mebibytes or per_cpu * cpus) << 20 or None


def once_on(nodes: list[str]) -> list[str]:
    """The start of a command that runs one helper on each node, beside whatever else runs there."""
    count = len(nodes)
    where = [f"--nodes={count}", f"--ntasks={count}", "--ntasks-per-node=1", f"--nodelist={','.join(nodes)}"]
    return ["srun", "--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--quiet", *where]


def move_to_allocation() -> None:
    """Under salloc we are on a login node, but the driver must be beside rank 0: run this command there instead."""
    nodes = allocation()
    if nodes and this_node() not in nodes:
        terminal = ["--pty"] if all(map(os.isatty, range(3))) else ["--unbuffered"]
        os.environ["FIRESTEEL_ALLOCATION"] = ",".join(f"{node}:{count}" for node, count in nodes.items())
        os.execvp("srun", [*once_on([next(iter(nodes))]), *terminal, sys.executable, *sys.orig_argv[1:]])


def place(nodes: dict[str, int], size: int) -> list[str]:
    """The node of each rank, with this one first. Nodes take ranks in proportion to their CPUs."""
    here = this_node()
    if here not in nodes:
        raise LaunchError(
            f"{here} is not in the Slurm allocation, and the driver must be on one of its nodes. "
            "Use `firesteel submit` or `firesteel shell`, which move there, or `srun --pty python`."
        )
    cpus = [node for node in sorted(nodes, key=lambda node: node != here) for _ in range(nodes[node])]
    return [cpus[rank * len(cpus) // size] for rank in range(size)]


def ranks_command(places: list[str], pmi: str, directory: str, environment: dict[str, str]) -> list[str]:
    """srun, for ranks on `places`. It reads them from a file in `directory`, named in `environment`."""
    environment["SLURM_HOSTFILE"] = os.path.join(directory, "hosts")
    with open(environment["SLURM_HOSTFILE"], "w") as file:
        file.writelines(f"{node}\n" for node in places)
    for name in ("SLURM_NTASKS_PER_NODE", "SLURM_TRES_PER_TASK", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"):
        environment.pop(name, None)  # These describe the whole job, and srun would hold the step to them.
    return [
        *("srun", f"--mpi={os.environ.get('SLURM_MPI_TYPE', pmi)}", f"--ntasks={len(places)}"),
        *("--distribution=arbitrary", "--overlap", "--overcommit", "--whole", "--cpu-bind=none"),
        *("--kill-on-bad-exit=1", "--input=none", "--export=ALL", "--quiet"),
    ]


def responsive(nodes: list[str]) -> list[str]:
    """Those that can still run a process. Slurm itself takes minutes to give up on one."""
    import time

    probes = {node: Child([*once_on([node]), "true"], {}) for node in nodes}
    deadline = time.monotonic() + _PROBE_SECONDS
    alive = [node for node, probe in probes.items() if probe.wait(deadline - time.monotonic()) == 0]
    for probe in probes.values():
        probe.kill()
    return alive
