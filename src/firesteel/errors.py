"""The errors that Firesteel itself raises. An exception in a user's function keeps its own class."""

__path__: list[str] = []  # In PySpark it is a package, whose modules `aliases` leads back here.


class FiresteelError(Exception):
    """The base of all of Firesteel's errors."""


class UnknownSetting(FiresteelError, ValueError):
    """A configuration key starts with `firesteel.`, but is none of ours."""


class LaunchError(FiresteelError):
    """The ranks could not be started."""


class RanksLost(FiresteelError):
    """A rank died or stopped responding, which ends them all. New ranks may retry the work."""

    def __init__(self, reason: str | None, rank: int | None = None) -> None:
        super().__init__(reason)
        self.rank = rank  # The first to go, where that is known.


class FatalTask(FiresteelError):
    """A task has killed its rank each time it ran."""


class ProgramFailed(FiresteelError):
    """A mapper, combiner or reducer could not start, failed, stalled, or left some of its input unread."""


class EngineError(FiresteelError):
    """Firesteel's own code failed on a rank. Retrying will not help."""


class InputError(FiresteelError):
    """An input cannot be read as asked."""


class PathNotFound(InputError, FileNotFoundError):
    """An input path does not exist, or a pattern matches nothing."""


class OutputError(FiresteelError, OSError):
    """An output cannot be saved. Nothing was left at its path."""


class OutputExists(OutputError, FileExistsError):
    """The output path is taken. What is there was left untouched."""


class NeedsJvm(FiresteelError, NotImplementedError):
    """A part of Spark that only Java classes can provide. The message names the alternative."""


class ScratchFull(FiresteelError):
    """Data that didn't fit in memory could not be written to scratch."""


class ResultTooLarge(FiresteelError):
    """An action's result would not fit in the driver's memory."""


class JobCancelled(FiresteelError):
    """Another thread cancelled the job."""


class NotSupportedYet(FiresteelError, NotImplementedError):
    """A part of PySpark that Firesteel doesn't have yet."""


class CheckpointDamaged(FiresteelError):
    """A checkpoint file is missing, torn or corrupt. Its records are computed again."""

    def __init__(self, path: str, fault: str) -> None:
        super().__init__(path, fault)
        self.path, self.fault = path, fault

    def __str__(self) -> str:
        return f"the checkpoint file {self.path} {self.fault}"


class CheckpointRefused(FiresteelError):
    """A checkpoint belongs to another user, or has a format that this version can't read."""


class PySparkException(FiresteelError):
    """The base of the errors that have PySpark's names. A message starts with Spark's `[CONDITION]`, if it has one."""

    def getCondition(self) -> str | None:
        text = str(self)
        return text[1 : text.index("]")] if text.startswith("[") and "]" in text else None

    getErrorClass = getCondition

    def getMessage(self) -> str:
        return str(self)


class AnalysisException(PySparkException):
    """A query makes no sense: an unknown column, say, or a value of the wrong type."""


class ParseException(AnalysisException):
    """SQL text, or the name of a type, can't be parsed."""


class IllegalArgumentException(PySparkException, ValueError):
    pass


class NumberFormatException(IllegalArgumentException):
    pass


class ArithmeticException(PySparkException, ArithmeticError):
    pass


class DateTimeException(PySparkException, ValueError):
    pass


class ArrayIndexOutOfBoundsException(PySparkException, IndexError):
    pass


class SparkRuntimeException(PySparkException, RuntimeError):
    pass


class PySparkValueError(PySparkException, ValueError):
    pass


class PySparkTypeError(PySparkException, TypeError):
    pass


class PySparkAttributeError(PySparkException, AttributeError):
    pass


class PySparkIndexError(PySparkException, IndexError):
    pass


class PySparkKeyError(PySparkException, KeyError):
    pass


class PySparkRuntimeError(PySparkException, RuntimeError):
    pass


class PySparkAssertionError(PySparkException, AssertionError):
    pass


class PySparkNotImplementedError(PySparkException, NotImplementedError):
    pass


class StreamingQueryException(PySparkException):
    """A streaming query has failed. Its `__cause__` is the error."""


class PythonException(PySparkException):
    """Never raised, as an exception in a user's function keeps its own class. Programs import it."""
