"""`firesteel doctor`: check what a job needs, in the order that it needs it, and say how to fix what is wrong."""

import os
import shutil
import subprocess
import time
from collections import Counter

from firesteel.cli import UsageError, submit
from firesteel.cli.options import Options
from firesteel.errors import FiresteelError, LaunchError, RanksLost
from firesteel.transport import job, slurm
from firesteel.transport.cluster import start_cluster
from firesteel.transport.comm import Comm
from firesteel.transport.library import HOW_TO_GET_MPI, find_library
from firesteel.transport.resources import Resources

_USAGE = "firesteel doctor [-n RANKS] [--memory SIZE]"
_SHUFFLE_BYTES = 32 << 20  # From each rank.
_SHARED = "is shared between nodes, which is slow for spills"
_POOR_SCRATCH = {
    "tmpfs": "is memory, so spilling there frees none",
    **dict.fromkeys(("nfs", "nfs4", "lustre", "gpfs"), _SHARED),
}


def main(arguments: list[str]) -> int:
    options = Options(arguments)
    if "--help" in options.given:
        print(f"usage: {_USAGE}\n\nRun it as you would run a job: on its own, in an allocation, or under a launcher.")
        print("For example:\n\n  srun -N 2 firesteel doctor")
        return 0
    if options.program:
        raise UsageError(f"usage: {_USAGE}")
    submit.take_resources(options)
    for topic, check in {"library": _library, "launcher": _launcher, "PMI": _pmi, "ranks": _ranks}.items():
        try:
            check()
        except (FiresteelError, OSError, subprocess.SubprocessError) as error:
            _say("FAIL", topic, str(error))
            return 1
    return 0


def _say(verdict: str, topic: str, finding: str) -> None:
    print(f"{verdict:<6}{topic:<10}{finding}".replace("\n", "\n" + " " * 16), flush=True)


def _output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=30).stdout


def _library() -> None:
    if (library := find_library()) is None:
        raise LaunchError(f"there is no MPI library, so jobs run on one core; {HOW_TO_GET_MPI}")
    _say("ok", "library", f"{library.name}, {library.path}")


def _launcher() -> None:
    library = find_library()
    assert library
    own = library.mpiexec()
    if ("hydra" in _output(own, "--version").lower()) == library.is_open_mpi:
        raise LaunchError(f"{own} is not {library.name}'s; put the library's own mpiexec first on PATH")
    _say("ok", "launcher", own)
    first = shutil.which("mpiexec")
    if first and not os.path.samefile(first, own):
        _say("note", "launcher", f"`mpiexec` on PATH is {first}; to launch by hand, use {own}")


def _pmi() -> None:
    library = find_library()
    assert library
    if nodes := slurm.allocation():
        wanted = os.environ.get("SLURM_MPI_TYPE", library.pmi)
        if wanted in _output("srun", "--mpi=list"):
            _say("ok", "PMI", f"srun has --mpi={wanted}")
        elif len(nodes) > 1:
            raise LaunchError(
                f"{library.name} needs srun --mpi={wanted}, which this Slurm lacks. Set SLURM_MPI_TYPE to a type from "
                f"`srun --mpi=list` that the library speaks, or run `{library.mpiexec()} firesteel submit job.py`."
            )


def _ranks() -> None:
    start = time.monotonic()
    cluster = start_cluster(f"{__name__}:Examination")
    spread = ", ".join(f"{count} on {node}" for node, count in Counter(cluster.nodes).items())
    _say(
        "ok", "ranks", f"{spread}, started in {time.monotonic() - start:.2f} s, with {cluster.memory >> 20:,} MiB each"
    )
    for node, (kind, free) in dict(zip(cluster.nodes, cluster.call("scratch"), strict=True)).items():
        finding = f"{node}: {os.path.dirname(job.current().root())} has {free / 2**30:,.1f} GiB free ({kind})"
        if flaw := _POOR_SCRATCH.get(kind, "has little room for spills" if free < 1 << 30 else None):
            _say("note", "scratch", f"{finding}\nIt {flaw}; set FIRESTEEL_SCRATCH to a local disk.")
        else:
            _say("ok", "scratch", finding)
    try:
        seconds = max(cluster.call("shuffle"))
    except RanksLost as error:
        raise LaunchError(f"{error} in a test shuffle; check MPI's network settings, such as UCX_TLS") from None
    rate = f", at {_SHUFFLE_BYTES * cluster.size / seconds / 1e9:.1f} GB/s in all" if cluster.size > 1 else ""
    _say("ok", "shuffle", f"every block arrived intact{rate}")
    cluster.close()


class Examination:
    """The checks that run on the ranks."""

    def __init__(self, comm: Comm, resources: Resources) -> None:
        self._comm, self._scratch = comm, resources.scratch

    def __call__(self, check: str, _: None) -> object:
        return getattr(self, check)()

    def close(self) -> None:
        pass

    def scratch(self) -> tuple[str, int]:
        (self._scratch / "test").write_bytes(bytes(1 << 20))
        kind = _output("df", "--output=fstype", str(self._scratch)).split()[-1]
        return kind, shutil.disk_usage(self._scratch).free

    def shuffle(self) -> float:
        import numpy as np

        rank, size = self._comm.rank, self._comm.size
        length = _SHUFFLE_BYTES // 8 // max(size - 1, 1)
        blocks = [np.full(length, rank * size + target) for target in range(size)]
        self._comm.alltoall(blocks)  # The first exchange makes the connections.
        self._comm.barrier()
        start = time.monotonic()
        received = self._comm.alltoall(blocks)
        seconds = time.monotonic() - start
        for source, block in enumerate(received):
            if len(block) != length or (block != source * size + rank).any():
                raise LaunchError(f"the block from rank {source} arrived damaged; try another MPI library or transport")
        return seconds
