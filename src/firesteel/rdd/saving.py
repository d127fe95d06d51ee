"""Actions that write files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel.plan.steps import Write
from firesteel.rdd.base import RDDBase

if TYPE_CHECKING:
    from firesteel.io.protocols import Output


class Saving(RDDBase):
    def _save(self, output: Output) -> None:
        output.begin()
        try:
            output.commit([receipt for (receipt,) in self._run(Write(output))])
        except BaseException:
            output.abort()
            raise

    def saveAsTextFile(self, path: str, compressionCodecClass: str | None = None) -> None:
        from firesteel.io.text import TextOutput

        self._save(TextOutput(path, compressionCodecClass))
