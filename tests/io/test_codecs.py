import bz2
import gzip
import lzma
import zlib

import pyarrow as pa
import pytest

from firesteel.errors import InputError
from firesteel.io.codecs import CODECS, codec_named
from firesteel.io.sequence import SequenceSource
from firesteel.io.text import TextOutput, TextSource

LINES = [f"line {number} é" for number in range(40_000)]
TEXT = "".join(line + "\n" for line in LINES).encode()

# Libraries other than the ones that Firesteel uses, where there is one.
FOREIGN = {
    ".gz": (gzip.compress, gzip.decompress),
    ".deflate": (zlib.compress, zlib.decompress),
    ".bz2": (bz2.compress, bz2.decompress),
    ".xz": (lambda data: lzma.compress(data, preset=0), lzma.decompress),
    ".zst": (
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: pa.CompressedInputStream(pa.BufferReader(data), "zstd").read(),
    ),
}


@pytest.mark.parametrize("suffix", FOREIGN)
def test_every_member_is_read(tmp_path, read, suffix):
    compress = FOREIGN[suffix][0]
    (tmp_path / f"a{suffix}").write_bytes(compress(TEXT[:100_001]) + compress(b"") + compress(TEXT[100_001:]))
    source = TextSource(tmp_path, 4, 4)
    assert (source.partitions, read(source)) == (1, LINES)


@pytest.mark.parametrize("suffix", FOREIGN)
def test_other_libraries_read_what_is_written(tmp_path, save, suffix):
    save(TextOutput(tmp_path / "out", suffix[1:]), [LINES, []])
    parts = [(tmp_path / f"out/part-0000{index}{suffix}").read_bytes() for index in (0, 1)]
    assert list(map(FOREIGN[suffix][1], parts)) == [TEXT, b""]


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.name)
def test_round_trip_by_hadoop_class_name(tmp_path, save, read, codec):
    lines = [*LINES[:5000], "x" * 3_000_000, ""]
    save(TextOutput(tmp_path / "out", codec.hadoop_class), [lines, [], ["last"]])
    assert read(TextSource(tmp_path / "out", 1, 1)) == [*lines, "last"]


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.name)
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-3], lambda data: data + b"not compressed", lambda _: b"plain\n"]
)
def test_damage_is_an_error_that_names_the_file(tmp_path, read, codec, damage):
    (tmp_path / f"broken{codec.suffix}").write_bytes(damage(codec.compress(TEXT[:5000])))
    with pytest.raises(InputError, match=f"broken{codec.suffix} is cut short, damaged or not {codec.name}"):
        read(TextSource(tmp_path, 1, 1, strict=False))


def test_files_of_no_bytes_are_empty(tmp_path, read):
    for codec in CODECS:
        (tmp_path / f"a{codec.suffix}").touch()
    assert read(TextSource(tmp_path, 1, 1)) == read(SequenceSource(tmp_path, 1, 1)) == []


def test_bad_bytes_in_a_compressed_file_name_their_line(tmp_path, read):
    (tmp_path / "a.gz").write_bytes(gzip.compress(TEXT + b"\xe9\n", 1))
    with pytest.raises(InputError, match=r"a\.gz, line 40001"):
        read(TextSource(tmp_path, 1, 1))


def test_gzip_data_without_its_suffix_is_recognised_in_the_error(tmp_path, read):
    (tmp_path / "a").write_bytes(gzip.compress(b"text"))
    with pytest.raises(InputError, match=r"give it the suffix \.gz"):
        read(TextSource(tmp_path, 1, 1))


def test_an_unknown_codec_lists_the_known_ones():
    with pytest.raises(ValueError, match="gzip, deflate, bzip2"):
        codec_named("com.example.LzoCodec")
