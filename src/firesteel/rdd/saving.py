"""Actions that write files. The directory appears whole or not at all, and must not exist."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from firesteel.rdd.base import RDDBase

if TYPE_CHECKING:
    from firesteel.io.listing import Location
    from firesteel.io.protocols import Output


class Saving(RDDBase):
    def _save(self, output: Output) -> None:
        self.ctx._scheduler.save(self._lineage, output)

    def saveAsTextFile(self, path: Location, compressionCodecClass: str | None = None) -> None:
        """A line for each record. A codec may also have a short name, such as "gzip" or "zstd"."""
        from firesteel.io.text import TextOutput

        self._save(TextOutput(path, compressionCodecClass, self.ctx._hadoop_settings()))

    def saveAsPickleFile(self, path: Location, batchSize: int = 10) -> None:
        """Any objects, for `pickleFile`. Batches are sized by bytes, whatever `batchSize` is."""
        from firesteel.io.sequence import PickleOutput

        self._save(PickleOutput(path, self.ctx._hadoop_settings()))

    def saveAsSequenceFile(self, path: Location, compressionCodecClass: str | None = None) -> None:
        """Pairs of numbers, strings, bytes, dicts or None. Unlike in Spark, an int is always a LongWritable."""
        from firesteel.io.sequence import SequenceOutput

        self._save(SequenceOutput(path, compressionCodecClass, self.ctx._hadoop_settings()))

    def saveAsHadoopFile(
        self,
        path: Location | None,
        outputFormatClass: str | None,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: Mapping[str, str] | None = None,
        compressionCodecClass: str | None = None,
    ) -> None:
        """Pairs in Hadoop's standard text or sequence format, of either API."""
        from firesteel.io.hadoop import output_for, refuse_converters

        refuse_converters(keyConverter, valueConverter)
        settings = self.ctx._hadoop_settings(conf)
        self._save(output_for(outputFormatClass, path, settings, compressionCodecClass, keyClass, valueClass))

    def saveAsHadoopDataset(
        self, conf: Mapping[str, str], keyConverter: str | None = None, valueConverter: str | None = None
    ) -> None:
        """As `saveAsHadoopFile`, with the path, the format and the classes in `conf`."""
        self.saveAsHadoopFile(None, None, None, None, keyConverter, valueConverter, conf)

    saveAsNewAPIHadoopFile = saveAsHadoopFile
    saveAsNewAPIHadoopDataset = saveAsHadoopDataset
