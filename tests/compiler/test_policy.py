"""What is compiled when, and the cache of kernels."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from differential import check, check_steps

import firesteel
from firesteel.columns import Stream, from_list
from firesteel.compiler import linker, native, policy
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep
from firesteel.errors import FiresteelError

JOB = """
import sys
from firesteel.columns import Stream, from_list
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep

rows, divisor = map(int, sys.argv[1:])
steps, report = [RowStep("map", lambda x: x % divisor)], Report()
output = Pipeline(steps, report, "auto").run(Stream.of_batches([from_list(list(range(100)))]), steps, rows)
assert list(output.rows()) == [x % divisor for x in range(100)]
print(report.compiled_rows, "llvmlite" in sys.modules)
"""


def start_job(cache, rows=10**6, divisor=7):
    environment = {
        **os.environ,
        "FIRESTEEL_CACHE_DIR": str(cache),
        "PYTHONPATH": str(Path(firesteel.__file__).parents[1]),
    }
    command = [sys.executable, "-c", JOB, str(rows), str(divisor)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def outcome(job):
    return job.communicate()[0].strip()


@pytest.mark.skipif(not linker.IS_OWN, reason="other processors load kernels through LLVM")
def test_the_cache(tmp_path):
    cache = tmp_path / "kernels"
    assert outcome(start_job(cache, rows=100)) == "0 False"
    jobs = [start_job(cache) for _ in range(6)]
    assert sorted(map(outcome, jobs)) == ["100 False"] * 5 + ["100 True"]
    assert cache.stat().st_mode & 0o777 == 0o700
    assert outcome(start_job(cache, divisor=11)) == "100 False"
    (kernel,) = [path for path in cache.iterdir() if path.suffix != ".lock"]
    kernel.write_bytes(kernel.read_bytes()[:-100])
    assert outcome(start_job(cache)) == "100 True"


def test_an_unusable_cache_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FIRESTEEL_CACHE_DIR", str(tmp_path / "file" / "kernels"))
    check(lambda x: x + 1, [1, 2])


def test_kernels_also_load_through_llvm(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRESTEEL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(linker, "IS_OWN", False)
    check(lambda x: [x % 2.5] * 40, [1, 2])
    native._link.cache_clear()


def run(function, batches, expected_rows=10**6):
    steps, report = [RowStep("map", function)], Report()
    output = Pipeline(steps, report, "auto").run(Stream.of_batches(map(from_list, batches)), steps, expected_rows)
    assert list(output.rows()) == [function(x) for batch in batches for x in batch]
    return report


def test_a_step_that_keeps_replaying_goes_back_to_cpython():
    report = run(lambda x: x * 2**62, [list(range(5000))] * 4)
    assert (report.replayed_rows, report.interpreted_rows) == (4998, 15_000)
    assert list(report.functions.values()) == ["a result of type int of over 64 bits"]


def test_few_rows_compile_if_they_are_large_or_slow(monkeypatch):
    assert run(len, [["x" * 100] * 3], 3).compiled_rows == 0
    assert run(len, [["x" * 10**6] * 3], 3).compiled_rows == 3
    assert run(lambda x: sum(range(100_000)), [[1, 2, 3]], 3).compiled_rows == 3
    monkeypatch.setattr(policy, "MAX_SECONDS", 0)
    report = run(abs, [[1, 2, 3]], 3)
    assert (report.interpreted_rows, report.compiled_rows) == (1, 2)


def test_the_report_names_the_line_and_the_construct():
    def prying(x):
        x += 1
        id(x)

    (reason,) = check_steps([("map", prying)], [1], compiles=False).functions.values()
    assert reason == f"line {prying.__code__.co_firstlineno + 2} of test_policy.py: a call of id"


def test_a_rare_unsupported_path_is_replayed():
    table = [5, 6, 7]

    def mostly_plain(x):
        found, total = [], 0
        if x == 2:
            id(x)
        found.append(table[x])
        total += x
        return found, total

    check(mostly_plain, [0, 1, 2, 1], replays=1)


def test_a_bad_mode_is_refused(monkeypatch):
    monkeypatch.setenv("FIRESTEEL_COMPILE", "yes")
    with pytest.raises(FiresteelError, match="auto, always or off"):
        Pipeline([], Report())


def test_a_kernel_that_guessed_wrong_guesses_again():
    early, late = [json.dumps({"v": i}) for i in range(1000)], [json.dumps({"v": f"#{i}"}) for i in range(1000)]
    report = run(lambda line: json.loads(line)["v"] * 2, [early, late, late, early, late])
    assert (report.replayed_rows, report.compiled_rows) == (1000, 4000)


def test_the_cache_drops_the_kernels_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRESTEEL_CACHE_DIR", str(tmp_path))
    check(lambda x: x + 1, [1])
    (kernel,) = tmp_path.iterdir()
    size, others = kernel.stat().st_size, [tmp_path / name for name in ("notes.txt", *[f"{i:016x}" for i in range(4)])]
    for age, path in enumerate([kernel, *others]):
        if path is not kernel:
            path.write_bytes(bytes(size))
        os.utime(path, (age, age))
    check(lambda x: x + 1, [1])
    monkeypatch.setattr(native, "MAX_CACHE_BYTES", 4 * size)
    monkeypatch.setattr(native, "_PRUNE_EVERY", 1)
    native.prune()
    assert set(tmp_path.iterdir()) == {kernel, others[0], others[-1]}
    monkeypatch.setattr(native, "MAX_CACHE_BYTES", 0)
    check(lambda x: x - 1, [1])
    assert set(tmp_path.iterdir()) == {others[0]}
