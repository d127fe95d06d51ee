"""Compression formats, known by file suffix and by Hadoop's class names. Libraries load on first use."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any, BinaryIO, NamedTuple

from firesteel.errors import InputError
from firesteel.io.stores import Settings, setting

CHUNK = 128 << 10
HADOOP_PACKAGE = "org.apache.hadoop.io.compress."
COMPRESS = ("mapreduce.output.fileoutputformat.compress", "mapred.output.compress")
CODEC = ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec")

Read = Callable[[int], bytes]
Bytes = bytes | bytearray | memoryview


class Streamed(NamedTuple):
    """A format whose library works incrementally. A file may hold several members, one after another."""

    module: str
    decompressor: Callable[[Any], Any]
    compressor: Callable[[Any], Any]

    def decode(self, read: Read) -> Iterator[bytes]:
        # The standard library's file objects take a damaged later member for trailing junk, and drop it.
        library = import_module(self.module)
        member = self.decompressor(library)
        if not (data := read(CHUNK)):  # as in Spark, a file of no bytes is empty rather than damaged
            return
        while True:
            if not data and getattr(member, "needs_input", True) and not (data := read(CHUNK)):
                raise EOFError("it ends too soon")
            yield member.decompress(data, 2 * CHUNK)
            data = getattr(member, "unconsumed_tail", b"")
            if getattr(member, "unconsumed_tail", None) == b"" and not member.eof:
                while held_back := member.decompress(b"", 2 * CHUNK):
                    yield held_back
            if member.eof:
                data = member.unused_data
                while not (data := data.lstrip(b"\0")):  # tapes and xz pad with zeros
                    if not (data := read(CHUNK)):
                        return
                member = self.decompressor(library)

    def encode(self, chunks: Iterable[Bytes]) -> Iterator[Bytes]:
        compressor = self.compressor(import_module(self.module))
        yield from map(compressor.compress, chunks)
        yield compressor.flush()


class Framed(NamedTuple):
    """Hadoop's framing of a block format: a plain size, then compressed pieces that each follow their own size."""

    decompress_into: Callable[[Any, bytes, memoryview], int]
    compress: Callable[[Any, bytes], Any]

    def decode(self, read: Read) -> Iterator[bytes]:
        library = import_module("cramjam")

        def exactly(count: int) -> bytes:
            if count > 1 << 28:
                raise ValueError("it does not have Hadoop's framing")
            if len(data := read(count)) < count:
                raise EOFError("it ends too soon")
            return data

        while first := read(1):
            missing = int.from_bytes(first + exactly(3))
            while missing:
                piece = exactly(int.from_bytes(exactly(4)))
                # Neither format expands more than 255 times, which bounds what a damaged size can allocate.
                plain = memoryview(bytearray(min(missing, 255 * len(piece))))
                size = self.decompress_into(library, piece, plain)
                missing -= size
                yield bytes(plain[:size])

    def encode(self, chunks: Iterable[Bytes]) -> Iterator[Bytes]:
        library, is_empty = import_module("cramjam"), True
        for chunk in chunks:
            for start in range(0, len(chunk), CHUNK):  # Hadoop's reader has a fixed buffer
                plain, is_empty = bytes(chunk[start : start + CHUNK]), False
                piece = bytes(self.compress(library, plain))
                yield len(plain).to_bytes(4) + len(piece).to_bytes(4) + piece
        if is_empty:
            yield bytes(4)


class Codec(NamedTuple):
    name: str
    suffix: str
    hadoop_class: str
    format: Streamed | Framed

    def __reduce__(self) -> tuple[Any, ...]:
        return codec_named, (self.name,)

    def decode(self, read: Read, origin: object) -> Iterator[bytes]:
        """The plain bytes, in pieces of bounded size."""
        try:
            yield from self.format.decode(read)
        except MemoryError:
            raise
        except Exception as error:  # every library has its own class, and bz2's is a bare OSError
            if getattr(error, "errno", None) or isinstance(error, ImportError):
                raise
            raise InputError(f"{origin} is cut short, damaged or not {self.name} data: {error}") from None

    def decompress(self, data: Bytes, origin: object) -> bytes:
        return b"".join(self.decode(io.BytesIO(data).read, origin))

    def compress(self, data: Bytes) -> bytes:
        return b"".join(self.format.encode([data]))


def _zlib(window_bits: int) -> Streamed:
    return Streamed(
        "zlib_ng.zlib_ng", lambda z: z.decompressobj(window_bits), lambda z: z.compressobj(wbits=window_bits)
    )


_BZIP2 = Streamed("bz2", lambda z: z.BZ2Decompressor(), lambda z: z.BZ2Compressor())
_XZ = Streamed("lzma", lambda z: z.LZMADecompressor(), lambda z: z.LZMACompressor())
_ZSTD = Streamed(
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    lambda z: z.ZstdDecompressor(options={z.DecompressionParameter.window_log_max: 31}),  # as `zstd --long=31` writes
    lambda z: z.ZstdCompressor(options={z.CompressionParameter.checksum_flag: 1}),
)
_SNAPPY = Framed(
    lambda z, piece, plain: z.snappy.decompress_raw_into(piece, plain), lambda z, plain: z.snappy.compress_raw(plain)
)
_LZ4 = Framed(
    lambda z, piece, plain: z.lz4.decompress_block_into(piece, plain, output_len=len(plain)),
    lambda z, plain: z.lz4.compress_block(plain, store_size=False),
)

CODECS = (
    Codec("gzip", ".gz", HADOOP_PACKAGE + "GzipCodec", _zlib(31)),
    Codec("deflate", ".deflate", HADOOP_PACKAGE + "DefaultCodec", _zlib(15)),
    Codec("bzip2", ".bz2", HADOOP_PACKAGE + "BZip2Codec", _BZIP2),
    Codec("xz", ".xz", "io.sensesecure.hadoop.xz.XZCodec", _XZ),
    Codec("zstd", ".zst", HADOOP_PACKAGE + "ZStandardCodec", _ZSTD),
    Codec("snappy", ".snappy", HADOOP_PACKAGE + "SnappyCodec", _SNAPPY),
    Codec("lz4", ".lz4", HADOOP_PACKAGE + "Lz4Codec", _LZ4),
)
_BY_SUFFIX = {codec.suffix: codec for codec in CODECS}
_BY_SUFFIX[".zstd"] = _BY_SUFFIX[".zst"]
_BY_NAME = {key: codec for codec in CODECS for key in (codec.name, codec.suffix[1:], codec.hadoop_class)}
_BY_NAME[HADOOP_PACKAGE + "DeflateCodec"] = _BY_NAME["deflate"]


def codec_named(name: str) -> Codec:
    if name not in _BY_NAME:
        known = ", ".join(codec.name for codec in CODECS)
        raise ValueError(f"The codec {name!r} is not supported. Use one of {known}, or its Hadoop class name.")
    return _BY_NAME[name]


def output_codec(name: str | None, settings: Settings | None) -> Codec | None:
    """The codec that a save names, or else the one that is configured."""
    if not name and settings and setting(settings, COMPRESS).lower() == "true":
        name = setting(settings, CODEC, "deflate")
    return codec_named(name) if name else None


def codec_of(path: str) -> Codec | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower())


def plain_chunks(file: BinaryIO, path: str, origin: object) -> Iterator[bytes]:
    """The rest of an open file, decompressed if its name says so."""
    codec = codec_of(path)
    return codec.decode(file.read, origin) if codec else iter(lambda: file.read(2 * CHUNK), b"")
