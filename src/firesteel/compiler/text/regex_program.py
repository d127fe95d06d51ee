"""Translates the tree that `re` parses into a program for the native matcher.

`re` itself says which characters each set holds, so case folding and Unicode classes can't differ from it.
"""

from __future__ import annotations

import functools
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from firesteel._ext import regex

Op, Wide = regex.Operation, regex.Wide

UNBOUNDED = 2**31 - 1
MAX_INSTRUCTIONS = 4096
ASCII = "".join(map(chr, range(128)))
SINGLES = {"LITERAL", "NOT_LITERAL", "ANY", "IN"}
REPEATS = {"MAX_REPEAT": Op.GREEDY, "MIN_REPEAT": Op.LAZY, "POSSESSIVE_REPEAT": Op.POSSESSIVE}
# Without MULTILINE, and with it.
ANCHORS = {
    "AT_BEGINNING": (Op.TEXT_START, Op.LINE_START),
    "AT_BEGINNING_STRING": (Op.TEXT_START, Op.TEXT_START),
    "AT_END": (Op.LAST_LINE_END, Op.LINE_END),
    "AT_END_STRING": (Op.TEXT_END, Op.TEXT_END),
}


class Untranslatable(Exception):
    """Only `re` can run this pattern."""


class Set(NamedTuple):
    narrow: frozenset[int]
    wide: int
    test: Callable[[str], object] | None = None

    def __or__(self, other: Set) -> Set:
        """A set that has at least the members of both."""
        if self is EMPTY:
            return other
        return Set(self.narrow | other.narrow, Wide.EVERYTHING if self.wide or other.wide else Wide.NOTHING)

    def meets(self, other: Set) -> bool:
        return bool(self.narrow & other.narrow or (self.wide and other.wide))


EMPTY = Set(frozenset(), Wide.NOTHING)


@dataclass
class Instruction:
    operation: int
    a: int = 0
    least: int = 0
    most: int = 0
    follow: int = -1


@functools.lru_cache(256)
def program_of(pattern: re.Pattern[str], width: int = 64) -> Any:
    """The native program, which uses vectors of at most `width` bytes, or None if there can't be one."""
    try:
        return Translator(pattern).program(width)
    except (Untranslatable, UnicodeEncodeError):
        return None


