"""Each run's own directory inside --checkpoint-dir. Its name tells the command, and a lock that the run is alive."""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from firesteel.checkpoint import HURRY, SEALED, UNFINISHED, frames
from firesteel.checkpoint.fingerprint import digest
from firesteel.errors import FiresteelError

_contexts = count()


class RunDirectory:
    def __init__(self, root: str, resume: bool) -> None:
        program = os.path.abspath(sys.argv[0])
        command = os.geteuid(), program, sys.argv[1:], os.environ.get("SLURM_ARRAY_TASK_ID"), next(_contexts)
        self._root, self._job = os.path.abspath(root), os.environ.get("SLURM_JOB_ID", "")
        self._prefix = f"{os.path.basename(program)[:40]}-{digest(command)[:16]}-"
        try:
            os.makedirs(self._root, exist_ok=True)
            self._earlier = self._runs()
            self.is_resumed = resume and any(map(self._claim, self._candidates()))
            while not self.is_resumed:
                os.mkdir(path := f"{self._root}/{self._prefix}{time.time_ns():x}-{self._job}", 0o700)
                if self._claim(path):
                    break
        except OSError as error:
            raise FiresteelError(f"Cannot use the checkpoint directory {root}: {error.strerror}") from None
        self._remove((HURRY,))

    def _runs(self) -> list[str]:
        """Of this command, newest first."""
        return sorted((f"{self._root}/{n}" for n in os.listdir(self._root) if n.startswith(self._prefix)), reverse=True)

    def _candidates(self) -> Iterator[str]:
        """A job that Slurm has requeued continues its own run."""
        yield from (path for path in self._earlier if self._job and path.endswith(f"-{self._job}"))
        yield from self._earlier

    def _claim(self, path: str) -> bool:
        if (lock := locked(path)) is not None:
            self.path, self._lock = path, lock
        return lock is not None

    def discard_sealed_work(self) -> None:
        self._remove((SEALED, UNFINISHED))

    def _remove(self, endings: tuple[str, ...]) -> None:
        for name in os.listdir(self.path):
            if name.endswith(endings):
                os.unlink(f"{self.path}/{name}")

    def hurry(self) -> None:
        """Has the ranks seal all that they can, and waits until they have stopped writing."""
        os.close(os.open(f"{self.path}/{HURRY}", os.O_CREAT, 0o600))
        time.sleep(2)
        while any(name.endswith(UNFINISHED) for name in os.listdir(self.path)):
            time.sleep(0.5)

    def remove(self) -> None:
        """With it go the earlier runs of the same command that never finished, unless they are still going."""
        shutil.rmtree(self.path, ignore_errors=True)
        for path in self._earlier:
            with suppress(OSError, FiresteelError):
                if locked(path) is not None:
                    shutil.rmtree(path)


def locked(directory: str) -> int | None:
    """A descriptor that holds the directory's lock; None if a living run has it, or has just removed it."""
    try:
        frames.check_owner(directory, os.lstat(directory))
        lock = os.open(f"{directory}/lock", os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    except OSError:  # Lustre may be mounted without locks.
        pass
    return lock
