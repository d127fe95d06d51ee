"""Checks of the algorithms' parameters."""

from __future__ import annotations

from numbers import Integral, Real

from firesteel.errors import IllegalArgumentException


def at_least(least: int, value: object, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise IllegalArgumentException(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def between(least: float, greatest: float, value: object, name: str) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= greatest:
        raise IllegalArgumentException(f"{name} must be a number from {least} to {greatest}, not {value!r}")
    return float(value)
