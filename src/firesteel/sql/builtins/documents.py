"""JSON and CSV within strings. The readers' and writers' own parsers and printers do the work."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from firesteel.columns import Column, NoneColumn, SeqColumn, StructColumn, TextColumn
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.coercion import coerced, expect
from firesteel.sql.builtins.registry import apply, builtin, call, constant, scalar
from firesteel.sql.formats import json_paths
from firesteel.sql.formats.csv_records import CsvParser, CsvPrinter
from firesteel.sql.formats.json_printer import JsonPrinter
from firesteel.sql.formats.json_records import JsonParser
from firesteel.sql.formats.options import Options
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.options import ByOption
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.runtime.values import filled
from firesteel.sql.schemas import from_json
from firesteel.sql.types import INTEGER, NULL, STRING, ArrayType, DataType, MapType, StructField, StructType

Made = TypeVar("Made")

scalar("json_array_length", [STRING], INTEGER, json_paths.array_lengths, nullable=True)
scalar("json_object_keys", [STRING], ArrayType(STRING), json_paths.object_keys, nullable=True)


def _extracted(texts: TextColumn, path: str) -> Column:
    steps = json_paths.steps_of(path)
    return NoneColumn(texts.length) if steps is None else json_paths.extracted(steps, texts)


scalar("get_json_object", [STRING, STRING], STRING, ByOption(_extracted), nullable=True)


@builtin("json_tuple")
def _json_tuple(text: Expr, first: Expr, *others: Expr) -> Expr:
    names = tuple(constant(coerced(name, STRING), "A field of json_tuple") for name in (first, *others))
    rows = ArrayType(StructType([StructField(f"c{at}", STRING) for at in range(len(names))]), containsNull=False)
    args = [coerced(text, STRING)]
    return apply("inline", call("json_tuple", partial(_tuples, names), args, rows, "nulls", False, names))


def _tuples(names: tuple[str | None, ...], texts: Column) -> Column:
    fields = json_paths.members(names, filled(texts, STRING)[1])
    return SeqColumn.of_offsets(StructColumn(fields, texts.length), np.arange(texts.length + 1))


def _configured(name: str, make: Callable[[Options], Made], options: Expr | None) -> tuple[Made, Any]:
    """Also what tells this configuration from others."""
    given = options and constant(coerced(options, MapType(STRING, STRING)), f"The options of {name}")
    made = make(checked := Options(dict(given or ()), name))
    checked.refuse_others()
    return made, tuple(given or ())


def _from_text(name: str, parser: type[JsonParser | CsvParser], text: Expr, kind: Any, options: Expr | None) -> Expr:
    kind = kind._as_nullable()
    made, detail = _configured(
        name, lambda given: parser(given, kind if isinstance(kind, StructType) else None), options
    )
    if made.bad_records.mode == "dropmalformed":
        raise AnalysisException(f"[PARSE_MODE_UNSUPPORTED] {name} can't drop rows; its mode is PERMISSIVE or FAILFAST")
    return call(name, partial(_parsed, made, kind), [coerced(text, STRING)], kind, nullable=True, detail=detail)


def _parsed(parser: JsonParser | CsvParser, kind: Any, texts: TextColumn) -> Column:
    return parser.parse(texts, kind)


def _schema(name: str, schema: Expr, allowed: Any, wanted: str) -> DataType:
    text = constant(coerced(schema, STRING), f"The schema of {name}")
    if not isinstance(kind := text and from_json(json.loads(text) if text.lstrip().startswith("{") else text), allowed):
        raise AnalysisException(f"[INVALID_SCHEMA] The schema of {name} must be {wanted}, not {text!r}")
    result: DataType = kind
    return result


def _from_json_shown(text: str, schema: str, options: str = "") -> str:
    return "entries" if re.match(r'(?i)\s*map\s*<|\{"keyType"', schema) else f"from_json({text})"


@builtin("from_json", shown=_from_json_shown)
def _from_json(text: Expr, schema: Expr, options: Expr | None = None) -> Expr:
    kind = _schema("from_json", schema, StructType | ArrayType | MapType, "a struct, an array or a map")
    return _from_text("from_json", json_paths.StringParser, text, kind, options)


@builtin("from_csv", shown="from_csv({})")
def _from_csv(text: Expr, schema: Expr, options: Expr | None = None) -> Expr:
    return _from_text("from_csv", CsvParser, text, _schema("from_csv", schema, StructType, "a struct"), options)


@builtin("to_json", shown="to_json({})")
def _to_json(value: Expr, options: Expr | None = None) -> Expr:
    kind = expect(value, StructType | ArrayType | MapType, "a struct, an array or a map")
    printer, detail = _configured("to_json", JsonPrinter, options)
    return call("to_json", partial(printer.print, kind=kind), [value], STRING, nullable=True, detail=detail)


@builtin("to_csv", shown="to_csv({})")
def _to_csv(value: Expr, options: Expr | None = None) -> Expr:
    kind = expect(value, StructType, "a struct")
    printer, detail = _configured("to_csv", partial(CsvPrinter, schema=kind), options)
    return call("to_csv", printer.print, [value], STRING, nullable=True, detail=detail)


def _sample(name: str, text: Expr) -> str:
    if (sample := constant(coerced(text, STRING), f"The text given to {name}")) is None:
        raise AnalysisException(f"[DATATYPE_MISMATCH.UNEXPECTED_NULL] {name} needs some text, not null")
    return str(sample)


@builtin("schema_of_json", shown="schema_of_json({})")
def _schema_of_json(text: Expr, options: Expr | None = None) -> Expr:
    parser, _ = _configured("schema_of_json", JsonParser, options)
    return literal(parser.schema_of(_sample("schema_of_json", text))._sql(), STRING)


@builtin("schema_of_csv", shown="schema_of_csv({})")
def _schema_of_csv(text: Expr, options: Expr | None = None) -> Expr:
    parser, _ = _configured("schema_of_csv", CsvParser, options)
    line = texts_of([_sample("schema_of_csv", text)])
    kinds: list[DataType] = [NULL] * len(parser.first_record(line, 0, 1)[0] or [""])
    parser.widen(kinds, parser.records(line, np.arange(len(kinds)), str, skips_blank_lines=False))
    fields = [StructField(f"_c{at}", STRING if kind == NULL else kind) for at, kind in enumerate(kinds)]
    return literal(StructType(fields)._sql(), STRING)
