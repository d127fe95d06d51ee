"""DStreams: a stream as one RDD for each batch interval. Structured Streaming is `firesteel.sql.streaming`."""

from firesteel.streaming.context import StreamingContext
from firesteel.streaming.dstream import DStream
from firesteel.streaming.listener import StreamingListener

__all__ = ["DStream", "StreamingContext", "StreamingListener"]
