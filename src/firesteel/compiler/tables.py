"""The tables of what compiles. `firesteel.compiler.library` fills them, and says how to add to them."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from itertools import product
from types import BuiltinFunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

Handler = TypeVar("Handler", bound=Callable[..., Any])
Kinds = type | tuple[type, ...]


class Entry(NamedTuple):
    handler: Callable[..., Any]
    splits: bool  # whether it is called once for each option of a union, and so never sees one


FUNCTIONS: dict[Any, Entry] = {}
METHODS: dict[tuple[type, str], Entry] = {}
ATTRIBUTES: dict[tuple[type, str], Callable[..., Any]] = {}
OPERATORS: dict[tuple[str, type, type], Callable[..., Any]] = {}
CAPTURES: dict[type, Callable[..., Any]] = {}
CALL_FALLBACKS: list[Callable[..., Any]] = []
# Modules of handlers, by the Python package that they stand for. Each is imported when that is first met.
ON_DEMAND: dict[str, list[str]] = {}


def load_handlers(value: Any) -> None:
    """Fills the tables for the package from which a module, a function, a class or an object comes."""
    if isinstance(value, BuiltinFunctionType) and value.__module__ is None:
        value = value.__self__
    named = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    for package in (named, type(value).__module__):
        parts = str(package).lstrip("_").split(".")
        for name in (parts[0], ".".join(parts[:2])):
            for module in ON_DEMAND.get(name, ()):
                import_module(f"firesteel.compiler.{module}")


def _each(kinds: Kinds) -> tuple[type, ...]:
    return kinds if isinstance(kinds, tuple) else (kinds,)


def _register(table: dict[Any, Any], keys: Any, splits: bool | None = None) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        table.update(dict.fromkeys(keys, handler if splits is None else Entry(handler, splits)))
        return handler

    return add


def function(*callables: Any, splits: bool = True) -> Callable[[Handler], Handler]:
    """`handler(t, *arguments, **keywords)` stands for a call of any of `callables`."""
    return _register(FUNCTIONS, callables, splits)


def method(kinds: Kinds, *names: str, splits: bool = True) -> Callable[[Handler], Handler]:
    """`handler(t, self, *arguments, **keywords)` stands for a method, or a special method such as `__len__`."""
    return _register(METHODS, product(_each(kinds), names), splits)


def attribute(kinds: Kinds, *names: str) -> Callable[[Handler], Handler]:
    """`handler(t, self)` stands for an attribute. For "__getattr__" it is `handler(t, self, name)`."""
    return _register(ATTRIBUTES, product(_each(kinds), names))


def operator(symbols: str, left: Kinds, right: Kinds) -> Callable[[Handler], Handler]:
    """`handler(t, symbol, left, right)` stands for the space-separated `symbols`, such as "+ += < ==".

    "+=" falls back on "+", and "!=" on "==", so a mutable class must have its own in-place entries.
    """
    return _register(OPERATORS, product(symbols.split(), _each(left), _each(right)))


def captured(*kinds: type) -> Callable[[Handler], Handler]:
    """`handler(t, python_object, path)` gives the Value of a captured object of exactly one of these classes."""
    return _register(CAPTURES, kinds)


def call_fallback(handler: Handler) -> Handler:
    """`handler(t, callee, arguments, keywords)` is offered calls that no table knows. It gives None to decline."""
    CALL_FALLBACKS.append(handler)
    return handler
