"""A list of steps, pickled together with all that their functions capture."""

from __future__ import annotations

import functools
import io
import pickle
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, MethodType
from typing import Any

import cloudpickle

from firesteel.plan.steps import Join, Step, WithIndex, ignores_partitions, label
from firesteel.shared.broadcast import noting_broadcasts


class Closure:
    """Later changes to what the functions capture don't reach it."""

    def __init__(self, steps: Sequence[Step]) -> None:
        with noting_broadcasts() as self.broadcasts:
            self.pickled = _dumps(tuple(steps))
        self.labels = [label(step) for step in steps]
        self.join = steps[0] if isinstance(steps[0], Join) else None
        # Leaving a first join aside.
        self.ignores_partitions = all(map(ignores_partitions, steps[bool(self.join) :]))
        self.is_barrier = any(isinstance(step, WithIndex) and step.is_barrier for step in steps)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        # cloudpickle hides the file's name, without which errors and `explain` can't show the user's lines.
        build, parts = self.dispatch_table[CodeType](value)
        return build, tuple(value.co_filename if part == "<dynamic-code>" else part for part in parts)


def _dumps(steps: tuple[Step, ...]) -> bytes:
    try:
        _Pickler(file := io.BytesIO()).dump(steps)
        return file.getvalue()
    except Exception as error:
        path = [label(step) for step in steps if not _can_pickle(step)][:1]
        culprit, seen = next((step for step in steps if not _can_pickle(step)), None), set()
        while found := next(((n, v) for n, v in _parts(culprit) if id(v) not in seen and not _can_pickle(v)), None):
            name, culprit = found
            seen.add(id(culprit))
            path += [name] if name else []
        raise pickle.PicklingError(
            f"A function can't be sent to the ranks: {' uses '.join(path)}, a {type(culprit).__name__} ({error})"
        ) from None


def _can_pickle(value: Any) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    """What a value refers to, each part with a description for the user, or with none if it is plumbing."""
    if isinstance(value, FunctionType):
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        variables = {name: cell.cell_contents for name, cell in cells}
        variables |= {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        is_ours = value.__module__.startswith("firesteel.")
        yield from (("" if is_ours else f"the variable {name!r}", part) for name, part in variables.items())
        yield from (("a default argument", part) for part in value.__defaults__ or ())
    elif isinstance(value, MethodType):
        yield "'self'", value.__self__
    elif isinstance(value, functools.partial):
        yield from (("", part) for part in (value.func, *value.args, *value.keywords.values()))
    elif isinstance(value, tuple | list):
        yield from (("", part) for part in value)
    elif not type(value).__module__.startswith(("firesteel.rdd", "firesteel.sql")):
        yield from ((f"the attribute {name!r}", part) for name, part in getattr(value, "__dict__", {}).items())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
