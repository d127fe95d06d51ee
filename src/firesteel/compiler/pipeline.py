"""A stage's run of row steps: kernels wherever the steps compile, and CPython between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, count
from time import thread_time
from typing import TYPE_CHECKING, Any

from firesteel._ext import convert
from firesteel.columns import Column, Seq, Stream, Type, from_list, typed
from firesteel.columns.stream import sliced
from firesteel.compiler import partitions, policy
from firesteel.compiler.policy import label
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep, interpret

if TYPE_CHECKING:
    from firesteel.compiler.rowkernel import RowKernel

_SAMPLE_ROWS = 256
_MAX_KERNELS = 24
_ONE_FOR_ONE = ("map", "filter", "mapValues", "keyBy")
# A step is given back to CPython once it has sent this many rows there, and this share of all its rows.
_MAX_REPLAYS, _MAX_REPLAY_SHARE = 4096, 0.5


class Pipeline:
    """Built once a stage, on a copy of the functions that nothing calls.

    `mode` overrides FIRESTEEL_COMPILE. `others` are the stage's other functions, which may change what these capture.
    `room` is the size of the largest partition that may be held whole; temporaries may take a few times that.
    If the output `is_counted` and no more, kernels don't make its records.
    """

    def __init__(
        self,
        steps: Sequence[RowStep],
        report: Report,
        mode: str | None = None,
        others: Sequence[Any] = (),
        room: int = 1 << 27,
        is_counted: bool = False,
    ) -> None:
        self._others, self._room, self._is_counted = others, room, is_counted
        self.steps, self.report, self.mode = steps, report, policy.compile_mode(mode)
        self._is_large = self.mode == "always" or any(policy.loops_long(step.function) for step in steps)
        self._spent = policy.stopwatch([step.function for step in steps])
        self._kernels: dict[tuple[int, int, Type], RowKernel | None] = {}
        self._lots: dict[tuple[int, Type], partitions.Lots | None] = {}  # None for a function that keeps state
        self._given_up: set[int] = set()

    def run(self, stream: Stream, steps: Sequence[RowStep], expected_rows: int) -> Stream:
        """One task's records, lazily. `steps` is that task's own copy, for whatever runs in CPython.

        `expected_rows` guesses how many records this rank will see in the whole stage.
        """
        reason = policy.reason_to_interpret(self.mode, expected_rows, self._spent)
        if self.mode != "off" and (self._is_large or reason is None):
            return self._run(stream, steps, 0, len(steps))
        for step in steps:
            self.report.functions.setdefault(label(step.function), str(reason))
        return self._interpreted(stream, steps) if self.mode == "off" else self._run_small(stream, steps)

    def _run_small(self, stream: Stream, steps: Sequence[RowStep]) -> Stream:
        """Starts in CPython, and compiles after all if the records turn out to be large or slow."""
        if not stream.is_rows:
            head, stream = _take(stream, 1)
            if head and head[0].nbytes > policy.MAX_BYTES:
                self._is_large = True
                return self._run(stream, steps, 0, len(steps))
        (records, rest), can_switch = _resumable(stream), all(step.kind != "mapPartitions" for step in steps)

        def while_quick() -> Iterator[Any]:
            began, check_at = thread_time() - self._spent.seconds, 1
            for taken, record in enumerate(records, 1):
                yield record
                if taken == check_at:
                    self._spent.seconds, check_at = thread_time() - began, taken + 1 + taken // 4
                    if can_switch and self._spent.seconds > policy.MAX_SECONDS:
                        return
            self._spent.seconds = thread_time() - began

        def parts() -> Iterator[Stream]:
            yield self._interpreted(Stream.of_rows(while_quick()), steps)
            if can_switch and self._spent.seconds > policy.MAX_SECONDS:
                yield self._run(rest(), steps, 0, len(steps))

        return _Parts(parts())

    def _run(self, stream: Stream, steps: Sequence[RowStep], first: int, stop: int) -> Stream:
        while first < stop:
            kernel, stream = self._plan(stream, first, stop)
            end = first + (len(kernel.steps) if kernel else 1)
            if kernel:
                stream = Stream.of_batches(self._compiled(stream.batches(), _on_lists(steps), first, end))
            else:
                stream = self._interpreted(stream, steps[first:end])
            first = end
        return stream

    def _plan(self, stream: Stream, first: int, stop: int) -> tuple[RowKernel | None, Stream]:
        """The kernel for the first records, if step `first` has one, and the records in the form that it takes."""
        may_compile = first not in self._given_up
        if may_compile and stream.is_rows:
            may_compile, stream = self._may_run_ahead(stream, first)
        if not may_compile:
            return None, stream
        sample, stream = _peek(stream)
        if sample is None or self.steps[first].kind != "mapPartitions":
            return self._kernel(first, stop, sample) if sample else None, stream
        return self._plan_partition(stream, first, stop, sample)

    def _plan_partition(self, stream: Stream, first: int, stop: int, sample: Column) -> tuple[RowKernel | None, Stream]:
        from firesteel.compiler.rowwise import is_rowwise

        type = sample.type
        if (kernel := self._kernel(first, stop, partitions.cut(sample, 1))) is None:
            return None, stream
        if (first, type) not in self._lots:
            self._lots[first, type] = partitions.Lots() if is_rowwise(self.steps[first].function, type) else None
        if lots := self._lots[first, type]:
            return kernel, lots.of(stream)
        fits, stream = partitions.as_one_list(stream, self._room)
        if not fits:
            self._note(first, "it keeps state over a partition that is too large to hold")
        return kernel if fits else None, stream

    def _may_run_ahead(self, stream: Stream, step: int) -> tuple[bool, Stream]:
        """Whether the rows that come to `step` from CPython can be gathered into batches unnoticed."""
        from firesteel.compiler.purity import Footprint, are_entangled
        from firesteel.compiler.purity.objects import is_immutable

        functions = [own.function for own in self.steps]
        is_safe = not are_entangled([*self._others, *functions[:step]], functions[step:])
        # A generator may yield one list again and again, changing it in between.
        expanders = [own.function for own in self.steps[:step] if own.kind not in _ONE_FOR_ONE]
        if is_safe and (step == 0 or Footprint(*expanders).mutates):
            head, stream = _take(stream, 1)
            is_safe = all(map(is_immutable, head))
        if not is_safe:
            self.report.functions.setdefault(label(functions[step]), "it shares objects with code that runs in CPython")
        return is_safe, stream

    def _interpreted(self, stream: Stream, steps: Sequence[RowStep]) -> Stream:
        counter = count(1)

        def tally() -> Iterator[Any]:
            self.report.interpreted_rows += next(counter) - 1
            yield from ()

        return Stream.of_rows(interpret(steps, chain(compress(stream.rows(), counter), tally())))

    def _compiled(self, batches: Iterator[Column], steps: Sequence[RowStep], first: int, stop: int) -> Iterator[Column]:
        kernel, last_type = None, None
        for batch in map(typed, chain.from_iterable(map(sliced, batches))):
            if batch.type != last_type or self._given_up:
                kernel, last_type = self._kernel(first, stop, batch), batch.type
            end = first + (len(kernel.steps) if kernel else 1)
            if kernel and end == stop:
                yield from kernel.run(batch, steps[first:end], self.report)
            elif kernel:
                output = kernel.run(batch, steps[first:end], self.report)
                yield from self._run(Stream.of_batches(output), steps, end, stop).batches()
            else:
                rows = self._interpreted(Stream.of_batches([batch]), steps[first:end])
                yield from self._run(rows, steps, end, stop).batches()
            if kernel and (wider := kernel.respecialised()) is not kernel:
                self._kernels = {key: wider if own is kernel else own for key, own in self._kernels.items()}
                kernel = wider
            if kernel and self.mode == "auto":
                self._review(kernel, first, batch.type)

    def _review(self, kernel: RowKernel, first: int, type: Type) -> None:
        """Acts on too many replays."""
        lots, worst = self._lots.get((first, type.item)) if isinstance(type, Seq) else None, max(kernel.replays)
        if lots and lots.shrink(worst, kernel.rows):
            kernel.count_afresh()
        elif worst > max(_MAX_REPLAYS, _MAX_REPLAY_SHARE * kernel.rows):
            self._give_up(first + kernel.replays.index(worst), kernel.reason_for_replays())

    def _note(self, step: int, outcome: str) -> None:
        self.report.functions[label(self.steps[step].function)] = outcome

    def _give_up(self, step: int, reason: str) -> None:
        self._given_up.add(step)
        self._note(step, reason)
        self._kernels = {key: kernel for key, kernel in self._kernels.items() if not key[0] <= step < key[1]}

    def _kernel(self, first: int, stop: int, sample: Column) -> RowKernel | None:
        """A kernel for as many steps from `first` as compile. A function of a partition can only begin one."""
        ends = [step for step in range(first + 1, stop) if self.steps[step].kind == "mapPartitions"]
        key = first, min([stop, *ends, *[step for step in self._given_up if step >= first]]), sample.type
        if key not in self._kernels:
            kernel = self._kernels[key] = (
                self._build(first, key[1], sample) if len(self._kernels) < _MAX_KERNELS else None
            )
            if kernel:
                self._kernels[first, first + len(kernel.steps), sample.type] = kernel
        return self._kernels[key]

    def _build(self, first: int, stop: int, sample: Column) -> RowKernel | None:
        from firesteel.compiler.kernel import Refused
        from firesteel.compiler.rowkernel import RowKernel

        steps, functions = _on_lists(self.steps), [step.function for step in self.steps]
        while stop > first:
            neighbours = [*functions[:first], *functions[stop:], *self._others]
            is_counted = self._is_counted and stop == len(steps)
            try:
                kernel = RowKernel(steps[first:stop], sample, neighbours, 4 * self._room, is_counted)
            except Refused as refusal:
                stop = first + refusal.step
                self._note(stop, refusal.reason)
            else:
                for step in range(first, stop):
                    self._note(step, "compiled")
                return kernel
        return None


def _on_lists(steps: Sequence[RowStep]) -> list[RowStep]:
    return [RowStep("flatMap", partitions.OnList(s.function)) if s.kind == "mapPartitions" else s for s in steps]


class _Parts(Stream):
    """Streams one after another, each converted only if it must be."""

    def __init__(self, parts: Iterator[Stream]) -> None:
        self._parts, self.is_rows = parts, True

    def batches(self) -> Iterator[Column]:
        return chain.from_iterable(part.batches() for part in self._parts)

    def rows(self) -> Iterator[Any]:
        return chain.from_iterable(part.rows() for part in self._parts)


def _resumable(stream: Stream) -> tuple[Iterator[Any], Callable[[], Stream]]:
    """The records one by one, and a function that gives those not yet taken, with whole batches left as they are."""
    if stream.is_rows:
        records = stream.rows()
        return records, lambda: Stream.of_rows(records)
    batches, begun = stream.batches(), iter(list[Any]())

    def opened(batch: Column) -> Iterator[Any]:
        nonlocal begun
        begun = Stream.of_batches([batch]).rows()
        return begun

    return chain.from_iterable(map(opened, batches)), lambda: Stream.of_batches(
        chain(Stream.of_rows(begun).batches(), batches)
    )


def _take(stream: Stream, count: int, prepare: Callable[[Any], Any] = lambda item: item) -> tuple[list[Any], Stream]:
    """The first rows or batches, and the whole stream. An error in it waits for its turn."""
    source = stream.rows() if stream.is_rows else stream.batches()
    head, error = convert.fill(source, count)
    head = list(map(prepare, head))

    def failure() -> Iterator[Any]:
        yield from ()
        raise error

    # A list iterator lets go of its list when it ends.
    return head, Stream(chain(iter(head), source if error is None else failure()), stream.is_rows)


def _peek(stream: Stream) -> tuple[Column | None, Stream]:
    """Some first records as a typed column, and the whole stream."""
    if stream.is_rows:
        head, stream = _take(stream, _SAMPLE_ROWS)
        return from_list(head) if head else None, stream
    head, stream = _take(stream, 1, typed)
    return head[0] if head else None, stream
