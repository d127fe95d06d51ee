"""Runs bytecode on the values of the escape analysis. A function and those defined in it share one set of locals."""

from __future__ import annotations

import builtins
import sys
from contextlib import suppress
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

from firesteel.compiler.bytecode import BasicBlock, Op, flow_graph, operations
from firesteel.compiler.purity.escapes import FRESH, UNKNOWN, Heap, Source, Value
from firesteel.compiler.purity.objects import LIBRARIES, is_from_library
from firesteel.shared.accumulators import Accumulator

_NULL: Value = frozenset([Source(0, False)])
# How many operands these only read, and how many new values they give.
_READING = {
    name: effect
    for names, effect in {
        "jump kw_names make_cell delete_fast delete_deref stopiteration_error raise_varargs reraise": (0, 0),
        "build_empty_list load_assertion_error with_except_start get_len match_mapping match_sequence": (0, 1),
        "pop_top pop_jump_if jump_or_pop pop_except pop_kw_names": (1, 0),
        "unary unary_not to_bool format_simple convert_value check_exc_match make_function list_to_tuple": (1, 1),
        "push_exc_info": (1, 2),
        "compare_op is_op contains_op format_with_spec": (2, 1),
    }.items()
    for name in names.split()
}
# How many operands escape: into something new, for each that the argument counts, or into something else.
_BUILDING = {"build_tuple": 1, "build_list": 1, "build_set": 1, "build_slice": 1, "build_string": 1, "build_map": 2}
_KEEPING = {"list_append": 1, "set_add": 1, "map_add": 2, "return_value": 1}
_EXTENDING = {"list_extend", "set_update", "dict_update", "dict_merge"}
# How many parts of their operand these give.
_OPENING = {"get_iter": 1, "get_yield_from_iter": 1, "before_with": 2}


class _UnknownInstruction(Exception):
    pass


def follow(heap: Heap, function: FunctionType) -> None:
    code, flow = function.__code__, _Flow(heap, function)
    defaults = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
    for name, default in [*defaults, *(function.__kwdefaults__ or {}).items()]:
        heap.locals[function, name] |= heap.value_of(default)
    try:
        flow.run(code)
    except _UnknownInstruction:
        flow.skim(code)


