"""A job's input, with one split of one file for each mapper, and its part files."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from queue import Queue
from threading import Event

from firesteel.columns import Column, Stream
from firesteel.io.codecs import Bytes, output_codec
from firesteel.io.commit import DirectoryOutput, Receipt
from firesteel.io.listing import Listed, list_files
from firesteel.io.splits import USUAL_BYTES, Split
from firesteel.io.stores import Settings
from firesteel.io.text import TextSource
from firesteel.mapreduce import properties as names
from firesteel.mapreduce.lines import joined_text
from firesteel.mapreduce.properties import Properties

_BATCHES_AHEAD = 8


class SplitSource(TextSource):
    """A mapper may keep state, so the splits don't depend on the number of ranks."""

    def __init__(self, paths: Sequence[str], properties: Properties, settings: Settings) -> None:
        files = [file for path in paths for file in list_files(path, settings)]
        share = -(-sum(file.size for file in files) // properties.number(names.MAPS, 1, least=1))
        most = properties.number(names.MOST_SPLIT, USUAL_BYTES, least=1)
        self._split_bytes = max(1, properties.number(names.LEAST_SPLIT, 0), min(share, most))
        self.splits: list[Split] = []
        super().__init__(Listed(",".join(paths), files), 1, 1, use_unicode=False)

    def _cut(self, min_partitions: int, parallelism: int) -> list[list[Split]]:
        for file in self._files:
            count = max(1, -(-file.size // self._split_bytes)) if self._can_split(file) else 1
            self.splits += [Split(file, file.size * n // count, file.size * (n + 1) // count) for n in range(count)]
        return [[split] for split in self.splits]


class PairOutput(DirectoryOutput):
    def __init__(self, path: str, properties: Properties, settings: Settings) -> None:
        super().__init__(path, settings)
        self._separator = properties.separator(names.OUTPUT_SEPARATOR, may_be_empty=True)
        self._codec = output_codec(None, settings) if properties.flag(names.COMPRESS, False) else None
        self.suffix = self._codec.suffix if self._codec else ""

    def write(self, index: int, stream: Stream) -> Receipt:
        """A thread writes the file, since a job with few reducers leaves cores idle."""
        waiting: Queue[Column | None] = Queue(_BATCHES_AHEAD)
        batches, failed, write_part = iter(waiting.get, None), Event(), super().write

        def write_behind() -> Receipt:
            try:
                return write_part(index, Stream.of_batches(batches))
            except BaseException:
                failed.set()
                deque(batches, 0)
                raise

        with ThreadPoolExecutor(1) as thread:
            receipt = thread.submit(write_behind)
            try:
                for batch in takewhile(lambda _: not failed.is_set(), stream.batches()):
                    waiting.put(batch)
            finally:
                waiting.put(None)
            return receipt.result()

    def _encode(self, stream: Stream) -> Iterator[Bytes]:
        text = joined_text(stream.batches(), self._separator)
        return self._codec.format.encode(text) if self._codec else text
