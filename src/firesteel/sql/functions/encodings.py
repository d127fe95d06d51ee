"""Hashes, encodings, URLs and formats."""

from __future__ import annotations

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, unary

__all__ = [
    "base64", "crc32", "decode", "encode", "format_number", "format_string", "from_base32", "hash", "hex", "hmac",
    "is_valid_utf8", "make_valid_utf8", "md5", "parse_url", "printf", "sha", "sha1", "sha2", "to_base32", "to_binary",
    "to_char", "to_number", "to_varchar", "try_parse_url", "try_to_binary", "try_to_number", "try_url_decode",
    "try_validate_utf8", "unbase64", "unhex", "url_decode", "url_encode", "validate_utf8", "xxhash64",
]  # fmt: skip

base64, unbase64, to_base32, from_base32 = map(unary, ["base64", "unbase64", "to_base32", "from_base32"])
hex, unhex, crc32, md5 = map(unary, ["hex", "unhex", "crc32", "md5"])
sha, sha1 = map(unary, ["sha", "sha1"])


def hash(*cols: ColumnOrName) -> Column:
    return call("hash", *cols)


def xxhash64(*cols: ColumnOrName) -> Column:
    return call("xxhash64", *cols)


def sha2(col: ColumnOrName, numBits: int) -> Column:
    if numBits not in (0, 224, 256, 384, 512):
        raise PySparkValueError(f"[VALUE_NOT_ALLOWED] numBits must be 0, 224, 256, 384 or 512, not {numBits}")
    return call("sha2", col, numBits)


def hmac(key: ColumnOrName, message: ColumnOrName, algorithm: ColumnOrName | None = None) -> Column:
    return call("hmac", key, message, algorithm)


def encode(col: ColumnOrName, charset: str) -> Column:
    return call("encode", col, lit(charset))


def decode(col: ColumnOrName, charset: str) -> Column:
    return call("decode", col, lit(charset))


def is_valid_utf8(str: ColumnOrName) -> Column:
    return call("is_valid_utf8", str)


def make_valid_utf8(str: ColumnOrName) -> Column:
    return call("make_valid_utf8", str)


def validate_utf8(str: ColumnOrName) -> Column:
    return call("validate_utf8", str)


def try_validate_utf8(str: ColumnOrName) -> Column:
    return call("try_validate_utf8", str)


def to_binary(col: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    return call("to_binary", col, format)


def try_to_binary(col: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    return call("try_to_binary", col, format)


def parse_url(url: ColumnOrName, partToExtract: ColumnOrName, key: ColumnOrName | None = None) -> Column:
    return call("parse_url", url, partToExtract, key)


def try_parse_url(url: ColumnOrName, partToExtract: ColumnOrName, key: ColumnOrName | None = None) -> Column:
    return call("try_parse_url", url, partToExtract, key)


def url_encode(str: ColumnOrName) -> Column:
    return call("url_encode", str)


def url_decode(str: ColumnOrName) -> Column:
    return call("url_decode", str)


def try_url_decode(str: ColumnOrName) -> Column:
    return call("try_url_decode", str)


def format_number(col: ColumnOrName, d: int) -> Column:
    return call("format_number", col, d)


def format_string(format: str, *cols: ColumnOrName) -> Column:
    return call("format_string", lit(format), *cols)


def printf(format: ColumnOrName, *cols: ColumnOrName) -> Column:
    return call("printf", format, *cols)


def to_char(col: ColumnOrName, format: ColumnOrName) -> Column:
    return call("to_char", col, format)


def to_varchar(col: ColumnOrName, format: ColumnOrName) -> Column:
    return call("to_varchar", col, format)


def to_number(col: ColumnOrName, format: ColumnOrName) -> Column:
    return call("to_number", col, format)


def try_to_number(col: ColumnOrName, format: ColumnOrName) -> Column:
    return call("try_to_number", col, format)
