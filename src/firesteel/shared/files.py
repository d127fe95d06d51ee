"""Files that `SparkContext.addFile` has given to the job."""

from __future__ import annotations

import os

from firesteel.errors import FiresteelError


class SparkFiles:
    # Set by the context on the driver and by the executor on a rank.
    root: str | None = None

    def __init__(self) -> None:
        raise NotImplementedError("SparkFiles has only class methods")

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.abspath(os.path.join(cls.getRootDirectory(), filename))

    @classmethod
    def getRootDirectory(cls) -> str:
        if cls.root is None:
            raise FiresteelError("SparkFiles needs a running SparkContext")
        return cls.root
