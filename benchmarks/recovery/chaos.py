"""Kills a job at random moments, and checks that its output never changes and that nothing is left behind.

python benchmarks/recovery/chaos.py --runs 200 --mpi build/openmpi/lib/libmpi.so.40
"""

import argparse
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from jobs import Job, send

PROGRAM = Path(__file__).with_name("chaos_job.py")
RANKS = 3
# A segmentation fault prints the rank's stacks, and the first of these in them tells what it was doing.
PHASES = {
    "adoption.py": "adopting",
    "in _carry_out": "sealing",
    "checkpoints.py": "checkpoint",
    "commit.py": "save",
    "in finish\n": "exchange",
    "in _try": "task",
    "": "waiting or starting",
}


class Chaos:
    def __init__(self, **variables):
        self._variables = variables | {"FIRESTEEL_HEARTBEAT_TIMEOUT": "4"}
        self.kills, self.phases = Counter(), Counter()
        with tempfile.TemporaryDirectory() as directory:
            job = self._start(directory)
            job.is_ready.wait()
            started = time.monotonic()
            self._expected = job.finish(120)
            self._seconds = time.monotonic() - started
            assert job.driver.returncode == 0, job.errors

    def _start(self, directory, *options):
        options += ("-n", RANKS, "--conf", "firesteel.checkpoint.interval=0.05")
        return Job(directory, *options, PROGRAM, **self._variables)

    def run(self, seed):
        """One job that is disturbed at least once. A blow that comes after the job's end is tried again, earlier."""
        draw, share = random.Random(seed), 1.0
        while True:
            with tempfile.TemporaryDirectory() as directory:
                if self._disturb(Path(directory), draw, share * self._seconds):
                    return
            share *= 0.8

    def _disturb(self, directory, draw, seconds):
        kind = draw.choices(["SIGKILL", "SIGSEGV", "SIGSTOP", "driver"], [8, 8, 1, 3])[0]
        options = ("--checkpoint-dir", "seals") if kind == "driver" or draw.random() < 0.3 else ()
        job = self._start(directory, *options)
        job.is_ready.wait()
        time.sleep(draw.uniform(0, seconds))
        blows = []
        if kind == "driver":
            job.driver.kill()
            job.finish(120)
            if not list(directory.glob("seals/*/journal")):
                return False
            blows.append("driver")
            job = self._start(directory, *options, "--resume")
        else:
            blows += _strike(job, draw, kind)
            if draw.random() < 0.3:
                time.sleep(draw.uniform(0.1, seconds / 2 + 0.5))
                blows += [f"{blow}, second" for blow in _strike(job, draw, draw.choice(["SIGKILL", "SIGSEGV"]))]
        output = job.finish(120)
        assert (job.driver.returncode, output) == (0, self._expected), f"{blows}:\n{output}\n{job.errors}"
        _check_nothing_is_left(job, directory)
        if not (losses := job.errors.count("starting new ranks") + (kind == "driver")):
            return False
        self.kills.update(blows[:losses])
        self.phases["restart"] += len(re.findall("did not start", job.errors))
        for stacks in job.errors.split("Fatal Python error")[1:]:
            self.phases[next(phase for sign, phase in PHASES.items() if sign in stacks)] += 1
        return True


def _strike(job, draw, name):
    rank = draw.randrange(RANKS)
    pid = job.ranks().get(rank)
    return [f"{name} to {'another rank' if rank else 'rank 0'}"] if pid and send(pid, getattr(signal, name)) else []


def _check_nothing_is_left(job, directory):
    def leftovers():
        files = [*job.scratch.iterdir(), *directory.glob("seals/*"), *directory.glob(".out*")]
        return [*job.processes().values(), *files, *directory.glob("explicit/*/*/*.unfinished")]

    deadline = time.monotonic() + 15
    while left := leftovers():
        assert time.monotonic() < deadline, f"left over: {left}\n{job.errors}"
        time.sleep(0.2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--mpi", action="append", default=[], help="a libmpi that takes turns with the environment's")
    options = parser.parse_args()
    libraries = {"the environment's MPI": Chaos()}
    libraries |= {path: Chaos(MPI4PY_LIBMPI=str(Path(path).absolute())) for path in options.mpi}
    failures, segments = 0, set(Path("/dev/shm").iterdir())
    for seed in range(options.seed, options.seed + options.runs):
        name, chaos = list(libraries.items())[seed % len(libraries)]
        try:
            chaos.run(seed)
        except Exception as error:
            failures += 1
            print(f"Run {seed} on {name} failed: {error}", flush=True)
        print(f"{seed + 1 - options.seed} runs, {failures} failed", file=sys.stderr, flush=True)
    for name, chaos in libraries.items():
        print(f"{name}: {chaos.kills.total()} kills {dict(chaos.kills)}\n  phases, where known: {dict(chaos.phases)}")
    print(f"{options.runs - failures} of {options.runs} outputs were identical, with no process or file left over")
    # There is no telling whose these are.
    print("New in /dev/shm, from any program:", *set(Path("/dev/shm").iterdir()) - segments or ["nothing"])
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
