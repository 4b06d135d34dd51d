"""From counts to probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._counting.building import build
from .._counting.linking import over_parents
from .._counting.sources import TrieSource
from .._counting.vocabulary import predictable, restricted
from .._runtime.progress import tracked
from .._runtime.types import Array, Floats
from .._runtime.workspace import Workspace
from .._stores.contents import BOS_LOGPROB, Contents
from .._stores.counts import Counts
from .._stores.trie import Trie
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary
from ..smoothing import JelinekMercer, ModifiedKneserNey, Smoothing
from .normalising import normalise
from .parameters import LmplzKneserNey, Parameters, parameters_for
from .probabilities import Leftover, assign_probabilities, unigram_shares
from .statistics import Statistics


def estimate(
    counted: Contents,
    smoothing: Smoothing,
    thresholds: Sequence[int],
    workspace: Workspace,
    *,
    encoding: str = "utf-8",
    progress: bool = False,
) -> Contents:
    """Write probabilities into a counted trie, which nothing else may be using, and prune it by count."""
    vocabulary, raw = counted.vocabulary, counted.require_counts("smoothed")
    kept = predictable(vocabulary)
    if thresholds[0]:
        kept[: -len(MARKERS)] &= raw[0].to_array()[: -len(MARKERS)] > thresholds[0]
    listed = smoothing.limit_vocab if isinstance(smoothing, LmplzKneserNey) else None
    if listed is not None:
        kept[: -len(MARKERS)] &= np.array([word in listed for word in vocabulary.tokens(0, vocabulary.unk)], np.bool_)
    statistics = Statistics(counted, int(kept.sum()), encoding, workspace)
    parameters, trie = parameters_for(smoothing, statistics), statistics.trie

    with np.errstate(divide="ignore"):
        trie.logprobs(0)[:] = np.log10(_unigram_probabilities(parameters, kept, vocabulary.unk))
    trie.logprobs(0)[vocabulary.bos] = BOS_LOGPROB
    for depth in tracked(range(1, trie.order), progress, "estimating", trie.order - 1):
        suffixes = statistics.suffixes[depth] if parameters.leftover == Leftover.INTERPOLATED else None
        estimator = parameters.counts[depth], parameters.discounting[depth], parameters.leftover, suffixes
        pruning = raw[depth], thresholds[depth]
        if listed is not None:
            pruning = _also_pruning_other_words(*pruning, kept.take(trie.words(depth), mode="clip"))
        arguments = *estimator, statistics.vocabulary_size, *pruning, statistics.unlisted(depth - 1)
        over_parents(trie, depth, workspace, assign_probabilities, *arguments)
    if parameters.leftover == Leftover.RESERVED:
        normalise(trie, statistics.suffixes, workspace, reserved=True)

    was_heldout = isinstance(smoothing, JelinekMercer) and smoothing.heldout is not None
    requested = ModifiedKneserNey() if isinstance(smoothing, LmplzKneserNey) else smoothing
    model = replace(
        counted, smoothing=parameters.fitted, requested_smoothing=parameters.fitted if was_heldout else requested
    )
    fallback = parameters.fallback, parameters.fallback_value
    del statistics, parameters
    if any(thresholds) or listed is not None:
        model = without_pruned(model, kept, workspace)
    ngram_counts = _with_known_unigrams(model.ngram_counts, model.vocabulary)
    return replace(model, store=Trie(model.trie().arrays, *fallback), ngram_counts=ngram_counts)


def without_pruned(contents: Contents, kept_words: Array, workspace: Workspace) -> Contents:
    """A model without the other words, the n-grams whose logprob is NaN, or any counts."""
    words = contents.vocabulary if isinstance(contents.vocabulary, TextVocabulary) else None
    vocabulary, mapping = restricted(words, np.arange(contents.vocabulary.size, dtype=np.uint32), kept_words.copy())
    built = build(TrieSource([contents.trie()], [mapping]), vocabulary.size, workspace, counted=False)
    dropped_ids = ~predictable(vocabulary)
    dropped_ids[vocabulary.bos] = False
    built.trie.logprobs(0)[dropped_ids] = -np.inf
    ngram_counts = _with_known_unigrams(built.ngram_counts, vocabulary)
    return replace(contents, store=built.trie, vocabulary=vocabulary, ngram_counts=ngram_counts, counts=None)


def _also_pruning_other_words(raw: Counts, threshold: int, ends_in_kept_word: Array) -> tuple[Counts, int]:
    """Counts and a threshold that prune the same n-grams, and also those that end in a dropped word."""
    return Counts.from_array(1 + (ends_in_kept_word & (raw.to_array() > threshold)).astype(np.uint64)), 1


def _with_known_unigrams(ngram_counts: tuple[int, ...], vocabulary: Vocabulary) -> tuple[int, ...]:
    """An id outside the vocabulary has a node, but is no unigram. <s> is one, though it is never predicted."""
    return int(predictable(vocabulary).sum()) + 1, *ngram_counts[1:]


def _unigram_probabilities(parameters: Parameters, kept: Array, unk: int) -> Floats:
    counts = parameters.counts[0].to_array()
    shares, leftover = unigram_shares(parameters.counts[0], parameters.discounting[0], kept)
    unseen = kept & (counts == 0)
    if parameters.leftover == Leftover.DISCARDED:
        shares[unseen] = 1 / (float(counts.sum()) * kept.sum())
    elif parameters.leftover_to_unk:
        shares[unk] += leftover
    else:
        recipients = unseen if parameters.leftover != Leftover.INTERPOLATED and unseen.any() else kept
        shares[recipients] += leftover / max(int(recipients.sum()), parameters.vocab_pad)
    return shares
