"""Between text and bytes: character sets, hexadecimal, base 32 and base 64."""

from __future__ import annotations

from functools import partial
from typing import Any

from firesteel._ext import formatting, transcoding
from firesteel.columns import BYTES, Column, TextColumn
from firesteel.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, constant, scalar
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.options import ByOption
from firesteel.sql.runtime.text import Fallible, OnText
from firesteel.sql.types import BINARY, LONG, STRING, NumericType

# Java's UTF-16 and UTF-32 are big-endian unless a mark says otherwise.
_CHARSETS = {
    "utf-8": None,
    "us-ascii": transcoding.Charset(1, last=0x7F),
    "iso-8859-1": transcoding.Charset(1, last=0xFF),
    "utf-16": transcoding.Charset(2, reads_mark=True, writes_mark=True),
    "utf-16be": transcoding.Charset(2),
    "utf-16le": transcoding.Charset(2, is_big_endian=False),
    "utf-32": transcoding.Charset(4, reads_mark=True),
}
_FROM_MIME = partial(transcoding.from_base64, False)
_READERS = {"hex": transcoding.from_hex, "base64": partial(transcoding.from_base64, True)}


@builtin("hex")
def _hex(value: Expr) -> Expr:
    if isinstance(value.type, NumericType):
        return call("hex", OnText(partial(formatting.in_base, 16)), [converted(value, LONG)], STRING)
    octets = value if value.type == BINARY else coerced(value, STRING)
    return call("hex", OnText(partial(transcoding.to_hex, True)), [octets], STRING)


def _not_in(format: str, text: str) -> Exception:
    return IllegalArgumentException(f"[CONVERSION_INVALID_INPUT] {text!r} is not {format}; see try_to_binary")


scalar("unhex", [STRING], BINARY, Fallible(transcoding.from_hex, BINARY), nullable=True)
scalar("base64", [BINARY], STRING, OnText(transcoding.to_base64))
scalar("unbase64", [STRING], BINARY, Fallible(_FROM_MIME, BINARY, partial(_not_in, "base64")))
scalar("to_base32", [BINARY], STRING, OnText(transcoding.to_base32))
scalar("from_base32", [STRING], BINARY, OnText(transcoding.from_base32))


def _to_binary(is_try: bool, value: Expr, format: Expr | None = None) -> Expr:
    value = coerced(value, STRING)
    name = "hex" if format is None else constant(apply("lower", format), "to_binary's format")
    if name in ("utf-8", "utf8"):
        return cast(value, BINARY)
    if name in _READERS:
        kernel = Fallible(_READERS[name], BINARY, None if is_try else partial(_not_in, name))
        return call("to_binary", kernel, [value], BINARY, nullable=True, detail=(name, is_try))
    if name is None or is_try:
        return literal(None, BINARY)
    raise AnalysisException(f"[DATATYPE_MISMATCH.INVALID_ARG_VALUE] The format must be hex, utf-8 or base64: {name}")


builtin("to_binary")(partial(_to_binary, False))
builtin("try_to_binary")(partial(_to_binary, True))


def _charset(name: str) -> Any:
    if name.lower() not in _CHARSETS:
        raise IllegalArgumentException(f"[INVALID_PARAMETER_VALUE.CHARSET] {name} is none of {', '.join(_CHARSETS)}")
    return _CHARSETS[name.lower()]


def _malformed(name: str, value: str | bytes) -> Exception:
    fault = "can't be written in" if isinstance(value, str) else "is not"
    return SparkRuntimeException(f"[MALFORMED_CHARACTER_CODING] {value!r} {fault} {name}")


def _encoded(texts: TextColumn, name: str) -> Column:
    if (charset := _charset(name)) is None:
        return TextColumn(BYTES, texts.data, texts.starts, texts.ends)
    return Fallible(charset.encode, BINARY, partial(_malformed, name))(texts)


def _decoded(values: Column, name: str) -> Column:
    loop = charset.decode if (charset := _charset(name)) else transcoding.from_utf8
    return Fallible(loop, STRING, partial(_malformed, name))(values)


scalar("encode", [STRING, STRING], BINARY, ByOption(_encoded))


@builtin("decode")
def _decode(value: Expr, first: Expr, *others: Expr) -> Expr:
    """With more than a character set, it takes pairs of a value to look for and a result, and perhaps a default."""
    if others:
        args = [first, *others]
        args[:-1:2] = [apply("<=>", value, wanted) for wanted in args[:-1:2]]
        return apply("when", *args)
    return call("decode", ByOption(_decoded), [coerced(value, BINARY), coerced(first, STRING)], STRING)


@builtin("try_validate_utf8")
def _valid_or_null(value: Expr) -> Expr:
    """A string is always valid here, so only a binary value can fail."""
    if value.type != BINARY:
        return coerced(value, STRING)
    return call("try_validate_utf8", Fallible(transcoding.from_utf8, STRING), [value], STRING, nullable=True)


@builtin("is_valid_utf8")
def _is_valid(value: Expr) -> Expr:
    return apply("when", apply("isnotnull", value), apply("isnotnull", _valid_or_null(value)))


@builtin("validate_utf8")
def _validate(value: Expr) -> Expr:
    return _decode(value, literal("UTF-8", STRING)) if value.type == BINARY else coerced(value, STRING)


builtin("make_valid_utf8")(lambda value: coerced(value, STRING))
