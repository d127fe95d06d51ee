import codecs
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from firesteel._ext.lines import find_lines
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.columns import Stream, from_list
from firesteel.errors import InputError
from firesteel.io import line_reader, splits
from firesteel.io.line_writer import lines_of
from firesteel.io.text import TextOutput, TextSource

seeded = settings(derandomize=True, deadline=None, max_examples=200)

PIECES = ["\n", "\r", "\r\n", "a", "word " * 13, "é", "€", "😀", "\x00", "\x0b\x0c\x1c\x85\u2028", "\ufeff"]
texts = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def expected_lines(text):
    lines = re.split("\r\n|\r|\n", text.removeprefix("\ufeff"))
    return lines[:-1] if lines[-1] == "" else lines


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(line_reader, "BLOCK", 16)
    monkeypatch.setattr(line_reader, "_free_blocks", [])


@pytest.mark.parametrize("width", [16, 32, 64])
@seeded
@given(
    st.integers(0, 130),
    st.lists(
        st.sampled_from([*b"a\n\r\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5"]), max_size=4
    ),
    texts,
)
def test_the_scanner_agrees_with_cpython_at_every_vector_width(width, offset, odd, rest):
    text = b"x" * offset + bytes(odd) + rest.encode() + b"\n"
    starts, ends, is_utf8 = find_lines(text + b"\xff\n" * 32, len(text), np.empty(len(text) + 128, np.uint32), width)
    assert [text[start:end] for start, end in zip(starts, ends, strict=True)] == text.splitlines()
    assert is_utf8 == (text.decode(errors="ignore").encode() == text)


@pytest.mark.parametrize("block", [16, 67, line_reader.BLOCK])
@seeded
@given(st.lists(texts, min_size=1, max_size=3), st.integers(1, 40))
def test_every_line_is_read_once_wherever_files_are_cut(tmp_path_factory, read, block, files, partitions):
    directory = tmp_path_factory.mktemp("cut")
    for number, text in enumerate(files):
        (directory / str(number)).write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_reader, "BLOCK", block)
        patch.setattr(line_reader, "_free_blocks", [])
        source = pickle.loads(pickle.dumps(TextSource(directory, partitions, 2)))
        assert source.partitions >= partitions
        assert read(source) == [line for text in files for line in expected_lines(text)]


def test_batches_that_are_kept_are_not_overwritten(tmp_path):
    lines = [f"line {number}" for number in range(300_000)]
    (tmp_path / "a").write_text("\n".join(lines))
    kept = [batch.slice(0, 1) for batch in TextSource(tmp_path, 1, 1).read(0)]
    firsts = [batch.to_list()[0] for batch in TextSource(tmp_path, 1, 1).read(0)]
    assert len(kept) > 3
    assert [batch.to_list()[0] for batch in kept] == firsts


@pytest.mark.parametrize("partitions", [1, 7])
def test_lines_longer_than_a_block_and_blocks_of_empty_lines(tmp_path, read, partitions):
    lines = ["short", "é" * 700_000, *[""] * 600_000, "x" * 300_000, "end"]
    (tmp_path / "a").write_text("\n".join(lines))
    assert read(TextSource(tmp_path, partitions, 1)) == lines


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_line_over_the_limit_is_refused(tmp_path, read, monkeypatch, partitions):
    monkeypatch.setattr(splits, "MAX_RECORD", 300_000)
    (tmp_path / "long").write_bytes(b"ok\n" + bytes(2_000_000))
    with pytest.raises(InputError, match=r"long is larger than the limit of 300,000 bytes"):
        read(TextSource(tmp_path, partitions, 1))


@pytest.mark.parametrize("partitions", [1, 4])
def test_bad_bytes_name_the_file_the_line_and_the_option(tmp_path, read, small_blocks, partitions):
    (tmp_path / "fine").write_bytes(b"one\ntwo")
    (tmp_path / "latin").write_bytes(b"plain\r\n" * 40 + b"caf\xe9\nlast\n")
    with pytest.raises(InputError, match=r"latin, line 41: .*0xe9.*encoding="):
        read(TextSource(tmp_path, partitions, 1))
    assert read(TextSource(tmp_path, partitions, 1, strict=False))[-2:] == ["caf\ufffd", "last"]
    assert read(TextSource(tmp_path, partitions, 1, encoding="latin-1"))[-2:] == ["café", "last"]
    assert read(TextSource(tmp_path, partitions, 1, use_unicode=False))[-2:] == [b"caf\xe9", b"last"]


def test_lines_before_bad_bytes_come_first(tmp_path):
    (tmp_path / "a").write_bytes(b"good\n\xff\n")
    assert next(TextSource(tmp_path, 1, 1).read(0)).to_list() == ["good"]


def test_utf16_is_named_and_can_be_read(tmp_path, read):
    (tmp_path / "a").write_bytes(codecs.BOM_UTF16_LE + "é\r\nЊ\r\n".encode("utf-16-le"))
    with pytest.raises(InputError, match=r'line 1: .*encoding="utf-16"'):
        read(TextSource(tmp_path, 1, 1))
    assert read(TextSource(tmp_path, 3, 1, encoding="utf-16")) == ["é", "Њ"]


@pytest.mark.parametrize("as_rows", [False, True])
@pytest.mark.parametrize(
    "records",
    [
        ["a", "", "é" * 40, "x" * 300_000, "z"],
        [f"line {number}" for number in range(50_000)],
        [(f"word{number}", number, number / 7) for number in range(20_000)],
        [0.1, 1e16, -0.0, float("nan")],
        [b"raw", b"\xff"],
        [1, 2.5, None, True, ("a", 1), [b"x"], {"k": "it's"}, "text", 2**70],
        [],
    ],
)
def test_records_are_written_as_str_shows_them(tmp_path, save, records, as_rows):
    save(TextOutput(tmp_path / "out"), [records], as_rows)
    lines = [record if isinstance(record, bytes) else str(record).encode() for record in records]
    assert (tmp_path / "out/part-00000").read_bytes() == b"".join(line + b"\n" for line in lines)


leaves = [
    st.integers(-(2**63), 2**63),
    st.floats(),
    st.text(),
    st.text("a'\"\\\x7f"),
    st.none(),
    st.binary(),
    st.booleans(),
]
shapes = st.recursive(
    st.sampled_from(leaves),
    lambda inner: (
        inner.map(lambda item: st.lists(item, max_size=3))
        | st.lists(inner, max_size=3).map(lambda fields: st.tuples(*fields))
    ),
    max_leaves=4,
)


@seeded
@given(shapes.flatmap(lambda shape: st.lists(st.tuples(shape, shape), min_size=1, max_size=5)))
def test_typed_records_are_printed_as_cpython_prints_them(records):
    column = from_list(records).take(np.arange(len(records))[::-1].copy())
    printed = b"".join(map(bytes, lines_of(Stream.of_batches([column]))))
    assert printed.decode() == "".join(f"{record}\n" for record in reversed(records))


def test_the_driver_side_imports_neither_numpy_nor_pyarrow(tmp_path):
    (tmp_path / "a.gz").touch()
    program = f"""
import sys
from firesteel.io.text import TextOutput, TextSource
TextSource({str(tmp_path)!r}, 2, 2), TextOutput({str(tmp_path / "out")!r}, "gzip").begin()
assert not {{"numpy", "pyarrow"}} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", program], check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
