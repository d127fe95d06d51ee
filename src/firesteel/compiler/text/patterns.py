"""The `re` module. What the native matcher can't run goes to `re` itself, from inside the kernel."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from firesteel._ext import regex
from firesteel.compiler.captures import Path
from firesteel.compiler.containers.dicts import from_pairs
from firesteel.compiler.dispatch import call, call_method, indexed, integer, known
from firesteel.compiler.ir import I64, PTR, Reg
from firesteel.compiler.sequences import List
from firesteel.compiler.tables import captured, function, method, operator
from firesteel.compiler.text import views
from firesteel.compiler.text.foreign import Maybe, address_of, call_python
from firesteel.compiler.text.regex_program import certain_groups, program_of
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, UNKNOWN, Const, Dead, Iter, Number, Text, Tuple, Type, Unsupported, Value

_VIEW = 16  # bytes


class MatchType(Type):
    layout = (PTR, PTR)

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.key = self.shape = self.pattern = pattern

    def build(self, t: Trace, parts: Iterator[Reg]) -> Match:
        return Match(self.pattern, next(parts), next(parts))


class Match(Value):
    """`groups` points to views, as in ext/regex.pxd, of the text that starts at `origin`."""

    kind = re.Match

    def __init__(self, pattern: re.Pattern[str], groups: Reg, origin: Reg) -> None:
        self.pattern, self.groups, self.origin = pattern, groups, origin

    @property
    def type(self) -> MatchType:
        return MatchType(self.pattern)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.groups, self.origin

    def view(self, index: Reg) -> Text:
        return Text(self.groups.load(PTR, index * 2), self.groups.load(I64, index * 2 + 1))

    def group(self, t: Trace, index: Reg, default: Value = NONE) -> Value:
        text = self.view(index)
        if index.literal in certain_groups(self.pattern):
            return text
        return t.choose(text.data.is_null(), lambda: default, lambda: text)

    def index(self, t: Trace, key: Value | None) -> Reg:
        if key is None:
            return t.reg(0)
        if key.kind is str:
            index = t.reg(self.pattern.groupindex.get(known(key, "a group's name"), -1))
        elif key.kind is int:
            index = integer(t, key)
        else:
            raise Dead
        t.raise_if(~index.below(self.pattern.groups + 1), IndexError)
        return index


method(re.Match, "__bool__")(lambda t, match: t.reg(True))
method(re.Match, "__getitem__")(lambda t, match, key: match.group(t, match.index(t, key)))


@method(re.Match, "group")
def _group(t: Trace, match: Match, /, *keys: Value) -> Value:
    found = [match.group(t, match.index(t, key)) for key in keys or [t.constant(0)]]
    return found[0] if len(found) == 1 else Tuple(found)


@method(re.Match, "groups")
def _groups(t: Trace, match: Match, /, default: Value = NONE) -> Tuple:
    return Tuple([match.group(t, t.reg(index + 1), default) for index in range(match.pattern.groups)])


@method(re.Match, "groupdict")
def _named_groups(t: Trace, match: Match, /, default: Value = NONE) -> Value:
    indices = match.pattern.groupindex.items()
    return from_pairs(t, [(t.constant(name), match.group(t, t.reg(index), default)) for name, index in indices])


@method(re.Match, "span")
def _span(t: Trace, match: Match, key: Value | None = None, /) -> Tuple:
    text, start, stop = match.view(match.index(t, key)), t.slot(-1), t.slot(-1)
    with t.when(~text.data.is_null()):
        start.set(views.length(t, Text(match.origin, text.data - match.origin)))
        stop.set(start.get() + views.length(t, text))
    return Tuple([Number(start.get()), Number(stop.get())])


method(re.Match, "start")(lambda t, match, key=None, /: _span(t, match, key).items[0])
method(re.Match, "end")(lambda t, match, key=None, /: _span(t, match, key).items[1])


def _flag_value(flags: Value | None) -> Any:
    return 0 if flags is None else known(flags, "a pattern's flags")


@captured(re.RegexFlag)
def _flag(t: Trace, flag: re.RegexFlag, path: Path = ()) -> Value:
    value = Const(flag, path)
    value.kind = re.RegexFlag
    return value


operator("|", re.RegexFlag, re.RegexFlag)(lambda t, _, left, right: _flag(t, left.known | right.known))


@function(re.compile)
def _compile(t: Trace, pattern: Value, flags: Value | None = None) -> Value:
    if pattern.known is UNKNOWN:
        raise Unsupported("re.compile() of a pattern that isn't constant")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compiled = re.compile(pattern.known, _flag_value(flags))
    except (re.error, TypeError, ValueError, OverflowError):
        raise Unsupported("an invalid pattern") from None
    return Const(t.hints.cache.setdefault(("pattern", compiled), compiled))


def _program(t: Trace, pattern: Value, string: Value) -> Reg | None:
    """The native program, if there is one."""
    if string.kind is not str or not isinstance(pattern.known.pattern, str):
        raise Unsupported("a pattern over something other than str")
    program = program_of(pattern.known)
    return None if program is None else address_of(t, program)


def _match(mode: Any, t: Trace, pattern: Const, /, string: Value) -> Value:
    if (program := _program(t, pattern, string)) is None:
        return call_python(t, getattr(pattern.known, mode.name.lower()), Maybe(re.Match), string)
    groups = t.allocate(_VIEW * (pattern.known.groups + 1))
    found = t.native("regex.regex_match", I64, program, *string.parts, int(mode), groups)
    t.replay_if(found < 0)
    return t.choose(found > 0, lambda: Match(pattern.known, groups, string.parts[0]), lambda: NONE)


for _mode in regex.Mode:
    method(re.Pattern, _mode.name.lower())(partial(_match, _mode))


def _matches(t: Trace, pattern: Const, string: Value, limit: Reg) -> Iter:
    if (program := _program(t, pattern, string)) is None:
        raise Unsupported("going over the matches of this pattern")
    found, count = views.allocated(t, "regex.regex_all", program, *string.parts, limit)
    stride = _VIEW * (pattern.known.groups + 1)
    return indexed(t, count, lambda index: Match(pattern.known, found + index * stride, string.parts[0]))


method(re.Pattern, "finditer")(lambda t, pattern, /, string: _matches(t, pattern, string, t.reg(0)))


@method(re.Pattern, "findall")
def _find_all(t: Trace, pattern: Const, /, string: Value) -> Value:
    program, groups = _program(t, pattern, string), pattern.known.groups
    if program is None and groups <= 1:
        return call_python(t, pattern.known.findall, list, string)
    if program is not None and groups == 0:
        return views.texts(t, *views.allocated(t, "regex.regex_all", program, *string.parts, 0))
    result = List.empty(t)

    def add(match: Any) -> None:
        found = _groups(t, match, views.literal(t, ""))
        result.append(t, found if groups > 1 else found.items[0])

    t.each(_matches(t, pattern, string, t.reg(0)), add)
    return result


@method(re.Pattern, "split")
def _split(t: Trace, pattern: Const, /, string: Value, maxsplit: Value | None = None) -> Value:
    maxsplit = maxsplit or t.constant(0)
    if (program := _program(t, pattern, string)) is None:
        return call_python(t, pattern.known.split, list, string, maxsplit)
    return views.texts(t, *views.allocated(t, "regex.regex_split", program, *string.parts, integer(t, maxsplit)))


@method(re.Pattern, "sub")
def _substitute(t: Trace, pattern: Const, /, repl: Value, string: Value, count: Value | None = None) -> Value:
    count = count or t.constant(0)
    if repl.kind is not str:
        return _substitute_results(t, pattern, repl, string, integer(t, count))
    if repl.known is UNKNOWN or (program := _program(t, pattern, string)) is None:
        return call_python(t, pattern.known.sub, str, repl, string, count)
    template = _template(pattern.known, repl.known)
    parts = t.stack(_VIEW * len(template) + 1)
    for index, part in enumerate(template):
        view = views.literal(t, part).parts if isinstance(part, str) else (t.reg(0, PTR), t.reg(part))
        parts.store(view[0], 2 * index)
        parts.store(view[1], 2 * index + 1)
    return views.made(t, "regex.regex_sub", program, *string.parts, integer(t, count), parts, len(template))


def _template(pattern: re.Pattern[str], repl: str) -> list[str | int]:
    """The literal text and the groups of a replacement, found by expanding it where each group is one surrogate."""
    names = {index: f"?P<{name}>" for name, index in pattern.groupindex.items()}
    groups = "".join([f"({names.get(index + 1, '')}.)" for index in range(pattern.groups)])
    probe = re.match(f".(?={groups})", "".join([chr(0xD800 + index) for index in range(pattern.groups + 1)]))
    assert probe is not None
    try:
        pieces = re.split("([\ud800-\udfff])", probe.expand(repl))
    except (re.error, IndexError):
        raise Unsupported("an invalid replacement") from None
    return [ord(piece) - 0xD800 if index % 2 else piece for index, piece in enumerate(pieces) if piece]


def _substitute_results(t: Trace, pattern: Const, replacer: Value, string: Value, count: Reg) -> Text:
    if not callable(replacer.known) and not hasattr(replacer, "code"):
        raise Dead
    matches, builder = _matches(t, pattern, string, count), views.Builder(t)
    data, size = string.parts
    rest = t.slot(data)

    def add(match: Any) -> None:
        whole = match.view(t.reg(0))
        builder.add(Text(rest.get(), whole.data - rest.get()), call(t, replacer, match))
        rest.set(whole.data + whole.size)

    t.each(matches, add)
    builder.add(Text(rest.get(), data + size - rest.get()))
    return builder.text()


# The module's functions: the names of their arguments after the pattern, and their result where `re` runs them.
_MODULE_FUNCTIONS: dict[str, tuple[str, Any]] = {
    **dict.fromkeys(["search", "match", "fullmatch"], ("string flags", Maybe(re.Match))),
    "findall": ("string flags", list),
    "finditer": ("string flags", None),
    "split": ("string maxsplit flags", list),
    "sub": ("repl string count flags", str),
}


def _module_function(name: str, t: Trace, /, pattern: Value, *arguments: Value, **keywords: Value) -> Value:
    names, result = _MODULE_FUNCTIONS[name]
    if pattern.known is UNKNOWN and result is not None:
        return call_python(t, getattr(re, name), result, pattern, *arguments, **keywords)
    given = dict(zip(names.split(), arguments, strict=False)) | keywords
    if len(given) != len(arguments) + len(keywords):
        raise Unsupported(f"re.{name}() with these arguments")
    return call_method(t, _compile(t, pattern, given.pop("flags", None)), name, **given)


for _name in _MODULE_FUNCTIONS:
    function(getattr(re, _name))(partial(_module_function, _name))
