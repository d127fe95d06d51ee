"""Time PageRank and connected components on Firesteel and igraph, check the answers, and print a table."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet

from . import launch
from .launch import DRIVERS, print_heading, print_row

ALGORITHMS = ("pagerank", "components")
EDGES_A_VERTEX = 16


def generate(path, edges):
    """Both ends are drawn by weight, so degrees follow a power law of exponent 2.4. Ids say nothing of degree."""
    random, vertices = np.random.default_rng(0), edges // EDGES_A_VERTEX

    def ends():
        return random.permutation(vertices)[(vertices * random.random(edges) ** 3.5).astype(np.int64)]

    pyarrow.parquet.write_table(pyarrow.table({"src": ends(), "dst": ends()}), path)


class Measured(NamedTuple):
    seconds: float
    building_seconds: float
    values: np.ndarray


def measure(engine, name, algorithm, path, edges):
    with tempfile.NamedTemporaryFile(suffix=".npy") as answer:
        run = engine(DRIVERS / "graph_algorithms.py", name, algorithm, path, edges // EDGES_A_VERTEX, answer.name)
        return Measured(*map(float, run.output.split()), np.load(answer.name))


def agree(algorithm, values, expected):
    if algorithm == "pagerank":
        return np.allclose(values, expected, rtol=1e-6, atol=0)
    _, firsts, components = np.unique(expected, return_index=True, return_inverse=True)
    return np.array_equal(values, firsts[components])


class Graphs:
    """For asv."""

    params = (list(ALGORITHMS), [2_000_000, 20_000_000], [1, 2])
    param_names = ("algorithm", "edges", "ranks")
    unit = "seconds"
    timeout = 600

    def setup_cache(self):
        cache = {}
        for edges in self.params[1]:
            generate(path := Path(f"edges-{edges}.parquet").resolve(), edges)
            for algorithm in ALGORITHMS:
                cache[algorithm, edges] = path, measure(launch.on_python, "igraph", algorithm, path, edges).values
        return cache

    def track_seconds(self, cache, algorithm, edges, ranks):
        path, expected = cache[algorithm, edges]
        seconds, _, values = measure(partial(launch.on_firesteel, ranks=ranks), "firesteel", algorithm, path, edges)
        assert agree(algorithm, values, expected)
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=20_000_000, help="(default: 20000000)")
    parser.add_argument("--ranks", type=int, default=2, help="(default: 2)")
    parser.add_argument("--runs", type=int, default=3, help="of Firesteel and igraph in turn; the best counts")
    options = parser.parse_args()
    engines = (partial(launch.on_firesteel, ranks=options.ranks), "firesteel"), (launch.on_python, "igraph")
    print_heading("Algorithm", "Firesteel (s)", "igraph (s)", "Of which building (s)", "Against igraph")
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        generate(file.name, options.edges)
        for algorithm in ALGORITHMS:
            runs = [
                [measure(*engine, algorithm, file.name, options.edges) for engine in engines]
                for _ in range(options.runs)
            ]
            if not all(agree(algorithm, own.values, other.values) for own, other in runs):
                sys.exit(f"The answer of {algorithm} differs from igraph's")
            own, other = (min(results, key=lambda result: result.seconds) for results in zip(*runs, strict=True))
            times = [f"{seconds:.2f}" for seconds in (own.seconds, other.seconds, other.building_seconds)]
            print_row(algorithm, *times, f"{other.seconds / own.seconds:.1f}x")


if __name__ == "__main__":
    main()
