"""Kill a streaming windowed count again and again, and check that its files end up as the batch query's."""

import argparse
import os
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd

from .jobs import Job, send

JOB = Path(__file__).with_name("stream_kills_job.py")
# So many files wait whenever the query starts, that it is still at work when the kill comes.
BACKLOG = 60


def rows_in(path):
    """As a reader that knows nothing of streams sees them."""
    return Counter(pd.read_parquet(path).itertuples(index=False, name=None))


def add_file(directory, number, rows):
    (path := Path(directory, "in", f"{number:05}.csv")).write_text("".join(f"{second},{key}\n" for second, key in rows))
    os.utime(path, (number, number))


def finished(directory, ranks, how):
    job = Job(directory, "-n", ranks, JOB, how)
    job.finish(300)
    assert job.driver.returncode == 0, job.errors


def kill_and_compare(directory, kills, seed, ranks=2):
    """The number of rows, which are the same both ways, and of the kills that found the query running."""
    draw, files, hits, seen = random.Random(seed), 0, 0, Counter()
    Path(directory, "in").mkdir()
    for _ in range(kills):
        # A file closes a window, so the latest window tells how far the query has come.
        while files < max([start for start, *_ in seen], default=0) // 10 + BACKLOG:
            files += 1
            add_file(directory, files, [(10 * files + draw.randrange(30), draw.randrange(20)) for _ in range(300)])
        job = Job(directory, "-n", ranks, JOB, "stream")
        job.is_ready.wait(120)
        time.sleep(draw.uniform(0, 0.08))
        # Ranks that outlive their driver may still be writing when the next run starts.
        for pid in [job.driver.pid, *(job.processes() if draw.random() < 0.5 else ())]:
            send(pid, signal.SIGKILL)
        job.finish(60)
        assert job.driver.returncode in (0, -signal.SIGKILL), job.errors
        hits += job.driver.returncode != 0
        earlier, seen = seen, rows_in(f"{directory}/stream")
        assert earlier <= seen and set(seen.values()) <= {1}, "a row was lost or doubled"
    finished(directory, ranks, "batch")
    # One far later row closes all the windows but its own.
    add_file(directory, files + 1, [(10**9, 0)])
    finished(directory, ranks, "stream")
    expected = rows_in(f"{directory}/batch")
    assert rows_in(f"{directory}/stream") == expected
    return expected.total(), hits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        rows, hits = kill_and_compare(directory, options.kills, options.seed, options.ranks)
    print(f"After {hits} kills of the running query, its {rows:,} rows are exactly the batch query's.")


if __name__ == "__main__":
    main()
