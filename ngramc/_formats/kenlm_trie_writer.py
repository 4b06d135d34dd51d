"""Write the body of a KenLM trie file. Each order is sorted by its suffix's position, then by its first word."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.packed import encode, pack_records
from .._stores.trie import NO_SLOT
from .kenlm_file import TRIE_UNIGRAM, KenlmOptions, header, pointer_bits
from .kenlm_source import Source

_TASK_RECORDS = 1 << 16  # a multiple of 8, so that each task's records end on a byte
_QUANTISER_VERSION = 2


@dataclass(frozen=True)
class _Level:
    """An order's n-grams in the file's sequence."""

    nodes: Indices
    first_words: Indices  # by KenLM's numbers
    pointers: Indices  # for the order below: where each one's extensions start here, and an end


class _Bins:
    """Quantises to the means of bins that hold equally many values (Federico and Bertoldi 2006)."""

    def __init__(self, values: Array, bits: int, are_backoffs: bool) -> None:
        self.bits = bits
        self.reserved = [-0.0, 0.0] if are_backoffs else []
        values = np.sort(values[values != 0] if are_backoffs else values)
        count = (1 << bits) - len(self.reserved)
        cuts = len(values) * np.arange(count + 1) // max(count, 1)
        filled = np.flatnonzero(np.diff(cuts))
        means = np.full(count, -np.inf, np.float32)
        means[filled] = np.add.reduceat(values, cuts[filled], dtype=np.float64) / np.diff(cuts)[filled]
        means = np.maximum.accumulate(means)  # an empty bin repeats the one before
        self.table = np.concatenate([np.array(self.reserved, np.float32), means])
        # Each bound lies between two means, and beyond a mean of -inf, which no value may get.
        self._bounds = np.full(1 << bits, -np.inf, np.float32)
        self._bounds[len(self.reserved) + 1 :] = (means[:-1].astype(np.float64) + means[1:]) / 2

    def field(self, values: Array) -> tuple[Array, int]:
        codes = encode(values, self._bounds)
        if self.reserved:
            codes = np.where(values == 0, ~np.signbit(values), codes)
        return codes, self.bits


def write(file: BinaryIO, source: Source, options: KenlmOptions, workspace: Workspace) -> list[bytes]:
    """Returns the words' spellings in the order of their numbers."""
    by_hash = np.argsort(source.hashes)
    words = np.insert(source.words[by_hash], 0, source.unk)
    levels = [_Level(words, words[:0], words[:0])]
    for depth in range(1, source.order):
        levels.append(_next_level(source, depth, words, levels[-1].nodes, workspace))
    bins = workspace.run(partial(_bins, source, options), range(1, source.order))

    unigrams = np.zeros(len(words) + 2, TRIE_UNIGRAM)
    unigrams["logprob"][:-2], unigrams["backoff"][:-2] = source.logprobs(0, words), source.backoffs(0, words)
    unigrams["first_child"][:-1] = levels[1].pointers
    vocabulary = np.zeros(len(words) + 1, np.uint64)
    vocabulary[0], vocabulary[1:-1] = len(by_hash), source.hashes[by_hash]
    offset = len(header(options, source.counts)) + file.write(vocabulary.data)
    if options.index_bits:
        offset += file.write(bytes([_QUANTISER_VERSION, *options.index_bits, 0, 0, 0, 0, 0]))
        offset += sum(file.write(each.table.data) for level in bins for each in level)
    offset += file.write(unigrams.tobytes())

    for depth in range(1, source.order):
        count, pointers, bits = source.counts[depth], None, 0
        if depth + 1 < source.order:
            pointers = levels[depth + 1].pointers
            bits = pointer_bits(count, source.counts[depth + 1], options.most_cut or 0)
            if options.most_cut is not None:
                offset += file.write(_high_bits(pointers, bits, options.most_cut, offset))
        pack = partial(_records, source, depth, levels[depth], bins[depth - 1], pointers, bits)
        for records in workspace.stream(pack, range(0, count + 1, _TASK_RECORDS)):
            offset += file.write(records.data)
        offset += file.write(bytes(8))
    return [source.spellings[index] for index in by_hash.tolist()]


