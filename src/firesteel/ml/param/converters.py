"""What makes a parameter's value into its type, and what checks its range."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from firesteel.ml.linalg import DenseVector, Matrix, Vector


def _insist(holds: bool, value: Any, wanted: str) -> None:
    if not holds:
        raise TypeError(f"Could not convert {value!r} to {wanted}")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


class TypeConverters:
    @staticmethod
    def identity(value: Any) -> Any:
        return value

    @staticmethod
    def toFloat(value: Any) -> float:
        _insist(_is_number(value), value, "float")
        return float(value)

    @staticmethod
    def toInt(value: Any) -> int:
        _insist(_is_number(value) and float(value).is_integer(), value, "int")
        return int(value)

    @staticmethod
    def toString(value: Any) -> str:
        _insist(isinstance(value, str), value, "string")
        return str(value)

    @staticmethod
    def toBoolean(value: Any) -> bool:
        _insist(isinstance(value, bool | np.bool_), value, "bool")
        return bool(value)

    @staticmethod
    def toList(value: Any) -> list[Any]:
        _insist(isinstance(value, list | tuple | range | np.ndarray | Vector), value, "list")
        return list(value.toArray() if isinstance(value, Vector) else value)

    @staticmethod
    def toListFloat(value: Any) -> list[float]:
        return list(map(TypeConverters.toFloat, TypeConverters.toList(value)))

    @staticmethod
    def toListListFloat(value: Any) -> list[list[float]]:
        return list(map(TypeConverters.toListFloat, TypeConverters.toList(value)))

    @staticmethod
    def toListInt(value: Any) -> list[int]:
        return list(map(TypeConverters.toInt, TypeConverters.toList(value)))

    @staticmethod
    def toListString(value: Any) -> list[str]:
        return list(map(TypeConverters.toString, TypeConverters.toList(value)))

    @staticmethod
    def toVector(value: Any) -> Vector:
        return value if isinstance(value, Vector) else DenseVector(TypeConverters.toListFloat(value))

    @staticmethod
    def toMatrix(value: Any) -> Matrix:
        if not isinstance(value, Matrix):
            raise TypeError(f"Could not convert {value!r} to a matrix")
        return value


# The short names by which a table of parameters gives a type.
CONVERTERS: dict[Any, Callable[[Any], Any]] = {
    object: TypeConverters.identity,
    float: TypeConverters.toFloat,
    int: TypeConverters.toInt,
    str: TypeConverters.toString,
    bool: TypeConverters.toBoolean,
    list: TypeConverters.toList,
    list[float]: TypeConverters.toListFloat,
    list[list[float]]: TypeConverters.toListListFloat,
    list[int]: TypeConverters.toListInt,
    list[str]: TypeConverters.toListString,
    Vector: TypeConverters.toVector,
    Matrix: TypeConverters.toMatrix,
}


class Rule(NamedTuple):
    """`wanted` finishes the sentence "It must be ..."."""

    wanted: str
    accepts: Callable[[Any], bool]
    spellings: dict[str, str] | None = None


def at_least(low: float) -> Rule:
    return Rule(f"at least {low}", lambda value: low <= value < math.inf)


def above(low: float) -> Rule:
    return Rule(f"more than {low}", lambda value: low < value < math.inf)


def between(low: float, high: float) -> Rule:
    return Rule(f"from {low} to {high}", lambda value: low <= value <= high)


def one_of(*choices: str) -> Rule:
    """In any case. `Params._settings` gives the spelling that is here."""
    spellings = {choice.lower(): choice for choice in choices}
    return Rule(f"one of {', '.join(choices)}", lambda value: value.lower() in spellings, spellings)


def each(rule: Rule) -> Rule:
    return Rule(f"a list of values that are {rule.wanted}", lambda values: all(map(rule.accepts, values)))
