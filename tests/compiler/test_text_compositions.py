"""Random nestings of text operations, which share an arena and pass views to one another."""

import json
import os
import random
import re

import pytest
from differential import check

ROUNDS = int(os.environ.get("FIRESTEEL_FUZZ_ROUNDS", "1"))

# By the type of the result. Each capital in angle brackets is filled with a Str, a List of them or an Int.
FORMS = {
    "S": r"""
        <S>.lower() | <S>.upper() | <S>.strip() | <S>.strip(<S>) | <S>.title() | (<S> + <S>) | (<S> * (<I> % 4))
        <S>[<I>:<I>] | <S>[<I>:] | <S>[::-1] | (<S> + "é")[-1] | <S>.replace("a", <S>) | <S>.join(<L>) | str(<I>)
        (<S> + ",,").split(",")[2] | (<S> + " x").split()[0] | (<L> + [<S>])[0] | <S>.partition("b")[2] | repr(<L>)
        (<S> if <S> < <S> else <S>) | (<S> or <S>) | "%s:%5d" % (<S>, <I>) | "{:>9}{}".format(<S>, <S>) | max(<S>, <S>)
        re.sub(r"\W+", "_", <S>) | re.sub("[aé]", lambda m: m[0].upper(), <S>) | json.dumps(<L>) | <S>.zfill(<I> % 50)
        json.loads(json.dumps({"k": <S>}))["k"] | "".join(c for c in <S> if c.isalpha() or c in <S>) | <S>.swapcase()
    """,
    "L": r"""
        <S>.split() | <S>.split(",") | <S>.split("a", 2) | <S>.rsplit(" ", 1) | list(<S>) | sorted(<L>) | <L>[1:]
        [w.upper() + <S> for w in <L>] | [w for w in <L> if w.startswith(<S>[:1])] | (<L> if <I> > 2 else <L>)
        re.findall(r"\w+", <S>) | re.split(r"[ ,]", <S>) | [<S>, <S>] | <S>.splitlines()
    """,
    "I": "len(<S>) | len(<L>) | <S>.find(<S>) | <S>.count('a') | (<I> - <I>) | int(<S> in <S>) | int(<S> == <S>)",
}
LEAVES = {"S": ["r[0]", "r[0]", "r[1]", "'a'", "' é'", "''"], "L": ["r[0].split()"], "I": ["r[2]", "1", "-2", "40"]}
PIECES = [*'aab  ,,B\n"é日😀\u2003', "ab" * 20, "Ж" * 20]


def expression_of(rng, kind, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(LEAVES[kind])
    form = rng.choice(re.split(r" \| |\n +", FORMS[kind].strip()))
    return "(" + re.sub("<([SLI])>", lambda hole: expression_of(rng, hole[1], depth - 1), form) + ")"


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(25 * ROUNDS))
def test_composition(seed):
    rng = random.Random(seed)
    source = f"lambda r: ({expression_of(rng, 'S', 3)}, {expression_of(rng, 'L', 3)})"
    texts = ["".join(rng.choices(PIECES, k=rng.randint(0, most))) for most in [16, 3] * 40]
    rows = list(zip(texts[::2], texts[1::2], rng.choices(range(-3, 9), k=40), strict=True))
    print(source)
    check(eval(source, {"re": re, "json": json}), rows, replays=len(rows))
