import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.errors import InputError, NeedsJvm
from firesteel.io import delimited, hadoop, splits
from firesteel.io.hadoop import NEW_INPUTS, NEW_OUTPUTS, OLD_API, OffsetTextSource, output_for, source_for


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text("ab\n\ré", max_size=40), st.sampled_from(["", "\n\n", "a", "aba", "é\r", "aaa"]), st.integers(1, 20))
def test_records_and_offsets_do_not_depend_on_the_cuts(tmp_path_factory, read, text, delimiter, partitions):
    path = tmp_path_factory.getbasetemp() / "delimited"
    path.write_bytes(content := text.encode())
    pattern = b"(?s)(.*?)(%s|\\Z)" % (delimiter.encode() or b"\r\n|\r|\n")
    expected = [(match.start(), match[1].decode()) for match in re.finditer(pattern, content) if match[0]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", 5)
        assert read(OffsetTextSource(path, partitions, 1, {hadoop.DELIMITER: delimiter})) == expected


@pytest.mark.parametrize(("name", "encode"), [("a", bytes), ("a.gz", gzip.compress)])
@pytest.mark.parametrize("delimiter", ["", "\n"])
def test_offsets_count_a_byte_order_mark_and_go_on_across_blocks(tmp_path, read, name, encode, delimiter):
    (tmp_path / name).write_bytes(encode("\ufeff".encode() + b"123456789\n" * 60_000))
    source = source_for(NEW_INPUTS + "TextInputFormat", tmp_path, 1, {hadoop.DELIMITER: delimiter}, True)
    assert read(source) == [(row and 3 + 10 * row, "123456789") for row in range(60_000)]


def test_bad_bytes_and_endless_records(tmp_path, read, monkeypatch):
    conf = {hadoop.DELIMITER: ";"}
    (tmp_path / "a").write_bytes(b"ok;\xc3;\xa9")
    with pytest.raises(InputError, match="a, in the record at byte 3"):
        read(OffsetTextSource(tmp_path, 1, 1, conf))
    assert read(OffsetTextSource(tmp_path, 1, 1, conf, strict=False)) == [(0, "ok"), (3, "\ufffd"), (5, "\ufffd")]
    monkeypatch.setattr(splits, "MAX_RECORD", 100)
    (tmp_path / "a").write_bytes(bytes(200))
    with pytest.raises(InputError, match="limit of 100 bytes"):
        read(OffsetTextSource(tmp_path, 1, 1, conf))


def test_key_value_text(tmp_path, read):
    (tmp_path / "a").write_text("k\tv\tw\nalone\n")
    source = source_for(OLD_API + "KeyValueTextInputFormat", tmp_path, 1, {}, True)
    assert read(source) == [("k", "v\tw"), ("alone", "")]


def test_pairs_are_written_as_java_shows_them(tmp_path, save):
    pairs = [(1, "a"), (None, "b"), ("c", None), (None, None), (True, 1e10), (1.5, b"ab"), (-1.25e-5, float("-inf"))]
    save(output_for(NEW_OUTPUTS + "TextOutputFormat", tmp_path / "out", {}), [pairs], as_rows=True)
    written = (tmp_path / "out/part-r-00000").read_text()
    assert written == "1\ta\nb\nc\ntrue\t1.0E10\n1.5\t61 62\n-1.25E-5\t-Infinity\n"


def test_other_classes_need_a_jvm(tmp_path):
    with pytest.raises(NeedsJvm, match=r"com\.example\.In needs a JVM.*binaryFiles"):
        source_for("com.example.In", tmp_path, 1, {}, True)
    with pytest.raises(NeedsJvm, match=r"com\.example\.Out needs a JVM.*foreachPartition"):
        output_for("com.example.Out", tmp_path, {})
