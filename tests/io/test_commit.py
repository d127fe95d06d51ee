import os
import signal
import subprocess
import sys

import pytest

from firesteel.columns import Stream
from firesteel.errors import OutputError, OutputExists
from firesteel.io.text import TextOutput, TextSource


def run(program, directory):
    prelude = "from firesteel.columns import Stream\nfrom firesteel.io.text import TextOutput\n"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-B", "-c", prelude + program]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, timeout=60)


def test_a_save_has_every_part_and_a_marker(tmp_path, save):
    save(TextOutput(tmp_path / "deep/out"), [["a"], [], ["b"]])
    assert os.listdir(tmp_path / "deep") == ["out"]
    contents = {file.name: file.read_text() for file in (tmp_path / "deep/out").iterdir()}
    assert contents == {"part-00000": "a\n", "part-00001": "", "part-00002": "b\n", "_SUCCESS": ""}


@pytest.mark.parametrize("make", [os.mkdir, lambda path: path.write_text("mine"), lambda path: path.symlink_to("no")])
def test_an_existing_path_is_untouched(tmp_path, save, make):
    make(tmp_path / "out")
    before = (tmp_path / "out").lstat()
    with pytest.raises(OutputExists, match="out already exists"):
        save(TextOutput(tmp_path / "out"), [["a"]])
    assert (os.listdir(tmp_path), (tmp_path / "out").lstat()[:7]) == (["out"], before[:7])


def test_a_directory_that_appears_during_the_save_is_untouched(tmp_path, save):
    def records():
        (tmp_path / "out").mkdir()
        yield "a"

    with pytest.raises(OutputExists):
        save(TextOutput(tmp_path / "out"), [records()], as_rows=True)
    assert (os.listdir(tmp_path), os.listdir(tmp_path / "out")) == (["out"], [])


def test_a_failure_keeps_its_class_and_leaves_nothing(tmp_path, save):
    def records():
        yield "a"
        raise PermissionError("the user's own")

    with pytest.raises(PermissionError, match="the user's own"):
        save(TextOutput(tmp_path / "out"), [["fine"], records()], as_rows=True)
    assert os.listdir(tmp_path) == []


def test_only_the_attempt_with_a_receipt_counts(tmp_path, read):
    output = TextOutput(tmp_path / "out")
    output.begin()
    receipts = [output.write(0, Stream.of_rows([text])) for text in ("first", "second", "third")]
    output.commit(receipts[1:2])
    assert read(TextSource(tmp_path / "out", 1, 1)) == ["second"]


def test_a_part_that_was_cut_short_is_not_committed(tmp_path):
    output = TextOutput(tmp_path / "out")
    output.begin()
    receipt = output.write(0, Stream.of_rows(["some text"]))
    os.truncate(receipt.attempt, 3)
    with pytest.raises(OutputError, match="cut short"):
        output.commit([receipt])
    assert not (tmp_path / "out").exists()


def test_a_killed_save_is_invisible_and_the_next_one_clears_it(tmp_path, save, read):
    program = """
import os
(output := TextOutput("out")).begin()
output.write(0, Stream.of_rows(["lost"]))
os.kill(os.getpid(), 9)
"""
    assert run(program, tmp_path).returncode == -signal.SIGKILL
    assert len(os.listdir(tmp_path)) == 1
    assert read(TextSource(tmp_path, 1, 1)) == []
    save(TextOutput(tmp_path / "out"), [["kept"]])
    assert os.listdir(tmp_path) == ["out"]


def test_running_out_of_space_is_a_clear_error(tmp_path):
    program = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
(output := TextOutput("out")).begin()
try:
    output.write(0, Stream.of_rows(range(100_000)))
finally:
    output.abort()
"""
    last_line = run(program, tmp_path).stderr.splitlines()[-1]
    assert f"OutputError: Cannot save {tmp_path}/out" in last_line
    assert "Free some space" in last_line
    assert os.listdir(tmp_path) == []
