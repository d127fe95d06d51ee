"""What each bytecode instruction does to a Frame. They are named as in `bytecode`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from firesteel.compiler import dispatch
from firesteel.compiler.calls import CapturedCell, Cell, Generator, called, require_unchanged
from firesteel.compiler.captures import capture
from firesteel.compiler.dispatch import builtin, call_method, truth
from firesteel.compiler.frames import INSTRUCTIONS, NULL, UNBOUND, Frame, Function, Instruction
from firesteel.compiler.ir import Reg
from firesteel.compiler.sequences import List, Literal, Seq, as_seq, collected, sequence
from firesteel.compiler.starred import call_starred
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import (
    NONE,
    Const,
    Dead,
    Iter,
    Number,
    Raised,
    Static,
    Tuple,
    Union,
    Unsupported,
    Value,
)

# A longer constant tuple is kept in memory, like a captured one.
_MAX_INLINE_ITEMS = 24


def instruction(handler: Instruction) -> Instruction:
    """Adds `handler(frame, argument)` under its own name."""
    INSTRUCTIONS[handler.__name__.strip("_")] = handler
    return handler


def expression(name: str, operands: int, handler: Callable[..., Value]) -> None:
    """Adds an instruction that replaces its operands by `handler(t, argument, *operands)`."""
    INSTRUCTIONS[name] = lambda f, argument: f.push(handler(f.t, argument, *f.pop(operands)))


expression("push_null", 0, lambda t, _: NULL)
expression("unary", 1, lambda t, name, value: call_method(t, value, name))
expression("unary_not", 1, lambda t, _, value: Number(~truth(t, value)))
expression("binary_op", 2, dispatch.binary)
expression("compare_op", 2, dispatch.binary)
expression("is_op", 2, lambda t, negated, a, b: Number(dispatch.identical(t, a, b) ^ bool(negated)))
expression("contains_op", 2, lambda t, negated, item, whole: Number(dispatch.contains(t, whole, item) ^ bool(negated)))
expression("binary_subscr", 2, lambda t, _, container, key: dispatch.get_item(t, container, key))
expression("load_attr", 1, lambda t, name, owner: dispatch.get_attribute(t, owner, name))
expression("get_iter", 1, lambda t, _, value: dispatch.iterate(t, value))
expression("get_yield_from_iter", 1, lambda t, _, value: dispatch.iterate(t, value))
expression("load_assertion_error", 0, lambda t, _: Const(AssertionError))
expression("format_simple", 1, lambda t, _, value: builtin(t, format, value))
expression("format_with_spec", 2, lambda t, _, value, spec: builtin(t, format, value, spec))
expression("convert_value", 1, lambda t, converter, value: builtin(t, converter, value))
expression("list_to_tuple", 1, lambda t, _, items: builtin(t, tuple, items))


# The stack, and variables


@instruction
def pop_top(f: Frame, _: Any) -> None:
    f.stack.pop()


@instruction
def copy(f: Frame, depth: int) -> None:
    f.push(f.stack[-depth])


@instruction
def swap(f: Frame, depth: int) -> None:
    f.stack[-1], f.stack[-depth] = f.stack[-depth], f.stack[-1]


@instruction
def load_const(f: Frame, value: Any) -> None:
    is_container = isinstance(value, frozenset) or (isinstance(value, tuple) and len(value) > _MAX_INLINE_ITEMS)
    f.push(capture(f.t, value, ()) if is_container else f.t.constant(value))


@instruction
def load_fast(f: Frame, name: str) -> None:
    value = f.locals.get(name, UNBOUND)
    if value is UNBOUND:
        raise Dead
    if isinstance(value, Union):
        f.t.replay_if(value.holds(UNBOUND))
        value = f.locals[name] = value.without(UNBOUND)
    f.push(value)


@instruction
def store_fast(f: Frame, name: str) -> None:
    f.locals[name] = f.stack.pop()


@instruction
def delete_fast(f: Frame, name: str) -> None:
    load_fast(f, name)
    f.stack.pop()
    f.locals[name] = UNBOUND


@instruction
def load_fast_and_clear(f: Frame, name: str) -> None:
    f.push(f.locals.pop(name, UNBOUND))


@instruction
def load_global(f: Frame, name: str) -> None:
    f.push(dispatch.global_value(f.t, f.function.namespace, name))


@instruction
def store_global(f: Frame, name: str) -> None:
    require_unchanged(dispatch.global_value(f.t, f.function.namespace, name), f.stack.pop())


@instruction
def make_cell(f: Frame, name: str) -> None:
    f.locals[name] = Cell(f.t, f.function.code, name, f.locals.get(name, UNBOUND))


def _cell(f: Frame, name: str) -> Cell | CapturedCell:
    if not isinstance(cell := f.locals[name], Cell | CapturedCell):
        raise Unsupported(f"this use of {name} by an inner function")
    return cell


@instruction
def load_deref(f: Frame, name: str) -> None:
    f.push(_cell(f, name).get(f.t))


@instruction
def store_deref(f: Frame, name: str) -> None:
    _cell(f, name).set(f.t, f.stack.pop())


@instruction
def import_name(f: Frame, name: str) -> None:
    level, names = [dispatch.known(value, "an import") for value in f.pop(2)]
    # Importing may run any code, so only the standard library's modules are imported ahead of their turn.
    if level or not (name in sys.modules or name.partition(".")[0] in sys.stdlib_module_names):
        raise Unsupported(f"importing {name}")
    try:
        module = __import__(name, fromlist=names or ())
    except ImportError:
        raise Unsupported(f"importing {name}") from None
    f.push(capture(f.t, module, (lambda _: module,)))


@instruction
def import_from(f: Frame, name: str) -> None:
    f.push(dispatch.get_attribute(f.t, f.stack[-1], name))


# Branches and loops


@instruction
def jump(f: Frame, argument: tuple[int]) -> None:
    f.go_to(argument[0])


@instruction
def to_bool(f: Frame, _: Any) -> None:
    value = f.stack.pop()
    f.push(Truth(truth(f.t, value), value))


class Truth(Number):
    """The truth of `subject`, which is therefore not None where this holds."""

    def __init__(self, reg: Reg, subject: Value) -> None:
        super().__init__(reg)
        self.subject = subject


def _narrow(f: Frame, value: Value) -> None:
    """Records that `value` isn't None, wherever the frame holds it."""
    value = value.subject if isinstance(value, Truth) else value
    if isinstance(value, Union) and (narrowed := value.without(NONE)) is not value:
        f.locals = {name: narrowed if own is value else own for name, own in f.locals.items()}
        f.stack = [narrowed if own is value else own for own in f.stack]


