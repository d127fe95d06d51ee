"""Where `RDD.checkpoint` saves."""

from __future__ import annotations

import os

from firesteel.errors import FiresteelError
from firesteel.rdd.context_base import ContextBase


class CheckpointDirectory(ContextBase):
    _checkpoint_directory: str | None = None

    def setCheckpointDir(self, dirName: str | os.PathLike[str]) -> None:
        """Every node must see it. Checkpoints go in a new private directory inside, and stay there, as in Spark."""
        from uuid import uuid4

        if "://" in (path := os.fspath(dirName).removeprefix("file://").removeprefix("file:")):
            raise FiresteelError(f"The checkpoint directory must be on a mounted file system, but is {path}")
        directory = os.path.join(os.path.abspath(path), str(uuid4()))
        if journal := self._scheduler.recovery.journal:
            directory = journal.choose(os.path.abspath(path), directory)
        os.makedirs(directory, 0o700, exist_ok=True)
        self._checkpoint_directory = f"file:{directory}"

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_directory
