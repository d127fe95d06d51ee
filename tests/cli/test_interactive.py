"""What people see: help, progress, the shell, a notebook, and the report."""

import html
import json
import os
import pty
import re
import shutil
import subprocess
import time

import pytest
from jupyter_client import KernelManager
from launching import FIRESTEEL

from firesteel.cli import _COMMANDS
from firesteel.reporting import progress

HOSTILE = "</script><img src=x onerror=alert(1)> & 'é'"


@pytest.mark.parametrize("command", _COMMANDS)
def test_help_has_an_example(box, command):
    assert f"firesteel {command}" in box.output(*FIRESTEEL, command, "--help").partition("example")[2]


@pytest.mark.parametrize(
    ("slip", "meant"),
    [(["--memroy", "1g"], "--memory"), (["--conf", "firesteel.input.strct=0"], "firesteel.input.strict")],
)
def test_a_slip_gets_one_line(box, slip, meant):
    done = box.run(*FIRESTEEL, "submit", "-n", "0", *slip, __file__)
    assert done.returncode and done.stderr.count("\n") == 1 and done.stderr.endswith(f"did you mean {meant}?\n")


def test_a_log_gets_plain_lines_and_a_short_job_none(sc2, monkeypatch, capsys):
    assert sc2.range(10).sum() == 45 and capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_FIRST_BAR", 0)
    monkeypatch.setattr(progress, "_BETWEEN_LINES", 0.2)
    sc2.range(8, numSlices=8).foreach(lambda _: time.sleep(0.3))
    counts = [int(done) for done in re.findall(r"^firesteel: stage \d+: (\d)/8 tasks", capsys.readouterr().err, re.M)]
    assert counts == sorted(counts) and len(set(counts)) > 1


def test_the_shell_on_a_terminal(box):
    ours, theirs = pty.openpty()
    environment = box.environment | {"IPYTHONDIR": str(box.directory / "ipython"), "IPY_TEST_SIMPLE_PROMPT": "1"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen([*FIRESTEEL, "shell", "-n", "2"], env=environment, cwd=box.directory, **streams)
    os.close(theirs)

    def screen_after(typed, awaited):
        os.write(ours, typed.encode())
        screen = ""
        while awaited not in screen:
            screen += os.read(ours, 4096).decode()
        return screen

    screen_after("", "In [1]")
    screen_after("step = 3\n", "In [2]")
    assert "1499998500000" in screen_after("sc.range(10**6).map(lambda n: n * step).sum()\n", "In [3]")
    assert "{'compiled'}" in screen_after("set(sc.metrics()[-1].compiler.functions.values())\n", "In [4]")
    slow = screen_after("sc.range(6, numSlices=6).map(lambda _: __import__('time').sleep(1)).count()\n", "In [5]")
    assert re.search(r"\rStage \d+ \[#+-*\] \d/6 tasks.*\r +\r", slow)
    mistake = screen_after("spark.range(1).select('di')\n", "In [6]")
    assert "no column named" in mistake and "resolve.py" not in mistake
    os.write(ours, b"exit\n")
    assert shell.wait(30) == 0


def test_a_notebook_shows_tables_and_outlives_an_interrupt(box):
    kernel = KernelManager(transport="ipc", ip=str(box.directory / "kernel"))
    kernel.start_kernel(env=box.environment | {"FIRESTEEL_RANKS": "2"}, cwd=box.directory)
    client = kernel.client()

    def cell(code, interrupts=False):
        outputs = []

        def keep(message):
            outputs.append(message["content"])
            if interrupts and "Stage" in message["content"].get("text", "") and len(str(outputs).split("Stage")) == 2:
                kernel.interrupt_kernel()

        client.execute_interactive(code, output_hook=keep, timeout=60, stop_on_error=False)
        return str(outputs)

    try:
        client.start_channels()
        client.wait_for_ready(60)
        cell("import time; from firesteel.sql import SparkSession; spark = SparkSession.builder.getOrCreate()")
        cell("frame = spark.range(3).selectExpr('id', '\"<b>\"')")
        assert "<td>&lt;b&gt;</td>" in cell("frame")
        mistake = cell("frame.select('di')")
        assert "'ename': 'AnalysisException'" in mistake and "resolve.py" not in mistake
        assert "KeyboardInterrupt" in cell("frame.foreach(lambda _: time.sleep(100))", interrupts=True)
        assert "'text/plain': '3'" in cell("frame.count()")
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_of_a_failed_job_in_a_browser(box):
    (box.directory / "job.py").write_text(f"""
import os, pyspark
def fragile(n):
    if n == 5 and not os.path.exists("killed"):
        open("killed", "w").close()
        os.kill(os.getpid(), 9)
    return n % 3, n
def fail(pair):
    raise ValueError({HOSTILE!r})
sc = pyspark.SparkContext(appName={HOSTILE!r})
sc.range(100).map(fragile).reduceByKey(max).map(fail).count()
""")
    assert box.run(*FIRESTEEL, "submit", "-n", "2", "--report", "report.html", "job.py").returncode == 1
    quiet = ["quic", "background-networking", "component-update", "sync", "gpu"]
    options = [
        "--headless",
        "--no-first-run",
        *[f"--disable-{name}" for name in quiet],
        *["--no-sandbox"] * (not os.geteuid()),
    ]
    browse = [
        "chromium",
        *options,
        f"--user-data-dir={box.directory}/profile",
        "--dump-dom",
        box.directory / "report.html",
    ]
    page = subprocess.run(browse, capture_output=True, text=True, timeout=90).stdout
    assert f"<h1>{html.escape(HOSTILE, False)}</h1>" in page and "<img" not in page
    assert "The ranks were replaced" in page and "failed with ValueError" in page and "fragile (job.py:3)" in page
    assert "<td>job.py:11</td>" in page
    assert page.count("rank 1</text>") == 1 and page.count("<path ") == 1
    assert json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["application"] == HOSTILE
