"""Turn the plain layout into the compact one, and back. See docs/file-format.md."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._counting.building import build
from .._counting.sources import TrieSource
from .._runtime.types import Array, Indices
from .._runtime.workers import Workers
from .._runtime.workspace import Workspace, zeros
from .._stores.packed import BLOCK_RECORDS, RECORD_LIMIT, Packed, bits_for, pack_records, record_bytes, unigrams_shape
from .._stores.trie import NO_SLOT, Trie, level_shape
from .codebooks import Codebook

_LOGPROB_BITS = 8
_BACKOFF_BITS = 7
_PART_RECORDS = 1 << 18  # a multiple of 8, so that a part is whole bytes


@dataclass(frozen=True)
class Level:
    """The n-grams of one order above 1. The top order has no bases or escapes, and the one backoff 0."""

    size: int
    offset_bits: int
    records: Array
    logprobs: Array
    backoffs: Array
    bases: Indices
    escapes: Indices


class Compact(Packed):
    _trie: Trie | None = None

    def as_trie(self) -> Trie:
        if self._trie is None:
            self.check()
            self._trie = _unpacked(self)
        return self._trie


def packed(trie: Trie) -> Compact:
    with Workers() as workers:
        slots = sum(map(trie.size, range(trie.order)))
        levels = workers.run(partial(_level, trie, workers.stop_flag), range(trie.order - 1, 0, -1), slots)
    return Compact(_unigrams(trie), levels[::-1], trie.fallback, trie.fallback_value, is_checked=True)


def _unigrams(trie: Trie) -> Indices:
    size = trie.size(0)
    unigrams = np.zeros(unigrams_shape(size, trie.order == 1), np.uint32)
    unigrams[:size, 0] = trie.logprobs(0).view(np.uint32)
    if trie.order > 1:
        unigrams[:size, 1] = trie.backoffs(0).view(np.uint32)
        unigrams[: size + 1, 2] = _first_children(trie, 0)
    return unigrams


def _first_children(trie: Trie, depth: int) -> Indices:
    """Where each n-gram's run starts once the holes are gone, and where the last ends."""
    ngrams_before = zeros(trie.size(depth + 1) + 1, np.uint32)
    np.cumsum(trie.words(depth + 1) != NO_SLOT, dtype=np.uint32, out=ngrams_before[1:])
    starts: Indices = ngrams_before[trie.first_children(depth)[np.append(trie.words(depth) != NO_SLOT, True)]]
    return starts


def _level(trie: Trie, stop_flag: bytearray, depth: int) -> Level:
    is_ngram, is_top = trie.words(depth) != NO_SLOT, depth == trie.order - 1
    words, logprobs = trie.words(depth)[is_ngram], trie.logprobs(depth)[is_ngram]
    backoffs = logprobs[:0] if is_top else trie.backoffs(depth)[is_ngram]
    logprob_book, backoff_book = Codebook.fit(logprobs, _LOGPROB_BITS), Codebook.fit(backoffs, _BACKOFF_BITS)
    word_bits = bits_for(trie.size(0))
    bits = word_bits + logprob_book.bits + backoff_book.bits
    offset_bits, offsets, bases, escapes = (
        (0, words[:0], words[:0], words[:0])
        if is_top
        else _child_pointers(_first_children(trie, depth), RECORD_LIMIT - bits)
    )
    bits += offset_bits
    records = zeros(record_bytes(len(words), bits), np.uint8)
    for start in range(0, len(words) + 1, _PART_RECORDS):
        if stop_flag[0]:
            raise InterruptedError
        part = slice(start, start + _PART_RECORDS)
        fields = [
            (words[part], word_bits),
            (logprob_book.encode(logprobs[part]), logprob_book.bits),
            (backoff_book.encode(backoffs[part]), backoff_book.bits),
            (offsets[part], offset_bits),
        ]
        pack_records(fields, records[start * bits // 8 :])
    return Level(len(words), offset_bits, records, logprob_book.means, backoff_book.means, bases, escapes)


def _child_pointers(starts: Indices, most_bits: int) -> tuple[int, Indices, Indices, Indices]:
    """The width of offset that takes the least room, and the offsets, bases and escapes for it."""
    blocks = np.pad(starts, (0, -len(starts) % BLOCK_RECORDS), "edge").reshape(-1, BLOCK_RECORDS)
    bases = blocks[:, 0].copy()
    spans = blocks[:, -1] - bases
    bits = min(range(1, min(most_bits, 31) + 1), key=lambda bits: bits + 32 * np.mean(spans >= (1 << bits) - 1))
    escaped = np.flatnonzero(spans >= (1 << bits) - 1)
    escapes = blocks[escaped] if len(escaped) else np.zeros(BLOCK_RECORDS, np.uint32)
    blocks -= bases[:, None]
    blocks[escaped], bases[escaped] = (1 << bits) - 1, np.arange(len(escaped))
    return bits, blocks.ravel()[: len(starts)], bases, escapes.ravel()


def _unpacked(store: Packed) -> Trie:
    sizes = [*map(store.size, range(store.order)), 0]
    with Workspace() as workspace:
        arrays = [zeros(level_shape(sizes[depth], depth == store.order - 1), np.uint32) for depth in range(store.order)]
        for depth, array in enumerate(arrays[:-1]):
            array[sizes[depth], 3] = sizes[depth + 1]
        # Without holes a trie can be walked but not searched. The builder puts them back.
        dense = Trie(arrays)
        workspace.run(partial(store.unpack, dense), range(store.order), sum(sizes))
        source = TrieSource([dense], [np.arange(sizes[0])])
        del dense, arrays
        built = build(source, sizes[0], workspace, counted=False)
    return Trie(built.trie.arrays, store.fallback, store.fallback_value)
