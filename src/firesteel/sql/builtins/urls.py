"""The parts of URLs, and the encoding of HTML forms."""

from __future__ import annotations

from functools import partial

from firesteel._ext import transcoding, urls
from firesteel.columns import STR, Column, NoneColumn, TextColumn
from firesteel.errors import IllegalArgumentException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, scalar
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.options import ByOption
from firesteel.sql.runtime.text import Fallible, OnText, run
from firesteel.sql.runtime.values import nulled
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import BINARY, INTEGER, STRING


def _text(value: str) -> Expr:
    return literal(value, STRING)


def _parts(is_try: bool, texts: Column, name: str) -> Column:
    part = urls.Part.__members__.get(name)
    buffers, faults = run(partial(urls.parts_of, part or 0), texts.length, texts)
    if not is_try and (invalid := faults == urls.INVALID).any():
        url = texts.to_list()[invalid.argmax()]
        raise IllegalArgumentException(f"[INVALID_URL] {url!r} is not a URL; try_parse_url gives null for it")
    return NoneColumn(texts.length) if part is None else nulled(TextColumn(STR, *buffers), faults != 0)


def _parse_url(is_try: bool, url: Expr, part: Expr, key: Expr | None = None) -> Expr:
    """As in Spark, the key is a regular expression."""
    part, is_try = coerced(part, STRING), is_try or not is_ansi()
    args = [coerced(url, STRING), apply("when", apply("=", part, _text("QUERY")), part) if key else part]
    found = call("parse_url", ByOption(partial(_parts, is_try)), args, STRING, nullable=True, detail=is_try)
    if key is None:
        return found
    pattern = apply("concat", _text("&"), key, _text("=([^&]*)"))
    return apply("get", apply("regexp_extract_all", apply("concat", _text("&"), found), pattern), literal(0, INTEGER))


builtin("parse_url")(partial(_parse_url, False))
builtin("try_parse_url")(partial(_parse_url, True))


def _bad_escape(text: str) -> Exception:
    return IllegalArgumentException(f"[CANNOT_DECODE_URL] In {text!r}, a % lacks its two hexadecimal digits")


def _url_decode(is_try: bool, text: Expr) -> Expr:
    kernel, text = Fallible(transcoding.from_form, BINARY, None if is_try else _bad_escape), coerced(text, STRING)
    return cast(call("url_decode", kernel, [text], BINARY, nullable=is_try or None, detail=is_try), STRING)


scalar("url_encode", [STRING], STRING, OnText(transcoding.to_form))
builtin("url_decode")(partial(_url_decode, False))
builtin("try_url_decode")(partial(_url_decode, True))
