"""For asv: whole jobs, by size and rank count. Answers are checked against a run with compilation off."""

from functools import partial
from pathlib import Path

from .launch import DRIVERS, PROGRAMS, answers, on_firesteel
from .make_data import generate

SCALES = [0.01, 0.1]
RANKS = [1, 2]


class Jobs:
    params = (list(PROGRAMS), SCALES, RANKS)
    param_names = ("program", "scale", "ranks")
    unit = "seconds"
    timeout = 1800

    def setup_cache(self):
        """Each scale's folder and answers. asv deletes the working directory afterwards."""
        cache = {}
        for scale in SCALES:
            data = Path(f"data-{scale}").resolve()
            generate(data, scale)
            cache[scale] = data, answers(partial(on_firesteel, ranks=2, FIRESTEEL_COMPILE="off"), data, PROGRAMS)
        return cache

    def track_seconds(self, cache, program, scale, ranks):
        """The second of two runs, so that the kernel cache is warm."""
        data, expected = cache[scale]
        for _ in range(2):
            run = on_firesteel(PROGRAMS[program], data, ranks=ranks)
            assert {"answer": run.output} == expected[program]
        return run.seconds

    def track_peak_memory(self, cache, program, scale, ranks):
        data, expected = cache[scale]
        run = on_firesteel(DRIVERS / "peak_memory.py", PROGRAMS[program], data, ranks=ranks)
        *printed, peak = run.output.splitlines(keepends=True)
        assert {"answer": "".join(printed)} == expected[program]
        return int(peak)

    track_peak_memory.params = (["word_count", "sales_join", "sales_sort", "sessions", "page_rank"], SCALES, RANKS)
    track_peak_memory.unit = "bytes"


class Startup:
    params = (RANKS,)
    param_names = ("ranks",)
    unit = "seconds"

    def track_seconds(self, ranks):
        run = on_firesteel(DRIVERS / "startup.py", ranks=ranks)
        assert run.output == "45\n"
        return run.seconds
