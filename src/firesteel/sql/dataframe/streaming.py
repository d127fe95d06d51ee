"""What is particular to a DataFrame that reads a stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from firesteel.errors import AnalysisException
from firesteel.sql.dataframe.base import DataFrameBase, transformation
from firesteel.sql.dataframe.combining import columns_called
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import TIMESTAMP

if TYPE_CHECKING:
    from firesteel.sql.streaming.readwriter import DataStreamWriter


class Streaming(DataFrameBase):
    @property
    def isStreaming(self) -> bool:
        return self._plan.is_streaming

    @property
    def writeStream(self) -> DataStreamWriter:
        from firesteel.sql.streaming.readwriter import DataStreamWriter

        if not self.isStreaming:
            raise AnalysisException("[WRITE_STREAM_NOT_ALLOWED] writeStream needs a DataFrame from spark.readStream")
        return DataStreamWriter(self._frame)

    @transformation
    def withWatermark(self, eventTime: str, delayThreshold: str) -> Plan:
        """No row of a batch query is late."""
        from firesteel.sql.runtime.durations import span_of

        time, delay = self._resolved(eventTime), span_of(delayThreshold, "the delay of a watermark")
        if not self.isStreaming:
            return self._plan
        if not isinstance(time, Attribute) or time.type != TIMESTAMP:
            raise AnalysisException(
                f"[EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE] The event time must be a column of timestamps, but {eventTime} "
                f"is {time.type.simpleString() if isinstance(time, Attribute) else 'a field of a struct'}"
            )
        return plans.Watermark((self._plan,), (), time, delay)

    @transformation
    def dropDuplicatesWithinWatermark(self, subset: Sequence[str] | None = None) -> Plan:
        if not self.isStreaming:
            raise AnalysisException("dropDuplicatesWithinWatermark is only for streams; use dropDuplicates")
        names = [subset] if isinstance(subset, str) else self.columns if subset is None else subset
        return plans.Deduplicate((self._plan,), (), columns_called(self._plan, names), within_watermark=True)
