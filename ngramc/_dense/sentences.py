"""Encoded sentences as plain arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .._runtime.types import LEAD, Array, Corpus, Indices
from .._stores.trie import NO_SLOT
from .._text.block import Block, TextRules
from .._text.corpus import EmptyCorpusError, corpus_blocks
from .._text.encoder import AS_CORPUS, Encoder
from .._text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Sentences:
    words: Indices  # those to be predicted, end to end: </s> is among them, and <s> is not
    offsets: Array  # sentence i has offsets[i]:offsets[i + 1]
    opens: Array  # whether each sentence follows <s>

    @classmethod
    def from_stream(cls, stream: Indices) -> "Sentences":
        leads = np.flatnonzero(stream >= LEAD)
        offsets = np.append(leads, len(stream)) - np.arange(len(leads) + 1)
        return cls(np.delete(stream, leads), offsets, stream[leads] != NO_SLOT)

    @classmethod
    def from_block(cls, block: Block, vocabulary: Vocabulary, framing: int) -> "Sentences":
        return cls.from_stream(Encoder(vocabulary).encode(block, framing))

    @classmethod
    def joined(cls, parts: Iterable["Sentences"]) -> "Sentences":
        columns = zip(*((part.words, part.lengths, part.opens) for part in parts), strict=True)
        words, lengths, opens = map(np.concatenate, columns)
        return cls(words, np.append(0, np.cumsum(lengths)), opens)

    def renumbered(self, mapping: Indices) -> "Sentences":
        return replace(self, words=mapping[self.words])

    def __len__(self) -> int:
        return len(self.opens)

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def slices(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.offsets.tolist())]


def read_sentences(corpus: Corpus, rules: TextRules, vocabulary: Vocabulary, encoding: str) -> Iterator[Sentences]:
    """A corpus that must not be empty, a block at a time."""
    count = 0
    for block in corpus_blocks(corpus, rules, vocabulary, encoding):
        sentences = Sentences.from_block(block, vocabulary, AS_CORPUS)
        count += len(sentences)
        yield sentences
    if not count:
        raise EmptyCorpusError.of("the corpus")
