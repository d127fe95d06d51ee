"""`firesteel mapreduce`: Hadoop streaming's command line."""

import os
import sys
from collections import defaultdict

from firesteel.cli import UsageError, submit
from firesteel.cli.options import Options
from firesteel.mapreduce.properties import PARTITIONER, REDUCES, Properties

_USAGE = """firesteel mapreduce [OPTIONS] -input PATH -output DIRECTORY -mapper COMMAND [-reducer COMMAND]

  -input PATH             files, directories or patterns; may be repeated
  -output DIRECTORY       for the part files; it must not exist
  -mapper COMMAND         is given lines, and prints a key, a tab and a value on each of its own
  -combiner COMMAND       reduces each mapper's output before it is exchanged
  -reducer COMMAND        is given the lines in order of key; NONE saves the mappers' output
  -numReduceTasks N       the number of reducers and of part files (default: 1)
  -partitioner CLASS      KeyFieldBasedPartitioner, to partition by some of a key's fields
  -file FILE              or -files A,B#NAME, -archives A,B#NAME: put these in each task's directory
  -cmdenv NAME=VALUE      set an environment variable for the commands
  -D NAME=VALUE           set a Hadoop property

For example:

  firesteel mapreduce -input books -output counts -files map.py,sum.py -mapper map.py -reducer sum.py"""
_SINGLE = ("-output", "-mapper", "-combiner", "-reducer", "-numReduceTasks", "-partitioner")
_FORMATS = {"-inputformat": "TextInputFormat", "-outputformat": "TextOutputFormat", "-io": "text"}
_REPEATED = ("-input", "-file", "-files", "-archives", "-cacheFile", "-cacheArchive", "-cmdenv", "-D", "-jobconf")
_UNSUPPORTED = ("-inputreader", "-lazyOutput", "-libjars", "-conf", "-fs", "-jt", "-mapdebug", "-reducedebug")


def main(arguments: list[str]) -> int:
    own, others = _separated(arguments)
    options = Options(others)
    if options.answer_question(_USAGE):
        return 0
    if options.program:
        raise UsageError(f"{options.program[0]!r} belongs to no option; put quotes around a command with arguments")
    _check(own)
    single = {name: own[name][0] for name in _SINGLE if own[name]}
    settings = [_assignment(text) for text in own["-D"]]
    named = {"-numReduceTasks": REDUCES, "-partitioner": PARTITIONER}
    settings += [(name, single[flag]) for flag, name in named.items() if flag in single]
    if (reducer := single.get("-reducer")) == "NONE":
        settings.append((REDUCES, "0"))
    properties, variables = Properties.of(settings), dict(map(_assignment, own["-cmdenv"]))
    files = [*own["-file"], *own["-cacheFile"], *_items(*own["-files"], options.conf.pop("spark.files", ""))]
    archives = [*own["-cacheArchive"], *_items(*own["-archives"], options.conf.pop("spark.archives", ""))]
    options.conf.setdefault("spark.app.name", properties.get("mapreduce.job.name", "streamjob"))
    submit.prepare(options, sys.path[0])
    # --resume knows a run by its arguments, which must not include those of submit.
    sys.argv = ["/mapreduce", os.getcwd(), *own["-input"], single["-output"]]

    from firesteel.mapreduce.job import Job
    from firesteel.rdd.context import SparkContext

    if reducer == "org.apache.hadoop.mapred.lib.IdentityReducer":
        reducer = None
    commands = single["-mapper"], single.get("-combiner"), reducer
    job = Job(own["-input"], single["-output"], *commands, properties, variables, files, archives)
    with SparkContext() as sc:
        try:
            counters = job.run(sc)
        except BaseException as error:
            sys.last_value = error  # It tells the journal that the job has failed.
            if isinstance(error, KeyboardInterrupt):
                return 130
            raise
    _show(counters)
    return 0


def _separated(arguments: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Hadoop's options, and those that this command shares with submit."""
    own: dict[str, list[str]] = defaultdict(list)
    others, pending = [], arguments[::-1]
    while pending:
        word = pending.pop()
        if word in _UNSUPPORTED:
            raise UsageError(f"{word} is not supported")
        if word.startswith("-D") and word != "-D":
            own["-D"].append(word[2:])
        elif word not in (*_SINGLE, *_REPEATED, *_FORMATS):
            others.append({"-help": "--help", "-info": "--help", "-verbose": "--verbose"}.get(word, word))
        elif not pending:
            raise UsageError(f"{word} needs a value")
        else:
            own["-D" if word == "-jobconf" else word].append(pending.pop())
            # A shell's wildcard gives these several values.
            while word in ("-input", "-file") and pending and not pending[-1].startswith("-"):
                own[word].append(pending.pop())
    return own, others


def _check(own: dict[str, list[str]]) -> None:
    if missing := [name for name in ("-input", "-output", "-mapper") if not own[name]]:
        raise UsageError(f"{' and '.join(missing)} must be given; see --help")
    for name in _SINGLE:
        if len(own[name]) > 1:
            raise UsageError(f"{name} can be given only once")
    for name, known in _FORMATS.items():
        for value in own[name]:
            if value.rpartition(".")[2] != known:
                raise UsageError(f"{name} {value} is not supported; only {known} is")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise UsageError(f"-D and -cmdenv take NAME=VALUE, not {text!r}")
    return name, value


def _items(*lists: str) -> list[str]:
    return [item for text in lists for item in text.split(",") if item]


def _show(counters: dict[tuple[str, str], int]) -> None:
    lines, last_group = [f"Counters: {len(counters)}"], None
    for (group, name), value in sorted(counters.items()):
        lines += [f"\t{group}"] * (group != last_group) + [f"\t\t{name}={value}"]
        last_group = group
    print(*lines, sep="\n", file=sys.stderr)
