"""Passes over a whole trie that follow each n-gram to its suffix."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from .._core.building.sources import PAYLOAD_CELLS, RowSource
from .._core.building.suffixes import link_suffixes
from .._core.estimating.backoffs import fit_backoffs
from .._core.stores.trie import NO_SLOT, Trie
from .._types import Words
from .._workspace import Workspace
from .building import Built, build

Result = TypeVar("Result")

_TASK_CHILDREN = 1 << 17
_TASK_NODES = 1 << 17


def over_parents(
    trie: Trie, depth: int, workspace: Workspace, function: Callable[..., Result], *arguments: object
) -> list[Result]:
    """Call `function(trie, depth, start, stop, *arguments)` on ranges of the parents of a level."""
    spans = trie.spans(depth - 1, _TASK_CHILDREN)
    return workspace.run(lambda span: function(trie, depth, *span, *arguments), spans)


def find_suffixes(trie: Trie, workspace: Workspace, *, is_closed: bool) -> tuple[list[Words], int]:
    """By depth, each node's suffix in the level above; and how many n-grams have none."""
    suffixes, missing = [np.empty(0, np.uint32)], 0
    for depth in range(1, trie.order):
        suffixes.append(workspace.allocate(trie.size(depth), np.uint32))
        missing += sum(over_parents(trie, depth, workspace, link_suffixes, *suffixes[-2:], is_closed))
    return suffixes, missing


def suffixes_of(trie: Trie, workspace: Workspace) -> list[Words]:
    suffixes, missing = find_suffixes(trie, workspace, is_closed=True)
    if missing:
        raise ValueError("the model is damaged: some n-grams have no suffix; save or copy the file again")
    return suffixes


def build_closed(
    tables: list[Words],
    order: int,
    vocabulary_size: int,
    workspace: Workspace,
    *,
    counted: bool,
    absent: int,
) -> tuple[Built, list[Words]]:
    """The trie of some rows (see RowSource) with every prefix and suffix, and its suffix links.

    The n-grams that had to be added have the payload `absent`. `tables` is emptied, to free it as the trie grows.
    """

    def attempt() -> tuple[Built, list[Words], int]:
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
        tables += _tables_of(built, workspace)  # these come last, so they stand
        del built
        built, suffixes, _ = attempt()
    return built, suffixes


def _tables_of(built: Built, workspace: Workspace) -> list[Words]:
    """The rows from which a trie can be built again."""
    trie = built.trie

    def table_of(task: tuple[int, int]) -> Words:
        depth, start = task
        nodes = trie.nodes(depth, start, start + _TASK_NODES)
        width = depth + 1 + PAYLOAD_CELLS
        table = workspace.carve(len(nodes) * width, np.uint32).reshape(-1, width)
        table[:, : depth + 1] = trie.rows(depth, nodes)
        if built.counts:
            table[:, depth + 1 :] = built.counts[depth].take(nodes).view(np.uint32).reshape(-1, PAYLOAD_CELLS)
        else:  # the top level has no backoffs, and its logprob fills both cells
            table[:, depth + 1 :] = trie.arrays[depth].take(nodes, axis=0)[:, 1:3]
        return table

    tasks = [(depth, start) for depth in range(trie.order) for start in range(0, trie.size(depth), _TASK_NODES)]
    return workspace.run(table_of, tasks, sum(built.ngram_counts))


def normalise(trie: Trie, suffixes: Sequence[Words], workspace: Workspace, *, reserved: bool = False) -> None:
    """Set every backoff so that its context sums to 1. <s> must have no probability to speak of."""
    excess = np.array([np.nansum(10.0 ** trie.logprobs(0).astype(np.float64)) - 1], np.float32)
    for depth in range(1, trie.order):
        shorter, excess = excess, workspace.allocate(trie.size(depth - 1), np.float32)
        links = suffixes[depth], suffixes[depth - 1]
        over_parents(trie, depth, workspace, fit_backoffs, *links, shorter, excess, reserved)
