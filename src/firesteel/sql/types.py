"""The types of a DataFrame's columns."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from firesteel.errors import PySparkValueError
from firesteel.records import Row

if TYPE_CHECKING:
    from firesteel.columns import Column

__all__ = [
    "ArrayType", "BinaryType", "BooleanType", "ByteType", "CharType", "DataType", "DateType", "DayTimeIntervalType",
    "DecimalType", "DoubleType", "FloatType", "IntegerType", "LongType", "MapType", "NullType", "Row", "ShortType",
    "StringType", "StructField", "StructType", "TimestampNTZType", "TimestampType", "VarcharType",
    "YearMonthIntervalType",
]  # fmt: skip


class DataType:
    _short_name: ClassVar[str] = ""

    def __eq__(self, other: object) -> bool:
        return self is other or (type(self) is type(other) and vars(self) == vars(other))

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        return self._short_name or self.typeName()

    def jsonValue(self) -> Any:
        return self.simpleString() if vars(self) else self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        from firesteel.sql.ddl import parse_type

        return parse_type(ddl)

    def _sql(self) -> str:
        """As it appears in a CAST."""
        return self.simpleString().upper()

    def _as_nullable(self) -> DataType:
        return self

    def _stored(self) -> DataType:
        """The type whose stored form it has."""
        return self


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    pass


class StringType(AtomicType):
    pass


class _SizedString(AtomicType):
    """Only a schema has one. Its column is a string, and no length is enforced."""

    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"


class CharType(_SizedString):
    pass


class VarcharType(_SizedString):
    pass


class BinaryType(AtomicType):
    pass


class BooleanType(AtomicType):
    pass


class NumericType(AtomicType):
    pass


class IntegralType(NumericType):
    bits: ClassVar[int]


class ByteType(IntegralType):
    _short_name, bits = "tinyint", 8


class ShortType(IntegralType):
    _short_name, bits = "smallint", 16


class IntegerType(IntegralType):
    _short_name, bits = "int", 32


class LongType(IntegralType):
    _short_name, bits = "bigint", 64


class FractionalType(NumericType):
    pass


class FloatType(FractionalType):
    pass


class DoubleType(FractionalType):
    pass


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        if not 0 <= scale <= precision <= 38 or not precision:
            raise PySparkValueError(f"A decimal needs 0 <= scale <= precision <= 38, not ({precision},{scale})")
        self.precision, self.scale = precision, scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class DateType(AtomicType):
    pass


class TimestampType(AtomicType):
    pass


class TimestampNTZType(AtomicType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class AnsiIntervalType(AtomicType):
    _units: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = startField or 0
        self.endField = endField if endField is not None else len(self._units) - 1 if startField is None else startField
        if not 0 <= self.startField <= self.endField < len(self._units):
            raise PySparkValueError(f"An interval can't run from field {startField} to field {endField}")

    def simpleString(self) -> str:
        return "interval " + " to ".join(dict.fromkeys([self._units[self.startField], self._units[self.endField]]))


class DayTimeIntervalType(AnsiIntervalType):
    DAY, HOUR, MINUTE, SECOND = range(4)
    _units = ("day", "hour", "minute", "second")


class YearMonthIntervalType(AnsiIntervalType):
    YEAR, MONTH = range(2)
    _units = ("year", "month")


class CalendarIntervalType(DataType):
    """Months, days and microseconds together, as `make_interval` gives."""

    @classmethod
    def typeName(cls) -> str:
        return "interval"


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType, self.containsNull = _checked(elementType), containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    def _sql(self) -> str:
        return f"ARRAY<{self.elementType._sql()}>"

    def _as_nullable(self) -> ArrayType:
        return ArrayType(self.elementType._as_nullable())


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType, self.valueType, self.valueContainsNull = _checked(keyType), _checked(valueType), valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        parts = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **parts, "valueContainsNull": self.valueContainsNull}

    def _sql(self) -> str:
        return f"MAP<{self.keyType._sql()}, {self.valueType._sql()}>"

    def _as_nullable(self) -> MapType:
        return MapType(self.keyType._as_nullable(), self.valueType._as_nullable())

    def _entry(self) -> StructType:
        """A map is stored as an array of these."""
        return StructType().add("key", self.keyType, False).add("value", self.valueType, self.valueContainsNull)


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A field's name must be a str, not {name!r}")
        self.name, self.dataType, self.nullable, self.metadata = name, _checked(dataType), nullable, metadata or {}

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType}, {self.nullable})"

    def jsonValue(self) -> Any:
        own = {"name": self.name, "type": self.dataType.jsonValue()}
        return own | {"nullable": self.nullable, "metadata": self.metadata}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        from firesteel.sql.schemas import from_json

        return cls(json["name"], from_json(json["type"]), json.get("nullable", True), json.get("metadata"))

    def _declaration(self, separator: str) -> str:
        name = self.name if re.fullmatch(r"[A-Za-z_]\w*", self.name) else f"`{self.name.replace('`', '``')}`"
        return f"{name}{separator}{self.dataType._sql()}{'' if self.nullable else ' NOT NULL'}"


class StructType(DataType):
    def __init__(self, fields: Sequence[StructField] | None = None) -> None:
        self.fields = list(fields or ())
        if not all(isinstance(field, StructField) for field in self.fields):
            raise TypeError(f"A StructType takes a list of StructFields, not {fields!r}")

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        if not isinstance(field, StructField):
            if data_type is None:
                raise PySparkValueError(f"The field {field!r} needs a type")
            kind = DataType.fromDDL(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, kind, nullable, metadata)
        self.fields.append(field)
        return self

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.names:
                raise KeyError(f"No StructField named {key}")
            key = self.names.index(key)
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self.fields)}>"

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [field.jsonValue() for field in self.fields]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def toDDL(self) -> str:
        return ",".join(field._declaration(" ") for field in self.fields)

    def toNullable(self) -> StructType:
        return StructType([StructField(f.name, f.dataType._as_nullable(), True, f.metadata) for f in self.fields])

    _as_nullable = toNullable

    def treeString(self, maxDepth: int | None = None) -> str:
        from firesteel.sql.schemas import tree_lines

        return "root\n" + "".join(tree_lines(self, " |", maxDepth if maxDepth and maxDepth > 0 else -1))

    def _sql(self) -> str:
        return f"STRUCT<{', '.join(field._declaration(': ') for field in self.fields)}>"


class UserDefinedType(DataType):
    """A class of the user's, stored as the values of `sqlType` that `serialize` gives.

    To convert whole columns at once, a subclass may override `load_column` and `store_column` too.
    """

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def sqlType(cls) -> DataType:
        raise NotImplementedError(f"{cls.__name__} must implement sqlType()")

    @classmethod
    def module(cls) -> str:
        return cls.__module__

    def serialize(self, obj: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement serialize()")

    def deserialize(self, datum: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement deserialize()")

    def load_column(self, stored: Column) -> Column:
        """The objects for a dense column of stored values."""
        from firesteel.columns import ObjectColumn
        from firesteel.sql.runtime.python import to_python

        return ObjectColumn(list(map(self.deserialize, to_python(stored, self.sqlType()).to_list())), opaque=True)

    def store_column(self, objects: Column) -> Column:
        """The inverse of `load_column`. No object is None."""
        from firesteel.columns import ObjectColumn
        from firesteel.sql.runtime.storing import Accepts, from_python

        return from_python(
            ObjectColumn(list(map(self.serialize, objects.to_list()))), self.sqlType(), Accepts.CONVERTIBLE
        )

    def simpleString(self) -> str:
        return "udt"

    def jsonValue(self) -> Any:
        return {
            "type": "udt",
            "pyClass": f"{self.module()}.{type(self).__name__}",
            "sqlType": self.sqlType().jsonValue(),
        }

    def _stored(self) -> DataType:
        return self.sqlType()


def parts_of(kind: DataType) -> list[DataType]:
    """The type, and all those within it."""
    inner = [field.dataType for field in kind] if isinstance(kind, StructType) else vars(kind).values()
    return [kind, *[part for each in inner if isinstance(each, DataType) for part in parts_of(each)]]


def has_objects(kind: DataType) -> bool:
    return any(isinstance(part, UserDefinedType) for part in parts_of(kind))


def _unsized(kind: DataType) -> DataType:
    if isinstance(kind, ArrayType):
        return ArrayType(_unsized(kind.elementType), kind.containsNull)
    if isinstance(kind, MapType):
        return MapType(_unsized(kind.keyType), _unsized(kind.valueType), kind.valueContainsNull)
    if isinstance(kind, StructType):
        return StructType([StructField(f.name, _unsized(f.dataType), f.nullable, f.metadata) for f in kind])
    return STRING if isinstance(kind, _SizedString) else kind


def _checked(kind: DataType) -> DataType:
    if not isinstance(kind, DataType):
        raise TypeError(f"Expected a type such as StringType(), not {kind!r}")
    return kind


def as_type(kind: DataType | str) -> DataType:
    """For an argument that may be a type's name, or a schema in DDL."""
    return DataType.fromDDL(kind) if isinstance(kind, str) else _unsized(_checked(kind))


# Private in PySpark, but programs import it.
_parse_datatype_string = as_type


def as_schema(schema: DataType | str) -> StructType:
    if not isinstance(kind := as_type(schema), StructType):
        raise PySparkValueError(f"A schema must have named fields, as 'id long, name string' has, not be {kind}")
    return kind


NULL, STRING, BINARY, BOOLEAN = NullType(), StringType(), BinaryType(), BooleanType()
BYTE, SHORT, INTEGER, LONG = ByteType(), ShortType(), IntegerType(), LongType()
FLOAT, DOUBLE = FloatType(), DoubleType()
DATE, TIMESTAMP, TIMESTAMP_NTZ = DateType(), TimestampType(), TimestampNTZType()
