"""Hadoop streaming jobs against shell pipelines: python -m benchmarks.mapreduce [--megabytes 1400]"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import HERE, SOURCE
from .launch import Failed, print_heading, print_row

MAPPER, REDUCER = (str(HERE.parent / "examples/mapreduce" / name) for name in ("mapper.py", "reducer.py"))
KEY_BYTES, LINE_BYTES = 12, 140


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float


def make_records(path, megabytes):
    """Lines of a random key, a tab and words from a skewed vocabulary."""
    draw = np.random.default_rng(0)
    words = [draw.integers(97, 123, size, np.uint8).tobytes() for size in draw.integers(2, 12, 20_000)]
    prose = np.frombuffer(b" ".join(words[n % len(words)] for n in draw.zipf(1.2, 1_500_000)), np.uint8)
    lines = prose[: len(prose) // LINE_BYTES * LINE_BYTES].reshape(-1, LINE_BYTES).copy()
    lines[:, KEY_BYTES], lines[:, -1] = ord("\t"), ord("\n")
    rows = int(megabytes * 1e6) // LINE_BYTES
    with open(path, "wb") as file:
        for first in range(0, rows, len(lines)):
            lines[:, :KEY_BYTES] = draw.integers(97, 123, (len(lines), KEY_BYTES), np.uint8)
            file.write(lines[: rows - first])


def measured(*command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    environment = os.environ | {"LC_ALL": "C", "PYTHONPATH": str(SOURCE)}
    start, before = time.perf_counter(), used()
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"exit code {done.returncode}\n{done.stderr[-2000:]}")
    return Cost(time.perf_counter() - start, used() - before)


class Case:
    def __init__(self, directory, job, megabytes, ranks):
        self.job, self.ranks = job, ranks
        self.input, self.expected, self.output = (Path(directory, name) for name in ("input", "expected", "output"))
        make_records(self.input, megabytes)

    def on_shell(self):
        if self.job == "sort":
            return measured("sort", f"--parallel={self.ranks}", "-o", self.expected, self.input)
        pipeline = 'cat "$1" | "$2" | sort | "$3" > "$4"'
        return measured("sh", "-c", pipeline, "sh", self.input, MAPPER, REDUCER, self.expected)

    def on_firesteel(self, reducers):
        """Checked against what `on_shell` left."""
        mapper, reducer = ("cat", "cat") if self.job == "sort" else (f'"{MAPPER}"', f'"{REDUCER}"')
        options = ["-n", self.ranks, "-numReduceTasks", reducers, "-input", self.input, "-output", self.output]
        cost = measured(
            sys.executable, "-m", "firesteel", "mapreduce", *options, "-mapper", mapper, "-reducer", reducer
        )
        measured("sh", "-c", 'sort -m "$1"/part-* | cmp - "$2"', "sh", self.output, self.expected)
        shutil.rmtree(self.output)
        return cost


class MapReduce:
    params = (("sort", "word count"), (1, 2))
    param_names = ("job", "reducers")
    unit = "seconds"
    timeout = 600

    def track_job(self, job, reducers):
        with tempfile.TemporaryDirectory() as directory:
            case = Case(directory, job, 350 if job == "sort" else 10, ranks=2)
            case.on_shell()
            return case.on_firesteel(reducers).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1400, help="to sort; the word count reads a fiftieth")
    parser.add_argument("--ranks", type=int, default=2, help="Firesteel's ranks and sort's threads (default: 2)")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts (default: 3)")
    options = parser.parse_args()
    print_heading("Job", "Reducers", "Shell (s)", "Firesteel (s)", "Speed-up", "Shell CPU (s)", "Firesteel CPU (s)")
    for job, megabytes in (("sort", options.megabytes), ("word count", options.megabytes / 50)):
        with tempfile.TemporaryDirectory() as directory:
            case = Case(directory, job, megabytes, options.ranks)
            shell = min(case.on_shell() for _ in range(options.repeats))
            for reducers in sorted({1, options.ranks}):
                ours = min(case.on_firesteel(reducers) for _ in range(options.repeats))
                figures = shell.seconds, ours.seconds, shell.seconds / ours.seconds, shell[1], ours[1]
                print_row(f"{job}, {megabytes:g} MB", str(reducers), *[f"{figure:.2f}" for figure in figures])


if __name__ == "__main__":
    main()
