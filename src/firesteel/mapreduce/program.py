"""A mapper, combiner or reducer: one process for each task. This runs on the ranks."""

from __future__ import annotations

import os
import re
import signal
import stat
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from firesteel.columns import Column
from firesteel.errors import IllegalArgumentException, NotSupportedYet, ProgramFailed
from firesteel.io.line_reader import BLOCK
from firesteel.io.splits import Split
from firesteel.mapreduce import properties as names
from firesteel.mapreduce.lines import Pairs, input_text, joined_text, printed_lines
from firesteel.mapreduce.properties import Properties
from firesteel.mapreduce.reporter import Reporter
from firesteel.operators.buckets import RUN_BYTES
from firesteel.shared.accumulators import Accumulator
from firesteel.shared.files import SparkFiles
from firesteel.shared.task import TaskContext
from firesteel.transport.conversation import Conversation
from firesteel.transport.environment import without_launcher

if TYPE_CHECKING:
    from firesteel.executor.program import Data, Setting

Role = Literal["Map", "Combine", "Reduce"]
_TITLES = {"Map": "mapper", "Combine": "combiner", "Reduce": "reducer"}
_FRAMEWORK = "Map-Reduce Framework"
# How long a process that the program left running may keep its output open in silence.
_LINGER_SECONDS = 2
_ADVICE = "It must be on the PATH or given with -file, and a script needs a #! line"
_WORD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")


class _Fault(Exception):
    """What a program did wrong, as the end of a sentence."""


def split_command(command: str) -> list[str]:
    """As Hadoop does: at spaces and at quotes, between which anything is one word. Nothing is escaped."""
    words, at = [], 0
    while word := _WORD.match(command, at):
        words.append("".join(word.groups("")))
        at = word.end()
    if command[at:].strip() or not words:
        raise IllegalArgumentException(f"The command {command!r} is empty, or has a quote that is never closed")
    if words[0] == "aggregate" or words[0].startswith("org.apache."):
        raise NotSupportedYet(f"{words[0]} is Java code in Hadoop; give a program in its place")
    return words


class Surroundings(NamedTuple):
    """What all of a job's programs share. `links` has the job's files by the names that programs know them by."""

    properties: Properties
    variables: dict[str, str]
    links: dict[str, str]
    directory: str
    splits: Sequence[Split]
    counters: Accumulator


