"""Turn the plain layout into the compact one, in a few passes that each hold only a part of a level."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._runtime.types import Array, Indices
from .._runtime.workers import Workers
from .._stores.packed import BLOCK_RECORDS, RECORD_LIMIT, bits_for, pack_records, record_bytes, unigrams_shape
from .._stores.trie import NO_SLOT, Trie
from .codebooks import Codebook, Tallied, Tally, tallied
from .container import Pieces

_LOGPROB_BITS = 8
_BACKOFF_BITS = 7
_PART_RECORDS = 1 << 17  # whole blocks, and so whole bytes
_PAGE = 1 << 15  # slots


class _WithoutHoles:
    """A level as if it had none."""

    def __init__(self, trie: Trie, depth: int, workers: Workers) -> None:
        self._nodes, self._words = trie.arrays[depth], trie.words(depth)

        def count(start: int) -> Array:
            is_ngram = self._words[start : start + 16 * _PAGE] != NO_SLOT
            return np.array([np.count_nonzero(is_ngram[at : at + _PAGE]) for at in range(0, len(is_ngram), _PAGE)])

        counts = workers.run(count, range(0, len(self._words), 16 * _PAGE), len(self._words))
        self._before = np.cumsum(np.concatenate([[0], *counts]))  # the n-grams before each page
        self.size = int(self._before[-1])

    def nodes(self, start: int, stop: int) -> Indices:
        """A range of the n-grams. One more node follows the last, and ends its run."""
        first, last = np.searchsorted(self._before, [start, stop], "right")
        offset, skipped = (first - 1) * _PAGE, start - self._before[first - 1]
        slots = np.append(np.flatnonzero(self._words[offset : last * _PAGE] != NO_SLOT) + offset, len(self._words))
        return self._nodes.take(slots[skipped : skipped + stop - start], axis=0)

    def ranks(self, slots: Indices) -> Indices:
        """How many n-grams precede each of some ascending slots."""
        slots, ranks = np.ascontiguousarray(slots), []
        pages = range(int(slots[0]) // _PAGE, int(slots[-1]) // _PAGE + 1)
        for page, group in zip(
            pages, np.split(slots, slots.searchsorted(np.array(pages[1:], np.uint32) * _PAGE)), strict=True
        ):
            before = np.zeros(_PAGE + 1, np.uint32)
            is_ngram = self._words[page * _PAGE : (page + 1) * _PAGE] != NO_SLOT
            np.cumsum(is_ngram, dtype=np.uint32, out=before[1 : len(is_ngram) + 1])
            ranks.append(before.take(group % _PAGE) + np.uint32(self._before[page]))
        return np.concatenate(ranks)


class LevelInPieces:
    """The fields of a `compact.Level`. The bases and escapes are known once the records have been written."""

    def __init__(self, level: _WithoutHoles, children: _WithoutHoles | None, word_bits: int, workers: Workers) -> None:
        self._level, self._children, self._word_bits, self.size = level, children, word_bits, level.size
        self._parts = range(0, level.size + 1, _PART_RECORDS)
        logprobs, backoffs, blocks_by_bits = Tally(), Tally(), np.zeros(34, np.int64)
        for part_logprobs, part_backoffs, spans in workers.stream(self._survey, self._parts):
            logprobs.add(part_logprobs)
            backoffs.add(part_backoffs)
            blocks_by_bits += np.bincount(np.frexp(spans + 1.0)[1], minlength=len(blocks_by_bits))
        self._books = Codebook.fit(logprobs, _LOGPROB_BITS), Codebook.fit(backoffs, _BACKOFF_BITS)
        self.logprobs, self.backoffs = (book.means for book in self._books)

        bits, blocks = word_bits + sum(book.bits for book in self._books), int(blocks_by_bits.sum())
        escaped = (blocks - np.cumsum(blocks_by_bits)).tolist()  # at each width of offset
        widths = range(1, min(RECORD_LIMIT - bits, 31) + 1) if children else [0]
        self.offset_bits = min(widths, key=lambda width: width * blocks + 32 * escaped[width])
        self._bits = bits + self.offset_bits
        self.records = Pieces(np.dtype(np.uint8), (record_bytes(self.size, self._bits),), self._records(workers))
        self.bases = np.zeros(blocks, np.uint32)
        self.escapes = np.zeros(max(escaped[self.offset_bits], 1) * BLOCK_RECORDS if children else 0, np.uint32)

    def _part(self, start: int) -> tuple[Indices, Array, Array, Indices]:
        """Its words, logprobs and backoffs, and its first children in blocks."""
        nodes = self._level.nodes(start, start + _PART_RECORDS)
        words, values = nodes[: self.size - start, 0].copy(), nodes[: self.size - start].view(np.float32)
        if self._children is None:
            return words, values[:, 1], values[:0, 1], np.empty((0, BLOCK_RECORDS), np.uint32)
        blocks = np.pad(self._children.ranks(nodes[:, 3]), (0, -len(nodes) % BLOCK_RECORDS), "edge")
        return words, values[:, 1], values[:, 2], blocks.reshape(-1, BLOCK_RECORDS)

    def _survey(self, start: int) -> tuple[Tallied, Tallied, Indices]:
        _, logprobs, backoffs, blocks = self._part(start)
        return tallied(logprobs), tallied(backoffs), blocks[:, -1] - blocks[:, 0]

    def _records(self, workers: Workers) -> Iterator[Array]:
        escapes, used = self.escapes.reshape(-1, BLOCK_RECORDS), 0
        for start, (records, bases, escaped, rows) in zip(
            self._parts, workers.stream(self._pack, self._parts), strict=True
        ):
            bases[escaped], escapes[used : used + len(rows)] = np.arange(used, used + len(rows)), rows
            self.bases[start // BLOCK_RECORDS :][: len(bases)], used = bases, used + len(rows)
            yield records

    def _pack(self, start: int) -> tuple[Array, Indices, Array, Indices]:
        words, logprobs, backoffs, blocks = self._part(start)
        bases, full = blocks[:, 0].copy(), (1 << self.offset_bits) - 1
        escaped = np.flatnonzero(blocks[:, -1] - bases >= full)
        offsets = blocks - bases[:, None]
        offsets[escaped] = full
        fields = [
            (words, self._word_bits),
            (self._books[0].encode(logprobs), self._books[0].bits),
            (self._books[1].encode(backoffs), self._books[1].bits),
            (offsets.ravel()[: self.size + 1 - start], self.offset_bits),
        ]
        count = max(len(values) for values, _ in fields)  # the record after the last has only an offset
        records = pack_records([(_padded(values, count), bits) for values, bits in fields if bits])
        if start == self._parts[-1]:
            records = _padded(records, record_bytes(len(words), self._bits))
        return records, bases, escaped, blocks[escaped]


def _padded(values: Array, size: int) -> Array:
    return values if len(values) == size else np.pad(values, (0, size - len(values)))


def compacted(trie: Trie, workers: Workers) -> tuple[Indices, list[LevelInPieces]]:
    """The unigrams and the other levels. The workers must last until these are written."""
    size, levels = trie.size(0), list(map(partial(_WithoutHoles, trie, workers=workers), range(1, trie.order)))
    unigrams = np.zeros(unigrams_shape(size, trie.order == 1), np.uint32)
    unigrams[:size, 0] = trie.logprobs(0).view(np.uint32)
    if levels:
        unigrams[:size, 1] = trie.backoffs(0).view(np.uint32)
        unigrams[: size + 1, 2] = levels[0].ranks(trie.first_children(0))
    pairs = zip(levels, [*levels[1:], None], strict=False)
    return unigrams, [LevelInPieces(level, children, bits_for(size), workers) for level, children in pairs]
