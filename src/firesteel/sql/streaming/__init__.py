"""Structured Streaming: a query is run again and again, each time on the rows that are new."""

from firesteel.errors import StreamingQueryException
from firesteel.sql.streaming.listener import StreamingQueryListener
from firesteel.sql.streaming.manager import StreamingQueryManager
from firesteel.sql.streaming.query import StreamingQuery
from firesteel.sql.streaming.readwriter import DataStreamReader, DataStreamWriter

__all__ = [
    "DataStreamReader",
    "DataStreamWriter",
    "StreamingQuery",
    "StreamingQueryException",
    "StreamingQueryListener",
    "StreamingQueryManager",
]
