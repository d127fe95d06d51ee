"""Values that tasks add to and the driver reads."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from copy import deepcopy
from functools import reduce
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from firesteel.shared.task import TaskContext

_ids = count()
_on_driver: WeakValueDictionary[int, Accumulator] = WeakValueDictionary()


class AccumulatorParam:
    """Says how the values of an accumulator add up."""

    def zero(self, value: Any) -> Any:
        """A neutral value with the shape of `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        """The sum, for which `value1` may be reused."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator:
    """A task's additions count once, when it succeeds, and are merged in partition order."""

    def __init__(self, value: Any, accum_param: AccumulatorParam) -> None:
        self.aid, self.accum_param, self._value, self._is_copy = next(_ids), accum_param, value, False
        _on_driver[self.aid] = self

    def __class_getitem__(cls, _: object) -> type:
        return cls

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy_for_tasks, (self.aid, self.accum_param.zero(self._value), self.accum_param)

    @property
    def value(self) -> Any:
        self._require_driver()
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        self._require_driver()
        self._value = value

    def _require_driver(self) -> None:
        if self._is_copy:
            raise RuntimeError("An accumulator's value can be used only on the driver; tasks can only add to it")

    def add(self, term: Any) -> None:
        self._add_all((term,))

    def _add_all(self, terms: Iterable[Any]) -> None:
        param = self.accum_param
        add = operator.iadd if type(param) is AddingAccumulatorParam else param.addInPlace
        task = TaskContext.get() if self._is_copy else None
        if task is None:
            self._value = reduce(add, terms, self._value)
            return
        updates, aid = task.accumulated, self.aid
        updates[aid] = reduce(add, terms, updates[aid] if aid in updates else deepcopy(self._value))

    def __iadd__(self, term: Any) -> Accumulator:
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


def _copy_for_tasks(aid: int, zero: Any, accum_param: AccumulatorParam) -> Accumulator:
    copy = Accumulator.__new__(Accumulator)
    copy.aid, copy.accum_param, copy._value, copy._is_copy = aid, accum_param, zero, True
    return copy


def merge_updates(updates: dict[int, Any]) -> None:
    """On the driver, take in what one task added."""
    for aid, update in updates.items():
        if (accumulator := _on_driver.get(aid)) is not None:
            accumulator.add(update)
