"""Types from their names, and schemas from lists of fields.

This doesn't use sqlglot, whose import would double the start-up of a program that only says `cast("int")`.
"""

from __future__ import annotations

import re
from typing import NoReturn

from firesteel.errors import ParseException
from firesteel.sql import types
from firesteel.sql.types import ArrayType, DataType, DecimalType, MapType, StructField, StructType

_TOKEN = re.compile(r"`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|\w+|\S")
_NAMES: dict[str, DataType] = {
    name: kind
    for kind, names in {
        types.NULL: "void null",
        types.STRING: "string varchar char character",
        types.BINARY: "binary",
        types.BOOLEAN: "boolean",
        types.BYTE: "tinyint byte",
        types.SHORT: "smallint short",
        types.INTEGER: "int integer",
        types.LONG: "bigint long",
        types.FLOAT: "float real",
        types.DOUBLE: "double",
        types.DATE: "date",
        types.TIMESTAMP: "timestamp timestamp_ltz",
        types.TIMESTAMP_NTZ: "timestamp_ntz",
    }.items()
    for name in names.split()
}
_CONSTRUCTORS = ("array", "map", "struct", "decimal", "dec", "numeric", "interval")


def parse_type(text: str) -> DataType:
    """`int`, `array<string>`, or fields, as in `a int, b: string`."""
    first, second, *_ = [*_TOKEN.findall(text.lower()), "", ""]
    is_interval = first == "interval" and second in ("year", "month", "day", "hour", "minute", "second")
    parser = _Parser(text)
    kind = parser.type() if second in ("", "<", "<>", "(") or is_interval else parser.fields()
    parser.expect("")
    return kind


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, ["", *reversed(_TOKEN.findall(text))]

    def _fail(self, wanted: str) -> NoReturn:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "the end"
        raise ParseException(f"[PARSE_SYNTAX_ERROR] In the type {self._text!r}, expected {wanted} but found {found}")

    def _accept(self, *words: str) -> str | None:
        return self._tokens.pop().lower() if self._tokens[-1].lower() in words else None

    def expect(self, *words: str) -> str:
        found = self._accept(*words)
        return self._fail(" or ".join(map(repr, words)) if words[0] else "the end") if found is None else found

    def _numbers(self) -> list[int]:
        numbers: list[int] = []
        if self._accept("("):
            while not numbers or self._accept(","):
                numbers.append(int(self._tokens.pop()) if self._tokens[-1].isdecimal() else self._fail("a number"))
            self.expect(")")
        return numbers

    def type(self) -> DataType:
        name = self._accept(*_NAMES, *_CONSTRUCTORS) or self._fail("a type, such as int, string or array<double>,")
        if name in ("decimal", "dec", "numeric"):
            return DecimalType(*self._numbers()[:2])
        if name == "interval":
            return self._interval()
        if name in _NAMES:
            if "char" in name:
                self._numbers()
            return _NAMES[name]
        self.expect("<")
        if name == "struct":
            kind: DataType = StructType() if self._tokens[-1] == ">" else self.fields()
        elif name == "array":
            kind = ArrayType(self.type())
        else:
            key, _, value = self.type(), self.expect(","), self.type()
            kind = MapType(key, value)
        self.expect(">")
        return kind

    def _interval(self) -> DataType:
        if not self._tokens[-1].isalpha():
            return types.CalendarIntervalType()
        kind = (
            types.YearMonthIntervalType if self._tokens[-1].lower() in ("year", "month") else types.DayTimeIntervalType
        )
        start = self.expect(*kind._units)
        end = self.expect(*kind._units) if self._accept("to") else start
        return kind(kind._units.index(start), kind._units.index(end))

    def fields(self) -> StructType:
        fields: list[StructField] = []
        while not fields or self._accept(","):
            name = self._tokens.pop() if re.match(r"\w|`.", self._tokens[-1]) else self._fail("a field's name")
            self._accept(":")
            kind = self.type()
            is_required = self._accept("not") and self.expect("null")
            metadata = {"comment": self._tokens.pop()[1:-1]} if self._accept("comment") and self._tokens[-1] else None
            name = name[1:-1].replace("``", "`") if name[0] == "`" else name
            fields.append(StructField(name, kind, not is_required, metadata))
        return StructType(fields)
