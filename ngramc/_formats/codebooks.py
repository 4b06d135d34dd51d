"""Choose the few values that stand for all of a level's logprobs, or backoffs."""

import heapq
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._runtime.types import Array, Indices
from .._stores.packed import bits_for, encode

_KEPT_EXACT = (-np.inf, -99, 0, np.inf)
_LLOYD_ROUNDS = 8


@dataclass(frozen=True)
class Codebook:
    """Cells that cover the values, padded to a power of two. Each stands for its mean, so errors cancel."""

    lower_bounds: Array
    means: Array

    @classmethod
    def fit(cls, values: Array, bits: int) -> "Codebook":
        """Exact if there are no more distinct values than codes."""
        if not len(values):
            return cls(np.zeros(1, np.float32), np.zeros(1, np.float32))
        distinct, counts = np.unique(values, return_counts=True)
        cells = _Cells(distinct, counts)
        cuts = cells.settle(cells.split(1 << bits))
        padding = (0, (1 << bits_for(len(cuts) - 1)) - (len(cuts) - 1))
        means = cells.means(cuts).astype(np.float32)
        return cls(np.pad(distinct[cuts[:-1]], padding, "edge"), np.pad(means, padding, "edge"))

    @property
    def bits(self) -> int:
        return bits_for(len(self.means))

    def encode(self, values: Array) -> Indices:
        return encode(values, self.lower_bounds)


class _Cells:
    """Ways to cut some ascending values into cells. The cuts include both ends."""

    def __init__(self, distinct: Array, counts: Array) -> None:
        self.values = distinct.astype(np.float64)
        self.masses = self.values * counts
        self.counts_before = np.concatenate([[0], np.cumsum(counts)])
        exact = np.flatnonzero(np.isin(distinct, _KEPT_EXACT) | np.isnan(distinct))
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
