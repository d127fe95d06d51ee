"""Runs `firesteel submit` in a directory of its own, and finds the processes that it has started."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Job:
    def __init__(self, directory, *arguments, **variables):
        self.scratch = Path(directory, "scratch")
        self.scratch.mkdir(exist_ok=True)
        variables |= {"FIRESTEEL_SCRATCH": str(self.scratch), "PYTHONPATH": str(ROOT / "src")}
        self.driver = subprocess.Popen(
            [sys.executable, "-m", "firesteel", "submit", *map(str, arguments)],
            cwd=directory,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        self.errors, self.is_ready = "", threading.Event()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self):
        for line in self.driver.stderr:
            self.errors += line
            if line == "ready\n":
                self.is_ready.set()
        self.is_ready.set()

    def finish(self, seconds):
        """The program's output. Raises if it hangs."""
        try:
            self.driver.wait(seconds)
        except subprocess.TimeoutExpired:
            for pid in self.processes():
                send(pid, signal.SIGKILL)
            raise
        self._listener.join(seconds)
        with self.driver:
            return self.driver.stdout.read()

    def processes(self):
        """Their arguments, by process id. All inherit this job's own scratch directory in their environment."""
        found, mark = {}, f"FIRESTEEL_SCRATCH={self.scratch}".encode()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if mark in (process / "environ").read_bytes().split(b"\0"):
                    found[int(process.name)] = (process / "cmdline").read_bytes().decode().split("\0")
        return found

    def ranks(self):
        """Process ids, by rank."""
        found = {}
        for pid, arguments in self.processes().items():
            with suppress(OSError):
                variables = dict(v.partition(b"=")[::2] for v in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))
                rank = variables.get(b"PMI_RANK") or variables.get(b"OMPI_COMM_WORLD_RANK")
                if rank and "python" in arguments[0]:
                    found[int(rank)] = pid
        return found


def send(pid, number):
    """Whether the process was there."""
    with suppress(ProcessLookupError):
        os.kill(pid, number)
        return True
    return False
