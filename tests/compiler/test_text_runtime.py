"""The native parsers and the matcher, called directly on generated input and held against CPython."""

import csv
import ctypes
import json
import os
import random
import re
import struct
from ctypes import byref, c_double, c_int64, c_void_p

import pytest

from firesteel._ext import arena, building, parsing, regex, splitting, tape
from firesteel.compiler.text.regex_program import program_of

ROUNDS = int(os.environ.get("FIRESTEEL_FUZZ_ROUNDS", "1"))
PARSED, INVALID, UNSURE = range(3)
ARENA = arena.ArenaOwner()

get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
get_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def call(module, name, *arguments):
    capsule = module.__pyx_capi__[name]
    function = ctypes.PYFUNCTYPE(c_int64)(get_pointer(capsule, get_name(capsule)))
    return function(*[c_int64(argument) if isinstance(argument, int) else argument for argument in arguments])


def view(text, rng):
    """The text among bytes that would change the answer if they were looked at."""
    ARENA.reset()
    data = text.encode()
    padding = rng.choice([data or b"a", b"1", b'"', b"\xe2\x80", b" ", b"\x80"]) * 64
    return data + padding, len(data)


def texts(address, count):
    pairs = struct.iter_unpack("qq", ctypes.string_at(address, 16 * count))
    return [ctypes.string_at(data, size).decode() if data else None for data, size in pairs]


def jumble(rng, pieces, most):
    return "".join(rng.choices(pieces, k=rng.randint(0, most)))


def pattern_of(rng, depth=0):
    atoms = [*"abc é.", r"\w", r"\W", r"\d", r"\s", r"\S", "[ab]", "[^a]", "[a-cé]", r"[^\w\s]", "ab", "日本", "k"]
    parts = []
    for _ in range(rng.randint(1, 3)):
        roll = rng.random()
        if roll < 0.12:
            parts.append(rng.choice(["^", "$", r"\b", r"\B", r"\A", r"\Z", r"\1", "(?<=a)", r"(?<!\w)", "(?<=(.)b)"]))
            continue
        part = rng.choice(atoms)
        if roll < 0.45 and depth < 2:
            options = [
                pattern_of(rng, depth + 1) if rng.random() < 0.9 else "" for _ in range(rng.choice([1, 1, 2, 3]))
            ]
            part = rng.choice(["(", "(", "(", "(?:", "(?:", "(?=", "(?!", "(?i:"]) + "|".join(options) + ")"
        parts.append(part + rng.choice([*[""] * 6, *"*++?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?", "{2,}", "*+"]))
    return "".join(parts)


def run_of(rng):
    edges = [r"\b", r"\b", "", r"\B"]
    members = rng.choice([r"\w", r"\W", "[ab]", "[a-]", "[aé]", "[^a]", r"\d"])
    return rng.choice(edges) + members + rng.choice(["+", "+", "{2,}", "{3,}", "++", "+?"]) + rng.choice(edges)


@pytest.mark.parametrize("width", [16, 32, 64])
def test_patterns_match_as_in_re(width):
    rng = random.Random(width)
    compared = 0
    for _ in range(700 * ROUNDS):
        try:
            pattern = re.compile(
                rng.choice([pattern_of] * 7 + [run_of])(rng), rng.choice([0, 0, 0, re.I, re.M, re.S, re.A, re.I | re.A])
            )
        except re.error:
            continue
        if (program := program_of(pattern, width)) is None:
            continue
        groups = pattern.groups + 1
        for _ in range(8):
            # Nested repeats take exponential time on long text.
            text = jumble(rng, [*"aaabbc  1\né-ÉA\u212a😀", "日本"], 12 if "(" in pattern.pattern else 90)
            subject, count, found = view(text, rng), c_int64(), (c_int64 * (2 * groups))()
            address = call(regex, "regex_all", ARENA.address, id(program), *subject, 0, byref(count))
            expected = [group for match in pattern.finditer(text) for group in (match[0], *match.groups())]
            assert texts(address, count.value * groups) == expected, (pattern, text)
            for mode in regex.Mode:
                match = getattr(pattern, mode.name.lower())(text)
                matched = call(regex, "regex_match", id(program), *subject, mode, found)
                expected = [match[0], *match.groups()] if match else []
                assert texts(ctypes.addressof(found), matched * groups) == expected, (pattern, text, mode)
            compared += 1
    assert compared > 3000


def test_hopeless_backtracking_is_left_to_cpython():
    subject, found = view("a" * 40, random.Random(0)), (c_int64 * 4)()
    assert call(regex, "regex_match", id(program_of(re.compile("(a|aa)+$b"))), *subject, 0, found) == -1
    subject = view("ab" * 100_000, random.Random(0))
    assert call(regex, "regex_match", id(program_of(re.compile("(ab|a)+$"))), *subject, 0, found) == -1


def test_numbers_parse_as_in_cpython():
    rng = random.Random(1)
    pieces = [*"0011223456789" * 3, *"..-+e_ E\t\x1c\x00x٣\u2003", "inf", "nan", "Infinity", "9" * 9, "e308", "e-320"]
    for _ in range(30_000 * ROUNDS):
        text = jumble(rng, pieces, rng.choice([3, 9, 22]))
        for kind, value in (int, c_int64()), (float, c_double()):
            status = call(parsing, f"parse_{kind.__name__}", *view(text, rng), byref(value))
            try:
                expected = kind(text)
            except ValueError:
                assert status == INVALID, text
            else:
                too_large = kind is int and not -(2**63) <= expected < 2**63
                assert status == UNSURE if too_large else (status, repr(value.value)) == (PARSED, repr(expected)), text


