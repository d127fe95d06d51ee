"""Run many programs in one driver and print their answers as JSON: a check that starts the engine only once.

answers.py DATA PROGRAM.py ...
"""

import contextlib
import io
import json
import runpy
import sys
import traceback
from pathlib import Path

from pyspark import SparkContext


def answer(program, data):
    sys.argv = [program, data]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_path(program, run_name="__main__")
        except Exception:
            SparkContext.getOrCreate().stop()
            return {"error": traceback.format_exc()}
    return {"answer": printed.getvalue()}


if __name__ == "__main__":
    _, data, *programs = sys.argv
    print(json.dumps({Path(program).stem: answer(program, data) for program in programs}))