class Translator:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.code: list[Instruction] = []
        self.sets: list[Set] = []
        self.literals = bytearray()
        self.groups = pattern.groups + 1
        self.marks = 2 * self.groups
        self.sequence(_parser.parse(pattern.pattern, pattern.flags), pattern.flags)
        self.emit(Op.ACCEPT)

    def program(self, width: int) -> Any:
        for at, instruction in enumerate(self.code):
            if instruction.operation in (Op.GREEDY, Op.LAZY, Op.FORK):
                self.look_ahead(instruction, at + 1)
        first = self.first(0)
        head = next(instruction for instruction in self.code if instruction.operation != Op.SAVE)
        leading = head.operation in (Op.GREEDY, Op.POSSESSIVE) and head.most == UNBOUNDED
        leading &= all(instruction.operation != Op.BACKREFERENCE for instruction in self.code)
        run, words = self.run()
        first_index = -1 if first is None else self.index(first)
        return regex.Program(
            array("i", [number for instruction in self.code for number in astuple(instruction)]).tobytes(),
            self.sets,
            bytes(self.literals),
            groups=self.groups,
            marks=self.marks,
            first=first_index,
            leading=head.a if leading else -1,
            anchored=head.operation == Op.TEXT_START,
            run=run,
            words=words,
            width=width,
        )

    def run(self) -> tuple[int | None, int]:
        """If every match is a whole run of one set: where that repeat is, and a set that may not touch it, or -1."""
        ends = [step for step in self.code if step.operation == Op.BOUNDARY and step.least]
        is_bounded = len(ends) == 2 and self.code[0] is ends[0] and self.code[-2] is ends[1]
        repeat = self.code[is_bounded]
        if len(self.code) != 2 + 2 * is_bounded or repeat.operation not in (Op.GREEDY, Op.POSSESSIVE):
            return None, -1
        if repeat.least == 0 or repeat.most != UNBOUNDED:
            return None, -1
        if not is_bounded or repeat.a == ends[0].a:
            return int(is_bounded), -1
        members, words = self.sets[repeat.a], self.sets[ends[0].a]
        return (1, ends[0].a) if members.wide == Wide.NOTHING and members.narrow <= words.narrow else (None, -1)

    def look_ahead(self, instruction: Instruction, following: int) -> None:
        """Rules out the choices that the next byte would refute."""
        follow = self.first(following)
        if follow is not None:
            instruction.follow = self.index(follow)
        if instruction.operation == Op.GREEDY:
            last = all(later.operation in (Op.SAVE, Op.ACCEPT) for later in self.code[following:])
            if last or (follow is not None and not follow.meets(self.sets[instruction.a])):
                instruction.operation = Op.POSSESSIVE

    def first(self, start: int) -> Set | None:
        """The characters that the code from `start` on may begin with; None if it may need none."""
        found, pending, seen = EMPTY, [start], set()
        while pending:
            if (at := pending.pop()) in seen:
                continue
            seen.add(at)
            step = self.code[at]
            if step.operation in (Op.BYTE, Op.LITERAL):
                byte = step.a if step.operation == Op.BYTE else self.literals[step.a]
                found |= Set(frozenset([byte]), Wide.NOTHING) if byte < 128 else Set(frozenset(), Wide.EVERYTHING)
            elif step.operation in (Op.ONE, *REPEATS.values()):
                found |= self.sets[step.a]
                pending += [at + 1] if step.operation != Op.ONE and step.least == 0 else []
            elif step.operation in (Op.FORK, Op.JUMP):
                pending += [step.a, at + 1] if step.operation == Op.FORK else [step.a]
            elif step.operation in (Op.SAVE, Op.BOUNDARY, Op.TEXT_START, Op.LINE_START):
                pending.append(at + 1)
            else:
                return None
        return found

    def emit(self, operation: int, *operands: int) -> Instruction:
        if len(self.code) == MAX_INSTRUCTIONS or any(operand > UNBOUNDED for operand in operands):
            raise Untranslatable
        self.code.append(Instruction(operation, *operands))
        return self.code[-1]

    def index(self, members: Set) -> int:
        if members not in self.sets:
            self.sets.append(members)
        return self.sets.index(members)

    def single(self, node: Any, flags: int) -> int:
        kind, argument = node
        return self.index(_set_of(kind, tuple(argument) if kind.name == "IN" else argument, flags))

    def sequence(self, nodes: Any, flags: int) -> None:
        text = ""
        for node in nodes:
            if node[0].name == "LITERAL" and not flags & re.IGNORECASE:
                text += chr(node[1])
            else:
                self.literal(text.encode())
                self.node(node, flags)
                text = ""
        self.literal(text.encode())

    def literal(self, text: bytes) -> None:
        if len(text) == 1:
            self.emit(Op.BYTE, text[0])
        elif text:
            self.emit(Op.LITERAL, len(self.literals), len(text))
            self.literals += text

    def node(self, node: Any, flags: int) -> None:
        match node[0].name, node[1]:
            case kind, _ if kind in SINGLES:
                self.emit(Op.ONE, self.single(node, flags))
            case kind, (least, most, body) if kind in REPEATS:
                self.repeat(REPEATS[kind], least, UNBOUNDED if most == _parser.MAXREPEAT else most, body, flags)
            case "SUBPATTERN", (group, added, removed, body) if not added & (re.ASCII | re.UNICODE):
                self.group(group, body, (flags | added) & ~removed)
            case "BRANCH", (_, options):
                self.branch(options, flags)
            case "AT", anchor if anchor.name in ANCHORS:
                self.emit(ANCHORS[anchor.name][bool(flags & re.MULTILINE)])
            case "AT", anchor:
                word = self.single(_parser.parse(r"\w")[0], flags & ~re.IGNORECASE)
                wanted = anchor.name == "AT_BOUNDARY"
                self.emit(Op.BOUNDARY, word, wanted, not wanted and re.match(r"\B", "") is not None)
            case "GROUPREF", group if not flags & re.IGNORECASE:
                self.emit(Op.BACKREFERENCE, 2 * group)
            case (("ASSERT" | "ASSERT_NOT") as kind, (direction, body)):
                self.look_around(body, flags, behind=direction < 0, wanted=kind == "ASSERT")
            case _:
                raise Untranslatable

    def group(self, number: int | None, body: Any, flags: int) -> None:
        if number is not None:
            self.emit(Op.SAVE, 2 * number)
        self.sequence(body, flags)
        if number is not None:
            self.emit(Op.SAVE, 2 * number + 1)

    def branch(self, options: list[Any], flags: int) -> None:
        exits = []
        for option in options[:-1]:
            fork = self.emit(Op.FORK)
            self.sequence(option, flags)
            exits.append(self.emit(Op.JUMP))
            fork.a = len(self.code)
        self.sequence(options[-1], flags)
        for jump in exits:
            jump.a = len(self.code)

    def repeat(self, operation: int, least: int, most: int, body: Any, flags: int) -> None:
        if len(body) == 1 and body[0][0].name in SINGLES:
            self.emit(operation, self.single(body[0], flags), least, most)
            return
        # `re` has rules of its own for a body that matches nothing.
        if operation == Op.POSSESSIVE or (most > 1 and body.getwidth()[0] == 0):
            raise Untranslatable
        for _ in range(least):
            self.sequence(body, flags)
        start, exits = len(self.code), []
        for _ in range(1 if most == UNBOUNDED else most - least):
            exits.append(self.emit(Op.FORK, len(self.code) + 2))
            if operation == Op.LAZY:
                exits[-1] = self.emit(Op.JUMP)
            self.sequence(body, flags)
        if most == UNBOUNDED:
            self.emit(Op.JUMP, start)
        for leaving in exits:
            leaving.a = len(self.code)

    def look_around(self, body: Any, flags: int, *, behind: bool, wanted: bool) -> None:
        mark, start = self.marks, len(self.code)
        self.marks += 2
        self.emit(Op.ENTER, mark)
        fork = None if wanted else self.emit(Op.FORK)
        if behind:
            self.emit(Op.BACK, body.getwidth()[0])
        self.sequence(body, flags)
        self.emit(Op.CUT, mark)
        if fork is not None:
            if any(instruction.operation == Op.SAVE for instruction in self.code[start:]):
                raise Untranslatable
            self.emit(Op.FAIL)
            fork.a = len(self.code)