class Program:
    def __init__(self, role: Role, command: str, job: Surroundings, feeds_sort: bool) -> None:
        self._role, self._command, self._job, self._feeds_sort = role, command, job, feeds_sort
        self._words = split_command(command)
        # Part of the job's fingerprint, so that --resume doesn't keep the work of a script that has been edited.
        self._versions = [os.stat(word).st_mtime_ns for word in self._words if os.path.isfile(word)]
        properties, side = job.properties, "map" if role == "Map" else "reduce"
        self._input_separator = properties.separator("stream.reduce.input.field.separator", may_be_empty=True)
        self._separator = properties.separator(f"stream.{side}.output.field.separator")
        self._key_fields = properties.number(f"stream.num.{side}.output.key.fields", 1, least=1)
        self._checks_status = properties.flag("stream.non.zero.exit.is.failure", True)
        self._patience = properties.number(names.TIMEOUT, 600_000) / 1000

    def __call__(self, setting: Setting) -> Callable[[int, Data], Iterator[Column]]:
        return partial(self._run, setting)

    def _run(self, setting: Setting, index: int, data: Data) -> Iterator[Column]:
        task = f"{_TITLES[self._role]} {index}"
        reporter = Reporter(task, self._job.properties.get("stream.stderr.reporter.prefix", "reporter:"))

        def counted(batches: Iterator[Column], end: str) -> Iterator[Column]:
            reporter.counters[name := (_FRAMEWORK, f"{self._role} {end} records")] += 0
            for batch in batches:
                reporter.counters[name] += batch.length
                yield batch

        inputs = counted(data.batches(), "input")
        text = input_text(inputs) if self._role == "Map" else joined_text(inputs, self._input_separator)
        block_bytes = min(RUN_BYTES if self._feeds_sort else BLOCK, setting.store.room)
        try:
            with ExitStack() as undo:
                directory, watch = self._directory(undo), partial(self._watch, setting, reporter)
                try:
                    child = Conversation(self._argv(), self._variables(index), text, directory, reporter.hear, watch)
                except OSError as error:
                    raise _Fault(f"could not be started: {error.strerror}. {_ADVICE}") from None
                undo.enter_context(child)
                blocks = printed_lines(child.read_into, block_bytes)
                yield from counted(
                    (Pairs.split(b, self._separator, self._key_fields).column() for b in blocks), "output"
                )
                self._check_status(child)
                if self._checks_status and child.left_input():
                    raise _Fault("exited before it had read all of its input")
        except _Fault as fault:
            reporter.finish()
            raise self._named(fault, task, index, reporter) from None
        reporter.finish()
        self._job.counters.add(reporter.counters)

    def _named(self, fault: _Fault, task: str, index: int, reporter: Reporter) -> ProgramFailed:
        source = "" if self._role == "Reduce" else f", on {self._job.splits[index].file}"
        said = "".join(f"\n  {line}" for line in reporter.last_lines)
        return ProgramFailed(
            f"The command {self._command!r} ({task}{source}) {fault}." + (said and f" Its standard error ended:{said}")
        )

    def _check_status(self, child: Conversation) -> None:
        if (status := child.status) and status < 0:
            raise _Fault(f"was ended by signal {-status} ({signal.strsignal(-status)})")
        if status and self._checks_status:
            raise _Fault(f"exited with code {status}")

    def _watch(self, setting: Setting, reporter: Reporter, child: Conversation) -> None:
        if setting.is_cancelled():
            from firesteel.executor.partitions import Cancelled

            raise Cancelled
        if child.status is not None:
            child.hear_errors()
            self._check_status(child)
            if child.idle_seconds > _LINGER_SECONDS:
                raise _Fault("exited, but left a process that keeps its output open")
        elif 0 < self._patience < min(child.idle_seconds, time.monotonic() - reporter.reported_at):
            raise _Fault(f"neither read, wrote nor reported for {self._patience:g} s; see {names.TIMEOUT}")

    def _directory(self, undo: ExitStack) -> str:
        """With files, each task has a directory of its own that holds links to them."""
        if not self._job.links:
            return self._job.directory
        directory = undo.enter_context(tempfile.TemporaryDirectory(prefix=".task-", dir=SparkFiles.getRootDirectory()))
        for link, name in self._job.links.items():
            os.symlink(SparkFiles.get(name), Path(directory, link))
        program = Path(directory, self._words[0])
        if os.path.normpath(self._words[0]).partition("/")[0] in self._job.links and program.is_file():
            program.chmod(program.stat().st_mode | stat.S_IXUSR)
        return directory

    def _argv(self) -> list[str]:
        """A bare name is looked for in the task's directory before the PATH."""
        first, *others = self._words
        local = Path(self._job.directory, first)
        is_here = first in self._job.links if self._job.links else local.is_file() and os.access(local, os.X_OK)
        return [os.path.join(".", first) if is_here else first, *others]

    def _variables(self, index: int) -> dict[str, str]:
        context = TaskContext.get()
        is_map = self._role != "Reduce"
        task = f"local_0001_{'m' if is_map else 'r'}_{index:06}"
        attempt = f"attempt_{task}_{context.attemptNumber() if context else 0}"
        known = {
            ("mapreduce.job.id", "mapred.job.id"): "job_local_0001",
            ("mapreduce.task.id", "mapred.tip.id"): f"task_{task}",
            ("mapreduce.task.attempt.id", "mapred.task.id"): attempt,
            ("mapreduce.task.partition", "mapred.task.partition"): str(index),
            ("mapreduce.task.ismap", "mapred.task.is.map"): str(is_map).lower(),
        }
        if is_map:
            file, start, end = self._job.splits[index]
            known["mapreduce.map.input.file", "map.input.file"] = file.url
            known["mapreduce.map.input.start", "map.input.start"] = str(start)
            known["mapreduce.map.input.length", "map.input.length"] = str(end - start)
        properties = self._job.properties | {name: value for both, value in known.items() for name in both}
        hadoop = {re.sub("[^A-Za-z0-9]", "_", name): value for name, value in properties.items()}
        return without_launcher(os.environ) | hadoop | self._job.variables
