"""The environment variables that ranks start with."""

from firesteel.transport.library import Library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
# Probing for a network takes up to a second, and UCX's hooks for registering memory 30 ms. One node needs neither.
_ONE_NODE_OPEN_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_osc": "sm", "UCX_MEM_EVENTS": "n"}
_ONE_NODE_MPICH = {"UCX_TLS": "self,sm", "UCX_MEM_EVENTS": "n"}
# Page faults are dear: keep freed memory, and take new memory as transparent huge pages.
_MALLOC = {"hugetlb": 1, "mmap_threshold": 32 << 20, "trim_threshold": 64 << 20}


# The variables that hold the number of processes and a process's own number, for each launcher. srun is last, since
# the others use it to reach the nodes.
LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}
_LAUNCHERS_OWN = (
    *LAUNCHERS,
    "OMPI_COMM_WORLD_",
    "OMPI_UNIVERSE",
    "OMPI_MCA_ess",
    "OMPI_MCA_orte",
    "PMI_",
    "PMIX_",
    "MPI_LOCAL",
)


def without_launcher(variables: "Mapping[str, str]") -> dict[str, str]:
    """An environment in which a process does not take itself for a rank."""
    return {
        name: value
        for name, value in variables.items()
        if name.startswith("PMIX_MCA") or not name.startswith(_LAUNCHERS_OWN)
    }


def rank_environment(variables: "Mapping[str, str]", library: Library, one_node: bool) -> dict[str, str]:
    """`variables`, with our defaults for what the user has not set."""
    defaults = {"PYTHONHASHSEED": "0", **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS}}
    defaults["OMPI_MCA_odls_base_sigkill_timeout"] = "0"  # Or Open MPI 4 takes seconds to end a broken job.
    if one_node:
        defaults |= _ONE_NODE_OPEN_MPI if library.is_open_mpi else _ONE_NODE_MPICH
    tunables = [f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items()]
    return {
        **defaults,
        **variables,
        "GLIBC_TUNABLES": ":".join(filter(None, [*tunables, variables.get("GLIBC_TUNABLES")])),  # The last one wins.
        "MPI4PY_LIBMPI": library.path,
        "FIRESTEEL_IS_RANK": "1",
    }
