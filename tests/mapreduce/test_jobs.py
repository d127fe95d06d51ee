"""Jobs against a model of Hadoop streaming, in this process and on three ranks."""

import gzip
import random
from decimal import Decimal
from functools import cache, reduce

import pytest

from firesteel.errors import FiresteelError, ProgramFailed
from firesteel.mapreduce.job import Job
from firesteel.mapreduce.program import split_command
from firesteel.mapreduce.properties import Properties

REDUCES = "mapreduce.job.reduces"
BY_FIELDS = {"mapred.output.key.comparator.class": "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"}


@pytest.fixture
def run(make_context, tmp_path):
    """Gives each part file's bytes."""

    def run(text, mapper="cat", reducer="cat", settings=(), combiner=None, ranks=0, memory=None):
        (tmp_path / "in").write_bytes(text)
        output = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        properties = Properties.of((name, str(value)) for name, value in dict(settings).items())
        run.sc = make_context(ranks, memory)
        run.counters = Job([str(tmp_path / "in")], str(output), mapper, combiner, reducer, properties, {}).run(run.sc)
        assert (output / "_SUCCESS").exists()
        return [part.read_bytes() for part in sorted(output.glob("part-*"))]

    return run


@cache
def java_hash(text, seed):
    return reduce(lambda value, byte: (31 * value + (byte ^ 128) - 128) & 0x7FFFFFFF, text, seed)


@pytest.mark.parametrize(("ranks", "memory"), [(0, None), (0, 200_000), (3, 400_000)])
@pytest.mark.parametrize("reducers", [1, 5])
def test_each_reducer_gets_its_keys_in_order_of_bytes(run, ranks, memory, reducers):
    draw = random.Random(reducers)
    pairs = [(bytes(draw.choices(b"ab \0\1\xff", k=draw.randrange(6))), b"%d\tx" % n) for n in range(30_000)]
    pairs += [(b"long" * 100_000, b"v"), (b"k", b"long" * 200_000)]
    text = b"".join(key + b"\t" + value + b"\n" for key, value in pairs)
    parts = run(text, settings={REDUCES: reducers, "mapred.map.tasks": 4}, ranks=ranks, memory=memory)
    pairs.sort(key=lambda pair: pair[0])
    for number, part in enumerate(parts):
        assert part == b"".join(b"%s\t%s\n" % pair for pair in pairs if java_hash(pair[0], 1) % reducers == number)
    assert len(parts) == reducers
    assert any(stage.spilled_bytes for stage in run.sc.metrics()) == bool(memory)


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        (b"", {REDUCES: 2}, [b"", b""]),
        (b"b\r\n\na\t1\rc", {}, [b"\t\na\t1\nb\t\nc\t\n"]),
        (b"b\t1\na\t2\n", {REDUCES: 0}, [b"b\t1\na\t2\n"]),
        (b"a\t1\n", {"mapred.textoutputformat.separator": ", "}, [b"a, 1\n"]),
        (b"a\t1\n", {"stream.reduce.input.field.separator": "="}, [b"a=1\t\n"]),
        (
            b"b::1::x\na:::2::y::z\na::1\n",
            {"stream.map.output.field.separator": "::", "stream.num.map.output.key.fields": 2},
            [b"a::1\t\na:::2\ty::z\nb::1\tx\n"],
        ),
    ],
)
def test_lines_and_separators(run, text, settings, expected):
    assert run(text, settings=settings) == expected


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ("-k2,2n", lambda f: Decimal(f[1])),
        ("-k2,2nr -k1,1", lambda f: (-Decimal(f[1]), f[0])),
        ("-n -k2", lambda f: Decimal(f[1])),
        ("-k1,1r -k3", lambda f: ([-ord(c) for c in f[0]] + [1], f[2])),
        ("-k3.2,3.3", lambda f: f[2][1:3]),
        ("-r", lambda f: [-ord(c) for c in ":".join(f)] + [1]),
        ("-k7,7", lambda f: 0),
    ],
)
def test_key_field_comparator(run, options, order):
    draw = random.Random(options)
    numbers = ["0", "-0", "007", "7.0", "7.01", "-7.1", "-7", ".5", "-.05", "10", "100", str(2**70), str(2**70 + 1)]
    words = ["", "a", "a\0", "ab", "abc", "b", "bab"]
    rows = [(draw.choice(words), draw.choice(numbers), draw.choice(words)) for _ in range(500)]
    settings = {"map.output.key.field.separator": ":", "mapred.text.key.comparator.options": options} | BY_FIELDS
    (part,) = run("".join(":".join(row) + "\n" for row in rows).encode(), reducer=None, settings=settings)
    assert part.decode() == "".join(":".join(row) + "\t\n" for row in sorted(rows, key=order))


