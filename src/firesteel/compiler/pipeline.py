"""A stage's run of row steps: kernels wherever the steps compile, and CPython between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, count
from typing import TYPE_CHECKING, Any

from firesteel._ext import convert
from firesteel.columns import Column, Stream, Type, from_list, typed
from firesteel.columns.stream import sliced
from firesteel.compiler.policy import compile_mode, label, reason_to_interpret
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
    """Built once a stage, on a copy of the functions that nothing calls. `mode` overrides FIRESTEEL_COMPILE."""

    def __init__(self, steps: Sequence[RowStep], report: Report, mode: str | None = None) -> None:
        self.steps, self.report, self.mode = steps, report, compile_mode(mode)
        self._rows_seen = 0
        self._kernels: dict[tuple[int, int, Type], RowKernel | None] = {}
        self._given_up: set[int] = set()

    def run(self, stream: Stream, steps: Sequence[RowStep], expected_rows: int) -> Stream:
        """One task's records, lazily. `steps` is that task's own copy, for whatever runs in CPython.

        `expected_rows` guesses how many records this rank will see in the whole stage.
        """
        if reason := reason_to_interpret(self.mode, max(expected_rows, self._rows_seen)):
            for step in steps:
                self.report.functions.setdefault(label(step.function), reason)
            return self._interpreted(stream, steps)
        return self._run(stream, steps, 0, len(steps))

    def _run(self, stream: Stream, steps: Sequence[RowStep], first: int, stop: int) -> Stream:
        while first < stop:
            kernel = None
            may_compile = first not in self._given_up
            if may_compile and stream.is_rows:
                may_compile, stream = self._may_run_ahead(stream, first)
            if may_compile:
                sample, stream = _peek(stream)
                kernel = sample and self._kernel(first, stop, sample)
            if kernel:
                stream = Stream.of_batches(self._compiled(stream.batches(), steps, first, first + len(kernel.steps)))
                first += len(kernel.steps)
            else:
                stream = self._interpreted(stream, steps[first : first + 1])
                first += 1
        return stream

    def _may_run_ahead(self, stream: Stream, step: int) -> tuple[bool, Stream]:
        """Whether the rows that come to `step` from CPython can be gathered into batches unnoticed."""
        from firesteel.compiler.purity import are_entangled, footprint, is_immutable

        functions = [own.function for own in self.steps]
        is_safe = not are_entangled(functions[:step], functions[step:])
        # A generator may yield one list again and again, changing it in between.
        expanders = [own.function for own in self.steps[:step] if own.kind not in _ONE_FOR_ONE]
        if is_safe and (step == 0 or footprint(*expanders).mutates):
            head, stream = _take(stream, 1)
            is_safe = all(map(is_immutable, head))
        if not is_safe:
            self.report.functions.setdefault(
                label(functions[step]), "it shares objects with a step that runs in CPython"
            )
        return is_safe, stream

    def _interpreted(self, stream: Stream, steps: Sequence[RowStep]) -> Stream:
        counter = count(1)

        def tally() -> Iterator[Any]:
            rows = next(counter) - 1
            self.report.interpreted_rows += rows
            self._rows_seen += rows
            yield from ()

        return Stream.of_rows(interpret(steps, chain(compress(stream.rows(), counter), tally())))

    def _compiled(self, batches: Iterator[Column], steps: Sequence[RowStep], first: int, stop: int) -> Iterator[Column]:
        for batch in map(typed, chain.from_iterable(map(sliced, batches))):
            kernel = self._kernel(first, stop, batch)
            if kernel is None or len(kernel.steps) < stop - first:
                yield from self._run(Stream.of_batches([batch]), steps, first, stop).batches()
                continue
            yield from kernel.run(batch, steps[first:stop], self.report)
            worst = max(kernel.replays)
            if self.mode == "auto" and worst > max(_MAX_REPLAYS, _MAX_REPLAY_SHARE * kernel.rows):
                self._give_up(first + kernel.replays.index(worst), kernel.reason_for_replays())

    def _give_up(self, step: int, reason: str) -> None:
        self._given_up.add(step)
        self.report.functions[label(self.steps[step].function)] = reason
        self._kernels = {key: kernel for key, kernel in self._kernels.items() if not key[0] <= step < key[1]}

    def _kernel(self, first: int, stop: int, sample: Column) -> RowKernel | None:
        """A kernel for as many steps from `first` as compile."""
        key = first, min([stop, *[step for step in self._given_up if step >= first]]), sample.type
        if key not in self._kernels:
            kernel = self._kernels[key] = self._build(*key[:2], sample) if len(self._kernels) < _MAX_KERNELS else None
            if kernel:
                self._kernels[first, first + len(kernel.steps), sample.type] = kernel
        return self._kernels[key]

    def _build(self, first: int, stop: int, sample: Column) -> RowKernel | None:
        from firesteel.compiler.kernel import Refused
        from firesteel.compiler.rowkernel import RowKernel

        while stop > first:
            try:
                kernel = RowKernel(self.steps[first:stop], sample, [*self.steps[:first], *self.steps[stop:]])
            except Refused as refusal:
                stop = first + refusal.step
                self.report.functions[label(self.steps[stop].function)] = refusal.reason
            else:
                self.report.functions.update({label(step.function): "compiled" for step in kernel.steps})
                return kernel
        return None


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
