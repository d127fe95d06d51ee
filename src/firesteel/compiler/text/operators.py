"""str and bytes as sequences: length, comparison, concatenation, indexing and iteration."""

from __future__ import annotations

from firesteel.compiler.dispatch import Stepper, call_method, integer
from firesteel.compiler.ir import I8, I64, Block, Reg
from firesteel.compiler.tables import function, method, operator
from firesteel.compiler.text import views
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Iter, Number, Raised, Text, Tuple, Unsupported, Value

TEXT = (str, bytes)

method(TEXT, "__len__")(views.length)
method(TEXT, "__bool__")(lambda t, text: text.size.ne(0))


def _compare(t: Trace, symbol: str, left: Text, right: Text) -> Reg:
    if symbol == "==":
        return views.equal(t, left, right)
    order = views.order(t, left, right)
    return {"<": order.__lt__, "<=": order.__le__, ">": order.__gt__, ">=": order.__ge__}[symbol](0)


def _repeat(t: Trace, _: str, left: Value, right: Value) -> Text:
    text, times = (left, right) if isinstance(left, Text) else (right, left)
    return views.made(t, "building.text_repeat", *text.parts, integer(t, times), kind=text.kind)


def _mismatch(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    t.throw(Raised(TypeError))


for _kind in TEXT:
    operator("== < <= > >=", _kind, _kind)(_compare)
    operator("+", _kind, _kind)(lambda t, _, left, right: views.concatenate(t, [left, right], left.kind))
operator("*", TEXT, (int, bool))(_repeat)
operator("*", (int, bool), TEXT)(_repeat)
operator("+ - / < <= > >=", TEXT, (int, bool, float))(_mismatch)
operator("+ - / < <= > >=", (int, bool, float), TEXT)(_mismatch)


@method(TEXT, "__contains__")
def _contains(t: Trace, text: Text, sub: Value) -> Reg:
    return views.find(t, text, views.alike(text, sub)) >= 0


@method(TEXT, "__getitem__")
def _get_item(t: Trace, text: Text, key: Value) -> Value:
    if isinstance(key, Tuple) and key.kind is slice:
        return t.split(lambda *bounds: _slice(t, text, *bounds), *key.items)
    index = integer(t, key)
    if index.literal == 0:
        t.raise_if(text.size.eq(0), IndexError)
        return _item_at(t, text, index)
    count = views.length(t, text)
    index = t.select(index < 0, index + count, index)
    t.raise_if(~index.below(count), IndexError)
    return _item_at(t, text, views.offset(t, text, count, index))


def _item_at(t: Trace, text: Text, at: Reg) -> Value:
    return Number(text.data.load(I8, at).to(I64)) if text.kind is bytes else views.character(t, text.data + at)


def _slice(t: Trace, text: Text, start: Value, stop: Value, step: Value) -> Value:
    if step is NONE:
        return window(t, text, start, stop)
    if start is stop is NONE and step.is_constant and step.known == -1 and step.kind is int and text.kind is str:
        return views.made(t, "building.text_reverse", *text.parts)
    return call_python(t, lambda whole, *bounds: whole[slice(*bounds)], text.kind, text, start, stop, step)


def window(t: Trace, text: Text, start: Value, stop: Value) -> Text:
    """text[start:stop]"""
    if start is stop is NONE:
        return text
    count = views.length(t, text)

    def edge(bound: Value) -> Reg:
        index = integer(t, bound)
        return views.offset(t, text, count, t.select(index < 0, t.most(index + count, 0), t.least(index, count)))

    first = t.reg(0) if start is NONE else edge(start)
    return views.part(text, first, text.size if stop is NONE else t.most(edge(stop), first))


@method(TEXT, "__iter__")
def _iterate(t: Trace, text: Text) -> Iter:
    position = t.slot(0)

    def step(done: Block) -> Value:
        at = position.get()
        t.jump_if(at >= text.size, done)
        item = _item_at(t, text, at)
        position.set(at + (item.size if isinstance(item, Text) else 1))
        return item

    return Stepper(step)


@method(str, "__reversed__")
def _reversed(t: Trace, text: Text) -> Iter:
    return _iterate(t, views.made(t, "building.text_reverse", *text.parts))


@method(str, "__sorted__")
def _sorted(t: Trace, text: Text) -> Value:
    return views.texts(t, *views.allocated(t, "splitting.sorted_chars", *text.parts))


@function(ord)
def _ord(t: Trace, text: Value) -> Reg:
    if not isinstance(text, Text):
        raise Unsupported("ord() of something other than text")
    code = t.slot(text.data.load(I8).to(I64))
    with t.when(text.size.ne(1), rarely=True):
        t.raise_if(views.length(t, text).ne(1), TypeError)
        code.set(t.native("text.text_code", I64, text.data, pure=True))
    return code.get()


function(chr)(lambda t, code: views.made(t, "building.text_of_code", integer(t, code)))


@function(bytes)
def _bytes(t: Trace, source: Value, *encoding: Value, **options: Value) -> Value:
    if source.kind is str and encoding:
        return call_method(t, source, "encode", *encoding, **options)
    if source.kind is bytes and not encoding and not options:
        return source
    raise Unsupported("bytes() with these arguments")
