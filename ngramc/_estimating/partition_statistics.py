"""Answer the estimators' questions from counts that lie in partitions."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from .._counting.partitioned import Level, Selection, StoredCounts, count_in_partitions
from .._counting.row_inputs import RowInput
from .._counting.rows import distinct_rows, search_rows
from .._runtime.executors import Executor
from .._runtime.lazy import cached_property
from .._runtime.spilling import Stored
from .._runtime.types import Array, Floats, Indices
from .._stores.counts import Counts
from .statistics import Statistics

_Listing = tuple[Stored, StoredCounts]


class PartitionStatistics(Statistics):
    def __init__(
        self,
        given: RowInput,
        levels: Sequence[Level],
        numbering: Indices,
        vocabulary_size: int,
        encoding: str,
        executor: Executor,
    ) -> None:
        super().__init__(given.contents, vocabulary_size, encoding)
        self._given, self._levels, self._numbering, self._executor = given, levels, numbering, executor

    def unigram_counts(self, adjusted: bool) -> Counts:
        pieces = [each.counts[adjusted].read().to_array() for each in self._levels[0].partitions]
        counts = np.concatenate(pieces)[self._numbering]
        counts[self.contents.vocabulary.bos] = 0
        return Counts.from_array(counts)

    def histograms(self, adjusted: bool) -> list[list[int]]:
        histograms = [self.unigram_counts(adjusted).histogram()]
        for shorter, level in zip(self._levels, self._levels[1:], strict=False):
            histograms.append(np.sum([each.histograms[adjusted] for each in level.partitions], axis=0).tolist())
            histograms[-1][1] += sum(each.unlisted_total for each in shorter.partitions)
        return histograms

    def sample(self, depth: int, step: int) -> tuple[Indices, Floats]:
        if depth == 0:
            unigrams = self.unigram_counts(adjusted=False)
            nodes, times = unigrams.sample_every(step, 0, len(unigrams) if self.order == 1 else 0, step // 2)
            return nodes[:, None], times
        listings, first_word = self._listings(depth), None if depth == self.order - 1 else self.contents.vocabulary.bos
        totals = self._executor.map(partial(_total, first_word), listings, "fitting")
        tasks = list(zip(listings, accumulate(totals, initial=step // 2), strict=False))
        rows, marks = zip(*self._executor.map(partial(_sample, first_word, step), tasks, "fitting"), strict=True)
        return np.concatenate(rows), np.concatenate(marks)

    def counts_of(self, ngrams: Indices) -> Array:
        return self._sums(ngrams.shape[1] - 1, ngrams)

    def totals_after(self, contexts: Indices) -> Array:
        return self._sums(contexts.shape[1], contexts)

    def _sums(self, depth: int, prefixes: Indices) -> Array:
        """The total count of a level's n-grams that start with each row."""
        sought, numbers = distinct_rows(np.ascontiguousarray(prefixes), prefixes.shape[1])
        splitters = self._listed[depth].splitters
        shares = np.split(sought, search_rows(sought, splitters, splitters.shape[1]))
        sums = self._executor.map(_look_up, list(zip(self._listings(depth), shares, strict=True)), "fitting")
        return np.concatenate(sums).take(numbers)

    def _listings(self, depth: int) -> list[_Listing]:
        return [each.listing for each in self._listed[depth].partitions if each.listing]

    @cached_property
    def _listed(self) -> list[Level]:
        """The n-grams counted again and kept in full, which only fitting Jelinek-Mercer's weights needs."""
        size = self.contents.vocabulary.size
        nothing = Selection(np.arange(size, dtype=np.uint32), size, [2**63] * self.order, keeps_listing=True)
        return count_in_partitions(self._given, nothing, self._executor)


def _range(rows: Indices, first_word: int | None) -> list[int]:
    """The rows that start with a word, or all."""
    return [0, len(rows)] if first_word is None else np.searchsorted(rows[:, 0], [first_word, first_word + 1]).tolist()


def _total(first_word: int | None, listing: _Listing) -> int:
    begin, end = _range(listing[0].read(), first_word)
    return int(listing[1].read().sums([begin], [end])[0])


def _sample(first_word: int | None, step: int, task: tuple[_Listing, int]) -> tuple[Indices, Floats]:
    (stored, counts), passed = task
    rows = stored.read()
    begin, end = _range(rows, first_word)
    nodes, times = counts.read().sample_every(step, begin, end, passed % step)
    return rows[nodes], times


def _look_up(task: tuple[_Listing, Indices]) -> Array:
    (stored, counts), sought = task
    rows, length = stored.read(), sought.shape[1]
    return counts.read().sums(search_rows(rows, sought, length), search_rows(rows, sought, length, past_equal=True))
