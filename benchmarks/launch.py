"""Runs a PySpark script as a whole process, on Firesteel or on PySpark."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from . import HERE, SOURCE

PROGRAMS = {path.stem: path for path in sorted((HERE / "programs").glob("*.py"))}
DRIVERS = HERE / "drivers"


class Failed(Exception):
    pass


class Run(NamedTuple):
    seconds: float
    output: str


def run(command, folder=None, typed="", **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), cwd=folder, input=typed, env=environment, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise Failed(f"exit code {done.returncode}\n{done.stderr[-2000:]}")
    return Run(time.perf_counter() - start, done.stdout)


def on_python(*arguments):
    return run([sys.executable, *arguments])


def on_firesteel(*arguments, ranks, **variables):
    command = [sys.executable, "-m", "firesteel", "submit", "-n", ranks, *arguments]
    return run(command, PYTHONPATH=SOURCE, **variables)


def on_pyspark(*arguments, python, cores):
    options = " ".join([*spark_options(cores), "pyspark-shell"])
    return run([python, *arguments], PYSPARK_SUBMIT_ARGS=options, **spark_variables(python))


def spark_options(cores):
    """With enough memory that neither the JVM nor the workers spill."""
    settings = "--conf spark.python.worker.memory=4g --conf spark.ui.enabled=false"
    return f"--master local[{cores}] --driver-memory 8g {settings}".split()


def spark_variables(python):
    """The hash seed is the one that spark-submit sets."""
    pythons = dict.fromkeys(("PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"), python)
    return pythons | {"SPARK_LOCAL_IP": "127.0.0.1", "PYTHONHASHSEED": 0}


def answers(engine, data, names):
    """What each program prints, from one start of the engine."""
    return json.loads(engine(DRIVERS / "answers.py", data, *[PROGRAMS[name] for name in names]).output)


def stages_of(engine, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        engine("--report", report, *arguments)
        return json.loads(report.read_text())["stages"]


class Saved:
    """PySpark's results under one heading of a JSON file, so that it needn't run again. No path keeps nothing."""

    def __init__(self, path, heading):
        self._path = path
        self._all = json.loads(path.read_text()) if path and path.exists() else {}
        self.results = self._all.setdefault(heading, {})

    def update(self, results):
        self.results.update(results)
        if self._path:
            self._path.write_text(json.dumps(self._all, indent=1))


def add_engine_options(parser):
    parser.add_argument("--ranks", type=int, default=2, help="Firesteel's ranks and PySpark's cores (default: 2)")
    parser.add_argument("--pyspark", metavar="PYTHON", help="a Python that has PySpark")
    parser.add_argument("--saved", type=Path, metavar="JSON", help="reuse PySpark's results from here, and add new")


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(first, *others):
    print_row(first, *others)
    print_row("---", *["--:"] * len(others))


def shown(number, form):
    return "" if number is None else form.format(number)
