import gc
import socket
import threading
from collections import Counter
from operator import add, sub

import pytest
from launching import wait_until

from firesteel.errors import FiresteelError
from firesteel.plan.nodes import Node
from firesteel.streaming import StreamingContext

STEP = 0.01
WORDS = [list("aab"), list("bc"), [], list("a"), [], [], [], list("d")]


@pytest.fixture
def ssc(make_context, request, tmp_path):
    context = StreamingContext(make_context(getattr(request, "param", 0)), STEP)
    context.checkpoint(tmp_path / "checkpoint")
    yield context
    context.stop()


def batches(stream, count):
    context, seen = stream.context(), []

    def collect(rdd):
        seen.append(sorted(rdd.collect()))
        if len(seen) == count:
            context.stop(stopSparkContext=False)

    stream.foreachRDD(collect)
    context.start()
    assert context.awaitTerminationOrTimeout(60)
    return seen


def ones(context, words=WORDS):
    return context.queueStream(words).map(lambda word: (word, 1))


def running_total(values, total):
    return sum(values) + (total or 0)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda s: s.flatMap(lambda w: [w, w + w]).filter(lambda w: "b" in w), [["b", "bb"], ["b", "bb"], []]),
        (lambda s: s.count(), [[3], [2], [0]]),
        (lambda s: s.reduce(max), [["b"], ["c"], []]),
        (lambda s: s.union(s).countByValue(), [[("a", 4), ("b", 2)], [("b", 2), ("c", 2)], []]),
        (lambda s: s.countByValue().join(s.filter("b".__eq__).countByValue()), [[("b", (1, 1))]] * 2 + [[]]),
        (lambda s: s.transform(lambda time, rdd: rdd.distinct()), [["a", "b"], ["b", "c"], []]),
        (lambda s: s.window(3 * STEP, 2 * STEP), [list("aabbc"), list("abc"), ["a"]]),
        (lambda s: s.countByWindow(5 * STEP, STEP), [[3], [5], [5], [6], [6], [3], [1], [2], [1]]),
    ],
)
def test_transformations(ssc, build, expected):
    assert batches(build(ssc.queueStream(WORDS)), len(expected)) == expected


@pytest.mark.parametrize("ssc", [0, 3], indirect=True)
@pytest.mark.parametrize(("length", "slide"), [(2, 1), (5, 1), (11, 2)])
def test_windows_with_an_inverse(ssc, length, slide):
    counts = ones(ssc, WORDS * 2).reduceByKeyAndWindow(add, sub, length * STEP, slide * STEP, 2, lambda kv: kv[1])
    windows = [(WORDS * 2)[max(0, end - length) : end] for end in range(slide, 17, slide)]
    expected = [sorted(Counter(word for batch in window for word in batch).items()) for window in windows]
    assert batches(counts, len(expected)) == expected


def test_state_leaves_no_lineage_or_files_behind(ssc, tmp_path):
    totals = ones(ssc, [["a"]] * 60).updateStateByKey(running_total, initialRDD=[("z", 7)])
    gc.collect()
    before = sum(issubclass(type(thing), Node) for thing in gc.get_objects())
    assert batches(totals, 60)[-1] == [("a", 60), ("z", 7)]
    assert sum(issubclass(type(thing), Node) for thing in gc.get_objects()) < before
    assert len(list(tmp_path.glob("checkpoint/dstreams/rdd-*"))) <= 2


def test_a_restart_goes_on_from_the_checkpoint(make_context, tmp_path):
    def record(rdd):
        with open(tmp_path / "log", "a") as log:
            print(*[f"{word}{total}" for word, total in sorted(rdd.collect())], file=log)
        if len((tmp_path / "log").read_text().splitlines()) in (2, 4):
            StreamingContext.getActive().stop(stopSparkContext=False)

    def create():
        context = StreamingContext(make_context(0), STEP)
        ones(context).window(2 * STEP).updateStateByKey(running_total).foreachRDD(record)
        return context

    for setup in (create, None):
        context = StreamingContext.getOrCreate(tmp_path / "checkpoint", setup)
        context.start()
        assert context.awaitTerminationOrTimeout(60)
        context.stop()
    assert (tmp_path / "log").read_text() == "a2 b1\na4 b3 c1\na4 b4 c2\na5 b4 c2\n"


def test_a_socket_is_read_and_connected_to_again(make_context):
    context, lines = StreamingContext(make_context(2), STEP), []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            for text in ("é\r\n" * 500_000, "last"):
                with server.accept()[0] as client:
                    client.sendall(text.encode())

        threading.Thread(target=serve, daemon=True).start()
        context.socketTextStream(*server.getsockname()).foreachRDD(lambda rdd: lines.extend(rdd.collect()))
        context.start()
        wait_until(lambda: lines[-1:] == ["last"])
        context.stop()
    assert lines == ["é"] * 500_000 + ["last"]


def test_only_new_files_are_read_printed_and_saved(ssc, tmp_path, capsys):
    (watched := tmp_path / "in").mkdir()
    (watched / "old").write_text("old\n")
    lines = ssc.textFileStream(watched)
    lines.pprint(1)
    lines.saveAsTextFiles(tmp_path / "out", "txt")
    records = ssc.binaryRecordsStream(watched, 4)
    records.foreachRDD(lambda rdd: print(*rdd.collect()))
    ssc.start()
    (watched / ".new").write_text("one\ntwo\n")
    (watched / ".new").rename(watched / "new")
    ssc.stop(stopGraceFully=True)
    assert "".join(part.read_text() for part in sorted(tmp_path.glob("out-*.txt/part-*"))) == "one\ntwo\n"
    assert f"\n{'-' * 43}\none\n...\n\n" in (printed := capsys.readouterr().out)
    assert r"b'one\n' b'two\n'" in printed


def test_mistakes_are_reported(make_context):
    context = StreamingContext(make_context(0), STEP)
    with pytest.raises(FiresteelError, match="No output"):
        context.start()
    with pytest.raises(ValueError, match="windowDuration must be a multiple"):
        ones(context).window(1.5 * STEP)
    with pytest.raises(ZeroDivisionError):
        batches(ones(context).map(lambda _: 1 / 0), 1)
    with pytest.raises(FiresteelError, match="started or stopped"):
        ones(context)
    context = StreamingContext(context.sparkContext, STEP)
    with pytest.raises(FiresteelError, match="needs a checkpoint directory"):
        batches(ones(context).updateStateByKey(running_total), 1)