def test_floats_print_as_in_cpython():
    rng, size = random.Random(2), c_int64()
    edges = [
        0.0,
        -0.0,
        1e16,
        1e15,
        9999999999999998.0,
        1e-4,
        9.9e-5,
        2.675,
        0.5,
        1e22,
        5e-324,
        float("inf"),
        -float("nan"),
    ]
    edges += [struct.unpack("d", rng.randbytes(8))[0] for _ in range(3000 * ROUNDS)]
    edges += [round(rng.uniform(-1, 1) * 10 ** rng.randint(-5, 17), rng.randint(0, 6)) for _ in range(9000 * ROUNDS)]
    for value in edges:
        ARENA.reset()
        address = call(building, "print_float", ARENA.address, c_double(value), byref(size))
        assert ctypes.string_at(address, size.value).decode() == repr(value)
        style, precision = rng.choice("ef"), rng.choice([0, 1, 2, 6, 20])
        address = call(building, "print_rounded", ARENA.address, c_double(value), ord(style), precision, byref(size))
        assert ctypes.string_at(address, size.value).decode() == format(value, f".{precision}{style}")


def document_of(rng, depth=0):
    roll = rng.random()
    if roll < 0.4 and depth < 3:
        items = [document_of(rng, depth + 1) for _ in range(rng.randint(0, 4))]
        return items if roll < 0.15 else {jumble(rng, 'ab"é', 3): item for item in items}
    text = jumble(rng, [*'ab "\\/\n\x01é😀', "x" * 30], 7)
    return rng.choice([None, True, False, text, text, rng.randint(-99, 99), rng.random() * 1e20, 0.5, -float("inf")])


def read_tape(address):
    kind, data, size, _ = struct.unpack("4q", ctypes.string_at(address, 32))
    kind = tape.Kind(kind).name
    if kind in ("INT", "FLOAT", "STR"):
        return {"INT": int, "FLOAT": float, "STR": str}[kind](ctypes.string_at(data, size).decode())
    if kind in ("NONE", "BOOL"):
        return None if kind == "NONE" else bool(size)
    if not (children := call(tape, "json_children", ARENA.address, address)):
        raise LookupError("a repeated key")
    children = struct.unpack(f"{size}q", ctypes.string_at(children, 8 * size))
    if kind == "LIST":
        return [read_tape(child) for child in children]
    keys = [read_tape(child) for child in children]
    return {key: read_tape(call(tape, "json_get", address, key.encode() + bytes(8), len(key.encode()))) for key in keys}


def test_json_parses_as_in_cpython():
    rng, root = random.Random(3), c_int64()
    damage = [*'{}[],:"\\ 0-.e+\t\x00\x0c', "", "", "NaN", "\\ud800", "\\u00E9", "true", "\ufeff"]
    for _ in range(12_000 * ROUNDS):
        text = json.dumps(document_of(rng), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, None, 1]))
        for _ in range(rng.choice([0, 1, 1, 2])):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(damage) + text[at + rng.randint(0, 1) :]
        subject = view(text, rng)
        status = call(tape, "json_parse", ARENA.address, *subject, byref(root))
        if status == UNSURE:
            assert "\\ud" in text
            continue
        try:
            expected = json.loads(text)
        except ValueError:
            assert status == INVALID, text
            continue
        assert status == PARSED, text
        try:
            assert repr(read_tape(root.value)) == repr(expected), text
        except LookupError:
            assert json.loads(text, object_pairs_hook=list) != json.loads(json.dumps(expected), object_pairs_hook=list)


def test_csv_lines_split_as_in_cpython():
    rng, count = random.Random(4), c_int64()
    for _ in range(20_000 * ROUNDS):
        text = jumble(rng, [*'aé ,,""\x00', '","', "x" * 25], 10)
        subject = view(text, rng)
        address = call(splitting, "split_csv", ARENA.address, *subject, ord(","), ord('"'), byref(count))
        rows = list(csv.reader([text, "next"]))
        assert (texts(address, count.value) if address else None) == (rows[0] if len(rows) == 2 else None), text


@pytest.mark.parametrize("width", [16, 32, 64])
def test_text_splits_as_in_cpython(width):
    rng, count = random.Random(width), c_int64()
    splitting.limit_width(width)
    try:
        for _ in range(4000 * ROUNDS):
            text = jumble(rng, [*"ab  ,,\t\x1cé\x85\xa0\u2003\u3000あ…", "x" * 31], rng.choice([5, 40, 40, 200, 900]))
            subject, most = view(text, rng), rng.choice([-1, -1, 0, 1, 5])
            address = call(splitting, "split_whitespace", ARENA.address, *subject, most, byref(count))
            assert texts(address, count.value) == text.split(None, most)
            address = call(splitting, "split_byte", ARENA.address, *subject, ord(","), most, byref(count))
            assert texts(address, count.value) == text.split(",", most)
    finally:
        splitting.limit_width(64)
