"""What may be too large to count in memory: text that lies on disk, or models with counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from .._runtime.spilling import Spool, Stored
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.trie import NO_SLOT
from .building import build
from .rows import longest_ngrams
from .sources import STREAM_PADDING, Source, TextSource, TrieSource, renumber

# Gives tables of n-grams, each of one length, and their counts: None if all are 1.
Piece = Callable[[], list[tuple[Indices, Array | None]]]


@dataclass(frozen=True)
class RowInput(ABC):
    contents: Contents  # the model's order, vocabulary and settings, with no n-grams yet
    frequencies: Array  # of its words

    @property
    @abstractmethod
    def rows(self) -> int:
        """About how many rows the largest level gets."""

    @abstractmethod
    def pieces(self, rows: int, numbering: Indices, spool: Spool) -> list[Piece]:
        """Pieces of about so many rows, whose words go through `numbering`."""

    def counted(self, workspace: Workspace, progress: bool) -> Contents:
        """The counts as one trie in memory."""
        built = build(
            self._source(workspace), self.contents.vocabulary.size, workspace, counted=True, progress=progress
        )
        return replace(self.contents, store=built.trie, ngram_counts=built.ngram_counts, counts=built.counts)

    @abstractmethod
    def _source(self, workspace: Workspace) -> Source: ...


@dataclass(frozen=True)
class TextInput(RowInput):
    """Gives only the longest n-gram that each token ends. Shorter ones are counted as suffixes."""

    streams: Sequence[tuple[Stored, Callable[[], Indices]]]  # each with its mapping into the vocabulary

    @property
    def rows(self) -> int:
        return sum(len(stream) for stream, _ in self.streams)

    def pieces(self, rows: int, numbering: Indices, spool: Spool) -> list[Piece]:
        order = self.contents.store.order
        pieces: list[Piece] = []
        for stream, mapping in self.streams:
            numbers = spool.put(numbering[mapping()])
            for start, stop in _even_ranges(len(stream), rows):
                skipped = min(start, order - 1)
                pieces.append(partial(_text_rows, stream[start - skipped : stop], skipped, numbers, order))
        return pieces

    def _source(self, workspace: Workspace) -> Source:
        words, start = workspace.allocate(self.rows + STREAM_PADDING, np.uint32), 0
        for stream, mapping in self.streams:
            room, start = words[start : start + len(stream)], start + len(stream)
            stream.read_into(room.view(np.uint8).data, 0)
            renumber(room, 1, mapping(), room)
        words[start:] = NO_SLOT
        return TextSource(words, self.contents.store.order)


def _text_rows(stored: Stored, skipped: int, numbers: Stored, order: int) -> list[tuple[Indices, Array | None]]:
    stream = stored.read()
    renumber(stream, 1, numbers.read(), stream)
    return [(rows, None) for rows in longest_ngrams(stream, skipped, order)]


@dataclass(frozen=True)
class ModelInput(RowInput):
    """Gives every n-gram of some models, with its count. Only the threads of this process can read them."""

    parts: Sequence[tuple[Contents, Indices]]  # each with its mapping into the vocabulary

    @property
    def rows(self) -> int:
        return 2 * sum(max(part.ngram_counts) for part, _ in self.parts)  # its own, and the suffixes of the next

    def pieces(self, rows: int, numbering: Indices, spool: Spool) -> list[Piece]:
        pieces: list[Piece] = []
        for part, mapping in self.parts:
            numbers, trie = numbering[mapping], part.trie()
            for depth in range(trie.order):
                pieces += [
                    partial(_model_rows, part, numbers, depth, *at) for at in _even_ranges(trie.size(depth), rows)
                ]
        return pieces

    def _source(self, workspace: Workspace) -> Source:
        parts, mappings = zip(*self.parts, strict=True)
        return TrieSource([part.trie() for part in parts], mappings, [part.require_counts("merge") for part in parts])


def _model_rows(
    part: Contents, numbers: Indices, depth: int, start: int, stop: int
) -> list[tuple[Indices, Array | None]]:
    nodes = part.nodes(depth, start, stop)
    rows = part.trie().rows(depth, nodes)
    renumber(rows, depth + 1, numbers, rows)
    return [(rows, part.require_counts("merge")[depth].take(nodes))]


def _even_ranges(size: int, longest: int) -> list[tuple[int, int]]:
    return list(pairwise(np.linspace(0, size, -(-size // longest) + 1, dtype=np.int64).tolist()))
