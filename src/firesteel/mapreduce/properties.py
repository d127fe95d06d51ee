"""A job's -D properties."""

import re
from collections.abc import Iterable

from firesteel.errors import IllegalArgumentException, NotSupportedYet

MAPS, REDUCES = "mapreduce.job.maps", "mapreduce.job.reduces"
PARTITIONER, COMPARATOR = "mapreduce.job.partitioner.class", "mapreduce.job.output.key.comparator.class"
PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options"
COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options"
PARTITIONER_FIELDS = "num.key.fields.for.partition"
KEY_SEPARATOR = "mapreduce.map.output.key.field.separator"
OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator"
LEAST_SPLIT, MOST_SPLIT = (f"mapreduce.input.fileinputformat.split.{end}size" for end in ("min", "max"))
TIMEOUT = "mapreduce.task.timeout"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
_RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"

_OLD_NAMES = {
    "mapred.map.tasks": MAPS,
    "mapred.reduce.tasks": REDUCES,
    "mapred.job.name": "mapreduce.job.name",
    "mapred.partitioner.class": PARTITIONER,
    "mapred.output.key.comparator.class": COMPARATOR,
    "mapred.text.key.partitioner.options": PARTITIONER_OPTIONS,
    "mapred.text.key.comparator.options": COMPARATOR_OPTIONS,
    "map.output.key.field.separator": KEY_SEPARATOR,
    "mapred.textoutputformat.separator": OUTPUT_SEPARATOR,
    "mapred.min.split.size": LEAST_SPLIT,
    "mapred.max.split.size": MOST_SPLIT,
    "mapred.task.timeout": TIMEOUT,
    "mapred.output.compress": COMPRESS,
    "mapred.output.compression.codec": f"{COMPRESS}.codec",
    "mapred.output.compression.type": f"{COMPRESS}.type",
    "mapred.input.dir.recursive": _RECURSIVE,
}
_SUPPORTED = {
    *_OLD_NAMES.values(),
    *[f"stream.{side}.{end}.field.separator" for side in ("map", "reduce") for end in ("input", "output")],
    *[f"stream.num.{side}.output.key.fields" for side in ("map", "reduce")],
    "stream.non.zero.exit.is.failure",
    "stream.stderr.reporter.prefix",
}
# The others tune Hadoop's machinery, or are the user's own.
_CHANGES_RESULTS = re.compile(
    r"(stream|textinputformat|mapreduce\.(input|output|partition|fieldsel|totalorderpartitioner|job\.cache))\."
    r"|mapred(uce)?\.(.*\.)?(class|skip|env|failures|groupfn|cache|linerecordreader)(\.|$)"
)


class Properties(dict[str, str]):
    """By their current names. An old name is kept as well, since programs look for it in their environment."""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "Properties":
        properties = cls()
        for given, value in pairs:
            name = _OLD_NAMES.get(given, given)
            if name not in _SUPPORTED and _CHANGES_RESULTS.match(name):
                raise NotSupportedYet(f"-D {given} is not supported, and ignoring it could change the result")
            properties[given] = properties[name] = value
        return properties

    def number(self, name: str, default: int, least: int = 0) -> int:
        text = self.get(name, str(default)).strip()
        if not (text.isdecimal() and least <= int(text) < 1 << 63):
            raise IllegalArgumentException(f"{name} must be a whole number of at least {least}, not {text!r}")
        return int(text)

    def flag(self, name: str, default: bool) -> bool:
        if (text := self.get(name, str(default)).strip().lower()) not in ("true", "false"):
            raise IllegalArgumentException(f"{name} must be true or false, not {self[name]!r}")
        return text == "true"

    def separator(self, name: str, may_be_empty: bool = False) -> bytes:
        if not (text := self.get(name, "\t")) and not may_be_empty:
            raise IllegalArgumentException(f"{name} must not be empty")
        return text.encode(errors="surrogateescape")

    def java_class(self, name: str, *known: str) -> str:
        """Which of `known` it names, in whatever package; the first by default."""
        if (short := self.get(name, known[0]).strip().rpartition(".")[2]) not in known:
            raise NotSupportedYet(f"{name} can be {' or '.join(known)}, but not {self[name]}")
        return short
