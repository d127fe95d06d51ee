"""The special methods of the user's own classes: operators, `len`, `str` and the like."""

from __future__ import annotations

from functools import partial
from types import FunctionType

from firesteel.compiler.containers.objects import member_of_class
from firesteel.compiler.dispatch import call, length, truth
from firesteel.compiler.tables import method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import REALS, Instance, NoneType, Number, Unsupported, Value

_ARITHMETIC = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow", "@": "matmul",
    "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
}  # fmt: skip
# For each symbol, the methods to try on the left operand, and then the one for the right.
_METHODS = {
    **{symbol: (name, f"r{name}") for symbol, name in _ARITHMETIC.items()},
    **{f"{symbol}=": (f"i{name}", name, f"r{name}") for symbol, name in _ARITHMETIC.items()},
    "<": ("lt", "gt"), "<=": ("le", "ge"), ">": ("gt", "lt"), ">=": ("ge", "le"),
    "==": ("eq", "eq"), "!=": ("ne", "ne"),
}  # fmt: skip
# With the class that each must return, if any.
_FORWARDED = {"__float__": float, "__int__": int, "__repr__": str} | dict.fromkeys(
    ["__getitem__", "__setitem__", "__contains__", "__call__", "__neg__", "__abs__"]
)


def _defines(value: Value, name: str) -> bool:
    """Whether the user has written this method. One that is overridden in some other way isn't compiled."""
    found = getattr(value.kind, name, None) if isinstance(value, Instance) else None
    if isinstance(found, FunctionType):
        return True
    if isinstance(value, Instance) and any(name in vars(own) for own in value.kind.__mro__[:-1]):
        raise Unsupported(f"{value.kind.__name__}.{name}")
    return False


def _forward(name: str, result: type | None, t: Trace, instance: Value, /, *arguments: Value, **named: Value) -> Value:
    found = call(t, member_of_class(t, instance, instance.kind, name), *arguments, **named)
    if result not in (None, found.kind):
        raise Unsupported(f"a {name} that gives this type")
    return found


for _name, _result in _FORWARDED.items():
    method(Instance, _name, splits=False)(partial(_forward, _name, _result))


@method(Instance, "__len__")
def _length(t: Trace, instance: Instance) -> Value:
    count = _forward("__len__", int, t, instance)
    t.guard(count.parts[0] >= 0)
    return count


@method(Instance, "__bool__")
def _truth(t: Trace, instance: Instance) -> Value:
    if _defines(instance, "__bool__"):
        return _forward("__bool__", bool, t, instance)
    return Number(length(t, instance).ne(0)) if _defines(instance, "__len__") else t.constant(True)


@method(Instance, "__str__")
def _str(t: Trace, instance: Instance) -> Value:
    if _defines(instance, "__format__"):
        raise Unsupported(f"{instance.kind.__name__}.__format__")
    return _forward("__str__" if _defines(instance, "__str__") else "__repr__", str, t, instance)


@method(Instance, "__operator__")
def _operator(t: Trace, _: Instance, sign: Value, left: Value, right: Value) -> Value:
    symbol, kinds = sign.known, (left.kind, right.kind)
    refusal = Unsupported(f"{kinds[0].__name__} {symbol} {kinds[1].__name__}")
    *own, reflected = [f"__{name}__" for name in _METHODS[symbol]]
    is_comparison = not reflected.startswith("__r")
    # These leave an operation with an unknown class to that class.
    declining = (*REALS, NoneType, *[str] * is_comparison)
    attempts = [(left, name, right) for name in own]
    attempts += [(right, reflected, left)] if is_comparison or left.kind is not right.kind else []
    if left.kind is not right.kind and issubclass(right.kind, left.kind):
        raise refusal

    def attempt(at: int) -> Value:
        if at == len(attempts):
            if symbol not in ("==", "!=") or left.kind is right.kind:
                raise refusal
            return t.constant(symbol == "!=")
        receiver, name, other = attempts[at]
        is_negated = name == "__ne__" and not _defines(receiver, name)
        if not _defines(receiver, name := "__eq__" if is_negated else name):
            if not isinstance(receiver, Instance) and receiver.kind not in declining:
                raise refusal
            return attempt(at + 1)

        def outcome(result: Value) -> Value:
            if result.known is NotImplemented:
                return attempt(at + 1)
            return Number(~truth(t, result)) if is_negated else result

        return t.split(outcome, _forward(name, None, t, receiver, other))

    return attempt(0)
