"""Parameters. Users' stages declare theirs as in PySpark. Ours have a table, with one entry for each:

    class Scaler(Transformer, HasInputCol, HasMaxIter):
        factor = param(float, 1.0, "what each value is multiplied by", above(0))
        _defaults = defaults(maxIter=10)

From that follow `Scaler(factor=2)`, `setParams`, `getFactor`, `setFactor` and the check of each value as it is set.
A stage reads its values from `self._settings()`.
"""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping
from functools import cache
from types import MappingProxyType, SimpleNamespace
from typing import Any, Generic, Self, TypeVar

from firesteel.errors import IllegalArgumentException
from firesteel.ml.param.converters import (
    CONVERTERS,
    Rule,
    TypeConverters,
    above,
    at_least,
    between,
    each,
    one_of,
)

__all__ = [
    "Param", "ParamMap", "Params", "Rule", "TypeConverters", "above", "at_least", "between", "defaults", "each",
    "one_of", "param",
]  # fmt: skip

T = TypeVar("T")
Owner = TypeVar("Owner", bound="Params")
_NO_PARENT = "undefined"


class Identifiable:
    def __init__(self) -> None:
        self.uid = self._randomUID()

    def __repr__(self) -> str:
        return self.uid

    @classmethod
    def _randomUID(cls) -> str:
        return f"{cls.__name__}_{os.urandom(6).hex()}"


class Param(Generic[T]):
    def __init__(
        self, parent: Identifiable, name: str, doc: str, typeConverter: Callable[[Any], T] | None = None
    ) -> None:
        if not isinstance(parent, Identifiable):
            raise TypeError(f"A Param's parent must be a Params, or Params._dummy(), not {parent!r}")
        self.parent, self.name, self.doc = parent.uid, str(name), str(doc)
        self.typeConverter = typeConverter or TypeConverters.identity

    def _copy_new_parent(self, parent: Identifiable) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self), parent=parent.uid)
        return copied

    def _checked(self, value: Any) -> Any:
        try:
            return self.typeConverter(value)
        except TypeError as error:
            raise TypeError(f'Invalid param value given for param "{self.name}". {error}') from None

    def __str__(self) -> str:
        return f"{self.parent}__{self.name}"

    def __repr__(self) -> str:
        return f"Param(parent={self.parent!r}, name={self.name!r}, doc={self.doc!r})"

    def __hash__(self) -> int:
        return hash((self.parent, self.name))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Param) and (self.parent, self.name) == (other.parent, other.name)


ParamMap = dict[Param[Any], Any]


class _Entry(Param[Any]):
    """A line of a table of parameters."""

    def __init__(self, kind: Any, default: Any, doc: str, rule: Rule | None) -> None:
        super().__init__(Params._dummy(), "", f"{doc} ({rule.wanted})" if rule else doc, CONVERTERS[kind])
        self.default, self.rule = default, rule

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, capitalised = name, name[0].upper() + name[1:]
        accessors: dict[str, Callable[..., Any]] = {
            f"get{capitalised}": lambda stage: stage.getOrDefault(name),
            f"set{capitalised}": lambda stage, value: stage._set(**{name: value}),
        }
        for method in accessors.keys() - vars(owner).keys():
            setattr(owner, method, accessors[method])

    def _checked(self, value: Any) -> Any:
        value = super()._checked(value)
        if self.rule and not self.rule.accepts(value):
            raise IllegalArgumentException(
                f"{self.parent} parameter {self.name} given invalid value {value!r}. It must be {self.rule.wanted}."
            )
        return value


def param(kind: Any, default: Any, doc: str, rule: Rule | None = None) -> Param[Any]:
    """`kind` is a key of `CONVERTERS`. `default` is None if there is none, and may be a function of the stage."""
    return _Entry(kind, default, doc, rule)


def defaults(**values: Any) -> Mapping[str, Any]:
    """A class's `_defaults`, for parameters that it inherits."""
    return MappingProxyType(values)


@cache
def _declared(bases: tuple[type, ...]) -> tuple[dict[str, Param[Any]], dict[str, Any]]:
    """The parameters of a class and its bases, and their defaults."""
    params: dict[str, Param[Any]] = {}
    values: dict[str, Any] = {}
    for base in reversed(bases):
        own = {name: value for name, value in vars(base).items() if isinstance(value, Param)}
        params |= own
        values |= {name: entry.default for name, entry in own.items() if isinstance(entry, _Entry)}
        values |= vars(base).get("_defaults", {})
    return params, {name: value for name, value in values.items() if value is not None}


