"""Random samples. Each partition has its own stream of draws, one for each record, however it is cut into batches."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Self

from firesteel.plan.steps import MapBatches, Top
from firesteel.rdd.actions import Actions

if TYPE_CHECKING:
    from numpy.random import Generator

    from firesteel.columns import Column
    from firesteel.columns.column import Array
    from firesteel.rdd.reshaping import Batches

_LARGEST_SAMPLE = 1 << 48


class Sampling(Actions):
    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> Self:
        _check_fraction(fraction)
        return self._then(MapBatches(partial(_sample, withReplacement, fraction, _fixed(seed))), keeps_keys=True)

    def sampleByKey(self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None) -> Self:
        for fraction in fractions.values():
            _check_fraction(fraction)
        step = MapBatches(partial(_sample_by_key, withReplacement, fractions, _fixed(seed)))
        return self._then(step, keeps_keys=True)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[Self]:
        if not all(weight >= 0 for weight in weights) or not sum(weights) > 0:
            raise ValueError(f"The weights must not be negative or all zero, but are {weights}")
        sums, seed = list(accumulate(weights, initial=0)), _fixed(seed)
        return [
            self._then(MapBatches(partial(_split, low / sums[-1], high / sums[-1], seed)), keeps_keys=True)
            for low, high in pairwise(sums)
        ]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[Any]:
        if num < 0:
            raise ValueError(f"The size of a sample must not be negative, but is {num}")
        if num > _LARGEST_SAMPLE:
            raise ValueError(f"Sample size cannot be greater than {_LARGEST_SAMPLE:,}")
        if num == 0:
            return []
        seed = _fixed(seed)
        tickets = self._run_in_any_partitions(MapBatches(partial(_draw_tickets, num, seed)), Top(num, False))
        shuffled = [record for _, record in sorted(tickets, key=operator.itemgetter(0))[:num]]
        if not withReplacement or not shuffled:
            return shuffled
        import random

        # Draw positions; each that is new takes the next record of the shuffled sample, and each repeat the same one.
        total = len(shuffled) if len(shuffled) < num else max(num, self.count())
        places: dict[int, int] = {}
        return [shuffled[places.setdefault(at, len(places))] for at in random.Random(seed).choices(range(total), k=num)]


def _check_fraction(fraction: float) -> None:
    if not fraction >= 0:
        raise ValueError(f"A fraction must not be negative, but is {fraction}")


def _fixed(seed: int | None) -> int:
    """Fixed now, so that every action, and every retry of a task, picks the same records."""
    if seed is not None:
        return operator.index(seed) % (1 << 64)
    import random

    return random.getrandbits(64)


def _draws(seed: int, index: int) -> Generator:
    from numpy.random import SFC64, Generator, SeedSequence

    return Generator(SFC64(SeedSequence(seed, spawn_key=[index])))


def _picked(batch: Column, with_replacement: bool, fraction: float | Array, draws: Generator) -> Batches:
    import numpy as np

    from firesteel.columns import BATCH_ROWS

    if with_replacement:
        rows = np.repeat(np.arange(batch.length), draws.poisson(fraction, batch.length))
    else:
        rows = np.flatnonzero(draws.random(batch.length) < fraction)
    return (batch.take(rows[first : first + BATCH_ROWS]) for first in range(0, len(rows), BATCH_ROWS))


def _sample(with_replacement: bool, fraction: float, seed: int, index: int, batches: Batches) -> Batches:
    draws = _draws(seed, index)
    for batch in batches:
        yield from _picked(batch, with_replacement, fraction, draws)


def _sample_by_key(
    with_replacement: bool, fractions: Mapping[Any, float], seed: int, index: int, batches: Batches
) -> Batches:
    import numpy as np

    from firesteel.operators.keys import KeyTable, paired, unpair

    draws = _draws(seed, index)
    for batch in batches:
        (keys, values), table = unpair(batch), KeyTable()
        ids = table.add(keys)
        by_id = np.array([fractions[key] for key in table.keys().to_list()], float)
        yield from _picked(paired(keys, values), with_replacement, by_id[ids], draws)


def _split(low: float, high: float, seed: int, index: int, batches: Batches) -> Batches:
    draws = _draws(seed, index)
    for batch in batches:
        drawn = draws.random(batch.length)
        yield batch.take(((drawn >= low) & (drawn < high)).nonzero()[0])


def _draw_tickets(winners: int, seed: int, index: int, batches: Batches) -> Batches:
    """Records paired with random numbers, but for those whose numbers can't be among the least `winners`."""
    import numpy as np

    from firesteel.columns import FLOAT, NumberColumn
    from firesteel.operators.keys import paired

    draws, limit = _draws(seed, index), 1.0
    for batch in batches:
        tickets = draws.random(batch.length)
        rows = np.flatnonzero(tickets <= limit)
        if len(rows) > winners:
            limit = np.partition(tickets[rows], winners)[winners]
            rows = rows[tickets[rows] <= limit]
        yield paired(NumberColumn(FLOAT, tickets[rows]), batch.take(rows))
