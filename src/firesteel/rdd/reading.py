"""RDDs of files. Each format is imported on first use, to keep start-up short."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from firesteel.plan.nodes import Scan
from firesteel.rdd.context_base import ContextBase
from firesteel.rdd.rdd import RDD

if TYPE_CHECKING:
    from firesteel.io.listing import Location
    from firesteel.io.protocols import Source

HADOOP_PREFIX = "spark.hadoop."


class Reading(ContextBase):
    def _hadoop_settings(self, overrides: Mapping[str, str] | None = None) -> dict[str, str]:
        pairs = self._conf.getAll()
        configured = {key.removeprefix(HADOOP_PREFIX): value for key, value in pairs if key.startswith(HADOOP_PREFIX)}
        return configured | {key: str(value) for key, value in (overrides or {}).items()}

    @property
    def _is_strict(self) -> bool:
        return (self._conf.get("firesteel.input.strict") or "").lower() != "false"

    def _encoding(self, asked: str | None) -> str:
        return asked or self._conf.get("firesteel.input.encoding") or "utf-8"

    def _cuts(self, min_partitions: int | None) -> tuple[int, int]:
        """The fewest partitions, and the parallelism that a large input should suit."""
        return min_partitions or self.defaultMinPartitions, self.defaultParallelism

    def _scan(self, source: Source) -> RDD:
        return self._rdd(Scan(source)).setName(source.describe())

    def textFile(
        self, name: Location, minPartitions: int | None = None, use_unicode: bool = True, *, encoding: str | None = None
    ) -> RDD:
        """The lines of text files. Unlike in Spark, bytes that don't fit the encoding are an error."""
        from firesteel.io.text import DELIMITER, TextSource

        cuts, settings, encoding = self._cuts(minPartitions), self._hadoop_settings(), self._encoding(encoding)
        if settings.get(DELIMITER):
            from firesteel.io.hadoop import DelimitedSource

            return self._scan(DelimitedSource(name, *cuts, settings, self._is_strict, use_unicode, encoding))
        return self._scan(TextSource(name, *cuts, use_unicode, self._is_strict, encoding, settings))

    def wholeTextFiles(
        self, path: Location, minPartitions: int | None = None, use_unicode: bool = True, *, encoding: str | None = None
    ) -> RDD:
        """A (URL, text) pair for each file."""
        from firesteel.io.binary import WholeTextSource

        cuts, settings, encoding = self._cuts(minPartitions), self._hadoop_settings(), self._encoding(encoding)
        return self._scan(WholeTextSource(path, *cuts, use_unicode, self._is_strict, encoding, settings))

    def binaryFiles(self, path: Location, minPartitions: int | None = None) -> RDD:
        """A (URL, bytes) pair for each file."""
        from firesteel.io.binary import BinaryFileSource

        return self._scan(BinaryFileSource(path, *self._cuts(minPartitions), self._hadoop_settings()))

    def binaryRecords(self, path: Location, recordLength: int) -> RDD:
        """Files cut into `bytes` of one length."""
        from firesteel.io.binary import FixedRecordSource

        return self._scan(FixedRecordSource(path, recordLength, self.defaultParallelism, self._hadoop_settings()))

    def pickleFile(self, name: Location, minPartitions: int | None = None) -> RDD:
        """The objects that `saveAsPickleFile` saved, here or in PySpark."""
        from firesteel.io.sequence import PickleSource

        return self._scan(PickleSource(name, *self._cuts(minPartitions), self._hadoop_settings()))

    def sequenceFile(
        self,
        path: Location,
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        minSplits: int | None = None,
        batchSize: int = 0,
    ) -> RDD:
        """The pairs of SequenceFiles, whose headers decide the classes."""
        from firesteel.io.hadoop import refuse_converters
        from firesteel.io.sequence import SequenceSource

        refuse_converters(keyConverter, valueConverter)
        return self._scan(SequenceSource(path, *self._cuts(minSplits), self._hadoop_settings(), self._is_strict))

    def hadoopFile(
        self,
        path: Location | None,
        inputFormatClass: str,
        keyClass: str,
        valueClass: str,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: Mapping[str, str] | None = None,
        batchSize: int = 0,
    ) -> RDD:
        """Pairs from one of Hadoop's standard text and sequence formats, of either API, which decides the classes."""
        from firesteel.io.hadoop import refuse_converters, source_for

        refuse_converters(keyConverter, valueConverter)
        settings = self._hadoop_settings(conf)
        return self._scan(source_for(inputFormatClass, path, self.defaultParallelism, settings, self._is_strict))

    def hadoopRDD(
        self,
        inputFormatClass: str,
        keyClass: str,
        valueClass: str,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        conf: Mapping[str, str] | None = None,
        batchSize: int = 0,
    ) -> RDD:
        """As `hadoopFile`, with the path in `conf`."""
        return self.hadoopFile(None, inputFormatClass, keyClass, valueClass, keyConverter, valueConverter, conf)

    newAPIHadoopFile = hadoopFile
    newAPIHadoopRDD = hadoopRDD
