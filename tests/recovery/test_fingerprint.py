import subprocess
import sys
from collections import Counter, OrderedDict, deque
from decimal import Decimal

import numpy as np
from launching import Sandbox

from firesteel.checkpoint.fingerprint import of_value


def closure_over(value):
    return lambda: value


def test_values_that_differ_have_different_fingerprints():
    shared, loop = [], []
    loop.append(loop)
    values = [
        *(1, 1.0, True, "1", b"1", None, 0.0, -0.0, 10**5000, (1,), [1], {1}, frozenset([1]), {1: 1}, {1: 2}),
        *({1: 1, 2: 2}, {2: 2, 1: 1}, [shared, shared], [[], []], loop, Counter("a"), Counter("aa"), deque([1])),
        *(OrderedDict(a=1), OrderedDict(a=2), Decimal(1), Decimal(2), np.arange(3), np.arange(1, 4), np.arange(3.0)),
        *(lambda: 1, lambda: 2, abs, len, type("A", (), {"x": 1})(), type("A", (), {"x": 2})(), bytes(5 << 20)),
    ]
    assert len({of_value(closure_over(value)) for value in values}) == len(values)


def test_a_fingerprint_is_the_same_in_every_process(tmp_path):
    box = Sandbox(tmp_path)
    box.write("""
        import collections, enum, re
        from firesteel.checkpoint import fingerprint
        fingerprint.name_classes_repeatably()
        class Model:
            def __init__(self):
                self.words = set("the quick brown fox jumps".split())
        Colour, Point = enum.Enum("Colour", "RED BLUE"), collections.namedtuple("Point", "x y")
        model, pattern, point = Model(), re.compile("a+"), Point(1, Colour.RED)
        print(fingerprint.of_value(lambda word: (model, pattern, point, word in {"a", "an", "of", "in"})))
    """)
    environments = [box.environment | {"PYTHONHASHSEED": seed} for seed in "12"]
    assert (
        len({subprocess.check_output([sys.executable, "job.py"], cwd=tmp_path, env=env) for env in environments}) == 1
    )
