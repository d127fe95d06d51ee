"""The errors that Firesteel itself raises. An exception in a user's function keeps its own class."""


class FiresteelError(Exception):
    """The base of all of Firesteel's errors."""


class LaunchError(FiresteelError):
    """The ranks could not be started."""


class RanksLost(FiresteelError):
    """A rank died or stopped responding, which ends them all. New ranks may retry the work."""


class EngineError(FiresteelError):
    """Firesteel's own code failed on a rank. Retrying will not help."""
