"""Choose the few values that stand for all of a level's logprobs, or backoffs."""

import heapq
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._runtime.types import Array, Indices
from .._stores.packed import bits_for, encode

_KEPT_EXACT = (-np.inf, -99, 0, np.inf)
_LLOYD_ROUNDS = 8
_MOST_CODES = 256
_DROPPED_BITS = 11  # of a float's 23. What is left is far finer than any cell, and few enough values to count.


def _rounded_bits(values: Array) -> Indices:
    bits: Indices = (values + np.float32(0)).view(np.uint32)  # adding makes -0 into 0
    return (bits + np.uint32(1 << _DROPPED_BITS - 1)) >> np.uint32(_DROPPED_BITS)


def _floats(rounded_bits: Array) -> Array:
    return (rounded_bits.astype(np.uint32) << np.uint32(_DROPPED_BITS)).view(np.float32)


class Tallied(NamedTuple):
    """Some values, grouped by what they round to."""

    rounded_bits: Indices
    counts: Array
    sums: Array
    distinct: Array  # all of them, or more than a codebook holds


def tallied(values: Array) -> Tallied:
    values = np.sort(values)
    bits = _rounded_bits(values)
    starts = np.flatnonzero(np.append(True, bits[1:] != bits[:-1])[: len(bits)])
    distinct = np.unique(values) if len(starts) <= _MOST_CODES else values[starts]
    sums = np.add.reduceat(values.astype(np.float64), starts)
    return Tallied(bits[starts], np.diff(starts, append=len(bits)), sums, distinct[: _MOST_CODES + 1])


class Tally:
    """The total of any number of `Tallied`, in constant memory."""

    def __init__(self) -> None:
        self.counts, self.sums = np.zeros((2, 1 << 32 - _DROPPED_BITS))
        self.distinct = np.empty(0, np.float32)

    def add(self, part: Tallied) -> None:
        self.counts[part.rounded_bits] += part.counts
        self.sums[part.rounded_bits] += part.sums
        self.distinct = np.union1d(self.distinct, part.distinct)[: _MOST_CODES + 1]


@dataclass(frozen=True)
class Codebook:
    """Cells that cover the values, padded to a power of two. Each stands for its mean, so errors cancel."""

    lower_bounds: Array
    means: Array
    is_exact: bool

    @classmethod
    def fit(cls, tally: Tally, bits: int) -> "Codebook":
        """Exact if there are no more distinct values than codes."""
        is_exact = len(tally.distinct) <= 1 << bits
        if is_exact:
            lower_bounds = means = tally.distinct if len(tally.distinct) else np.zeros(1, np.float32)
        else:
            seen = np.flatnonzero(tally.counts)
            seen = seen[np.argsort(_floats(seen))]
            cells = _Cells(_floats(seen), tally.counts[seen], tally.sums[seen])
            cuts = cells.settle(cells.split(1 << bits))
            lower_bounds, means = _floats(seen[cuts[:-1]]), cells.means(cuts).astype(np.float32)
        padding = (0, (1 << bits_for(len(means))) - len(means))
        return cls(np.pad(lower_bounds, padding, "edge"), np.pad(means, padding, "edge"), is_exact)

    @property
    def bits(self) -> int:
        return bits_for(len(self.means))

    def encode(self, values: Array) -> Indices:
        return encode(values if self.is_exact else _floats(_rounded_bits(values)), self.lower_bounds)


class _Cells:
    """Ways to cut some ascending values into cells. The cuts include both ends."""

    def __init__(self, distinct: Array, counts: Array, sums: Array) -> None:
        self.values = distinct.astype(np.float64)
        self.counts_before = np.concatenate([[0], np.cumsum(counts)])
        exact = np.flatnonzero(np.isin(distinct, _KEPT_EXACT) | np.isnan(distinct))
        self.masses = sums.copy()
        self.masses[exact] = self.values[exact] * counts[exact]
        self.fixed_cuts = np.unique([0, *exact, *(exact + 1), len(distinct)])

    def means(self, cuts: Array) -> Array:
        means: Array = np.add.reduceat(self.masses, cuts[:-1]) / np.diff(self.counts_before[cuts])
        return means

    def split(self, most: int) -> Array:
        """Halve the worst cell until there are enough. Outliers so get cells of their own, and no more."""
        cells = [self._ranked(start, stop) for start, stop in pairwise(self.fixed_cuts.tolist())]
        heapq.heapify(cells)
        while len(cells) < most and cells[0][0] < 0:
            _, start, stop = heapq.heappop(cells)
            middle = int(self.values.searchsorted((self.values[start] + self.values[stop - 1]) / 2, "right"))
            heapq.heappush(cells, self._ranked(start, middle))
            heapq.heappush(cells, self._ranked(middle, stop))
        return np.array([*sorted(start for _, start, _ in cells), len(self.values)])

    def _ranked(self, start: int, stop: int) -> tuple[float, int, int]:
        width = self.values[stop - 1] - self.values[start] if stop - start > 1 else 0
        # Less than the count, because the rare values tend to belong to the n-grams that are used most.
        weight = (self.counts_before[stop] - self.counts_before[start]) ** 0.5
        return -weight * width**2, start, stop

    def settle(self, cuts: Array) -> Array:
        """Move each cut to midway between its neighbours' means: Lloyd, "Least Squares Quantization in PCM"."""
        for _ in range(_LLOYD_ROUNDS):
            means = self.means(cuts)
            free = np.flatnonzero(~np.isin(cuts, self.fixed_cuts))
            cuts = np.union1d(self.fixed_cuts, self.values.searchsorted((means[free - 1] + means[free]) / 2))
        return cuts
