"""A model's n-grams in the terms of KenLM's binaries, which find an n-gram from its suffix and its first word."""

import numpy as np

from .._counting.linking import suffixes_of
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import BOS_LOGPROB, Contents
from .._stores.probing import word_hashes

_LARGEST_ROUNDING = 1e-5


class Source:
    def __init__(self, contents: Contents, workspace: Workspace) -> None:
        self.trie, vocabulary = contents.trie(), contents.vocabulary
        self.order = self.trie.order
        self.unk = vocabulary.unk
        # The words, and so their spellings and hashes, leave out <unk>: KenLM numbers it 0 and never looks it up.
        words = contents.nodes(0, 0, vocabulary.size)
        self.words = words[words != self.unk]
        tokens = vocabulary.tokens(0, vocabulary.size)
        self.spellings = [str(tokens[word]).encode("utf-8", "surrogateescape") for word in self.words.tolist()]
        if b"\0" in b"".join(self.spellings):
            raise ValueError("a KenLM binary cannot hold a word with a NUL in it; keep the model in the native format")
        self.hashes = word_hashes(self.spellings)
        if len(np.unique(np.append(self.hashes, np.uint64(0)))) <= len(self.hashes):
            raise ValueError("a KenLM binary cannot tell two of the words apart; keep the model in the native format")
        self.suffixes = suffixes_of(self.trie, workspace)
        self.counts = [len(words), *workspace.run(lambda depth: len(self.trie.nodes(depth)), range(1, self.order))]

    def numbers(self, words: Indices) -> Indices:
        """By word index, KenLM's number for it, where `words` get the numbers from 1."""
        numbers = np.zeros(self.trie.size(0), np.uint32)
        numbers[words] = np.arange(1, len(words) + 1)
        return numbers

    def starts(self, depth: int) -> Array:
        """The n-grams that start with word i lie between slots starts[i] and starts[i + 1] of their level."""
        starts = np.arange(self.trie.size(0) + 1)
        for above in range(depth):
            starts = self.trie.first_children(above)[starts].astype(np.int64)
        return starts

    def logprobs(self, depth: int, nodes: Array) -> Array:
        logprobs: Array = self.trie.logprobs(depth)[nodes]
        if np.any(logprobs > _LARGEST_ROUNDING):
            raise ValueError("a KenLM binary cannot hold a probability above 1; keep the model in the native format")
        return _finite(np.minimum(logprobs, 0))

    def backoffs(self, depth: int, nodes: Array) -> Array:
        """A backoff of 0 is -0.0 if the n-gram is no other's context, which lets KenLM shorten its state."""
        backoffs, first_children = _finite(self.trie.backoffs(depth)[nodes]), self.trie.first_children(depth)
        zeros = np.where(first_children[nodes] == first_children[1:][nodes], np.float32(-0.0), np.float32(0))
        return np.where(backoffs == 0, zeros, backoffs)


def _finite(logs: Array) -> Array:
    return np.where(logs == -np.inf, np.float32(BOS_LOGPROB), logs)
