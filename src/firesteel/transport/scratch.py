"""A job's private directory on each node."""

import os
import stat

from firesteel.errors import LaunchError
from firesteel.transport.processes import Child

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def new_job_name() -> str:
    return f"firesteel-{os.urandom(8).hex()}"


def base_directory() -> str:
    return os.path.abspath(os.environ.get("FIRESTEEL_SCRATCH") or os.environ.get("TMPDIR") or "/tmp")


def make_root(job: str) -> str:
    """The job's directory, which several processes may be making at once."""
    root = os.path.join(base_directory(), job)
    try:
        os.makedirs(root, 0o700, exist_ok=True)
    except OSError as error:
        raise LaunchError(
            f"can't make the scratch directory {root} on {os.uname().nodename}: {error.strerror}. "
            "Set FIRESTEEL_SCRATCH to a directory that you can write on every node."
        ) from None
    status = os.lstat(root)
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise LaunchError(f"the scratch directory {root} on {os.uname().nodename} belongs to someone else")
    return root


# Waits for the end of its input, or for Slurm's notice. Dying ranks may still add files during the first attempt.
_JANITOR = """trap : HUP INT TERM; read _
root="${FIRESTEEL_SCRATCH:-${TMPDIR:-/tmp}}/$0"; rm -rf "$root" || { sleep 1; rm -rf "$root"; }"""


class Janitor:
    """A process that removes the job's directory when we let go of it, however that happens."""

    def __init__(self, job: str, launcher: "Sequence[str]" = ()) -> None:
        reader, self._lifeline = os.pipe()
        self._process = Child([*launcher, "/bin/sh", "-c", _JANITOR, job], {0: reader})
        os.close(reader)

    def release(self) -> None:
        if self._lifeline >= 0:
            os.close(self._lifeline)
        self._lifeline = -1

    def finish(self) -> None:
        self.release()
        self._process.wait(10)


def announcement(job: str) -> bytes:
    """How a rank tells its supervisor what there will be to remove."""
    return f"{job}\n".encode()


def announced_job(line: bytes) -> str | None:
    return line.decode() if line.startswith(b"firesteel-") and line[10:].isalnum() else None
