"""What sealing, one kill and a resume add to the time of a job of about two minutes.

python benchmarks/recovery/costs.py                          tasks that compute; needs a quiet machine
python benchmarks/recovery/costs.py --tasks sleep --at-once 4  tasks that sleep, on a busy one
python benchmarks/recovery/costs.py --tasks shuffle          nothing but sorts: the worst case
"""

import argparse
import json
import random
import signal
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent))
from jobs import Job, send

PROGRAM = Path(__file__).with_name("costs_job.py")
UNSEALED = ("--conf", "firesteel.checkpoint.interval=1000000")
SHARED = ("--checkpoint-dir", "seals")


class Run(NamedTuple):
    answer: str
    seconds: float
    ranks_processor: float
    sealers_processor: float


def run(options, settings=(), kill_rank_at=None, kill_driver_at=None):
    def start(*more):
        return Job(directory, "-n", options.ranks, *settings, *more, PROGRAM, options.seconds, options.tasks)

    with tempfile.TemporaryDirectory() as directory:
        started, job = time.monotonic(), start()
        time.sleep(kill_rank_at or kill_driver_at or 0)
        if kill_rank_at:
            ranks = list(job.ranks().values())
            assert ranks, "The job ended before the kill: the machine is too noisy"
            send(random.Random(kill_rank_at).choice(ranks), signal.SIGKILL)
        if kill_driver_at:
            job.driver.kill()
            job.finish(60)
            started, job = time.monotonic(), start("--resume")
        output = job.finish(3600)
        assert job.driver.returncode == 0, job.errors
        answer, times = output.splitlines()
        return Run(answer, time.monotonic() - started, *json.loads(times))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", choices=("spin", "sleep", "shuffle"), default="spin")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--kills", type=int, default=5, help="runs with one kill each, spread evenly over the job")
    parser.add_argument("--at-once", type=int, default=1, help="runs at the same time")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.at_once) as pool:
        plain, local, shared = pool.map(lambda settings: run(options, settings), [UNSEALED, (), SHARED])
        print(f"No sealing: {plain.seconds:.1f} s")
        for name, sealed in (("node scratch", local), ("--checkpoint-dir", shared)):
            print(
                f"Sealing to {name}: {sealed.seconds / plain.seconds - 1:+.1%}. Its threads took "
                f"{sealed.sealers_processor:.2f} s of the ranks' {sealed.ranks_processor:.1f} s of processor time, "
                f"or {sealed.sealers_processor / options.ranks / sealed.seconds:.1%} of their wall time",
                flush=True,
            )
        moments = [(kill + 0.5) / options.kills * local.seconds for kill in range(options.kills)]
        resuming = pool.submit(run, options, SHARED, kill_driver_at=0.8 * shared.seconds)
        killed = list(pool.map(lambda moment: run(options, kill_rank_at=moment), moments))
        resumed = resuming.result()
    assert {each.answer for each in [local, shared, resumed, *killed]} == {plain.answer}
    if costs := [each.seconds / local.seconds - 1 for each in killed]:
        print(f"One kill: {statistics.mean(costs):+.1%} on average, of {', '.join(f'{cost:+.1%}' for cost in costs)}")
    print(f"Resuming at 80%: {resumed.seconds / shared.seconds:.1%} of the full time")


if __name__ == "__main__":
    main()