class Params(Identifiable):
    _defaults = defaults()

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self._paramMap: ParamMap = {}
        self._defaultParamMap: ParamMap = {}
        params, usual = _declared(type(self).__mro__)
        vars(self).update({name: declared._copy_new_parent(self) for name, declared in params.items()})
        for name, value in usual.items():
            self._defaultParamMap[getattr(self, name)] = value(self) if callable(value) else copy.copy(value)
        self._set(**values)

    @staticmethod
    def _dummy() -> Identifiable:
        dummy = Identifiable()
        dummy.uid = _NO_PARENT
        return dummy

    @property
    def params(self) -> list[Param[Any]]:
        return [value for _, value in sorted(vars(self).items()) if isinstance(value, Param)]

    def hasParam(self, paramName: str) -> bool:
        return isinstance(vars(self).get(paramName), Param)

    def getParam(self, paramName: str) -> Param[Any]:
        if not isinstance(found := getattr(self, paramName), Param):
            raise ValueError(f"{type(self).__name__} has no parameter {paramName}")
        return found

    def _resolveParam(self, param: str | Param[Any]) -> Param[Any]:
        if isinstance(param, str):
            return self.getParam(param)
        if not isinstance(param, Param):
            raise TypeError(f"Expected a Param or its name, not {param!r}")
        if not self._owns(param):
            raise ValueError(f"{param!r} does not belong to {self.uid}")
        return self.getParam(param.name)

    def _owns(self, param: Param[Any]) -> bool:
        return param.parent == self.uid and self.hasParam(param.name)

    def isSet(self, param: str | Param[Any]) -> bool:
        return self._resolveParam(param) in self._paramMap

    def hasDefault(self, param: str | Param[Any]) -> bool:
        return self._resolveParam(param) in self._defaultParamMap

    def isDefined(self, param: str | Param[Any]) -> bool:
        return self.isSet(param) or self.hasDefault(param)

    def getOrDefault(self, param: str | Param[Any]) -> Any:
        param = self._resolveParam(param)
        return self._paramMap[param] if param in self._paramMap else self._defaultParamMap[param]

    def _settings(self) -> SimpleNamespace:
        """Every parameter's value as an attribute, None if it has none. It can be sent to the ranks."""
        known, settings = self.extractParamMap(), {}
        for own in self.params:
            value = known.get(own)
            spellings = isinstance(own, _Entry) and own.rule and own.rule.spellings
            settings[own.name] = spellings[value.lower()] if spellings and value else value
        return SimpleNamespace(**settings)

    def explainParam(self, param: str | Param[Any]) -> str:
        param = self._resolveParam(param)
        maps = {"default": self._defaultParamMap, "current": self._paramMap}
        states = [f"{label}: {values[param]}" for label, values in maps.items() if param in values]
        return f"{param.name}: {param.doc} ({', '.join(states) or 'undefined'})"

    def explainParams(self) -> str:
        return "\n".join(map(self.explainParam, self.params))

    def extractParamMap(self, extra: ParamMap | None = None) -> ParamMap:
        return self._defaultParamMap | self._paramMap | (extra or {})

    def set(self, param: Param[Any], value: Any) -> None:
        self._set(**{self._resolveParam(param).name: value})

    def clear(self, param: str | Param[Any]) -> None:
        self._paramMap.pop(self._resolveParam(param), None)

    def setParams(self, **values: Any) -> Self:
        return self._set(**values)

    def _set(self, **values: Any) -> Self:
        """None is a value for a user's parameter, and unsets one of ours."""
        for name, value in values.items():
            if not self.hasParam(name):
                raise TypeError(f"{type(self).__name__} has no parameter {name!r}")
            own = self.getParam(name)
            if value is None and isinstance(own, _Entry) and type(self).__module__.startswith("firesteel."):
                self.clear(own)
            else:
                self._paramMap[own] = None if value is None else own._checked(value)
        return self

    def _setDefault(self, **values: Any) -> Self:
        for name, value in values.items():
            own = self.getParam(name)
            self._defaultParamMap[own] = None if value is None else own._checked(value)
        return self

    def copy(self, extra: ParamMap | None = None) -> Self:
        """With the same uid. Of `extra`, only this stage's own parameters count."""
        copied = copy.copy(self)
        copied._paramMap, copied._defaultParamMap = {}, {}
        return self._copyValues(copied, extra)

    def _copyValues(self, to: Owner, extra: ParamMap | None = None) -> Owner:
        if not isinstance(extra, dict | None) or not all(isinstance(key, Param) for key in extra or ()):
            raise TypeError(f"Expected a dict whose keys are Params, not {extra!r}")
        given = self._paramMap | (extra or {})
        for own in filter(lambda own: to.hasParam(own.name), self.params):
            if own in self._defaultParamMap:
                to._defaultParamMap[to.getParam(own.name)] = self._defaultParamMap[own]
            if own in given:
                to._set(**{own.name: given[own]})
        return to

    def _resetUid(self, newUid: str) -> Self:
        self.uid = str(newUid)
        vars(self).update({own.name: own._copy_new_parent(self) for own in self.params})
        self._paramMap = {self.getParam(old.name): value for old, value in self._paramMap.items()}
        self._defaultParamMap = {self.getParam(old.name): value for old, value in self._defaultParamMap.items()}
        return self
