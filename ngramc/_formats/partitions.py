"""Keep rows apart by ranges of first word.

A trie is built in order of first word, so each range's memory is freed while the trie grows.
"""

from collections.abc import Iterable

import numpy as np

from .._counting.rows import PARTITIONS, partition_rows, partition_sizes
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace

_LARGEST_BLOCK = 1 << 22  # cells


class _Partition:
    """Rows in blocks that no other partition shares."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tables: list[Indices] = []
        self._room: Indices = np.empty(0, np.uint32)  # the open table, then the rest of its block
        self._used = self._block_size = 0

    def reserve(self, rows: int, width: int) -> Indices:
        size = rows * width
        if self._used + size > len(self._room):
            self._close(width)
            # Powers of two fill whole huge pages.
            self._block_size = max(min(2 * self._block_size, _LARGEST_BLOCK), 1 << size.bit_length())
            self._room = self._workspace.allocate(self._block_size, np.uint32)
        self._used += size
        return self._room[self._used - size : self._used]

    def take_tables(self, width: int) -> list[Indices]:
        self._close(width)
        tables, self._tables = self._tables, []
        return tables

    def _close(self, width: int) -> None:
        if self._used:
            self._tables.append(self._room[: self._used].reshape(-1, width))
            self._room, self._used = self._room[self._used :], 0


class Partitions:
    """The ranges are about equally likely by the 1-grams' probabilities, so they get about as many rows."""

    def __init__(self, unigrams: Iterable[Indices], vocabulary_size: int, workspace: Workspace) -> None:
        weights = np.full(vocabulary_size, 0.1 / vocabulary_size)
        for table in unigrams:
            weights[table[:, 0]] += 10 ** table[:, 1].view(np.float32).clip(-20, -1)  # lmplz gives <s> a 0
        totals = np.cumsum(weights)
        self._numbers = np.minimum(totals / totals[-1] * PARTITIONS, PARTITIONS - 1).astype(np.uint8)
        self._partitions = [_Partition(workspace) for _ in range(PARTITIONS)]
        self._workspace = workspace

    def distribute(self, tables: Iterable[Indices], width: int) -> list[Indices]:
        """The same rows in other tables. Those with the same first word stay in order."""

        def reserve(table: Indices) -> tuple[Indices, Array, list[Indices]]:
            sizes = zip(self._partitions, partition_sizes(table, self._numbers), strict=True)
            return table, self._numbers, [partition.reserve(rows, width) for partition, rows in sizes]

        for _ in self._workspace.stream(lambda task: partition_rows(*task), map(reserve, tables)):
            pass
        return [table for partition in self._partitions for table in partition.take_tables(width)]
