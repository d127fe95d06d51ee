"""A job's private directory on each node."""

import os
import stat

from firesteel.errors import LaunchError
from firesteel.transport.processes import Child

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


_ANNOUNCEMENT = b"firesteel-scratch "


def base_directory() -> str:
    return os.path.abspath(os.environ.get("FIRESTEEL_SCRATCH") or os.environ.get("TMPDIR") or "/tmp")


def new_root() -> str:
    """A path for a job's directory, which is the same on every node."""
    return os.path.join(base_directory(), f"firesteel-{os.urandom(8).hex()}")


def make_root(root: str) -> None:
    """Several processes may be making it at once."""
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


# Waits for the end of its input, or for Slurm's notice. Dying ranks may still add files during the first attempt.
_JANITOR = 'trap : HUP INT TERM; read _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }'


class Janitor:
    """A process that removes the job's directory when we let go of it, however that happens."""

    def __init__(self, root: str, launcher: "Sequence[str]" = ()) -> None:
        reader, self._lifeline = os.pipe()
        self._process = Child([*launcher, "/bin/sh", "-c", _JANITOR, root], {0: reader})
        os.close(reader)

    def release(self) -> None:
        if self._lifeline >= 0:
            os.close(self._lifeline)
        self._lifeline = -1

    def finish(self) -> None:
        self.release()
        self._process.wait(10)


def announcement(root: str) -> bytes:
    """How a rank tells its supervisor what there will be to remove."""
    return _ANNOUNCEMENT + os.fsencode(root).hex().encode() + b"\n"


def announced_root(line: bytes) -> str | None:
    if not line.startswith(_ANNOUNCEMENT):
        return None
    return os.fsdecode(bytes.fromhex(line.removeprefix(_ANNOUNCEMENT).decode()))
