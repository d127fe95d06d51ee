"""Translates Java's regular expressions and replacement strings into Python's.

Flags and character classes are spelt out, so that none of Python's own meanings shows through.
"""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import groupby

from firesteel.errors import NotSupportedYet, SparkRuntimeException

# A set of characters, as sorted ranges of codes with both ends included.
Ranges = list[tuple[int, int]]

_ESCAPES = dict(zip("tnrfae", "\t\n\r\f\a\x1b", strict=True))
_SHORTHANDS = {
    "d": "0-9",
    "w": "0-9A-Z_a-z",
    "s": "\t-\r ",
    "h": " \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": "\n-\r\x85\u2028\u2029",
}
_POSIX = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": "\0-\x7f",
    "Alpha": "A-Za-z",
    "Digit": "0-9",
    "Alnum": "0-9A-Za-z",
    "Punct": "!-/:-@[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": " \t",
    "Cntrl": "\0-\x1f\x7f",
    "XDigit": "0-9A-Fa-f",
    "Space": "\t-\r ",
}
# Unicode's general categories for some other properties.
_PROPERTIES = {"Letter": "L", "Punctuation": "P", "Control": "Cc", "Digit": "Nd", "LC": "Lu Ll Lt", "LD": "L Nd"}
_UNICODE_SHORTHANDS = {"d": "Nd", "w": "L M Nd Nl Pc", "s": "Z"}
_BREAKS = "\n\r\x85\u2028\u2029"


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_Translator(pattern).translated())
    except (ValueError, OverflowError, re.error) as error:
        if "fixed-width" in str(error):
            raise NotSupportedYet(f"The pattern {pattern!r} looks behind for text of varying length") from None
        cause = getattr(error, "msg", error)
        raise SparkRuntimeException(f"[INVALID_PARAMETER_VALUE.PATTERN] Bad pattern {pattern!r}: {cause}") from None


def template(pattern: re.Pattern[str], replacement: str) -> list[str | int]:
    """Literal text, and the numbers of groups."""
    parts: list[str | int] = []
    for plain, escaped, digits, name, _ in re.findall(r"(?s)([^\\$]+)|\\(.)|\$([0-9]+)|\$\{(\w+)\}|(.)", replacement):
        group, rest = _group_number(digits, pattern.groups) if digits else (pattern.groupindex.get(name, -1), "")
        if not plain + escaped and not 0 <= group <= pattern.groups:
            raise SparkRuntimeException(
                f"[INVALID_REGEXP_REPLACE] In the replacement {replacement!r}, each $ must name a group of the "
                r"pattern; write \$ for a dollar sign and \\ for a backslash"
            )
        parts += [plain + escaped] if plain + escaped else [group, rest] if rest else [group]
    return parts


def _group_number(digits: str, groups: int) -> tuple[int, str]:
    """Digits after the first belong to the number only while there is such a group."""
    size = 1
    while size < len(digits) and int(digits[: size + 1]) <= groups:
        size += 1
    return int(digits[:size]), digits[size:]


def _merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: Ranges = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(high, result[-1][1])
        else:
            result.append((low, high))
    return result


def _others(ranges: Ranges) -> Ranges:
    gaps = zip([-1, *[high for _, high in ranges]], [*[low for low, _ in ranges], sys.maxunicode + 1], strict=True)
    return [(before + 1, after - 1) for before, after in gaps if after - before > 1]


def _listed(text: str) -> Ranges:
    return _merged((ord(low), ord(high or low)) for low, high in re.findall("(?s)(.)(?:-(.))?", text))


@cache
def _categories() -> list[tuple[str, int, int]]:
    runs, start = [], 0
    for category, run in groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        runs.append((category, start, (start := start + len(list(run))) - 1))
    return runs


def _in_categories(names: str) -> Ranges:
    return _merged((low, high) for category, low, high in _categories() if category.startswith(tuple(names.split())))


def _written(ranges: Ranges) -> str:
    is_negated = bool(ranges) and ranges[-1][1] == sys.maxunicode
    if not (listed := _others(ranges) if is_negated else ranges):
        return "(?s:.)" if is_negated else "(?!)"
    items = [re.escape(chr(low)) + f"-{re.escape(chr(high))}" * (high > low) for low, high in listed]
    return f"[{'^' * is_negated}{''.join(items)}]"