def _branch(f: Frame, target: int, test: str, keeps: bool) -> None:
    t, value = f.t, f.stack[-1]
    is_set = ~dispatch.identical(t, value, NONE) if "none" in test else truth(t, value)
    jumps_if_set = test in ("true", "not_none")
    jumps = is_set if jumps_if_set else ~is_set
    if jumps.literal is None or jumps.literal:
        taken, state = t.new_block(), (f.locals, f.stack)
        t.jump_if(jumps, taken)
        with t.inside(taken):
            if jumps_if_set:
                _narrow(f, value)
            f.go_to(target, f.stack if keeps else f.stack[:-1])
        f.locals, f.stack = state
    if jumps.literal:
        raise Dead
    if not jumps_if_set:
        _narrow(f, value)
    f.stack.pop()


@instruction
def pop_jump_if(f: Frame, argument: tuple[int, str]) -> None:
    _branch(f, *argument, keeps=False)


@instruction
def jump_or_pop(f: Frame, argument: tuple[int, str]) -> None:
    _branch(f, *argument, keeps=True)


@instruction
def for_iter(f: Frame, argument: tuple[int]) -> None:
    done = f.t.new_block()
    with f.t.inside(done):
        f.go_to(argument[0], f.stack[:-1])
    f.push(dispatch.iterate(f.t, f.stack[-1]).next(f.t, done))


@instruction
def return_value(f: Frame, _: Any) -> None:
    f.returned.add(f.stack.pop())


@instruction
def yield_value(f: Frame, _: Any) -> None:
    assert f.on_yield is not None
    f.on_yield(f.stack.pop())
    f.push(NONE)


@instruction
def yield_from(f: Frame, _: Any) -> None:
    items = f.stack[-2]
    assert isinstance(items, Iter) and f.on_yield is not None
    f.t.each(items, f.on_yield)
    f.pop(2)
    # What a generator returns isn't kept, so it becomes a value with which nothing can be done.
    f.push(Static() if isinstance(items, Generator) else NONE)


# Exceptions


def _is_exception_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


@instruction
def raise_varargs(f: Frame, count: int) -> None:
    error = f.stack[-count] if count else None
    if isinstance(error, Const) and _is_exception_class(error.known):
        error = dispatch.call(f.t, error)
    if isinstance(error, Raised):
        f.t.throw(error)
    raise Dead


@instruction
def reraise(f: Frame, _: Any) -> None:
    f.t.throw(f.stack.pop())


@instruction
def stopiteration_error(f: Frame, _: Any) -> None:
    """A generator's own handler, which changes only StopIteration, on which the row is replayed."""


@instruction
def push_exc_info(f: Frame, _: Any) -> None:
    f.push(NULL, f.stack.pop())


INSTRUCTIONS["pop_except"] = pop_top


@instruction
def check_exc_match(f: Frame, _: Any) -> None:
    classes = dispatch.known(f.stack.pop(), "an exception class")
    if not all(map(_is_exception_class, classes if isinstance(classes, tuple) else [classes])):
        raise Dead
    f.push(f.t.split(lambda raised: f.t.constant(issubclass(raised.error, classes)), f.stack[-1]))


