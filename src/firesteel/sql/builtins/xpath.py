"""The xpath functions, for the paths that ElementTree can follow."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from firesteel.errors import NotSupportedYet, SparkRuntimeException
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import builtin, call, constant
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.adapters import OnRows
from firesteel.sql.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, LONG, SHORT, STRING, ArrayType, DataType

# Elements, or the text of text nodes and attributes; or what `count` or `sum` makes of them.
Result = list[Element | str] | float

_NAME = r"[^\W\d][\w.-]*"
_VALUE = r"""=(?:'[^']*'|"[^"]*")"""
_STEP = rf"(?:\.\.?|(?:{_NAME}\[(?:[1-9]\d*|last\(\))\]|{_NAME}|\*)(?:\[(?:@?{_NAME}(?:{_VALUE})?|\.{_VALUE})\])*)"
_PATH = re.compile(rf"(?:(count|sum)\()?(/{{0,2}}{_STEP}(?://?{_STEP})*)(?:/(text\(\)|@{_NAME}))?(?(1)\))")


def _document(xml: str) -> Element:
    # ElementTree's own parser would put namespaces into the names, which Spark doesn't.
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        raise SparkRuntimeException(f"Invalid XML document ({error}): {xml[:200]!r}") from None
    document = Element("")
    document.append(builder.close())
    return document


def _evaluate(xml: str, function: str, steps: str, last: str) -> Result:
    document = _document(xml)
    found = set(document.iterfind("." * steps.startswith("/") + steps))
    elements = [element for element in document.iter() if element in found]
    nodes: list[Element | str] = list(elements)
    if last == "text()":
        nodes = [text for element in elements for text in (element.text, *[child.tail for child in element]) if text]
    elif last:
        nodes = [element.attrib[last[1:]] for element in elements if last[1:] in element.attrib]
    if function:
        return float(len(nodes) if function == "count" else sum(_number([node]) for node in nodes))
    return nodes


def _string(result: Result) -> str:
    if isinstance(result, float):
        return "NaN" if math.isnan(result) else np.format_float_positional(result, trim="-")
    first = result[0] if result else ""
    return first if isinstance(first, str) else "".join(first.itertext())


def _number(result: Result) -> float:
    text = _string(result).strip()
    return float(text) if re.fullmatch(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)", text) else math.nan


def _integer(bits: int, result: Result) -> int:
    """As Java narrows a double: to the nearest int or long, and from an int to a short by dropping bits."""
    number, limit = _number(result), 1 << max(bits, 32) - 1
    whole = 0 if math.isnan(number) else int(max(-limit, min(number, limit - 1)))
    return (whole + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _texts(result: Result) -> list[str | None]:
    if isinstance(result, float):
        raise SparkRuntimeException("xpath gives nodes, not a count or a sum; use xpath_double")
    return [node if isinstance(node, str) else None for node in result]


def _converted(convert: Callable[[Result], Any], parts: tuple[str, str, str], xml: str) -> Any:
    return convert(_evaluate(xml, *parts)) if xml else None


def _xpath(kind: DataType, convert: Callable[[Result], Any], xml: Expr, path: Expr) -> Expr:
    if not (text := constant(coerced(path, STRING), "An XPath")):
        return literal(None, kind)
    if not (match := _PATH.fullmatch(text.strip())):
        raise NotSupportedYet(
            f"The XPath {text!r} is not supported. A path may have names, *, ., .., //, [n], [last()], [@a], "
            "[@a='v'], [b], [b='v'] and [.='v'], end in /text() or /@a, and stand within count() or sum()"
        )
    kernel = OnRows(partial(_converted, convert, (match[1] or "", match[2], match[3] or "")))
    return call("xpath", kernel, [coerced(xml, STRING)], kind, nullable=True, detail=text)


builtin("xpath")(partial(_xpath, ArrayType(STRING), _texts))
builtin("xpath_string")(partial(_xpath, STRING, _string))
builtin("xpath_boolean")(partial(_xpath, BOOLEAN, lambda result: bool(result) and result == result))
builtin("xpath_double", "xpath_number")(partial(_xpath, DOUBLE, _number))
builtin("xpath_float")(partial(_xpath, FLOAT, lambda result: float(np.float32(_number(result)))))
builtin("xpath_short")(partial(_xpath, SHORT, partial(_integer, 16)))
builtin("xpath_int")(partial(_xpath, INTEGER, partial(_integer, 32)))
builtin("xpath_long")(partial(_xpath, LONG, partial(_integer, 64)))
