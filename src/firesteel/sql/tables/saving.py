"""Saves a query's rows as files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from firesteel.errors import AnalysisException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.formats import format_named
from firesteel.sql.formats.format import Writer
from firesteel.sql.formats.options import Options
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, attribute, order, schema_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.settings import setting
from firesteel.sql.tables.files import refuse_duplicates
from firesteel.sql.tables.output import Layout, TableOutput
from firesteel.sql.types import STRING, AtomicType, NullType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


def save(
    frame: DataFrame, path: str, format_name: str, mode: str, partition_by: Sequence[str], given: Mapping[str, Any]
) -> None:
    """`mode` is "error", "ignore", "append" or "overwrite"."""
    context, options = frame.sparkSession.sparkContext, Options(given, f"writing {format_named(format_name).name}")
    plan, writer, layout = prepared(frame._plan, format_name, partition_by, options)
    scope = options.choice(
        "partitionOverwriteMode", ("static", "dynamic"), setting("spark.sql.sources.partitionOverwriteMode") or "static"
    )
    options.refuse_others()
    is_dynamic = mode == "overwrite" and partition_by and scope == "dynamic"
    how = "dynamic" if is_dynamic else "error" if mode == "ignore" else mode
    is_resumable = context._scheduler.recovery.journal is not None
    output = TableOutput(path, context._hadoop_settings(), how, writer, layout, is_resumable)
    if mode == "ignore" and output.exists():
        return
    if is_resumable and how != "error" and any(map(output.holds, _files_read(plan))):
        raise AnalysisException(
            f"[UNSUPPORTED_OVERWRITE] The query reads {output}, so after --resume it might change it twice. "
            "Save to another path, or run without --checkpoint-dir."
        )
    context._scheduler.save(frame._derive(plan)._stored_rows(), output)


def prepared(
    plan: Plan, format_name: str, partition_by: Sequence[str], options: Options
) -> tuple[Plan, Writer, Layout]:
    """The rows as a `TableOutput` takes them, and what it needs to write them."""
    refuse_duplicates([column.name for column in plan.output])
    refuse_duplicates(partition_by)
    keys = [_partition_column(plan, name) for name in partition_by]
    columns = [column for column in plan.output if column.name not in [key.name for key in keys]]
    if not columns:
        raise AnalysisException("[ALL_PARTITION_COLUMNS_NOT_ALLOWED] Files need a column that isn't in partitionBy")
    writer = format_named(format_name).writer(schema_of(columns), options)
    most_rows = options.integer("maxRecordsPerFile", int(setting("spark.sql.files.maxRecordsPerFile") or 0))
    if keys:
        ordered = plans.Sort((plan,), (), tuple(map(order, keys)), within_partitions=True)
        texts = [(attribute(key.name, STRING), cast(key, STRING)) for key in keys]
        plan = plans.project(ordered, [*zip(columns, columns, strict=True), *texts])
    return plan, writer, Layout([key.name for key in keys], max(0, most_rows))


def _partition_column(plan: Plan, name: str) -> Attribute:
    for column in plan.output:
        if column.name.lower() == name.lower():
            if not isinstance(column.type, AtomicType | NullType):
                raise AnalysisException(
                    f"[INVALID_PARTITION_COLUMN_DATA_TYPE] `{name}` is {column.type.simpleString()}, "
                    "which can't name directories"
                )
            return column
    raise AnalysisException(f"The partition column `{name}` is not one of {[column.name for column in plan.output]}")


def _files_read(plan: Plan) -> list[str]:
    return [unquote(file) for node in plan.walk() if isinstance(node, plans.Scan) for file in node.table.files()]
