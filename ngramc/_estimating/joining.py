"""Put estimated partitions end to end, as the arrays of a trie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from .._counting.building import end_nodes, too_many_ngrams
from .._counting.partitioned import Layout, Level
from .._formats.container import Pieces
from .._formats.native import ModelInPieces
from .._runtime.executors import Executor
from .._runtime.progress import tracked
from .._runtime.spilling import Slices, Stored
from .._runtime.types import Array, Indices
from .._stores.contents import Contents
from .._stores.trie import NO_SLOT, NODE_LIMIT, level_shape


@dataclass(frozen=True)
class Estimates:
    """A partition's results."""

    logprobs: Stored  # of its kept n-grams
    backoffs: Stored  # of its contexts, which are in the level below
    empty_backoff: float  # of a context with no successors


def check_size(levels: Sequence[Level]) -> None:
    for depth, level in enumerate(levels):
        if sum(len(each.layout.words) for each in level.partitions) > NODE_LIMIT:
            raise too_many_ngrams(depth)


def joined(
    contents: Contents, levels: Sequence[Level], estimates: Sequence[Sequence[Estimates]], executor: Executor
) -> ModelInPieces:
    nodes, counts = [], []
    for depth, level in enumerate(levels):
        layouts = [each.layout for each in level.partitions]
        starts = list(accumulate((len(each.words) for each in layouts), initial=0))
        pieces = _level_nodes(depth, level, *estimates[depth : depth + 2], executor=executor)
        nodes.append(Pieces(np.dtype(np.uint32), level_shape(starts[-1], depth == len(levels) - 1), pieces))
        if stored := [each.counts for each in layouts if each.counts]:
            small, large_nodes, large_values = zip(*stored, strict=True)
            counts.append([_concatenated(small), _concatenated(large_nodes, starts), _concatenated(large_values)])
    return ModelInPieces(contents, nodes, counts)


def _concatenated(arrays: Sequence[Stored], added: Sequence[int] = ()) -> Pieces:
    def pieces() -> Iterator[Array]:
        for index, array in enumerate(arrays):
            yield array.read() + np.uint32(added[index]) if added else array.read()

    return Pieces(arrays[0].dtype, (sum(map(len, arrays)),), pieces())


def _level_nodes(
    depth: int, level: Level, own: Sequence[Estimates], longer: Sequence[Estimates] = (), *, executor: Executor
) -> Iterator[Indices]:
    layouts = [each.layout for each in level.partitions]
    first_children = list(accumulate((each.child_slots for each in layouts), initial=0))
    backoffs, empty_backoff = [each.backoffs for each in longer], longer[0].empty_backoff if longer else 0.0

    def assemble(index: int) -> Indices:
        received = level.contexts.received(index, backoffs)
        return _nodes(layouts[index], own[index].logprobs, received, empty_backoff, first_children[index])

    pieces = executor.workspace.stream(assemble, range(len(layouts)), executor.workspace.threads)
    yield from tracked(pieces, executor.progress, f"writing {depth + 1}-grams", len(layouts))
    yield end_nodes(first_children[-1], not longer)


def _nodes(layout: Layout, logprobs: Stored, backoffs: Slices, empty_backoff: float, first_child: int) -> Indices:
    words = layout.words.read()
    nodes = np.zeros((len(words), level_shape(0, layout.runs is None)[1]), np.uint32)
    values = nodes.view(np.float32)
    nodes[:, 0] = words
    values[:, 1][words != NO_SLOT] = logprobs.read()
    if layout.runs is not None and len(words):
        runs = layout.runs.read()
        if empty_backoff:  # pruning in memory leaves 0 in holes and in unknown ids, and the bytes should agree
            is_unused = (words == NO_SLOT) | (values[:, 1] == -np.inf)
            values[:, 2] = np.where(is_unused & (layout.counts is None), 0, empty_backoff)
        values[:, 2][runs != 0] = backoffs.read_into(np.empty(len(backoffs), np.float32))
        runs[0] += np.uint32(first_child)
        nodes[0, 3] = first_child
        np.cumsum(runs[:-1], out=nodes[1:, 3])
    return nodes
