"""Run a program, then print a last line with the highest peak resident memory of any rank, in bytes.

peak_memory.py PROGRAM.py DATA
"""

import os
import re
import runpy
import sys
from pathlib import Path

from pyspark import SparkContext


def own_peak(_):
    yield os.getpid(), 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peaks():
    with SparkContext() as sc:
        ranks = sc.defaultParallelism
        return sc.parallelize(range(ranks), ranks).barrier().mapPartitions(own_peak).collectAsMap()


before = peaks()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
after = peaks()
assert before.keys() == after.keys(), "these are not the ranks that ran the program"
print(max(after.values()))
