"""Build a trie from any source: group by first word, build the groups in parallel, and join them."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from .._runtime.errors import Message, Option, Remedy
from .._runtime.progress import tracked
from .._runtime.types import Array, Indices
from .._runtime.workers import PerThread
from .._runtime.workspace import Workspace
from .._stores.counts import LARGE, Counts
from .._stores.trie import NO_SLOT, NODE_LIMIT, Trie, level_shape
from .builder import Builder, copy_nodes
from .sources import RowSource, Source, scatter_by_first_word, tally_first_words

_PART_WORK = 1 << 16  # items built at once, which then stay in cache
_LARGE_PART_WORK = 1 << 18
_BRIEF_WORK = 1 << 20
_MOST_SCATTERERS = 16  # each needs a cursor for every word


@dataclass(frozen=True)
class Built:
    trie: Trie
    ngram_counts: tuple[int, ...]
    counts: tuple[Counts, ...]  # empty unless the payloads were counts


def build(
    source: Source, vocabulary_size: int, workspace: Workspace, *, counted: bool, progress: bool = False
) -> Built:
    """The trie of a source. The source's memory is released on the way."""
    parts, ngram_counts = _build_parts(source, vocabulary_size, workspace, progress)
    source.release()
    workspace.end_slab()
    trie, counts = _join(parts, workspace, counted)
    return Built(trie, ngram_counts, counts)


def _build_parts(
    source: Source, vocabulary_size: int, workspace: Workspace, progress: bool
) -> tuple[list[list[Indices]], tuple[int, ...]]:
    _group_by_first_word(source, vocabulary_size, workspace)
    work = source.work()
    sizes = {(first, stop): int(work[stop] - work[first]) for first, stop in _word_ranges(work)}
    # The commonest words go first, so that no thread is left with one at the end. Each has its own builder, whose
    # large buffers are then gone before the trie has grown. Rows are freed in order of first word, so they keep that.
    common = [] if isinstance(source, RowSource) else [words for words in sizes if sizes[words] > _LARGE_PART_WORK]
    ranges = list(dict.fromkeys([*sorted(common, key=sizes.__getitem__, reverse=True), *sizes]))
    new_builder = partial(Builder, source, workspace.allocate, workspace.stop_flag)
    builders = PerThread(new_builder)

    def build_part(words: tuple[int, int]) -> tuple[list[Indices], list[int]]:
        levels, ngram_counts = (new_builder() if words in common else builders.get()).build(*words)
        kept: list[Array] = list(levels)
        if not levels[-1][:, 2].any():  # the top order needs no more than half of a node, but for a huge count
            kept[-1] = levels[-1].view(np.uint64)[:, :1]
        return [workspace.keep(level).view(np.uint32) for level in kept], ngram_counts

    is_brief = int(work[-1]) * source.order < _BRIEF_WORK
    results = workspace.stream(build_part, ranges) if is_brief else workspace.in_background(build_part, ranges)
    built = dict(zip(ranges, tracked(results, progress, "counting", len(ranges)), strict=True))
    parts, ngram_counts = zip(*map(built.__getitem__, sizes), strict=True)
    return list(parts), tuple(np.sum(ngram_counts, axis=0).tolist())


def _group_by_first_word(source: Source, vocabulary_size: int, workspace: Workspace) -> None:
    pieces = source.first_words()
    shares = max(min(workspace.threads, _MOST_SCATTERERS, len(pieces)), 1)
    cursors = workspace.allocate((shares, vocabulary_size), np.uint32)
    cuts = [len(pieces) * share // shares for share in range(shares + 1)]
    # A share is one thread's run of pieces. It does a few in each round, so that Ctrl-C takes effect soon.
    rounds = [
        [(share, pieces[cuts[share] : cuts[share + 1]][start : start + 64]) for share in range(shares)]
        for start in range(0, -(-len(pieces) // shares), 64)
    ]

    def tally(task: tuple[int, list[tuple[Indices, int]]]) -> None:
        for rows, _ in task[1]:
            tally_first_words(rows, cursors[task[0]])

    def scatter(task: tuple[int, list[tuple[Indices, int]]]) -> None:
        for rows, first_reference in task[1]:
            scatter_by_first_word(rows, first_reference, cursors[task[0]], references)

    for tasks in rounds:
        workspace.run(tally, tasks)
    starts = np.zeros(vocabulary_size + 1, np.uint32)
    np.cumsum(cursors.sum(axis=0, dtype=np.uint32), out=starts[1:])
    next_start = starts[:-1]
    for share in cursors:
        share[:], next_start = next_start, next_start + share
    references = workspace.allocate(int(starts[-1]), np.uint32)
    for tasks in rounds:
        workspace.run(scatter, tasks)
    source.set_references(references, starts)


def _word_ranges(work: Array) -> list[tuple[int, int]]:
    words = len(work) - 1
    cuts = np.searchsorted(work, np.arange(_PART_WORK, int(work[-1]), _PART_WORK).astype(work.dtype))
    return list(pairwise(sorted({*range(0, words, _PART_WORK), *cuts.tolist(), words})))


def too_many_ngrams(depth: int) -> ValueError:
    cause = f"there are too many {depth + 1}-grams: a model holds about 4 billion an order"
    return ValueError(Message(cause, Remedy("; lower the order, or raise ", Option("prune"))))


def end_nodes(child_slots: int, is_top: bool) -> Indices:
    """The holes that follow a level's last slot."""
    shape = level_shape(0, is_top)
    return np.full(shape, [NO_SLOT, 0, 0, child_slots][: shape[1]], np.uint32)


def _join(parts: list[list[Indices]], workspace: Workspace, counted: bool) -> tuple[Trie, tuple[Counts, ...]]:
    """Copy the parts into whole levels, dropping each as it is done."""
    order = len(parts[0])
    starts = np.cumsum([[0] * (order + 1), *([*map(len, part), 0] for part in parts)], axis=0).tolist()
    sizes = starts[-1]
    arrays = []
    for depth in range(order):
        if sizes[depth] > NODE_LIMIT:
            raise too_many_ngrams(depth)
        array = workspace.allocate(level_shape(sizes[depth], depth == order - 1), np.uint32)
        array[sizes[depth] :] = end_nodes(sizes[depth + 1], depth == order - 1)
        arrays.append(array)
    trie = Trie(arrays)
    small = [workspace.allocate(size, np.uint8) for size in sizes[:order]] if counted else []

    def copy(index: int) -> list[tuple[Array, Array]]:
        large = []
        for depth, nodes in enumerate(parts[index]):
            start = starts[index][depth]
            copy_nodes(nodes, trie, depth, start, starts[index][depth + 1], small[depth] if counted else None)
            if counted:
                found = np.flatnonzero(small[depth][start : start + len(nodes)] == LARGE)
                values = nodes[found, 1:3].astype(np.uint64) @ np.array([1, 1 << 32], np.uint64)[: nodes.shape[1] - 1]
                large.append(((found + start).astype(np.uint32), values))
        parts[index].clear()
        return large

    large = zip(*workspace.run(copy, range(len(parts))), strict=True)
    counts = [
        Counts(bytes_, *map(np.concatenate, zip(*pieces, strict=True)))
        for bytes_, pieces in zip(small, large, strict=True)
    ]
    return trie, tuple(counts)
