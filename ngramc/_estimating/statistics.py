"""What estimators may ask of the counts, and the answers from a trie in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from .._counting.cutoffs import left_sums, shortfall, unlisted_followers
from .._counting.linking import suffixes_of
from .._runtime.lazy import cached_property
from .._runtime.types import Array, Floats, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.counts import Counts
from .._stores.trie import NO_SLOT

Result = TypeVar("Result")


class Statistics(ABC):
    """`adjusted` asks for Kneser-Ney's counts in place of the raw ones. Among unigrams, <s> counts 0."""

    def __init__(self, contents: Contents, vocabulary_size: int, encoding: str) -> None:
        self.contents, self.order = contents, contents.store.order
        self.vocabulary_size = vocabulary_size  # the words that can be predicted
        self.encoding = encoding

    @abstractmethod
    def unigram_counts(self, adjusted: bool) -> Counts: ...

    @abstractmethod
    def histograms(self, adjusted: bool) -> list[list[int]]:
        """Counts of counts, by depth. What a cut-off left out is taken for n-grams seen once."""

    @abstractmethod
    def sample(self, depth: int, step: int) -> tuple[Indices, Floats]:
        """The n-grams of every `step`th occurrence, and how often each was met. Below the top order, after <s> only."""

    @abstractmethod
    def counts_of(self, ngrams: Indices) -> Array:
        """The raw count of each row."""

    @abstractmethod
    def totals_after(self, contexts: Indices) -> Array:
        """The total raw count of each row's successors."""


class TrieStatistics(Statistics):
    def __init__(self, counted: Contents, vocabulary_size: int, encoding: str, workspace: Workspace) -> None:
        super().__init__(counted, vocabulary_size, encoding)
        self.trie, self.workspace = counted.trie(), workspace
        self._raw = counted.require_counts("smoothed")
        unigrams = self._raw[0].to_array()
        unigrams[counted.vocabulary.bos] = 0  # it is a context, but is never predicted
        self._counts = [Counts.from_array(unigrams), *self._raw[1:]]

    def counts(self, adjusted: bool) -> list[Counts]:
        return self._continuation_counts if adjusted else self._counts

    def unigram_counts(self, adjusted: bool) -> Counts:
        return self.counts(adjusted)[0]

    def sample(self, depth: int, step: int) -> tuple[Indices, Floats]:
        begin, end = (0, self.trie.size(depth)) if depth == self.order - 1 else self._opening_ranges()[depth]
        nodes, times = self._counts[depth].sample_every(step, begin, end, step // 2)
        return self.trie.rows(depth, nodes), times

    def counts_of(self, ngrams: Indices) -> Array:
        counts: Array = self._raw[ngrams.shape[1] - 1].take(self.trie.nodes_of(ngrams))
        return counts

    def totals_after(self, contexts: Indices) -> Array:
        nodes, depth = self.trie.nodes_of(contexts), contexts.shape[1]
        seen, places = np.unique(nodes[nodes != NO_SLOT], return_inverse=True)
        bounds, totals = self.trie.first_children(depth - 1), np.zeros(len(nodes), np.uint64)
        totals[nodes != NO_SLOT] = self._raw[depth].sums(bounds[seen], bounds[seen + 1])[places]
        return totals

    @cached_property
    def suffixes(self) -> list[Indices]:
        return suffixes_of(self.trie, self.workspace)

    def unlisted(self, depth: int) -> Counts | None:
        """How often each n-gram was followed by a word that is not listed after it; None without a cut-off."""
        if not self.contents.has_cutoff:
            return None
        return Counts.from_array(unlisted_followers(self.trie, depth, self._raw, self.contents.vocabulary.eos))

    def _opening_ranges(self) -> list[tuple[int, int]]:
        """By depth, the nodes whose n-grams start with <s>."""
        ranges = [(self.contents.vocabulary.bos, self.contents.vocabulary.bos + 1)]
        for depth in range(self.order - 1):
            begin, end = self.trie.first_children(depth)[list(ranges[-1])].tolist()
            ranges.append((begin, end))
        return ranges

    def _over_ranges(self, levels: int, function: Callable[[int, int, int], Result]) -> list[list[Result]]:
        """By depth, `function(depth, start, stop)` for ranges of the first levels: about one range a thread in all."""
        sizes, tasks = [self.trie.size(depth) for depth in range(levels)], []
        for depth in reversed(range(levels)):
            parts = max(sizes[depth] * self.workspace.threads // sum(sizes), 1)
            cuts = [sizes[depth] * part // parts for part in range(parts + 1)]
            tasks += [(depth, *span) for span in pairwise(cuts)]
        results = self.workspace.run(lambda task: function(*task), tasks, sum(sizes))
        return [
            [result for task, result in zip(tasks, results, strict=True) if task[0] == depth] for depth in range(levels)
        ]

    def histograms(self, adjusted: bool) -> list[list[int]]:
        counts = self.counts(adjusted)
        parts = self._over_ranges(self.order, lambda depth, *span: counts[depth].histogram(*span))
        histograms: list[list[int]] = [np.sum(level, axis=0).tolist() for level in parts]
        for depth, histogram in enumerate(histograms):
            if depth and (unlisted := self.unlisted(depth - 1)) is not None:
                histogram[1] += int(unlisted.to_array().sum())
        return histograms

    @cached_property
    def _continuation_counts(self) -> list[Counts]:
        """Below the top order, how many distinct words precede each n-gram; after <s>, its raw count.

        With a cut-off, each occurrence after a word that is not listed counts as one more word.
        """
        suffixes, openings = self.suffixes, self._opening_ranges()
        small = [self.workspace.allocate(self.trie.size(depth), np.uint8) for depth in range(self.order - 1)]
        large = self._over_ranges(len(small), lambda at, *span: Counts.tally(suffixes[at + 1], small[at], *span))

        def adjust(depth: int) -> Counts:
            raw = self._counts[depth]
            distinct = Counts(small[depth], *map(np.concatenate, zip(*large[depth], strict=True)))
            if self.contents.has_cutoff:
                listed = left_sums(self.trie, depth, self._counts[depth + 1], suffixes[depth + 1])
                return Counts.from_array(distinct.to_array() + shortfall(raw.to_array(), listed))
            return distinct.adjusted(raw, *openings[depth])

        largest_first = range(self.order - 2, -1, -1)
        adjusted = self.workspace.run(adjust, largest_first, sum(map(len, suffixes)))
        return [*reversed(adjusted), self._counts[-1]]
