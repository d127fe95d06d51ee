"""Strings and regular expressions."""

from __future__ import annotations

from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, unary

__all__ = [
    "ascii", "bit_length", "btrim", "char", "char_length", "character_length", "chr", "collation", "concat",
    "concat_ws", "contains", "elt", "endswith", "find_in_set", "ilike", "initcap", "instr", "jaro_winkler_similarity",
    "lcase", "left", "length", "levenshtein", "like", "locate", "lower", "lpad", "ltrim", "mask", "octet_length",
    "overlay", "position", "quote", "regexp", "regexp_count", "regexp_extract", "regexp_extract_all", "regexp_instr",
    "regexp_like", "regexp_replace", "regexp_substr", "repeat", "replace", "reverse", "right", "rlike", "rpad",
    "rtrim", "sentences", "soundex", "split", "split_part", "startswith", "substr", "substring", "substring_index",
    "translate", "trim", "ucase", "upper",
]  # fmt: skip

ascii, char, initcap, lower, upper = map(unary, ["ascii", "char", "initcap", "lower", "upper"])
length, bit_length, octet_length = map(unary, ["length", "bit_length", "octet_length"])
collation, quote, reverse, soundex = map(unary, ["collation", "quote", "reverse", "soundex"])


def _characters_first(value: ColumnOrName, characters: ColumnOrName | None) -> list[ColumnOrName]:
    return [value] if characters is None else [characters, value]


def _or(given: ColumnOrName | None, default: str) -> ColumnOrName:
    return lit(default) if given is None else given


def chr(n: ColumnOrName) -> Column:
    return call("chr", n)


def lcase(str: ColumnOrName) -> Column:
    return call("lcase", str)


def ucase(str: ColumnOrName) -> Column:
    return call("ucase", str)


def char_length(str: ColumnOrName) -> Column:
    return call("char_length", str)


def character_length(str: ColumnOrName) -> Column:
    return call("character_length", str)


def concat(*cols: ColumnOrName) -> Column:
    return call("concat", *cols)


def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    return call("concat_ws", lit(sep), *cols)


def elt(*inputs: ColumnOrName) -> Column:
    return call("elt", *inputs)


def contains(left: ColumnOrName, right: ColumnOrName) -> Column:
    return call("contains", left, right)


def startswith(str: ColumnOrName, prefix: ColumnOrName) -> Column:
    return call("startswith", str, prefix)


def endswith(str: ColumnOrName, suffix: ColumnOrName) -> Column:
    return call("endswith", str, suffix)


def find_in_set(str: ColumnOrName, str_array: ColumnOrName) -> Column:
    return call("find_in_set", str, str_array)


def instr(
    str: ColumnOrName, substr: Column | str, start: Column | int | None = None, occurrence: Column | int | None = None
) -> Column:
    return call("instr", str, lit(substr), 1 if start is None and occurrence is not None else start, occurrence)


def locate(substr: str, str: ColumnOrName, pos: int = 1) -> Column:
    return call("locate", lit(substr), str, pos)


def position(substr: ColumnOrName, str: ColumnOrName, start: ColumnOrName | None = None) -> Column:
    return call("position", substr, str, start)


def left(str: ColumnOrName, len: ColumnOrName) -> Column:
    return call("left", str, len)


def right(str: ColumnOrName, len: ColumnOrName) -> Column:
    return call("right", str, len)


def substr(str: ColumnOrName, pos: ColumnOrName, len: ColumnOrName | None = None) -> Column:
    return call("substr", str, pos, len)


def substring(str: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int) -> Column:
    return call("substring", str, pos, len)


def substring_index(str: ColumnOrName, delim: str, count: int) -> Column:
    return call("substring_index", str, lit(delim), count)


def split_part(src: ColumnOrName, delimiter: ColumnOrName, partNum: ColumnOrName) -> Column:
    return call("split_part", src, delimiter, partNum)


def trim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    return call("trim", *_characters_first(col, trim))


def ltrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    return call("ltrim", *_characters_first(col, trim))


def rtrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    return call("rtrim", *_characters_first(col, trim))


def btrim(str: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    return call("btrim", str, trim)


def lpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    return call("lpad", col, len, lit(pad))


def rpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    return call("rpad", col, len, lit(pad))


def repeat(col: ColumnOrName, n: ColumnOrName | int) -> Column:
    return call("repeat", col, n)


def replace(src: ColumnOrName, search: ColumnOrName, replace: ColumnOrName | None = None) -> Column:
    return call("replace", src, search, replace)


def overlay(src: ColumnOrName, replace: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int = -1) -> Column:
    return call("overlay", src, replace, pos, len)


def translate(srcCol: ColumnOrName, matching: str, replace: str) -> Column:
    return call("translate", srcCol, lit(matching), lit(replace))


def mask(
    col: ColumnOrName,
    upperChar: ColumnOrName | None = None,
    lowerChar: ColumnOrName | None = None,
    digitChar: ColumnOrName | None = None,
    otherChar: ColumnOrName | None = None,
) -> Column:
    return call("mask", col, _or(upperChar, "X"), _or(lowerChar, "x"), _or(digitChar, "n"), otherChar)


def like(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    return call("like", str, pattern, escapeChar)


def ilike(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    return call("ilike", str, pattern, escapeChar)


def rlike(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return call("rlike", str, regexp)


def regexp(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return call("regexp", str, regexp)


def regexp_like(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return call("regexp_like", str, regexp)


def regexp_count(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return call("regexp_count", str, regexp)


def regexp_substr(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return call("regexp_substr", str, regexp)


def regexp_instr(str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None) -> Column:
    return call("regexp_instr", str, regexp, idx)


def regexp_extract(str: ColumnOrName, pattern: str, idx: int) -> Column:
    return call("regexp_extract", str, lit(pattern), idx)


def regexp_extract_all(str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None) -> Column:
    return call("regexp_extract_all", str, regexp, idx)


def regexp_replace(
    string: ColumnOrName, pattern: Column | str, replacement: Column | str, position: Column | int | None = None
) -> Column:
    return call("regexp_replace", string, lit(pattern), lit(replacement), position)


def split(str: ColumnOrName, pattern: Column | str, limit: ColumnOrName | int = -1) -> Column:
    return call("split", str, lit(pattern), limit)


def levenshtein(left: ColumnOrName, right: ColumnOrName, threshold: int | None = None) -> Column:
    return call("levenshtein", left, right, threshold)


def jaro_winkler_similarity(left: ColumnOrName, right: ColumnOrName) -> Column:
    return call("jaro_winkler_similarity", left, right)


def sentences(
    string: ColumnOrName, language: ColumnOrName | None = None, country: ColumnOrName | None = None
) -> Column:
    return call("sentences", string, _or(language, ""), _or(country, ""))
