"""Between text and bytes: character sets, hexadecimal, base 32 and base 64."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel._ext import rewriting
from firesteel.columns import BYTES, PADDING, Column, TextColumn
from firesteel.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, constant, scalar
from firesteel.sql.builtins.strings import ONE, on_text
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime.adapters import OnRows
from firesteel.sql.runtime.values import numbers
from firesteel.sql.types import BINARY, INTEGER, LONG, STRING, NumericType

# Python's names. Java's UTF-16 and UTF-32 are big-endian unless a mark says otherwise.
_CHARSETS = {
    "utf-8": "utf-8",
    "us-ascii": "ascii",
    "iso-8859-1": "latin-1",
    "utf-16": "utf-16-be",
    "utf-16be": "utf-16-be",
    "utf-16le": "utf-16-le",
    "utf-32": "utf-32-be",
}
_LINE = 76  # of base 64, in MIME
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?"


@builtin("hex")
def _hex(value: Expr) -> Expr:
    if not isinstance(value.type, NumericType):
        octets = value if value.type == BINARY else coerced(value, STRING)
        return on_text("hex", partial(rewriting.hexadecimal, b"0123456789ABCDEF"), STRING, [octets], [octets.type])
    digits = _hex(call("big_endian", _big_endian, [cast(value, LONG)], BINARY))
    leading = apply("ltrim", literal("0", STRING), apply("left", digits, literal(15, INTEGER)))
    return apply("concat", leading, apply("right", digits, ONE))


def _big_endian(column: Column) -> Column:
    data = np.append(numbers(column).astype(">i8").view(np.uint8), np.zeros(PADDING, np.uint8))
    return TextColumn.of_offsets(BYTES, data, np.arange(column.length + 1) * 8)


def _from_hex(text: str) -> bytes | None:
    return bytes.fromhex("0" * (len(text) % 2) + text) if re.fullmatch("[0-9A-Fa-f]*", text) else None


def _to_base64(value: bytes) -> str:
    text = binascii.b2a_base64(value, newline=False).decode()
    return text if len(text) <= _LINE else "\r\n".join(text[at : at + _LINE] for at in range(0, len(text), _LINE))


def _from_base64(text: str) -> bytes | None:
    text = re.sub(r"\s", "", text)
    return base64.b64decode(text + "==") if re.fullmatch(_BASE64, text) else None


def _from_any_base64(text: str) -> bytes:
    """Skips what is outside the alphabet, as MIME does."""
    return _required(_from_base64, "base64", re.sub("[^A-Za-z0-9+/=]", "", text))


def _required(convert: Callable[[str], bytes | None], format: str, text: str) -> bytes:
    if (value := convert(text)) is None:
        raise IllegalArgumentException(f"[CONVERSION_INVALID_INPUT] {text!r} is not {format}; see try_to_binary")
    return value


def _from_base32(text: str) -> bytes:
    """Skips what is outside the alphabet. A lone last digit makes a byte, as in Spark."""
    digits = re.sub("[^A-Za-z2-7]", "", text.partition("=")[0])
    size = len(digits) * 5 // 8 + (len(digits) % 8 == 1)
    return base64.b32decode(digits + "A" * (-len(digits) % 8), casefold=True)[:size]


scalar("unhex", [STRING], BINARY, OnRows(_from_hex), nullable=True)
scalar("base64", [BINARY], STRING, OnRows(_to_base64))
scalar("unbase64", [STRING], BINARY, OnRows(_from_any_base64))
scalar("to_base32", [BINARY], STRING, OnRows(lambda value: base64.b32encode(value).decode()))
scalar("from_base32", [STRING], BINARY, OnRows(_from_base32))


def _to_binary(is_try: bool, value: Expr, format: Expr | None = None) -> Expr:
    value = coerced(value, STRING)
    name = "hex" if format is None else constant(apply("lower", format), "to_binary's format")
    if name in ("utf-8", "utf8"):
        return cast(value, BINARY)
    if convert := {"hex": _from_hex, "base64": _from_base64}.get(name):
        kernel = OnRows(convert if is_try else partial(_required, convert, name))
        return call("to_binary", kernel, [value], BINARY, nullable=True, detail=(name, is_try))
    if name is None or is_try:
        return literal(None, BINARY)
    raise AnalysisException(f"[DATATYPE_MISMATCH.INVALID_ARG_VALUE] The format must be hex, utf-8 or base64: {name}")


builtin("to_binary")(partial(_to_binary, False))
builtin("try_to_binary")(partial(_to_binary, True))


def _codec(charset: str) -> str:
    if charset.lower() not in _CHARSETS:
        raise IllegalArgumentException(f"[INVALID_PARAMETER_VALUE.CHARSET] {charset} is none of {', '.join(_CHARSETS)}")
    return _CHARSETS[charset.lower()]


def _encoded(text: str, charset: str) -> bytes:
    try:
        return ("\ufeff" + text if text and charset.lower() == "utf-16" else text).encode(_codec(charset))
    except UnicodeError:
        raise SparkRuntimeException(f"[MALFORMED_CHARACTER_CODING] {text!r} can't be written in {charset}") from None


def _decoded(value: bytes, charset: str) -> str:
    is_marked = charset.lower() in ("utf-16", "utf-32") and value.startswith(
        (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
    )
    try:
        return value.decode(charset if is_marked else _codec(charset))
    except UnicodeError:
        raise SparkRuntimeException(f"[MALFORMED_CHARACTER_CODING] {value!r} is not {charset}") from None


def _is_utf8(charset: Expr) -> bool:
    return isinstance(charset, Literal) and str(charset.value).lower() == "utf-8"


@builtin("encode")
def _encode(value: Expr, charset: Expr) -> Expr:
    args = [coerced(value, STRING), coerced(charset, STRING)]
    return cast(args[0], BINARY) if _is_utf8(charset) else call("encode", OnRows(_encoded), args, BINARY)


@builtin("decode")
def _decode(value: Expr, first: Expr, *others: Expr) -> Expr:
    """With more than a character set, it takes pairs of a value to look for and a result, and perhaps a default."""
    if others:
        args = [first, *others]
        args[:-1:2] = [apply("<=>", value, wanted) for wanted in args[:-1:2]]
        return apply("when", *args)
    value = coerced(value, BINARY)
    decoded = call("decode", OnRows(_decoded), [value, coerced(first, STRING)], STRING)
    return (
        apply("coalesce", _valid_or_null(value), decoded).but(nullable=value.nullable) if _is_utf8(first) else decoded
    )


@builtin("try_validate_utf8")
def _valid_or_null(value: Expr) -> Expr:
    """A string is always valid here, so only a binary value can fail."""
    if value.type != BINARY:
        return coerced(value, STRING)
    text = cast(value, STRING)
    return apply("when", apply("=", cast(text, BINARY), value), text)


@builtin("is_valid_utf8")
def _is_valid(value: Expr) -> Expr:
    return apply("when", apply("isnotnull", value), apply("isnotnull", _valid_or_null(value)))


@builtin("validate_utf8")
def _validate(value: Expr) -> Expr:
    return _decode(value, literal("UTF-8", STRING)) if value.type == BINARY else coerced(value, STRING)


builtin("make_valid_utf8")(lambda value: coerced(value, STRING))