@pytest.mark.parametrize(
    "option", [("mapred.text.key.partitioner.options", "-k1,2"), ("num.key.fields.for.partition", 2)]
)
def test_key_field_partitioner(run, option):
    keys = [b"%d.%d.%d" % (n % 5, n % 7, n) for n in range(200)]
    settings = {
        REDUCES: 4,
        "mapred.partitioner.class": "KeyFieldBasedPartitioner",
        "map.output.key.field.separator": ".",
    }
    parts = run(b"\n".join(keys), settings=settings | dict([option]))
    assert [part.split() for part in parts] == [
        sorted(key for key in keys if java_hash(key[:3], 0) % 4 == number) for number in range(4)
    ]


def test_combiner_and_counters(run):
    total = """awk '$1 != k && NR > 1 {print k "\t" s; s = 0} {k = $1; s += $2} END {print k "\t" s}'"""
    mapper = """awk '{print $0 "\t" 1; print "reporter:counter:mine,seen,2" > "/dev/stderr"}'"""
    assert run(b"a\nb\n" * 300, mapper, total, {"mapred.map.tasks": 3}, total) == [b"a\t300\nb\t300\n"]
    assert run.counters["mine", "seen"] == 1200
    assert run.counters["Map-Reduce Framework", "Reduce input records"] == 6


def test_compressed_output(run):
    (part,) = run(b"a\t1\n", settings={"mapred.output.compress": "true", "mapred.output.compression.codec": "gzip"})
    assert gzip.decompress(part) == b"a\t1\n"


@pytest.mark.parametrize(
    ("mapper", "reducer", "message"),
    [
        ("sh -c 'echo oops >&2; exit 3'", "cat", r"(?s)mapper 0, on .*/in\) exited with code 3.*oops"),
        ("cat", "sh -c 'kill -9 $$'", r"reducer 0\) was ended by signal 9"),
        ("head -1", "cat", "before it had read all of its input"),
        ("cat", "true", "before it had read all of its input"),
        ("no-such-program", "cat", "could not be started: No such file"),
        ("sleep 100", "cat", "neither read, wrote nor reported for 1 s"),
        ("sh -c 'sleep 100 & exit 1'", "cat", "exited with code 1"),
    ],
)
def test_a_failed_program_fails_the_job(run, tmp_path, mapper, reducer, message):
    with pytest.raises(ProgramFailed, match=message):
        run(b"a line\n" * 20_000, mapper, reducer, {"mapreduce.task.timeout": 1000 if mapper == "sleep 100" else 0})
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    "settings",
    [
        {"stream.map.output": "typedbytes"},
        {"mapreduce.job.output.group.comparator.class": "Mine"},
        {"mapreduce.job.partitioner.class": "TotalOrderPartitioner"},
        {"mapreduce.partition.keycomparator.options": "-k1,1f"} | BY_FIELDS,
        {"mapreduce.partition.keycomparator.options": "-k0"} | BY_FIELDS,
        {"stream.map.output.field.separator": ""},
        {REDUCES: -1},
    ],
)
def test_a_bad_property_is_named(run, settings):
    with pytest.raises(FiresteelError, match=next(iter(settings))):
        run(b"a\n", settings=settings)


def test_commands_are_split_as_in_hadoop():
    assert split_command(r"""awk  -F'\t' "a 'b'" $HOME;x""") == ["awk", "-F", r"\t", "a 'b'", "$HOME;x"]
    with pytest.raises(FiresteelError, match="never closed"):
        split_command("awk 'a")
