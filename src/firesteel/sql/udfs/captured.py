"""A user's function as it was at one moment."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any

from firesteel.compiler.steps import RowStep
from firesteel.plan.closure import Closure


class Captured:
    """Later changes to what the function captures don't reach it, as a loop's variable would."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._closure = Closure([RowStep("map", function)])

    def copy(self) -> Callable[..., Any]:
        """A function that shares nothing with the other copies."""
        step: RowStep = pickle.loads(self._closure.pickled)[0]
        return step.function