def _next_level(source: Source, depth: int, words: Indices, shorter: Indices, workspace: Workspace) -> _Level:
    """`words` are the word indices in the order of KenLM's numbers; `shorter` is the order below's nodes."""
    size, starts = source.trie.size(depth), source.starts(depth)
    positions = np.full(source.trie.size(depth - 1) + 1, NO_SLOT, np.uint32)  # a hole sorts last
    positions[shorter] = np.arange(len(shorter), dtype=np.uint32)
    # Rank the slots by first word. Each word's slots are adjacent, so they all move by the same amount.
    runs = np.diff(starts)[words]
    first_words = np.repeat(np.arange(len(words), dtype=np.uint32), runs)
    slots = np.repeat((starts[words] - (np.cumsum(runs) - runs)).astype(np.uint32), runs)
    slots += np.arange(size, dtype=np.uint32)
    keys = workspace.allocate((size, 2), np.uint32)  # little-endian: the rank, then the suffix's position

    def fill(start: int) -> None:
        part = slice(start, start + _TASK_RECORDS)
        keys[part, 0] = np.arange(*part.indices(size), dtype=np.uint32)
        keys[part, 1] = positions.take(source.suffixes[depth].take(slots[part]), mode="clip")

    workspace.run(fill, range(0, size, _TASK_RECORDS), size)
    keys.view(np.uint64).ravel().sort()
    ranks, suffixes = keys[: source.counts[depth]].T

    def pointers() -> Indices:
        return np.cumsum(np.bincount(suffixes + np.uint32(1), minlength=len(shorter) + 1), dtype=np.uint32)

    jobs: list[Callable[[], Indices]] = [lambda: slots.take(ranks), lambda: first_words.take(ranks), pointers]
    return _Level(*workspace.run(lambda job: job(), jobs, size))


def _bins(source: Source, options: KenlmOptions, depth: int) -> list[_Bins]:
    """For an order's logprobs, and its backoffs if it has any; or none."""
    if options.index_bits is None:
        return []
    nodes = source.trie.nodes(depth).astype(np.intp)
    bins = [_Bins(source.logprobs(depth, nodes), options.index_bits[0], are_backoffs=False)]
    if depth + 1 < source.order:
        bins.append(_Bins(source.backoffs(depth, nodes), options.index_bits[1], are_backoffs=True))
    return bins


def _high_bits(pointers: Indices, bits: int, most_cut: int, offset: int) -> bytes:
    """The first record with each value of the pointers' high bits, in an array that is aligned within the file."""
    highs = np.searchsorted(pointers, np.arange(0, int(pointers[-1]) + 1, 1 << bits).astype(np.uint32))
    padding = -offset % 8
    return bytes([0, most_cut]) + bytes(6 + padding) + highs.astype(np.uint64).tobytes() + bytes(7 - padding)


def _records(
    source: Source, depth: int, level: _Level, bins: list[_Bins], pointers: Indices | None, bits: int, start: int
) -> Array:
    part = slice(start, start + _TASK_RECORDS)
    nodes = level.nodes[part].astype(np.intp)
    weights = [source.logprobs(depth, nodes), *([] if pointers is None else [source.backoffs(depth, nodes)])]
    fields = [(level.first_words[part], source.counts[0].bit_length())]
    if bins:
        fields += reversed([each.field(values) for each, values in zip(bins, weights, strict=True)])
    else:
        fields += zip(weights, (31, 32), strict=False)  # a logprob is stored without its sign
    if len(nodes) < _TASK_RECORDS:  # one more record ends the last one's extensions
        fields = [(np.pad(values, (0, 1)), width) for values, width in fields]
    return pack_records(fields if pointers is None else [*fields, (pointers[part], bits)])
