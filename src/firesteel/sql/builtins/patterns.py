"""LIKE, and the functions of regular expressions, which have Java's syntax."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from firesteel._ext import matching, searching, slicing
from firesteel.errors import AnalysisException, NotSupportedYet, SparkRuntimeException
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.lambdas import lambda_of
from firesteel.sql.builtins.registry import apply, builtin, call, constant, is_constant, scalar
from firesteel.sql.builtins.strings import EMPTY, ONE, STRINGS, ZERO, on_text
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime.text import OnText
from firesteel.sql.types import BOOLEAN, INTEGER, STRING, ArrayType, DataType

_BACKSLASH, _NO_LIMIT = literal("\\", STRING), literal(-1, INTEGER)
_PLAIN = r"(?:[^\\.\[\](){}|?*+^$]|\\[^A-Za-z0-9])*"
_SENTENCE = literal(r"""(?s).+?(?:[!?。！？]+[)"']*[\s\p{Z}]*|\.[)"']*[\s\p{Z}]+(?![\s\p{Z}a-z0-9])|\z)""", STRING)
_WORD = literal(r"(?U)[^\W_]+(?:(?:[-_'.’]|(?<=\d),(?=\d))[^\W_]+)*", STRING)


def _like_shown(value: str, pattern: str, escape: str) -> str:
    return f"{value} LIKE {pattern}" + f" ESCAPE '{escape}'" * (escape != "\\")


@builtin("like", shown=_like_shown)
def _like(value: Expr, pattern: Expr, escape: Expr = _BACKSLASH) -> Expr:
    if len(constant(coerced(escape, STRING), "LIKE's escape") or "") != 1:
        raise AnalysisException(f"[INVALID_ESCAPE_CHAR] LIKE's escape must be one character, not {escape}")
    like = on_text("like", searching.like, BOOLEAN, [value, pattern, escape], [STRING] * 3)
    if is_constant(pattern):
        try:
            constant(like.with_args([EMPTY, *like.args[1:]]), "A pattern")
        except SparkRuntimeException as error:
            raise AnalysisException(str(error)) from None
    return like


@builtin("ilike", shown="ilike({}, {})")
def _ilike(value: Expr, pattern: Expr, escape: Expr = _BACKSLASH) -> Expr:
    return _like(apply("lower", value), apply("lower", pattern), escape)


def _finder(pattern: str) -> Any:
    from firesteel.sql.runtime.patterns import finder

    return finder(pattern)


def _search(name: str, loop: Any, result: DataType, value: Expr, pattern: Expr, *others: Expr) -> Expr:
    args = [coerced(value, STRING), coerced(pattern, STRING), *others]
    return call(name, OnText(partial(loop, _finder)), args, result)


def _plain_text(pattern: Expr) -> Expr | None:
    """The one string that a pattern matches, if it has no operators."""
    if isinstance(pattern, Literal) and isinstance(pattern.value, str) and re.fullmatch(_PLAIN, pattern.value):
        return literal(re.sub(r"(?s)\\(.)", r"\1", pattern.value), STRING)
    return None


def _rlike(value: Expr, pattern: Expr) -> Expr:
    if (text := _plain_text(pattern)) is not None:
        return apply("contains", value, text)
    return _search("rlike", matching.matches, BOOLEAN, value, pattern)


for _name in ("rlike", "regexp", "regexp_like"):
    builtin(_name, shown=_name.upper() + "({}, {})")(_rlike)

scalar("regexp_count", [STRING, STRING], INTEGER, OnText(partial(matching.count, _finder)))


@builtin("split")
def _split(value: Expr, pattern: Expr, limit: Expr = _NO_LIMIT) -> Expr:
    if (text := _plain_text(pattern)) is not None:
        return on_text("split", slicing.split, STRINGS, [value, text, limit], [STRING, STRING, INTEGER])
    return _search("regexp_split", matching.split, STRINGS, value, pattern, coerced(limit, INTEGER))


@builtin("sentences")
def _sentences(value: Expr, language: Expr = EMPTY, country: Expr = EMPTY) -> Expr:
    """English's rules are used for every locale, as in Java, which has others for Thai only."""
    if is_constant(language) and constant(apply("lower", language), "The language") == "th":
        raise NotSupportedYet("sentences can't split Thai")
    sentences = _extract_all(value, _SENTENCE, ZERO)
    words = apply("transform", sentences, lambda kind, _: lambda_of(lambda text: _extract_all(text, _WORD, ZERO), kind))
    return words.but(type=ArrayType(STRINGS, containsNull=False), nullable=True)


@builtin("regexp_extract")
def _extract(value: Expr, pattern: Expr, group: Expr = ONE) -> Expr:
    return _search("regexp_extract", matching.extract, STRING, value, pattern, coerced(group, INTEGER))


@builtin("regexp_extract_all")
def _extract_all(value: Expr, pattern: Expr, group: Expr = ONE) -> Expr:
    result = ArrayType(STRING)
    return _search("regexp_extract_all", matching.extract_all, result, value, pattern, coerced(group, INTEGER))


@builtin("regexp_substr")
def _substr(value: Expr, pattern: Expr) -> Expr:
    return apply("nullif", _extract(value, pattern, ZERO), EMPTY)


@builtin("regexp_instr")
def _instr(value: Expr, pattern: Expr, group: Expr = ZERO) -> Expr:
    """As in Spark, it is the whole match's position, whichever group is named."""
    position = _search("regexp_instr", matching.locate, INTEGER, value, pattern)
    return apply("when", apply("isnotnull", coerced(group, INTEGER)), position) if group.nullable else position


@builtin("regexp_replace")
def _replace(value: Expr, pattern: Expr, replacement: Expr, position: Expr = ONE) -> Expr:
    value, start = coerced(value, STRING), constant(coerced(position, INTEGER), "regexp_replace's position")
    if start is not None and start < 1:
        raise AnalysisException(f"[DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE] A position counts from 1, but is {start}")
    if start == 1:
        return _search("regexp_replace", matching.replace, STRING, value, pattern, coerced(replacement, STRING))
    head, tail = apply("left", value, apply("-", position, ONE)), apply("substring", value, position)
    changed = apply("concat", head, _replace(tail, pattern, replacement))
    is_past_end = apply("and", apply(">", position, apply("length", value)), apply("isnotnull", changed))
    return apply("when", is_past_end, value, changed)
