import gzip

import pytest

from firesteel.errors import InputError
from firesteel.io import splits
from firesteel.io.binary import BinaryFileSource, FixedRecordSource, WholeTextSource


def test_whole_files_keep_every_byte(tmp_path, read):
    stored = {"a b": "\ufeffé\r\nb\n".encode(), "empty": b"", "large": b"x" * 600_000, "z.gz": gzip.compress(b"z\n")}
    for name, content in stored.items():
        (tmp_path / name).write_bytes(content)
    raw = {f"file:{tmp_path}/{name}": content for name, content in stored.items()}
    plain = raw | {f"file:{tmp_path}/z.gz": b"z\n"}
    assert read(BinaryFileSource(tmp_path, 3, 2)) == list(raw.items())
    assert read(WholeTextSource(tmp_path, 3, 2)) == [(url, content.decode()) for url, content in plain.items()]
    assert read(WholeTextSource(tmp_path, 3, 2, use_unicode=False)) == [(url.encode(), plain[url]) for url in plain]


def test_bad_bytes_in_a_whole_file(tmp_path, read):
    (tmp_path / "a").write_bytes(b"fine")
    (tmp_path / "b").write_bytes(b"one\ncaf\xe9!")
    assert len(next(WholeTextSource(tmp_path, 1, 1).read(0))) == 1
    with pytest.raises(InputError, match=r"b, line 2: .*encoding="):
        read(WholeTextSource(tmp_path, 1, 1))
    assert read(WholeTextSource(tmp_path, 1, 1, strict=False))[1][1] == "one\ncaf\ufffd!"
    assert read(WholeTextSource(tmp_path, 1, 1, encoding="cp1252"))[1][1] == "one\ncafé!"


@pytest.mark.parametrize(("name", "encode"), [("a", bytes), ("a.gz", gzip.compress)])
def test_a_whole_file_over_the_limit_is_refused(tmp_path, read, monkeypatch, name, encode):
    monkeypatch.setattr(splits, "MAX_RECORD", 1000)
    (tmp_path / name).write_bytes(encode(bytes(1001)))
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(WholeTextSource(tmp_path, 1, 1))


@pytest.mark.parametrize(("length", "count"), [(3, 0), (1, 70_000), (7, 500_000), (700_001, 5)])
def test_fixed_records_across_partitions(tmp_path, read, length, count):
    content = (bytes(range(251)) * (length * count // 251 + 1))[: length * count]
    (tmp_path / "a").write_bytes(content)
    records = read(FixedRecordSource(tmp_path, length, 3))
    assert records == [content[start : start + length] for start in range(0, len(content), length)]


def test_a_partial_record_is_refused_before_any_work(tmp_path):
    (tmp_path / "a").write_bytes(bytes(10))
    with pytest.raises(InputError, match="no whole number of 3-byte records"):
        FixedRecordSource(tmp_path, 3, 1)
    with pytest.raises(ValueError, match="not 0"):
        FixedRecordSource(tmp_path, 0, 1)
