import os

import pytest

from firesteel.errors import InputError, PathNotFound
from firesteel.io.listing import RECURSIVE
from firesteel.io.text import TextSource

NAMES = ["in/b.txt", "in/a.txt", "in/c.log", "in/_SUCCESS", "in/.a.crc", "in/_tmp/x", "2/a", "10/a", "odd/[x],y%20 z"]


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Each file holds its own name."""
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("in", "in/a.txt in/b.txt in/c.log"),
        ("in/", "in/a.txt in/b.txt in/c.log"),
        ("in/*", "in/a.txt in/b.txt in/c.log"),
        ("in/?.txt", "in/a.txt in/b.txt"),
        ("in/[^a].*", "in/b.txt in/c.log"),
        ("in/{c.log,{a,z}.txt}", "in/a.txt in/c.log"),
        ("{2,10}", "10/a 2/a"),
        ("[0-9]*/a", "10/a 2/a"),
        ("2,in/{b,a}.txt,2", "2/a in/a.txt in/b.txt 2/a"),
        ("in/../2", "2/a"),
        ("file://ROOT/2", "2/a"),
        ("file:ROOT/2,file://ROOT/10", "2/a 10/a"),
    ],
)
def test_directories_globs_and_lists(tree, read, location, expected):
    assert read(TextSource(location.replace("ROOT", str(tree)), 1, 1)) == expected.split()


def test_a_name_that_exists_is_no_pattern(tree, read):
    assert read(TextSource(tree / NAMES[-1], 1, 1)) == [NAMES[-1]]


@pytest.mark.parametrize("location", ["missing", "in,missing", "in/missing*"])
def test_a_missing_path_is_named(tree, location):
    with pytest.raises(PathNotFound, match=f"{tree}.*/missing"):
        TextSource(location, 1, 1)


def test_a_nested_directory_is_never_dropped_silently(tree, read):
    with pytest.raises(InputError, match="is a directory inside the input"):
        TextSource(tree, 1, 1)
    assert len(read(TextSource(tree, 1, 1, settings={RECURSIVE: "true"}))) == 6


def test_an_empty_directory_has_no_records(tmp_path, read):
    assert read(TextSource(tmp_path, None, 2)) == []


def test_thousands_of_small_files_make_few_tasks_and_few_batches(tmp_path, read):
    for number in range(3000):
        (tmp_path / f"{number:04}").write_text(f"{number}")
    source = TextSource(tmp_path, 2, 2)
    assert source.partitions <= 4
    assert [len(list(source.read(index))) for index in range(source.partitions)] == [1] * source.partitions
    assert read(source) == list(map(str, range(3000)))


def test_files_that_change_after_listing(tmp_path, read):
    (tmp_path / "a").write_text("line\n" * 100)
    source = TextSource(tmp_path, 2, 1)
    (tmp_path / "a").write_text("line\n")
    assert TextSource(tmp_path, 2, 1).fingerprint() != source.fingerprint()
    with pytest.raises(InputError, match="has shrunk"):
        read(source)
    (tmp_path / "a").unlink()
    with pytest.raises(PathNotFound, match="every node"):
        read(source)


def test_a_named_pipe_is_refused_without_waiting(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="is a pipe"):
        read(TextSource(tmp_path, 1, 1))


def test_an_unknown_scheme_is_named():
    with pytest.raises(InputError, match="nonesuch:// is not supported"):
        TextSource("nonesuch://localhost/a", 1, 1)