# Calls and functions


@instruction
def load_method(f: Frame, name: str) -> None:
    f.push(NULL, dispatch.get_method(f.t, f.stack.pop(), name))


@instruction
def kw_names(f: Frame, names: tuple[str, ...]) -> None:
    f.keyword_names = names


@instruction
def pop_kw_names(f: Frame, _: Any) -> None:
    f.keyword_names = f.stack.pop().known


@instruction
def call(f: Frame, count: int) -> None:
    names, f.keyword_names = f.keyword_names, ()
    keywords = dict(zip(names, f.pop(len(names)), strict=True))
    f.push(dispatch.call(f.t, *called(f.pop(count - len(names) + 2)), **keywords))


def keywords_of(t: Trace, mapping: Value) -> dict[str, Value]:
    """The arguments that `**mapping` passes, which its `__keywords__` gives as a Tuple with names."""
    named = call_method(t, mapping, "__keywords__")
    if not isinstance(named, Tuple):
        raise Unsupported("a call with ** and keys that vary")
    return dict(zip(named.names, named.items, strict=True))


@instruction
def call_function_ex(f: Frame, has_keywords: int) -> None:
    keywords = keywords_of(f.t, f.stack.pop()) if has_keywords else {}
    callee, arguments = called(f.pop(3))
    f.push(call_starred(f.t, callee, arguments, keywords))


@instruction
def make_function(f: Frame, _: Any) -> None:
    code: CodeType = f.stack.pop().known
    f.push(Function(code, f.function.namespace))


@instruction
def set_function_attribute(f: Frame, flag: int) -> None:
    value, function = f.pop(2)
    assert isinstance(function, Function)
    if flag == 2 or not isinstance(value, Tuple):
        raise Unsupported("an inner function with keyword-only defaults")
    if flag == 1:
        function.defaults = value.items
    elif flag == 8:
        function.cells = value.items
    f.push(function)


# Building and unpacking


@instruction
def build_tuple(f: Frame, count: int) -> None:
    f.push(Tuple(f.pop(count)))


@instruction
def build_list(f: Frame, count: int) -> None:
    f.push(sequence(f.t, f.pop(count)))


@instruction
def build_empty_list(f: Frame, _: Any) -> None:
    f.push(List.empty(f.t))


@instruction
def build_slice(f: Frame, count: int) -> None:
    f.push(Tuple([*f.pop(count), NONE][:3], slice))


@instruction
def build_string(f: Frame, count: int) -> None:
    f.push(call_method(f.t, f.t.constant(""), "join", Tuple(f.pop(count))))


@instruction
def list_append(f: Frame, depth: int) -> None:
    value, target = f.stack.pop(), f.stack[-depth]
    if isinstance(target, List):
        target.append(f.t, value)
    else:
        f.push(Tuple([value]))
        list_extend(f, depth)


@instruction
def list_extend(f: Frame, depth: int) -> None:
    t, items, target = f.t, f.stack.pop(), f.stack[-depth]
    assert isinstance(target, Seq)
    if isinstance(target, Literal) and isinstance(fixed := as_seq(t, items), Literal):
        f.stack[-depth] = sequence(t, target.items + fixed.items)
    else:
        whole = f.stack[-depth] = target if isinstance(target, List) else List.copy(t, target)
        whole.extend(t, items)


@instruction
def store_subscr(f: Frame, _: Any) -> None:
    value, container, key = f.pop(3)
    call_method(f.t, container, "__setitem__", key, value)


@instruction
def delete_subscr(f: Frame, _: Any) -> None:
    container, key = f.pop(2)
    call_method(f.t, container, "__delitem__", key)


def unpack(t: Trace, value: Value, before: int, after: int | None = None) -> Tuple:
    """The values for `before` targets, or for those and a starred one that `after` more follow."""

    def parts(option: Value) -> Value:
        items = as_seq(t, option) or collected(t, option)
        count = items.length(t)
        t.raise_if(count.ne(before) if after is None else count < before + after, ValueError)
        found = [items.item(t, t.reg(index)) for index in range(before)]
        if after is not None:
            found.append(items.window(t, t.reg(before), count - before - after, list))
            found += [items.item(t, count - after + index) for index in range(after)]
        return Tuple(found)

    unpacked = t.split(parts, value)
    assert isinstance(unpacked, Tuple)
    return unpacked


@instruction
def unpack_sequence(f: Frame, count: int) -> None:
    f.push(*reversed(unpack(f.t, f.stack.pop(), count).items))


@instruction
def unpack_ex(f: Frame, counts: int) -> None:
    f.push(*reversed(unpack(f.t, f.stack.pop(), counts & 255, counts >> 8).items))
