"""Build a trie from rows of n-grams, adding the prefixes and suffixes that they lack."""

import numpy as np

from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._stores.trie import NO_SLOT
from .building import Built, build
from .linking import find_suffixes
from .sources import PAYLOAD_CELLS, RowSource

_TASK_NODES = 1 << 17


def build_closed(
    tables: list[Indices],
    order: int,
    vocabulary_size: int,
    workspace: Workspace,
    *,
    counted: bool,
    absent: int,
) -> tuple[Built, list[Indices]]:
    """The trie of some rows (see RowSource) with every prefix and suffix, and its suffix links.

    The n-grams that had to be added have the payload `absent`. `tables` is emptied, to free it as the trie grows.
    """

    def attempt() -> tuple[Built, list[Indices], int]:
        source = RowSource(tables, order, counted, absent)
        tables.clear()
        built = build(source, vocabulary_size, workspace, counted=counted)
        return built, *find_suffixes(built.trie, workspace, is_closed=False)

    built, suffixes, missing = attempt()
    if missing:
        for depth in range(2, order):
            orphans = np.flatnonzero((suffixes[depth] == NO_SLOT) & (built.trie.words(depth) != NO_SLOT))
            rows = np.empty((len(orphans), depth + 1 + PAYLOAD_CELLS), np.uint32)
            rows[:, : depth + 1] = built.trie.rows(depth, orphans)
            rows[:, depth + 1 :] = np.array([absent], np.uint64).view(np.uint32)
            tables += [np.ascontiguousarray(rows[:, start:]) for start in range(1, depth)]
        del suffixes
        tables[:0] = _tables_of(built, workspace)  # of equal n-grams, the first stands
        del built
        built, suffixes, _ = attempt()
    return built, suffixes


def _tables_of(built: Built, workspace: Workspace) -> list[Indices]:
    """The rows from which a trie can be built again."""
    trie = built.trie

    def table_of(task: tuple[int, int]) -> Indices:
        depth, start = task
        nodes = trie.nodes(depth, start, start + _TASK_NODES)
        width = depth + 1 + PAYLOAD_CELLS
        table = workspace.allocate_pooled(len(nodes) * width, np.uint32).reshape(-1, width)
        table[:, : depth + 1] = trie.rows(depth, nodes)
        if built.counts:
            table[:, depth + 1 :] = built.counts[depth].take(nodes).view(np.uint32).reshape(-1, PAYLOAD_CELLS)
        else:  # the top level has no backoffs, and its logprob fills both cells
            table[:, depth + 1 :] = trie.arrays[depth].take(nodes, axis=0)[:, 1:3]
        return table

    tasks = [(depth, start) for depth in range(trie.order) for start in range(0, trie.size(depth), _TASK_NODES)]
    return workspace.run(table_of, tasks, sum(built.ngram_counts))
