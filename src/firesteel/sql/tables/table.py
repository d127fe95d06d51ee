"""What the planner needs of anything that it can scan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel.plan.lineage import Lineage
from firesteel.sql.logical.expressions import attributes_of
from firesteel.sql.logical.plans import Scan
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.lowering.flow import Flow


class Range(NamedTuple):
    """A column's least and greatest values, in their stored form."""

    least: Any
    greatest: Any


class Table:
    """Lives on the driver."""

    schema: StructType
    # Whether a scan may ask for a field after the last, which has the URL of each row's file.
    names_files = False
    is_streaming = False

    def expected_rows(self) -> int:
        raise NotImplementedError

    def most_rows(self) -> float:
        """What the size may well be, if `expected_rows` is a wild guess."""
        return self.expected_rows()

    def range_of(self, field: int) -> Range | None:
        """For estimates only."""
        return None

    def read(self, scan: Scan) -> Flow:
        """Rows with at least the columns `scan.made`, which stand for the fields `scan.fields`."""
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def files(self) -> Sequence[str]:
        return ()

    def refresh(self) -> None:
        """Its files may have changed."""

    def scan(self) -> Scan:
        return Scan((), attributes_of(self.schema), self, tuple(range(len(self.schema))))


class Records(Table):
    """A lineage whose records are tuples of stored values."""

    def __init__(self, schema: StructType, lineage: Lineage, label: str, rows: int | None = None) -> None:
        self.schema, self._lineage, self._label, self._rows = schema, lineage, label, rows

    def expected_rows(self) -> int:
        return sum(node.expected_rows for node in self._lineage.inputs) if self._rows is None else self._rows

    def most_rows(self) -> float:
        # A user's function can make any number of records from one.
        return 1e12 if self._rows is None else self._rows

    def read(self, scan: Scan) -> Flow:
        from firesteel.sql.lowering.flow import Flow

        wanted = dict(zip(scan.fields, scan.made, strict=True))
        return Flow(self._lineage, tuple(map(wanted.get, range(len(self.schema)))))

    def describe(self) -> str:
        return self._label
