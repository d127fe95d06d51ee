"""Printing a DataFrame's rows, schema and plan."""

from __future__ import annotations

import re
from collections.abc import Sequence

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.builtins.casting import shown_as_text
from firesteel.sql.dataframe.base import DataFrameBase
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import attribute_for
from firesteel.sql.settings import flag, setting

Grid = Sequence[Sequence[str]]

_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})
# The characters that take two places on a terminal.
_WIDE = "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6]"
_LEAST_WIDTH = 3


class Showing(DataFrameBase):
    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        if not isinstance(n, int) or isinstance(n, bool):
            raise PySparkTypeError(f"[NOT_INT] The number of rows to show must be an int, not {n!r}")
        print(self._shown(max(n, 0), 20 if truncate is True else int(truncate), vertical))

    def _shown(self, count: int, width: int, is_vertical: bool = False) -> str:
        grid, remark = self._cells(count, width)
        if is_vertical:
            return _vertical(grid) + remark if len(grid) > 1 else "(0 rows)"
        return _horizontal(grid, is_right_aligned=width > 0) + remark

    def _cells(self, count: int, width: int) -> tuple[Grid, str]:
        """The header and the rows, and what to say if there are more."""
        first = self._frame.limit(count + 1)._plan
        texts = list(map(shown_as_text, first.output))
        rows = self._derive(plans.project(first, [(attribute_for(text), text) for text in texts])).collect()
        grid = [[name.translate(_ESCAPES) for name in self.columns]]
        grid += [[_cell(value, width) for value in row] for row in rows[:count]]
        return grid, f"only showing top {count} row{'s' * (count != 1)}" if len(rows) > count else ""

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        from firesteel.sql.explain import explained

        if extended is not None and mode is not None:
            raise PySparkValueError("[CANNOT_SET_TOGETHER] Give explain either extended or mode")
        mode = extended if isinstance(extended, str) else mode or ("extended" if extended else "simple")
        print(explained(self._runnable_plan(), self.sparkSession.sparkContext, mode))

    def __repr__(self) -> str:
        if limits := _eager_limits():
            return self._shown(*limits)
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def _repr_html_(self) -> str | None:
        from html import escape

        if self._plan.is_streaming or not (limits := _eager_limits(by_default=True)):
            return None
        grid, remark = self._cells(*limits)
        lines = ["<table border='1'>"]
        for number, row in enumerate(grid):
            tag = "td" if number else "th"
            lines.append(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>")
        return "".join(f"{line}\n" for line in [*lines, "</table>", remark] if line)


def _eager_limits(by_default: bool = False) -> tuple[int, int] | None:
    """The rows and the width that a notebook shows, if it is to show any."""
    prefix = "spark.sql.repl.eagerEval"
    if not flag(f"{prefix}.enabled", by_default):
        return None
    return int(setting(f"{prefix}.maxNumRows") or 20), int(setting(f"{prefix}.truncate") or 20)


def _cell(value: str, width: int) -> str:
    text = value.translate(_ESCAPES)
    if not 0 < width < len(text):
        return text
    return text[:width] if width < 4 else text[: width - 3] + "..."


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return len(text.encode("utf-16-le", "surrogatepass")) // 2 + len(re.findall(_WIDE, text))


def _padded(text: str, width: int, is_right_aligned: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if is_right_aligned else text + padding


def _horizontal(grid: Grid, is_right_aligned: bool) -> str:
    widths = [max(_LEAST_WIDTH, *map(_width, cells)) for cells in zip(*grid, strict=True)]
    rule = f"+{'+'.join('-' * width for width in widths)}+\n"
    header, *rows = [
        f"|{'|'.join(_padded(cell, width, is_right_aligned) for cell, width in zip(row, widths, strict=True))}|\n"
        for row in grid
    ]
    return "".join([rule, header, rule, *rows, rule])


def _vertical(grid: Grid) -> str:
    names, *rows = grid
    left = max([_LEAST_WIDTH, *map(_width, names)])
    right = max([_LEAST_WIDTH, *[_width(cell) for row in rows for cell in row]])
    lines = []
    for number, row in enumerate(rows):
        lines.append(f"-RECORD {number}".ljust(left + right + 5, "-"))
        lines += [f" {_padded(name, left)} | {_padded(cell, right)} " for name, cell in zip(names, row, strict=True)]
    return "".join(f"{line}\n" for line in lines)
