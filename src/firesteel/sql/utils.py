"""Where programs written for Spark 3.3 and earlier import the errors from."""

from firesteel.errors import (
    AnalysisException,
    IllegalArgumentException,
    ParseException,
    PythonException,
    StreamingQueryException,
)
from firesteel.errors import PySparkException as CapturedException
from firesteel.errors import SparkRuntimeException as QueryExecutionException

__all__ = [
    "AnalysisException",
    "CapturedException",
    "IllegalArgumentException",
    "ParseException",
    "PythonException",
    "QueryExecutionException",
    "StreamingQueryException",
]
