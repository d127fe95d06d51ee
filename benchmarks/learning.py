"""Time learners on Firesteel, scikit-learn and Spark ML, score them on held-out rows, and print a table."""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

from . import launch
from .launch import DRIVERS, print_heading, print_row, shown

# Each learner of drivers/learners.py, and its measure of quality.
LEARNERS = {"logistic": "log loss", "linear": "RMSE", "k-means": "mean square", "forest": "area under ROC"}
FILES = 8


def generate(folder, rows, width=50):
    """Features of about unit variance, which scikit-learn needs, each correlated with the one before."""
    import pyarrow
    from pyarrow import parquet

    random = np.random.default_rng(0)
    truth = random.normal(size=width) * 2 / width**0.5
    mixing = np.linalg.cholesky(0.5 ** abs(np.subtract.outer(range(width), range(width))))
    for part, count in {"train": rows // FILES, "test": rows // FILES // 5}.items():
        (folder / part).mkdir(parents=True)
        for number in range(FILES):
            features = random.normal(size=(count, width)) @ mixing.T
            margins, offsets = features @ truth + 0.5, np.arange(count + 1, dtype=np.int32) * width
            columns = {
                "features": pyarrow.ListArray.from_arrays(offsets, features.ravel()),
                "label": (margins + random.logistic(size=count) > 0).astype(float),
                "target": margins + random.normal(size=count),
            }
            parquet.write_table(pyarrow.table(columns), folder / part / f"{number}.parquet", use_dictionary=False)


def measure(engine, dialect, cores, data, names, runs=3):
    """By learner, its seconds and its quality."""
    return json.loads(engine(DRIVERS / "learners.py", dialect, cores, data, runs, *names).output)


class Learners:
    """For asv."""

    params = (list(LEARNERS), [100_000, 1_000_000], [1, 2])
    param_names = ("learner", "rows", "ranks")
    unit = "seconds"
    timeout = 1200

    def setup_cache(self):
        cache = {}
        for rows in self.params[1]:
            generate(data := Path(f"learning-{rows}").resolve(), rows)
            cache[rows] = data, measure(launch.on_python, "sklearn", 2, data, LEARNERS, runs=1)
        return cache

    def track_seconds(self, cache, learner, rows, ranks):
        data, expected = cache[rows]
        seconds, quality = measure(partial(launch.on_firesteel, ranks=ranks), "spark", ranks, data, [learner])[learner]
        assert abs(quality / expected[learner][1] - 1) < 0.01
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder for the data, which is made if it is missing")
    parser.add_argument("learners", nargs="*", help=f"any of {', '.join(LEARNERS)} (default: all)")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of new data (default: 2,000,000)")
    parser.add_argument("--runs", type=int, default=3, help="of each fit in one process; the best counts")
    launch.add_engine_options(parser)
    options = parser.parse_intermixed_args()
    if not options.data.exists():
        generate(options.data, options.rows)
    names, cores, data = options.learners or list(LEARNERS), options.ranks, options.data.resolve()
    ours = measure(partial(launch.on_firesteel, ranks=cores), "spark", cores, data, names, options.runs)
    sklearn = measure(launch.on_python, "sklearn", cores, data, names, options.runs)
    saved = launch.Saved(options.saved, f"Learning, {(data / 'train/0.parquet').stat().st_size}, {cores} cores")
    if options.pyspark and (missing := [name for name in names if name not in saved.results]):
        spark = partial(launch.on_pyspark, python=options.pyspark, cores=cores)
        saved.update(measure(spark, "spark", cores, data, missing, options.runs))

    engines = "Firesteel", "scikit-learn", "Spark"
    against = [f"Against {engine}" for engine in engines[1:]]
    print_heading("Learner", *[f"{engine} (s)" for engine in engines], *against, "Quality", *engines)
    for name in names:
        times, qualities = zip(ours[name], sklearn[name], saved.results.get(name, (None, None)), strict=True)
        ratios = [shown(seconds and seconds / times[0], "{:.1f}x") for seconds in times[1:]]
        scores = [shown(quality, "{:.5g}") for quality in qualities]
        print_row(name, *[shown(seconds, "{:.2f}") for seconds in times], *ratios, LEARNERS[name], *scores)


if __name__ == "__main__":
    main()
