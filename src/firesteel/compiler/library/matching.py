"""The patterns of a `match` statement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from firesteel.compiler.dispatch import builtin, contains, get_attribute, get_item, known, length, name_of
from firesteel.compiler.frames import Frame
from firesteel.compiler.instructions import expression, instruction
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Dead, Number, Tuple, Unsupported, Value
from firesteel.compiler.variables import Merge

# A pattern such as `int(n)` binds the subject itself.
_MATCH_THEMSELVES = (bool, int, float, str, bytes, list, tuple, dict, set, frozenset)


def _is_a(t: Trace, subject: Value, cls: Any) -> bool:
    return bool(builtin(t, isinstance, subject, Const(cls)).known)


@instruction
def get_len(f: Frame, _: Any) -> None:
    f.push(Number(length(f.t, f.stack[-1])))


@instruction
def match_sequence(f: Frame, _: Any) -> None:
    def test(subject: Value) -> Value:
        return f.t.constant(_is_a(f.t, subject, Sequence) and not _is_a(f.t, subject, str | bytes | bytearray))

    f.push(f.t.split(test, f.stack[-1]))


@instruction
def match_mapping(f: Frame, _: Any) -> None:
    f.push(f.t.split(lambda subject: f.t.constant(_is_a(f.t, subject, Mapping)), f.stack[-1]))


@instruction
def match_keys(f: Frame, _: Any) -> None:
    t, (subject, keys) = f.t, f.stack[-2:]
    assert isinstance(keys, Tuple)
    if len(set(known(keys, "a pattern's key"))) < len(keys.items):
        raise Dead
    found = Merge(t)
    for key in keys.items:
        with t.when(~contains(t, subject, key)):
            found.leave(NONE)
    with t.inside(t.start()):
        found.add(Tuple([get_item(t, subject, key) for key in keys.items]))
    f.push(*found.finish())


def _match_class(t: Trace, count: int, subjects: Value, cls: Value, keywords: Value) -> Value:
    kind = known(cls, "a class")
    is_whole = kind in _MATCH_THEMSELVES and count == 1
    names = [*getattr(kind, "__match_args__", ())[:count], *keywords.known]
    if not isinstance(kind, type) or len(set(names)) + is_whole != count + len(keywords.known):
        raise Unsupported(f"this pattern of {name_of(cls)}")

    def parts(subject: Value) -> Value:
        if not _is_a(t, subject, kind):
            return NONE
        with t.uncaught():
            return Tuple([*[subject] * is_whole, *[get_attribute(t, subject, name) for name in names]])

    return t.split(parts, subjects)


expression("match_class", 3, _match_class)
