"""Each file format on one core, from and to the page cache. Rates are per second of processor time."""

import random
import shutil
import tempfile
import time
from pathlib import Path

from firesteel.columns import Stream, from_list
from firesteel.io.binary import WholeTextSource
from firesteel.io.sequence import PickleOutput, PickleSource, SequenceOutput, SequenceSource
from firesteel.io.text import TextOutput, TextSource


def rate(amount, work):
    start = time.process_time()
    work()
    return amount / (time.process_time() - start)


def save(output, batches):
    output.begin()
    output.commit([output.write(0, Stream.of_batches(batches))])


def drain(source, expected):
    assert sum(len(batch) for index in range(source.partitions) for batch in source.read(index)) == expected


class Scratch:
    def setup(self, *_):
        self.directory = Path(tempfile.mkdtemp())

    def teardown(self, *_):
        shutil.rmtree(self.directory)


class Text(Scratch):
    params = ("none", "gzip", "zstd", "snappy", "lz4", "bzip2", "xz")
    param_names = ("codec",)
    unit = "MB/s"

    def setup(self, codec):
        super().setup()
        draw = random.Random(0)
        words = [draw.randbytes(draw.randint(1, 5)).hex() for _ in range(5000)]
        lines = [" ".join(draw.choices(words, k=11)) for _ in range(20_000 if codec in ("bzip2", "xz") else 200_000)]
        self.batches = [from_list(lines)] * (10 if codec == "none" else 1)
        self.megabytes = len(self.batches) * sum(len(line) + 1 for line in lines) / 1e6
        self.output = TextOutput(self.directory / "out", None if codec == "none" else codec)

    def track_write(self, codec):
        return rate(self.megabytes, lambda: save(self.output, self.batches))

    def track_read(self, codec):
        save(self.output, self.batches)
        source = TextSource(self.directory / "out", 1, 1)
        return rate(self.megabytes, lambda: drain(source, sum(map(len, self.batches))))


class Pairs(Scratch):
    params = ("text", "sequence", "pickle")
    param_names = ("format",)
    unit = "million pairs/s"

    def setup(self, name):
        super().setup()
        self.batches = [from_list([(f"word{number}", number) for number in range(25_000)])] * 40
        output, self.source = {
            "text": (TextOutput, TextSource),
            "sequence": (SequenceOutput, SequenceSource),
            "pickle": (PickleOutput, PickleSource),
        }[name]
        self.output = output(self.directory / "out")

    def track_write(self, name):
        return rate(1, lambda: save(self.output, self.batches))

    def track_read(self, name):
        save(self.output, self.batches)
        return rate(1, lambda: drain(self.source(self.directory / "out", 1, 1), 1_000_000))


class SmallFiles(Scratch):
    """Listing and reading."""

    unit = "files/s"

    def setup(self):
        super().setup()
        for number in range(10_000):
            (self.directory / str(number)).write_text("a short line\n" * 20)

    def track_lines(self):
        return rate(10_000, lambda: drain(TextSource(self.directory, 2, 2), 200_000))

    def track_whole(self):
        return rate(10_000, lambda: drain(WholeTextSource(self.directory, 2, 2), 10_000))