class _Flow:
    def __init__(self, heap: Heap, function: FunctionType) -> None:
        self._heap, self._function = heap, function

    def run(self, code: CodeType) -> None:
        # The `self` of `__init__` is nobody else's yet.
        for name in code.co_varnames[code.co_name == "__init__" : code.co_argcount + code.co_kwonlyargcount]:
            self._heap.locals[self._function, name] |= UNKNOWN
        stacks: dict[int, list[Value]] = {0: []}

        def arrive(start: int, stack: list[Value]) -> None:
            stacks[start] = [own | other for own, other in zip(stack, stacks.get(start, stack), strict=True)]

        for block in flow_graph(code).values():
            stack = stacks[block.start].copy()
            if handler := block.handler:
                kept = (stack + [UNKNOWN] * handler.depth)[: handler.depth]
                arrive(handler.target, kept + [FRESH] * (1 + handler.lasti))
            for at, op in enumerate(block.ops):
                if op.name in ("for_iter", "jump_or_pop"):
                    arrive(op.argument[0], stack[:-1] if op.name == "for_iter" else stack)
                if op[:2] in (("load_attr", "seed"), ("load_method", "seed")) and self._runs_first(code, block):
                    stack[-1] = FRESH
                self._step(op, stack, block.ops[at - 1])
                if op.name in ("jump", "pop_jump_if"):
                    arrive(op.argument[0], stack)
            if block.following is not None:
                arrive(block.following, stack)

    def _runs_first(self, code: CodeType, block: BasicBlock) -> bool:
        """Whether this is the set-up of a function of an index and a partition, which is done before any row."""
        is_step = code.co_argcount == 2 and any(getattr(own, "__code__", None) is code for own in self._heap.functions)
        return is_step and not any(block in head.loop_body for head in flow_graph(code).values())

    def skim(self, code: CodeType) -> None:
        """Finds only what `code` names."""
        self._heap.give_up()
        for op in operations(code):
            if op.name in ("load_name", "load_classderef", "load_from_dict_or_deref"):
                self._load(op.argument, op.argument not in self._function.__code__.co_freevars)
            elif op.name.endswith(("_global", "_deref", "_attr", "_method")) or op.name.startswith("import_"):
                self._step(op, [UNKNOWN] * 3, op)

    def _outer(self, name: str, is_global: bool) -> Any:
        function = self._function
        if is_global:
            return function.__globals__.get(name, getattr(builtins, name, None))
        with suppress(ValueError):
            return (function.__closure__ or ())[function.__code__.co_freevars.index(name)].cell_contents
        return None

    def _load(self, name: str, is_global: bool) -> Value:
        heap, found = self._heap, self._outer(name, is_global)
        if found is globals or found is exec:
            heap.give_up()
            heap.rebound.update(own for own, value in self._function.__globals__.items() if not is_from_library(value))
        if not is_from_library(found):
            heap.variables.add(name)
        return heap.value_of(found)

    def _rebind(self, name: str, is_global: bool) -> None:
        if not isinstance(self._outer(name, is_global), Accumulator):
            self._heap.rebound |= {name, f".{name}"} if is_global else {name}

    def _import(self, name: str) -> Value:
        package = name.partition(".")[0]
        if package in LIBRARIES:
            with suppress(ImportError):
                import_module(name)
        if not isinstance(sys.modules.get(name), ModuleType):
            # Importing it might run any code, so what it holds isn't known.
            self._heap.rebound.add(f"import {package}")
            return UNKNOWN
        return self._heap.value_of(sys.modules[name]) | self._heap.value_of(sys.modules.get(package))

    def _step(self, op: Op, stack: list[Value], previous: Op) -> None:
        def pop(count: int) -> list[Value]:
            return [stack.pop() for _ in range(count)][::-1]

        def call(operands: list[Value]) -> Value:
            callee, *arguments = [own for own in operands if own != _NULL]
            return heap.call(callee, arguments)

        heap, function, (name, argument, _) = self._heap, self._function, op
        is_free = name.endswith("_deref") and argument in function.__code__.co_freevars
        is_outer = is_free or name.endswith("_global")
        if name in ("load_const", "kw_names") and type(argument) is tuple and "out" in argument:
            heap.change(UNKNOWN)
        match name:
            case "push_null":
                stack.append(_NULL)
            case "load_const":
                if isinstance(argument, CodeType):
                    self.run(argument)
                elif isinstance(argument, str):
                    heap.attributes.add(argument)
                stack.append(FRESH)
            case "load_deref" | "load_global" if is_outer:
                stack.append(self._load(argument, not is_free) | heap.locals[function, argument])
            case "load_deref" | "load_fast" | "load_fast_and_clear":
                stack.append(heap.locals[function, argument])
            case "store_global" | "store_deref" | "store_fast":
                heap.locals[function, argument] |= (stored := stack.pop())
                if is_outer:
                    self._rebind(argument, not is_free)
                    heap.escape(stored)
            case "delete_global":
                self._rebind(argument, True)
            case "import_name":
                stack[-2:] = [self._import(argument)]
            case "import_from":
                stack.append(heap.attribute(stack[-1], argument))
            case "load_attr" | "load_method":
                stack += [_NULL] * (name == "load_method") + [heap.attribute(stack.pop(), argument)]
            case "load_super_attr":
                stack.append(heap.attribute(heap.inside(pop(3)[2]), argument))
            case "store_attr" | "delete_attr":
                heap.assign(stack.pop(), argument)
                heap.escape(*pop(name == "store_attr"))
            case "store_subscr" | "delete_subscr":
                heap.escape(stack.pop())
                heap.change(stack.pop())
                heap.escape(*pop(name == "store_subscr"))
            case "binary_subscr":
                stack.append(heap.item(pop(2)[0], previous.name in ("build_slice", "build_tuple")))
            case "binary_op":
                left, right = pop(2)
                heap.combine(left | right)
                if is_in_place := argument.endswith("="):
                    heap.change(left)
                stack.append(left if is_in_place else FRESH)
            case "call":
                if previous.name in ("kw_names", "pop_kw_names"):
                    heap.escape(*stack[-argument:])
                stack.append(call(pop(argument + 2)))
            case "call_function_ex":
                heap.escape(*pop(1 + (argument & 1)))
                stack.append(call(pop(2)))
            case "copy":
                stack.append(stack[-argument])
            case "swap":
                stack[-1], stack[-argument] = stack[-argument], stack[-1]
            case "for_iter":
                stack.append(heap.inside(stack[-1]))
            case "unpack_sequence" | "unpack_ex":
                count = argument if name == "unpack_sequence" else 1 + (argument & 255) + (argument >> 8)
                stack += [heap.inside(stack.pop())] * count
            case "set_function_attribute" | "yield_from" | "yield_value" | "build_const_key_map":
                heap.escape(*pop(argument + 1 if name == "build_const_key_map" else 1 if name == "yield_value" else 2))
                stack.append(UNKNOWN if name.startswith("yield") else FRESH)
            case _ if name in _BUILDING:
                heap.escape(*pop(argument * _BUILDING[name]))
                stack.append(FRESH)
            case _ if name in _KEEPING:
                heap.escape(*pop(_KEEPING[name]))
            case _ if name in _EXTENDING:
                heap.escape(heap.inside(stack.pop()))
            case _ if name in _OPENING:
                stack += [heap.inside(stack.pop())] * _OPENING[name]
            case _ if name in _READING:
                pop(_READING[name][0])
                stack += [FRESH] * _READING[name][1]
            case _:
                raise _UnknownInstruction
