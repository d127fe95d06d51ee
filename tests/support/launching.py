"""Runs whole jobs as a user would, and checks that they leave nothing behind."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import pytest

from firesteel.transport.library import Library, find_library

ROOT = Path(__file__).resolve().parents[2]
FIRESTEEL = (sys.executable, "-m", "firesteel")
MPIS = ("MPICH", "Open MPI")


def library_named(name):
    """The environment's own MPI, or the Open MPI that `make test` installs beside it."""
    second = ROOT / "build/openmpi/lib/libmpi.so.40"
    for library in (find_library(), second.exists() and Library(str(second))):
        if library and library.name == name:
            return library
    pytest.skip(f"{name} is not installed; `make test` installs it")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def processes_with(variable):
    """The living processes that have `variable`, a NAME=value, in their environment."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if variable.encode() in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "cmdline").read_bytes()[-120:]
    return found


def kill(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Sandbox:
    """A working directory and a scratch directory, whose name also marks every process that a job starts."""

    def __init__(self, directory, library=None):
        self.directory, self.scratch = directory, directory / "scratch"
        self.scratch.mkdir()
        foreign = ("FIRESTEEL_", "SLURM_", "PYTHONHASHSEED", "OPENBLAS_NUM_THREADS")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
            "PYTHONPATH": f"{ROOT}/src:{ROOT}/tests/support",
            "FIRESTEEL_SCRATCH": str(self.scratch),
            "FIRESTEEL_CACHE_DIR": str(directory / "kernels"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
        if library:
            self.library = library
            self.environment["MPI4PY_LIBMPI"] = library.path

    def write(self, source, name="job.py"):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip())
        return name

    def start(self, *command, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = self.environment | variables
        return subprocess.Popen(
            command, cwd=self.directory, env=environment, text=True, start_new_session=True, **pipes
        )

    def finish(self, process, text=""):
        output, errors = process.communicate(text, timeout=90)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def run(self, *command, text="", **variables):
        return self.finish(self.start(*command, **variables), text)

    def output(self, *command, **variables):
        done = self.run(*command, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def processes(self):
        return processes_with(f"FIRESTEEL_SCRATCH={self.scratch}")

    def check_nothing_is_left(self):
        try:
            with suppress(AssertionError):
                wait_until(lambda: not self.processes(), 15)
            assert not self.processes(), self.processes()
            assert list(self.scratch.iterdir()) == []
        finally:
            kill(self.processes())
