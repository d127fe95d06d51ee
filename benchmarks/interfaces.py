"""Time one job through each way in, as a whole process, on a small and a large input, beside PySpark's like way in."""

import argparse
import re
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from . import SOURCE, launch
from .launch import Failed, Run, print_heading, print_row, shown

SMALL_LINES = 1000
# Each job finds how many movies have a good rating, and the most that one has. It reads `ratings` in its directory.
PROGRAM = """from {package} import SparkContext
sc = SparkContext.getOrCreate()
good = sc.textFile("ratings").map(lambda line: line.split("::")).filter(lambda fields: float(fields[2]) >= 4)
counts = good.map(lambda fields: (fields[1], 1)).reduceByKey(lambda a, b: a + b).values().collect()
print(len(counts), max(counts))
"""
STATEMENT = """CREATE TEMPORARY VIEW ratings (user INT, movie INT, rating DOUBLE, time BIGINT)
USING csv OPTIONS (path 'ratings', sep '::');
SELECT count(*), max(n) FROM (SELECT count(*) n FROM ratings WHERE rating >= 4 GROUP BY movie)"""
MAPPER, REDUCER = "awk -F:: '$3 >= 4 { print $2 }'", "uniq -c"
PIPED = f"""from pyspark import SparkContext
keys = SparkContext().textFile("ratings").pipe({MAPPER!r}).map(lambda key: (key, None))
keys.repartitionAndSortWithinPartitions().keys().pipe({REDUCER!r}).saveAsTextFile("counts")
"""


def on_firesteel(ranks):
    """For each way in, its command and its input."""
    python, mpirun = sys.executable, [Path(sys.executable).with_name("mpirun"), "-n", ranks]
    firesteel, ours, theirs = [python, "-m", "firesteel"], *map(program, ("firesteel", "pyspark"))
    streaming = ["-input", "ratings", "-output", "counts", "-mapper", MAPPER, "-reducer", REDUCER]
    return {
        "firesteel submit": ([*firesteel, "submit", "-n", ranks, "job.py"], theirs),
        "python": ([python, "job.py"], ours),
        "mpirun firesteel submit": ([*mpirun, *firesteel, "submit", "job.py"], theirs),
        "mpirun python": ([*mpirun, python, "job.py"], ours),
        "firesteel shell": ([*firesteel, "shell", "-n", ranks], theirs),
        "firesteel sql": ([*firesteel, "sql", "-n", ranks, "-e", STATEMENT], ""),
        "firesteel mapreduce": ([*firesteel, "mapreduce", "-n", ranks, *streaming, "-numReduceTasks", ranks], ""),
    }


def on_pyspark(python, cores):
    submit, shell, sql = (
        [Path(python).with_name(name), *launch.spark_options(cores)]
        for name in ("spark-submit", "pyspark", "spark-sql")
    )
    # Starting Hive's catalog would add seconds that the statement has no use for.
    no_hive = ["--conf", "spark.sql.catalogImplementation=in-memory"]
    return dict.fromkeys(on_firesteel(cores), ([*submit, "job.py"], program("pyspark"))) | {
        "firesteel shell": (shell, program("pyspark")),
        "firesteel sql": ([*sql, *no_hive, "-e", STATEMENT], ""),
        "firesteel mapreduce": ([*submit, "job.py"], PIPED),
    }


def program(package):
    return PROGRAM.format(package=package)


def measure(way, ratings, **variables):
    """The program is both in job.py and on standard input. The output is the job's two numbers."""
    command, text = way
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ratings").symlink_to(ratings)
        Path(folder, "job.py").write_text(text)
        seconds, output = launch.run(command, folder, text, **variables)
        lines = [line for part in Path(folder).glob("counts/part-*") for line in part.read_text().splitlines()]
    counts = [int(line.split()[0]) for line in lines]
    return Run(seconds, f"{len(counts)} {max(counts)}" if counts else " ".join(re.findall(r"\d+", output)[-2:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by make_data")
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts (default: 3)")
    launch.add_engine_options(parser)
    options = parser.parse_args()
    large, ranks = options.data.resolve() / "ratings.dat", options.ranks
    saved = launch.Saved(options.saved, f"Interfaces, {large.stat().st_size} bytes, {ranks} cores")
    run_ours = partial(measure, PYTHONPATH=SOURCE, FIRESTEEL_RANKS=ranks)

    def theirs(name, ratings):
        if options.pyspark:
            way = on_pyspark(options.pyspark, ranks)[name]
            if f"{name} {ratings.name}" not in saved.results:
                run = measure(way, ratings, **launch.spark_variables(options.pyspark))
                saved.update({f"{name} {ratings.name}": run._asdict()})
        return Run(**saved.results.get(f"{name} {ratings.name}", {"seconds": None, "output": None}))

    print_heading("Way in", "Small (s)", "PySpark (s)", "Ratio", "Large (s)", "PySpark (s)", "Ratio")
    with tempfile.TemporaryDirectory() as scratch, large.open("rb") as lines:
        (small := Path(scratch, "small")).write_bytes(b"".join(islice(lines, SMALL_LINES)))
        answers = {}
        for name, way in on_firesteel(ranks).items():
            cells = []
            for ratings in (small, large):
                runs, other = [run_ours(way, ratings) for _ in range(options.runs)], theirs(name, ratings)
                for output in {run.output for run in (*runs, other)} - {None}:
                    if output != answers.setdefault(ratings, output):
                        raise Failed(f"{name} gave {output} on {ratings.name}, instead of {answers[ratings]}")
                seconds = median(run.seconds for run in runs)
                ratio = other.seconds and other.seconds / seconds
                cells += [f"{seconds:.2f}", shown(other.seconds, "{:.1f}"), shown(ratio, "{:.0f}x")]
            print_row(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
