"""Literals, with the types that Spark gives them."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from firesteel.errors import FiresteelError, ParseException
from firesteel.sql import types
from firesteel.sql.analysis.literals import literal_of
from firesteel.sql.builtins.casting import cast
from firesteel.sql.logical.expressions import Literal, literal
from firesteel.sql.runtime.batch import value_of

_WHOLE = {"Y": types.BYTE, "S": types.SHORT, "L": types.LONG}
_MOST_DIGITS = 38


def number(text: str) -> Literal:
    found = re.fullmatch(r"(-?[\d.]+(E[-+]?\d+)?)(BD|[YSLDF]|)", text.upper())
    if not found or (found[3] in _WHOLE and not found[1].lstrip("-").isdigit()):
        raise ParseException(f"[PARSE_SYNTAX_ERROR] {text} is not a number")
    digits, exponent, suffix = found.groups()
    value = Decimal(digits)
    if suffix in _WHOLE:
        if -(limit := 2 ** (_WHOLE[suffix].bits - 1)) <= value < limit:
            return literal(int(value), _WHOLE[suffix])
    elif suffix in ("D", "F") or (exponent and not suffix):
        real = literal(float(value), types.DOUBLE)
        real = literal(value_of(cast(real, types.FLOAT)), types.FLOAT) if suffix == "F" else real
        if math.isfinite(real.value):
            return real
    elif not suffix and "." not in digits and -(2**63) <= value < 2**63:
        return literal_of(int(value))
    elif max(value.adjusted() + 1, 0) + max(-int(value.as_tuple().exponent), 0) <= _MOST_DIGITS:
        return literal_of(value)
    raise ParseException(f"[INVALID_NUMERIC_LITERAL_RANGE] {text} is outside the range of its type")


def typed(text: str, kind: types.DataType) -> Literal:
    """As in `DATE '2020-01-31'`."""
    if kind not in (types.DATE, types.TIMESTAMP, types.TIMESTAMP_NTZ):
        raise ParseException(f"[UNSUPPORTED_TYPED_LITERAL] There are no {kind._sql()} literals; use CAST")
    try:
        return literal(value_of(cast(literal(text, types.STRING), kind)), kind)
    except FiresteelError as error:
        raise ParseException(f"[INVALID_TYPED_LITERAL] {text!r} is not a valid {kind._sql()}") from error


def binary(digits: str) -> Literal:
    return literal(bytes.fromhex("0" * (len(digits) % 2) + digits), types.BINARY)
