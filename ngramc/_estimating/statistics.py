"""What estimators may ask of a counted trie."""

from collections.abc import Sequence

import numpy as np

from .._counting.cutoffs import left_sums, shortfall, unlisted_followers
from .._counting.linking import suffixes_of
from .._runtime.lazy import cached_property
from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.counts import Counts


class Statistics:
    def __init__(self, counted: Contents, vocabulary_size: int, encoding: str, workspace: Workspace) -> None:
        self.contents, self.trie = counted, counted.trie()
        self.order = self.trie.order
        self.vocabulary_size = vocabulary_size  # the words that can be predicted
        self.encoding = encoding
        self.workspace = workspace
        raw = counted.require_counts("smoothed")
        unigrams = raw[0].to_array()
        unigrams[counted.vocabulary.bos] = 0  # it is a context, but is never predicted
        self.counts = (Counts.from_array(unigrams), *raw[1:])

    @cached_property
    def suffixes(self) -> list[Indices]:
        return suffixes_of(self.trie, self.workspace)

    def unlisted(self, depth: int) -> Counts | None:
        """How often each n-gram was followed by a word that is not listed after it; None without a cut-off."""
        if not self.contents.has_cutoff:
            return None
        raw = self.contents.require_counts("smoothed")
        return Counts.from_array(unlisted_followers(self.trie, depth, raw, self.contents.vocabulary.eos))

    def opening_ranges(self) -> list[tuple[int, int]]:
        """By depth, the nodes whose n-grams start with <s>."""
        ranges = [(self.contents.vocabulary.bos, self.contents.vocabulary.bos + 1)]
        for depth in range(self.order - 1):
            begin, end = self.trie.first_children(depth)[list(ranges[-1])].tolist()
            ranges.append((begin, end))
        return ranges

    def histograms(self, counts: Sequence[Counts]) -> list[list[int]]:
        """Counts of counts, for the top levels. What a cut-off left out is taken for n-grams seen once."""
        histograms = self.workspace.run(Counts.histogram, counts, sum(map(len, counts)))
        for depth, histogram in enumerate(histograms, self.order - len(counts)):
            if depth and (unlisted := self.unlisted(depth - 1)) is not None:
                histogram[1] += int(unlisted.to_array().sum())
        return histograms

    def continuation_counts(self) -> list[Counts]:
        """Below the top order, how many distinct words precede each n-gram; after <s>, its raw count.

        With a cut-off, each occurrence after a word that is not listed counts as one more word.
        """
        suffixes, openings = self.suffixes, self.opening_ranges()

        def adjust(depth: int) -> Counts:
            raw, small = self.counts[depth], self.workspace.allocate(self.trie.size(depth), np.uint8)
            distinct = Counts.tally(suffixes[depth + 1], small)
            if self.contents.has_cutoff:
                listed = left_sums(self.trie, depth, self.counts[depth + 1], suffixes[depth + 1])
                return Counts.from_array(distinct.to_array() + shortfall(raw, listed))
            return distinct.adjusted(raw, *openings[depth])

        largest_first = range(self.order - 2, -1, -1)
        adjusted = self.workspace.run(adjust, largest_first, sum(map(len, suffixes)))
        return [*reversed(adjusted), self.counts[-1]]