@functools.lru_cache(1024)
def _set_of(kind: Any, argument: Any, flags: int) -> Set:
    """The set of a node that matches one character."""
    pattern = _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, argument)]), flags)
    return Set(frozenset(map(ord, pattern.findall(ASCII))), _wide_members(kind.name, argument, flags), pattern.match)


def _wide_members(kind: str, argument: Any, flags: int) -> int:
    if kind == "ANY":
        return Wide.EVERYTHING
    items = [(item.name, value) for item, value in argument] if kind == "IN" else [("LITERAL", argument)]
    negated = kind == "NOT_LITERAL" or items[0][0] == "NEGATE"
    codes = [max(value) if item == "RANGE" else value for item, value in items if item in ("LITERAL", "RANGE")]
    if flags & re.IGNORECASE or max(codes, default=0) > 127 or any(item == "CATEGORY" for item, _ in items):
        return Wide.SOME
    return Wide.EVERYTHING if negated else Wide.NOTHING


@functools.lru_cache(256)
def certain_groups(pattern: re.Pattern[str]) -> frozenset[int]:
    """The groups that take part in every match."""

    def within(nodes: Any) -> Iterator[int]:
        for kind, argument in nodes:
            if kind.name == "SUBPATTERN":
                yield argument[0] or 0
            if kind.name in ("SUBPATTERN", "ASSERT") or (kind.name in REPEATS and argument[0] > 0):
                yield from within(argument[-1])

    return frozenset([0, *within(_parser.parse(pattern.pattern, pattern.flags))])
