"""From counts to probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._contents import BOS_LOGPROB, Contents
from .._core.building.sources import TrieSource
from .._core.estimating.probabilities import Leftover, assign_probabilities, unigram_shares
from .._core.stores.trie import Trie
from .._core.text.lexicon import MARKERS, Lexicon
from .._core.text.vocabulary import Vocabulary
from .._progress import tracked
from .._resources.workspace import Workspace
from .._types import Array, Floats
from ..smoothing import JelinekMercer, Smoothing
from .building import build
from .linking import normalise, over_parents
from .recipes import Recipe, recipe_for
from .statistics import Statistics
from .vocabulary import predictable, restricted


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
    lexicon, raw = counted.lexicon, counted.require_counts("smoothed")
    kept = predictable(lexicon)
    if thresholds[0]:
        kept[: -len(MARKERS)] &= raw[0].to_array()[: -len(MARKERS)] > thresholds[0]
    statistics = Statistics(counted, int(kept.sum()), encoding, workspace)
    recipe, trie = recipe_for(smoothing, statistics), statistics.trie

    with np.errstate(divide="ignore"):
        trie.logprobs(0)[:] = np.log10(_unigram_probabilities(recipe, kept))
    trie.logprobs(0)[lexicon.bos] = BOS_LOGPROB
    for depth in tracked(range(1, trie.order), progress, "estimating", trie.order - 1):
        suffixes = statistics.suffixes[depth] if recipe.leftover == Leftover.INTERPOLATED else None
        estimator = recipe.counts[depth], recipe.discounting[depth], recipe.leftover, suffixes
        pruning = raw[depth], thresholds[depth]
        over_parents(trie, depth, workspace, assign_probabilities, *estimator, statistics.vocabulary_size, *pruning)
    if recipe.leftover == Leftover.RESERVED:
        normalise(trie, statistics.suffixes, workspace, reserved=True)

    was_heldout = isinstance(smoothing, JelinekMercer) and smoothing.heldout is not None
    model = replace(counted, smoothing=recipe.fitted, requested_smoothing=recipe.fitted if was_heldout else smoothing)
    fallback = recipe.fallback, recipe.fallback_value
    del statistics, recipe
    if any(thresholds):
        model = without_pruned(model, kept, workspace)
    ngram_counts = _with_known_unigrams(model.ngram_counts, model.lexicon)
    return replace(model, store=Trie(model.trie().arrays, *fallback), ngram_counts=ngram_counts)


def without_pruned(contents: Contents, kept_words: Array, workspace: Workspace) -> Contents:
    """A model without the other words, the n-grams whose logprob is NaN, or any counts."""
    words = contents.lexicon if isinstance(contents.lexicon, Vocabulary) else None
    lexicon, mapping = restricted(words, np.arange(contents.lexicon.size, dtype=np.uint32), kept_words.copy())
    built = build(TrieSource([contents.trie()], [mapping]), lexicon.size, workspace, counted=False)
    dropped_ids = ~predictable(lexicon)
    dropped_ids[lexicon.bos] = False
    built.trie.logprobs(0)[dropped_ids] = -np.inf
    ngram_counts = _with_known_unigrams(built.ngram_counts, lexicon)
    return replace(contents, store=built.trie, lexicon=lexicon, ngram_counts=ngram_counts, counts=None)


def _with_known_unigrams(ngram_counts: tuple[int, ...], lexicon: Lexicon) -> tuple[int, ...]:
    """An id outside the vocabulary has a node, but is no unigram. <s> is one, though it is never predicted."""
    return int(predictable(lexicon).sum()) + 1, *ngram_counts[1:]


def _unigram_probabilities(recipe: Recipe, kept: Array) -> Floats:
    counts = recipe.counts[0].to_array()
    shares, leftover = unigram_shares(recipe.counts[0], recipe.discounting[0])
    leftover += shares[~kept].sum()
    shares[~kept] = 0
    unseen = kept & (counts == 0)
    if recipe.leftover == Leftover.DISCARDED:
        shares[unseen] = 1 / (float(counts.sum()) * kept.sum())
    else:
        heirs = unseen if recipe.leftover != Leftover.INTERPOLATED and unseen.any() else kept
        shares[heirs] += leftover / heirs.sum()
    return shares
