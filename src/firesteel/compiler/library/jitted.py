"""Users' own `@njit` functions, which a kernel calls directly if they take and give numbers."""

from __future__ import annotations

from numba import types
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher

from firesteel.compiler.ir import F64, I1, I8, I32, I64, PTR, Reg
from firesteel.compiler.tables import method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Const, Number, Unsupported, Value

_NUMBA_TYPES = {I64: types.int64, F64: types.float64, I1: types.boolean}


@method(CPUDispatcher, "__call__")
def _call(t: Trace, function: Const, /, *arguments: Value) -> Reg:
    regs = [argument.reg for argument in arguments if isinstance(argument, Number)]
    signature, dispatcher = tuple([_NUMBA_TYPES[reg.type] for reg in regs]), function.known
    if len(regs) < len(arguments) or len(regs) != dispatcher.py_func.__code__.co_argcount:
        raise Unsupported("an @njit function that takes anything but numbers")
    try:
        if signature not in dispatcher.overloads:
            dispatcher.compile(signature)
    except (NumbaError, RuntimeError):
        raise Unsupported("an @njit function that Numba doesn't compile for these types") from None
    compiled = dispatcher.overloads[signature]
    returns = {numba_type: own for own, numba_type in _NUMBA_TYPES.items()}.get(compiled.signature.return_type)
    if returns is None or compiled.objectmode:
        raise Unsupported("an @njit function that gives anything but a number")
    t.kept.append(compiled)
    address = t.argument(PTR, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    # Numba's convention: the places for the result and for an exception come first, and a status comes back.
    result = t.stack(8)
    passed = [result, t.stack(8), *[reg.to(I8) if reg.type == I1 else reg for reg in regs]]
    t.guard(t.emit(I32, f"call i32 {address}({', '.join([f'{reg.type} {reg}' for reg in passed])})").eq(0))
    return result.load(returns)
