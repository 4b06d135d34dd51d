"""Estimate a model whose counts lie in partitions: a level at a time from the bottom.

Each partition is estimated as a trie of two levels, its contexts and their successors. It then answers the
partitions of the next level, which asked for the probabilities of their suffixes when they were counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._counting.partitioned import Level, Partition, Selection, count_in_partitions
from .._counting.row_inputs import RowInput
from .._counting.vocabulary import predictable
from .._formats.native import ModelInPieces
from .._runtime.executors import Executor
from .._runtime.spilling import Slices, Spool, Stored
from .._runtime.types import Array
from .._stores.counts import Counts
from .._stores.trie import NO_SLOT, Trie, level_shape
from ..smoothing import Smoothing
from .discounting import Discounting
from .estimation import is_pruning, keeping_only, kept_words, unigram_logprobs, with_estimator, without_other_words
from .joining import Estimates, check_size, joined
from .normalising import unigram_excess
from .parameters import parameters_for
from .partition_statistics import PartitionStatistics
from .probabilities import Leftover, assign_probabilities, fit_backoffs


@dataclass(frozen=True)
class _Plan:
    """What all the tasks of a level are told."""

    discounting: Discounting
    leftover: Leftover
    adjusted: bool
    vocabulary_size: int
    spool: Spool
    answer_spool: Spool


class _Task(NamedTuple):
    partition: Partition
    answers: Slices  # a row for each suffix: its logprob and, for backoff forms, its context's excess
    unlisted: Slices | None


def estimate_in_partitions(
    given: RowInput, smoothing: Smoothing, thresholds: Sequence[int], encoding: str, executor: Executor
) -> ModelInPieces:
    """The model that `estimate` gives. It can be written while the executor lasts."""
    kept = kept_words(given.contents.vocabulary, given.frequencies, smoothing, thresholds)
    is_pruned, vocabulary = is_pruning(smoothing, thresholds), given.contents.vocabulary
    numbering = np.arange(vocabulary.size, dtype=np.uint32)
    if not np.array_equal(kept, predictable(vocabulary)):
        # The order of a level depends on the words' final numbers. The dropped ones come after those.
        vocabulary, numbering = without_other_words(vocabulary, kept)
        dropped = np.flatnonzero(numbering == NO_SLOT)
        numbering[dropped] = np.arange(len(dropped)) + vocabulary.size
    levels = count_in_partitions(given, Selection(numbering, vocabulary.size, thresholds, not is_pruned), executor)
    check_size(levels)

    statistics = PartitionStatistics(given, levels, numbering, int(kept.sum()), encoding, executor)
    parameters = parameters_for(smoothing, statistics)
    logprobs, spool, answer_spool = unigram_logprobs(parameters, statistics, kept), executor.spool(), executor.spool()
    values = np.full((vocabulary.size, 2 if parameters.leftover == Leftover.RESERVED else 1), -np.inf, np.float32)
    values[numbering[numbering < vocabulary.size], 0] = logprobs[numbering < vocabulary.size]
    values[:, 1:] = unigram_excess(logprobs)
    shares = np.split(values, np.cumsum([each.layout.ngrams for each in levels[0].partitions[:-1]], dtype=np.intp))
    unigrams = list(zip(levels[0].partitions, map(spool.put, shares), strict=True))
    results = executor.map(partial(_answer_unigrams, spool, answer_spool), unigrams, "estimating 1-grams")

    estimates = [[each for each, _ in results]]
    for depth in range(1, len(levels)):
        shorter, read_spool, answer_spool = levels[depth - 1], answer_spool, executor.spool()
        estimator = parameters.discounting[depth], parameters.leftover, parameters.adjusted, statistics.vocabulary_size
        tasks = _tasks(levels[depth], shorter, [each for _, each in results])
        plan = _Plan(*estimator, spool, answer_spool)
        results = executor.map(partial(_estimate, plan), tasks, f"estimating {depth + 1}-grams")
        estimates.append([each for each, _ in results])
        read_spool.close()
        shorter.spool.close()
    levels[-1].spool.close()

    ngram_counts = tuple(sum(each.layout.ngrams for each in level.partitions) for level in levels)
    contents = replace(given.contents, vocabulary=vocabulary, ngram_counts=ngram_counts)
    return joined(with_estimator(contents, smoothing, parameters), levels, estimates, executor)


def _tasks(level: Level, shorter: Level, answers: Sequence[Stored]) -> list[_Task]:
    stored = [each.unlisted for each in shorter.partitions if each.unlisted is not None]
    unlisted = shorter.contexts.answers(stored) if stored else [None] * len(level.partitions)
    return list(map(_Task, level.partitions, shorter.suffixes.answers(answers), unlisted))


def _answer_unigrams(spool: Spool, answer_spool: Spool, task: tuple[Partition, Stored]) -> tuple[Estimates, Stored]:
    partition, values = task[0], task[1].read()
    answers = _answers(partition, _bits(partition.kept, partition.size), values, answer_spool)
    return Estimates(spool.put(values[:, 0]), spool.put(values[:0, 0]), 0.0), answers


def _estimate(plan: _Plan, task: _Task) -> tuple[Estimates, Stored]:
    partition, is_reserved = task.partition, plan.leftover == Leftover.RESERVED
    assert partition.suffix_places is not None
    answers = task.answers.read_into(np.empty((len(task.answers), 1 + is_reserved), np.float32))
    is_kept = _bits(partition.kept, partition.size)
    kept, sizes = is_kept[_bits(partition.members, partition.size)], partition.context_sizes.read()
    contexts, places = len(sizes), partition.suffix_places.read()

    # One more context, with no successors, shows what backoff all such have. A context's logprob is not
    # needed here, so that field holds the suffixes' logprobs, where the kernels look for them.
    parents = max(contexts + 1, len(answers))
    trie = Trie(
        [np.zeros(level_shape(size, is_top), np.uint32) for size, is_top in [(parents, False), (len(kept), True)]]
    )
    np.cumsum(sizes, out=trie.first_children(0)[1 : contexts + 1])
    trie.first_children(0)[contexts:] = len(kept)
    trie.logprobs(0)[: len(answers)] = answers[:, 0]
    links, unlisted = np.zeros(len(kept), np.uint32), None
    links[kept] = places
    if task.unlisted is not None:
        rests = task.unlisted.read_into(np.empty(contexts, np.uint64))
        unlisted = Counts.from_array(np.pad(rests, (0, parents - contexts)))
    estimator = partition.counts[plan.adjusted].read(), plan.discounting, plan.leftover, links, plan.vocabulary_size
    assign_probabilities(trie, 1, 0, contexts + 1, *estimator, *keeping_only(kept), unlisted)

    values = np.empty((len(places), 1 + is_reserved), np.float32)
    if is_reserved:
        context_of = np.repeat(np.arange(contexts, dtype=np.uint32), sizes)[kept]
        parent_links, excess = np.zeros(parents, np.uint32), np.empty(parents, np.float32)
        parent_links[context_of] = places
        fit_backoffs(
            trie, 1, 0, contexts + 1, links, parent_links, np.append(answers[:, 1], np.float32(0)), excess, True
        )
        values[:, 1] = excess[context_of]
    values[:, 0], backoffs = trie.logprobs(1)[kept], trie.backoffs(0)
    estimates = Estimates(plan.spool.put(values[:, 0]), plan.spool.put(backoffs[:contexts]), float(backoffs[contexts]))
    return estimates, _answers(partition, is_kept, values, plan.answer_spool)


def _answers(partition: Partition, kept: Array, kept_values: Array, spool: Spool) -> Stored:
    """A row of values for each suffix that asked, in the order received. This undoes the batches of counting."""
    end = sum(len(numbers) - carried for carried, numbers in partition.askers)
    answers = spool.reserve((end, kept_values.shape[1]), np.float32)
    if end:
        values = np.zeros((partition.size, kept_values.shape[1]), np.float32)
        for column, given in zip(values.T, kept_values.T, strict=True):
            column[kept] = given
        for carried, numbers in reversed(partition.askers):
            values = values.take(numbers.read(), axis=0)
            end -= len(values) - carried
            answers[end:].write(values[carried:])
    return answers


def _bits(stored: Stored, size: int) -> Array:
    return np.unpackbits(stored.read(), count=size).view(np.bool_)
