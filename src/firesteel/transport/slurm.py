"""What a Slurm allocation offers, and how to start processes in it."""

import os
import sys
import time

from firesteel.errors import LaunchError
from firesteel.transport.processes import Child, which

_FIRST_SPECIAL_STEP = 0xFFFFFFF0  # The batch script and salloc's shell are steps with ids from here up.
# srun takes these as options, but they describe the whole job or an enclosing step.
_NOT_FOR_OUR_STEPS = ("NTASKS_PER_NODE", "TRES_PER_TASK", "CPU_BIND", "CPU_BIND_LIST", "CPU_BIND_TYPE")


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
    if "SLURM_CPUS_ON_NODE" not in os.environ:
        return None
    per_node, per_cpu = (int(os.environ.get(f"SLURM_MEM_PER_{unit}", 0)) << 20 for unit in ("NODE", "CPU"))
    if not (per_node or per_cpu):  # Only sbatch always sets them.
        per_node, per_cpu = _requested_memory()
    return per_node or per_cpu * int(os.environ["SLURM_CPUS_ON_NODE"]) or None


def _requested_memory() -> tuple[int, int]:
    import re
    import subprocess

    # In a container there may be no scontrol, and then the cgroup's limit has to do.
    job = which("scontrol") and subprocess.getoutput(f"scontrol show job {int(os.environ['SLURM_JOB_ID'])}")
    found = re.findall(r"MinMemory(Node|CPU)=([\d.]+)([MGT])", job or "")
    sizes = {unit: int(float(number) * 1024 ** "  MGT".index(scale)) for unit, number, scale in found}
    return sizes.get("Node", 0), sizes.get("CPU", 0)


def srun(nodes: list[str], tasks: int, pmi: str = "none") -> list[str]:
    """The start of a command that runs beside whatever else does. Slurm spreads the tasks by each node's CPUs."""
    where = [f"--nodelist={','.join(nodes)}", f"--nodes={len(nodes)}", f"--ntasks={tasks}", "--distribution=block"]
    sharing = ["--cpus-per-task=1", "--overlap", "--overcommit", "--whole"]
    unset = [f"--unset=SLURM_{name}" for name in _NOT_FOR_OUR_STEPS]
    return ["env", *unset, "srun", f"--mpi={pmi}", *where, *sharing, "--export=ALL", "--quiet"]


def move_to_allocation() -> None:
    """Under salloc we are on a login node, but the driver must be beside rank 0: run this command there instead."""
    nodes = allocation()
    if nodes and (first := next(iter(nodes))) != this_node():
        terminal = "--pty" if all(map(os.isatty, range(3))) else "--unbuffered"
        os.environ["FIRESTEEL_ALLOCATION"] = ",".join(f"{node}:{count}" for node, count in nodes.items())
        os.execvp("env", [*srun([first], 1), terminal, sys.executable, *sys.orig_argv[1:]])


def nodes_for(nodes: dict[str, int], size: int) -> list[str]:
    """The fewest nodes that have a CPU for each rank, or else all."""
    if (first := next(iter(nodes))) != this_node():
        raise LaunchError(
            f"the driver must run on {first}, the first node of the Slurm allocation, not on {this_node()}. "
            "Use `firesteel submit` or `firesteel shell`, which move there, or `srun --pty python`."
        )
    chosen = []
    for node, cpus in nodes.items():
        if size > 0:
            chosen.append(node)
        size -= cpus
    return chosen


def responsive(nodes: list[str], seconds: float) -> list[str]:
    """Those that can still run a process. Slurm itself takes minutes to give up on one."""
    probes = {node: Child([*srun([node], 1), "true"], {}) for node in nodes}
    deadline = time.monotonic() + seconds
    alive = [node for node, probe in probes.items() if probe.wait(deadline - time.monotonic()) == 0]
    for probe in probes.values():
        probe.kill()
    return alive
