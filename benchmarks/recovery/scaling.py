"""How the messages, files and driver work of a shuffle grow with the ranks, which may outnumber the cores.

python benchmarks/recovery/scaling.py --ranks 2 4 8 16 32 64
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from jobs import Job

PROGRAM = Path(__file__).with_name("scaling_job.py")
COLUMNS = ("Ranks", "Messages", "Collectives", "Sealed files", "Driver CPU ms", "Ranks' CPU s", "Wall s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4, 8, 16, 32, 64])
    parser.add_argument("--partitions", type=int, default=4000, help="on each side")
    options = parser.parse_args()
    print(" | ".join(COLUMNS))
    for ranks in options.ranks:
        with tempfile.TemporaryDirectory() as directory:
            job = Job(directory, "-n", ranks, "--checkpoint-dir", "seals", PROGRAM, options.partitions)
            output = job.finish(3600)
            assert job.driver.returncode == 0, job.errors
        print(" | ".join(f"{figure:,.0f}" for figure in [ranks, *json.loads(output)]), flush=True)


if __name__ == "__main__":
    main()
