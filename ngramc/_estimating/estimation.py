"""From counts to probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._counting.building import build
from .._counting.linking import over_parents
from .._counting.sources import TrieSource
from .._counting.vocabulary import predictable, restricted, with_known_unigrams
from .._runtime.progress import tracked
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import BOS_LOGPROB, Contents
from .._stores.counts import Counts
from .._stores.trie import Trie
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary
from ..smoothing import JelinekMercer, ModifiedKneserNey, Smoothing
from .normalising import normalise
from .parameters import LmplzKneserNey, Parameters, parameters_for
from .probabilities import Leftover, assign_probabilities, unigram_shares
from .statistics import Statistics, TrieStatistics


def estimate(
    counted: Contents,
    smoothing: Smoothing,
    thresholds: Sequence[int],
    workspace: Workspace,
    *,
    encoding: str = "utf-8",
    progress: bool = False,
    absent_words: int = 0,
) -> Contents:
    """Write probabilities into a counted trie, which nothing else may be using, and prune it by count.

    The estimates are those of a vocabulary with `absent_words` more that were never seen. Each would score as <unk>.
    """
    vocabulary, raw = counted.vocabulary, counted.require_counts("smoothed")
    kept = kept_words(vocabulary, raw[0].to_array(), smoothing, thresholds)
    statistics = TrieStatistics(counted, int(kept.sum()) + absent_words, encoding, workspace)
    parameters, trie = parameters_for(smoothing, statistics), statistics.trie

    trie.logprobs(0)[:] = unigram_logprobs(parameters, statistics, kept)
    for depth in tracked(range(1, trie.order), progress, "estimating", trie.order - 1):
        suffixes = statistics.suffixes[depth] if parameters.leftover == Leftover.INTERPOLATED else None
        counts, pruning = statistics.counts(parameters.adjusted)[depth], (raw[depth], thresholds[depth])
        if _listed_words(smoothing) is not None:
            ends_in_kept_word = kept.take(trie.words(depth), mode="clip")
            pruning = keeping_only(ends_in_kept_word & (raw[depth].to_array() > thresholds[depth]))
        estimator = counts, parameters.discounting[depth], parameters.leftover, suffixes, statistics.vocabulary_size
        over_parents(trie, depth, workspace, assign_probabilities, *estimator, *pruning, statistics.unlisted(depth - 1))
        del suffixes, counts, pruning, estimator
    if parameters.leftover == Leftover.RESERVED:
        normalise(trie, statistics.suffixes, workspace, reserved=True, has_all_words=not absent_words)

    del statistics
    model = without_pruned(counted, kept, workspace) if is_pruning(smoothing, thresholds) else counted
    return with_estimator(model, smoothing, parameters)


def is_pruning(smoothing: Smoothing, thresholds: Sequence[int]) -> bool:
    return any(thresholds) or _listed_words(smoothing) is not None


def kept_words(vocabulary: Vocabulary, frequencies: Array, smoothing: Smoothing, thresholds: Sequence[int]) -> Array:
    """Which words the model will predict."""
    kept = predictable(vocabulary)
    if thresholds[0]:
        kept[: -len(MARKERS)] &= frequencies[: -len(MARKERS)] > thresholds[0]
    if (listed := _listed_words(smoothing)) is not None:
        kept[: -len(MARKERS)] &= np.array([word in listed for word in vocabulary.tokens(0, vocabulary.unk)], np.bool_)
    return kept


def _listed_words(smoothing: Smoothing) -> frozenset[str] | None:
    return smoothing.limit_vocab if isinstance(smoothing, LmplzKneserNey) else None


def keeping_only(kept: Array) -> tuple[Counts, int]:
    """Counts and a threshold that make `assign_probabilities` prune all the n-grams but those of a mask."""
    return Counts(kept.view(np.uint8) + np.uint8(1), np.empty(0, np.uint32), np.empty(0, np.uint64)), 1


def with_estimator(model: Contents, smoothing: Smoothing, parameters: Parameters) -> Contents:
    """The finished model, which records how it was estimated."""
    was_heldout = isinstance(smoothing, JelinekMercer) and smoothing.heldout is not None
    requested = ModifiedKneserNey() if isinstance(smoothing, LmplzKneserNey) else smoothing
    return replace(
        model,
        store=Trie(model.trie().arrays, parameters.fallback, parameters.fallback_value),
        ngram_counts=with_known_unigrams(model.ngram_counts, model.vocabulary),
        smoothing=parameters.fitted,
        requested_smoothing=parameters.fitted if was_heldout else requested,
    )


def without_other_words(vocabulary: Vocabulary, kept: Array) -> tuple[Vocabulary, Indices]:
    """The vocabulary of some words and the markers, and the mapping to it: NO_SLOT for the others."""
    words = vocabulary if isinstance(vocabulary, TextVocabulary) else None
    return restricted(words, kept.copy())


def without_pruned(contents: Contents, kept: Array, workspace: Workspace) -> Contents:
    """A model without the other words, the n-grams whose logprob is NaN, or any counts."""
    vocabulary, mapping = without_other_words(contents.vocabulary, kept)
    built = build(TrieSource([contents.trie()], [mapping]), vocabulary.size, workspace, counted=False)
    dropped_ids = ~predictable(vocabulary)
    dropped_ids[vocabulary.bos] = False
    built.trie.logprobs(0)[dropped_ids] = -np.inf
    ngram_counts = with_known_unigrams(built.ngram_counts, vocabulary)
    return replace(contents, store=built.trie, vocabulary=vocabulary, ngram_counts=ngram_counts, counts=None)


def unigram_logprobs(parameters: Parameters, statistics: Statistics, kept: Array) -> Array:
    vocabulary, unigrams = statistics.contents.vocabulary, statistics.unigram_counts(parameters.adjusted)
    counts = unigrams.to_array()
    shares, leftover = unigram_shares(unigrams, parameters.discounting[0], kept)
    unseen, absent = kept & (counts == 0), statistics.vocabulary_size - int(kept.sum())
    if parameters.leftover == Leftover.DISCARDED:
        shares[unseen] = 1 / (float(counts.sum()) * statistics.vocabulary_size)
    elif parameters.leftover_to_unk:
        shares[vocabulary.unk] += leftover
    else:
        recipients = unseen if parameters.leftover != Leftover.INTERPOLATED and unseen.any() else kept
        shares[recipients] += leftover / max(int(recipients.sum()) + absent, parameters.vocab_pad)
    with np.errstate(divide="ignore"):
        logprobs: Array = np.log10(shares).astype(np.float32)
    logprobs[vocabulary.bos] = BOS_LOGPROB
    return logprobs
