"""Typed columnar batches. A batch is one immutable `Column`, whose type remembers the records' Python type."""

from firesteel.columns.column import (
    PADDING,
    Column,
    NoneColumn,
    NullableColumn,
    NumberColumn,
    ObjectColumn,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
)
from firesteel.columns.combine import concat, simplified
from firesteel.columns.infer import from_list, typed
from firesteel.columns.stream import BATCH_ROWS, Stream
from firesteel.columns.types import (
    BOOL,
    BYTES,
    FLOAT,
    INT,
    NONE,
    NP_BOOL,
    NP_FLOAT,
    NP_INT,
    OBJECT,
    STR,
    Scalar,
    Seq,
    Struct,
    Type,
    Union,
)
from firesteel.records import Grouped, Row

__all__ = [
    "BATCH_ROWS", "BOOL", "BYTES", "FLOAT", "INT", "NONE", "NP_BOOL", "NP_FLOAT", "NP_INT", "OBJECT", "PADDING", "STR",
    "Column", "Grouped", "NoneColumn", "NullableColumn", "NumberColumn", "ObjectColumn", "Row", "Scalar", "Seq",
    "SeqColumn", "Stream", "Struct", "StructColumn", "TextColumn", "Type", "Union", "UnionColumn",
    "concat", "from_list", "simplified", "typed",
]  # fmt: skip
