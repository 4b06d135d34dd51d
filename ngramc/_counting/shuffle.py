"""Send rows of n-grams to the partitions of a level, and bring an answer back for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._runtime.spilling import Slices, Spool, Stored
from .._runtime.types import Array, Indices
from .rows import distinct_rows, distribute


@dataclass(frozen=True)
class Sent:
    """The rows from one task, grouped by partition. Each group keeps its order."""

    rows: Stored
    starts: Array


@dataclass(frozen=True)
class Route:
    """How the n-grams of one length are cut into ranges, and the form of their rows (see rows.pyx).

    The cuts fall between contexts, so that one partition holds all of a context's successors.
    """

    length: int
    count_cells: int
    splitters: Indices
    spool: Spool

    @property
    def partitions(self) -> int:
        return len(self.splitters) + 1

    def send(
        self, rows: Indices, counts: Array | None, chosen: Array | None = None, first: int = 0
    ) -> tuple[Sent, Indices]:
        """Send the n-grams from column `first` of the chosen rows. Also returns the place of each one's answer."""
        grouped, starts, places = distribute(rows, first, self.length, counts, self.count_cells, chosen, self.splitters)
        return Sent(self.spool.put(grouped), starts), places


def splitters_for(sample: Indices, share: int) -> Indices:
    """Cuts that leave about `share` of the sample's rows between them."""
    contexts, numbers = distinct_rows(sample, max(sample.shape[1] - 1, 1))
    sizes = np.bincount(numbers)
    ends = np.cumsum(sizes)
    cuts, start = [], 0
    while start < len(sizes):  # as many contexts as fit, and at least one
        start = max(int(np.searchsorted(ends, ends[start] - sizes[start] + share, "right")), start + 1)
        cuts.append(start)
    return contexts[cuts[:-1]]


class Shuffle:
    """What many tasks sent along one route."""

    def __init__(self, sent: Sequence[Sent], partitions: int) -> None:
        self._rows = [each.rows for each in sent]
        self._starts = np.array([each.starts for each in sent], np.int64).reshape(-1, partitions + 1)
        self._sizes = np.diff(self._starts)

    def received(self, partition: int, values: Sequence[Stored] | None = None) -> Slices:
        """A partition's rows, by sender. Or its share of `values`, which run parallel to each sender's rows."""
        return Slices(self._rows if values is None else values, self._starts[:, partition], self._sizes[:, partition])

    def answers(self, values: Sequence[Stored]) -> list[Slices]:
        """Each sender's share of `values`, which run parallel to each partition's received rows."""
        starts = np.cumsum(self._sizes, axis=0) - self._sizes
        return [Slices(values, *each) for each in zip(starts, self._sizes, strict=True)]
