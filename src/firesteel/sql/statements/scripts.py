"""For `firesteel sql`: the statements of a script, and the lines that show their results."""

from __future__ import annotations

import re
from collections.abc import Iterator

from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.registry import apply
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import attribute_for, literal
from firesteel.sql.settings import flag
from firesteel.sql.types import STRING

# sqlglot's tokenizer won't do: a later statement may be valid only once its ${variables} have their values.
_PIECE = re.compile(
    r"(?P<comment>--[^\n]*|/\*(?!\+).*?\*/)|"
    r"""\b[rR]'[^']*'|\b[rR]"[^"]*"|'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|`[^`]*`|\S""",
    re.DOTALL,
)


def statements_of(script: str) -> Iterator[str]:
    """Each starts with the line breaks before it, so that an error gives its line in the script."""
    start, end, lines, counted = None, 0, 0, 0
    for piece in [*_PIECE.finditer(script), None]:
        if piece and piece[0] != ";":
            if not piece["comment"]:
                start, end = piece.start() if start is None else start, piece.end()
        elif start is not None:
            lines, counted = lines + script.count("\n", counted, start), start
            yield "\n" * lines + script[start:end]
            start = None


def lines_of(frame: DataFrame) -> Iterator[str]:
    if not frame.columns:
        return
    if flag("spark.sql.cli.print.header", False) or flag("hive.cli.print.header", False):
        yield "\t".join(frame.columns) + "\n"
    cells = [apply("coalesce", cast(column, STRING), literal("NULL", STRING)) for column in frame._plan.output]
    line = apply("concat_ws", literal("\t", STRING), *cells)
    for (text,) in frame._derive(plans.project(frame._plan, [(attribute_for(line), line)])).toLocalIterator():
        yield f"{text}\n"
