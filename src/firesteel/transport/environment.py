"""The environment variables that ranks start with."""

import os

from firesteel.transport.library import Library

_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
# Page faults are dear: keep freed memory, and take new memory as transparent huge pages.
_MALLOC = {"hugetlb": 1, "mmap_threshold": 32 << 20, "trim_threshold": 64 << 20}


def rank_environment(library: Library, one_node: bool) -> dict[str, str]:
    """This process's environment, with our defaults for what the user has not set."""
    defaults = {"PYTHONHASHSEED": "0", **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS}}
    if one_node:
        # Probing for a network takes up to a second, and one node needs none.
        defaults |= (
            {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"} if library.is_open_mpi else {"UCX_TLS": "self,sm"}
        )
    tunables = [f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items()]
    return {
        **defaults,
        **os.environ,
        "GLIBC_TUNABLES": ":".join(filter(None, [*tunables, os.environ.get("GLIBC_TUNABLES")])),  # The last one wins.
        "MPI4PY_LIBMPI": library.path,
        "FIRESTEEL_IS_RANK": "1",
    }
