"""The columns that metrics read."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from firesteel.errors import IllegalArgumentException
from firesteel.ml.kernels import computed, number_column
from firesteel.ml.param import Rule
from firesteel.ml.training import FINITE, NOT_NEGATIVE, checked
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.types import DOUBLE

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

T = TypeVar("T")


def numbers(dataset: DataFrame, name: str, rule: Rule = FINITE) -> Expr:
    return computed("checked", lambda values: checked(values, rule, name), [number_column(dataset, name)], DOUBLE)


def weights(dataset: DataFrame, name: str | None) -> Expr:
    return numbers(dataset, name, NOT_NEGATIVE) if name else literal(1.0, DOUBLE)


def of_some_rows(result: T | None) -> T:
    if not result:
        raise IllegalArgumentException("There are no rows to evaluate")
    return result


def ratio(part: float, whole: float) -> float:
    """0 if the whole is."""
    return float(part / whole) if whole else 0.0