class _Translator:
    def __init__(self, pattern: str) -> None:
        self.source = pattern
        self.pattern = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", self._unquoted, pattern)
        self.at = self.groups = 0
        self.flags: set[str] = set()
        self.outer_flags: list[set[str]] = []

    @staticmethod
    def _unquoted(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(f"\\x{{{ord(each):x}}}" for each in match[1])

    def take(self, expected: str) -> re.Match[str] | None:
        if match := re.compile(expected, re.DOTALL).match(self.pattern, self.at):
            self.at = match.end()
        return match

    def unsupported(self, what: str) -> NotSupportedYet:
        return NotSupportedYet(f"{what}, in the pattern {self.source!r}, is not supported")

    def skip_comments(self) -> None:
        if "x" in self.flags:
            self.take(r"(?:[ \t-\r]|#[^\n]*)*")

    def translated(self) -> str:
        parts = []
        self.skip_comments()
        while self.at < len(self.pattern):
            parts.append(self.item())
            self.skip_comments()
        return "".join(parts)

    def item(self) -> str:
        if match := self.take(r"[|*+?]|\{\d+(,\d*)?\}|\\A"):
            return match[0]
        if self.take(r"\("):
            return self.group()
        if self.take(r"\)"):
            self.flags = self.outer_flags.pop() if self.outer_flags else self.flags
            return ")"
        if match := self.take(r"[.^$]|\\[zZRbB]"):
            return self.special(match[0])
        if match := self.take(r"\\(?:([1-9]\d*)|k<(\w+)>)"):
            number, rest = _group_number(match[1] or "0", self.groups)
            return f"(?{'i' * ('i' in self.flags)}:" + (f"(?P={match[2]})" if match[2] else f"\\{number}") + f"){rest}"
        if self.take(r"\{"):
            raise ValueError("a brace that starts no repetition needs a backslash")
        if (members := self.named_or_bracketed()) is None:
            code = self.character()
            if (members := self.with_cases([(code, code)])) == [(code, code)]:
                return re.escape(chr(code))
        return _written(members)

    def group(self) -> str:
        outer = self.flags
        if match := self.take(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])"):
            self.flags = (outer | set(match[1])) - set(match[2] or "")
            if match[3] == ")":
                return ""
        self.outer_flags.append(outer)
        if match or (match := self.take(r"\?(?:<?[=!]|>)")):
            return "(?:" if match[0].endswith(":") else f"({match[0]}"
        self.groups += 1
        if match := self.take(r"\?(<[A-Za-z][A-Za-z0-9]*>)"):
            return f"(?P{match[1]}"
        if self.take(r"\?"):
            raise ValueError("unknown kind of group")
        return "("

    def special(self, token: str) -> str:
        breaks = "\n" if "d" in self.flags else _BREAKS
        unsplit = "" if "d" in self.flags else r"(?!(?<=\r)\n)"
        match token, "m" in self.flags:
            case ".", _:
                return "(?s:.)" if "s" in self.flags else f"[^{breaks}]"
            case "^", is_multiline:
                return rf"(?:(?<![^{breaks}]){unsplit}(?!\Z))" if is_multiline else r"\A"
            case "$", True:
                return f"(?:(?![^{breaks}]){unsplit})"
            case "$" | r"\Z", _:
                return "$" if "d" in self.flags else rf"(?:\Z|(?=\r\n\Z|[{breaks}]\Z){unsplit})"
            case r"\R", _:
                return rf"(?:\r\n|[{_SHORTHANDS['v']}])"
            case r"\z", _:
                return r"\Z"
        return token

    def named_or_bracketed(self) -> Ranges | None:
        if self.take(r"\["):
            return self.bracketed()
        if match := self.take(r"\\([dwshvDWSHV])"):
            members = _listed(_SHORTHANDS[letter := match[1].lower()])
            if "U" in self.flags and letter in _UNICODE_SHORTHANDS:
                members = _merged(members + _in_categories(_UNICODE_SHORTHANDS[letter]))
        elif match := self.take(r"\\([pP])(?:\{([^}]*)\}|(\w))"):
            members = self.with_cases(self.property(match[2] or match[3] or ""))
        else:
            return None
        return _others(members) if match[1].isupper() else members

    def property(self, name: str) -> Ranges:
        if name in _POSIX and "U" not in self.flags:
            return _listed(_POSIX[name])
        category = re.sub("^(Is|gc=|general_category=)", "", name)
        if not (members := _in_categories(_PROPERTIES.get(category, category))):
            raise self.unsupported(f"The property {name}")
        return members

    def bracketed(self) -> Ranges:
        is_negated, start = self.take(r"\^"), self.at
        excluded: Ranges = []
        members: Ranges = []
        while self.at == start or not self.take(r"\]"):
            if self.take("&&"):
                excluded, members = excluded + (_others(_merged(members)) if members else []), []
            elif (named := self.named_or_bracketed()) is not None:
                members += named
            else:
                low = high = self.character()
                if self.take(r"-(?![\[\]])") and (high := self.character()) < low:
                    raise ValueError("a range of characters runs backwards")
                members += self.with_cases([(low, high)])
            self.skip_comments()
        excluded = _merged(excluded + (_others(_merged(members)) if members else []))
        return excluded if is_negated else _others(excluded)

    def character(self) -> int:
        if match := self.take(r"\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)"):
            return ord(bytes.fromhex(match[1] + match[2]).decode("utf-16-be"))
        if match := self.take(r"\\(?:x\{(\w+)\}|x(\w\w)|u(\w{4}))"):
            return int(match[1] or match[2] or match[3], 16)
        if match := self.take(r"\\0([0-3]?[0-7]{1,2})"):
            return int(match[1], 8)
        if match := self.take(r"\\c(.)"):
            return ord(match[1]) ^ 64
        if match := self.take(r"\\([tnrfae])"):
            return ord(_ESCAPES[match[1]])
        if match := self.take(r"\\[GXN]"):
            raise self.unsupported(match[0])
        if match := self.take(r"\\[^A-Za-z0-9]|[^\\]"):
            return ord(match[0][-1])
        raise ValueError("unknown escape" if self.at < len(self.pattern) else "it ends too soon")

    def with_cases(self, members: Ranges) -> Ranges:
        if "i" not in self.flags:
            return members
        last = 0x1F000 if self.flags & {"u", "U"} else 127  # no later character has a case
        characters = [chr(code) for low, high in members for code in range(low, min(high, last) + 1)]
        cases = [case for each in characters for case in (each.lower(), each.upper()) if len(case) == 1]
        return _merged(members + [(ord(case), ord(case)) for case in cases])
