"""Runs steps compiled and in CPython, and holds the two to the same values, types and exceptions."""

import copy
import math
import warnings

import numpy as np

from firesteel.columns import Grouped, Stream, from_list
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep, interpret


def same(a, b, tolerance=0.0):
    if type(a) is not type(b):
        return False
    if isinstance(a, float):
        return repr(a) == repr(b) or (tolerance > 0 and math.isclose(a, b, rel_tol=tolerance))
    if isinstance(a, dict):
        return same(list(a.items()), list(b.items()), tolerance)
    if isinstance(a, np.ndarray):
        return a.dtype == b.dtype and same(a.tolist(), b.tolist(), tolerance)
    if isinstance(a, list | tuple | Grouped):
        return len(a) == len(b) and all(same(x, y, tolerance) for x, y in zip(a, b, strict=True))
    return a == b or repr(a) == repr(b)


def drain(rows):
    """The rows, and the class of the exception that ended them, if any."""
    values = []
    try:
        with warnings.catch_warnings(action="ignore"):
            values.extend(rows)
    except Exception as error:
        return values, type(error)
    return values, None


def check_steps(steps, records, compiles=True, tolerance=0.0):
    """Gives the Report. After a record that raises, the comparison goes on with the next."""
    steps, report = [RowStep(*step) for step in steps], Report()
    pipeline, column = Pipeline(steps, report, "always"), from_list(copy.deepcopy(records))
    start = 0
    while start < len(records):
        source = iter(copy.deepcopy(records[start:]))
        expected, expected_error = drain(interpret(steps, source))
        batch = column.slice(start, len(records))
        found, found_error = drain(pipeline.run(Stream.of_batches([batch]), steps, len(records)).rows())
        for x, y in zip(found, expected, strict=False):
            assert same(x, y, tolerance), f"compiled {x!r}, but CPython {y!r}"
        assert (len(found), found_error) == (len(expected), expected_error)
        start = max(start + 1, len(records) - len(list(source)))
    if compiles:
        assert set(report.functions.values()) == {"compiled"}, report.functions
    return report


def check(function, records, kind="map", replays=None, **options):
    """`replays` is how many rows may be replayed; by default, any but all."""
    report = check_steps([(kind, function)], records, **options)
    if options.get("compiles", True):
        assert report.compiled_rows if replays is None else report.replayed_rows <= replays, report
    return report
