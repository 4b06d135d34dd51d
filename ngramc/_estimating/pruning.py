"""Relative-entropy pruning (Stolcke 1998, "Entropy-based pruning of backoff language models")."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from .._counting.linking import over_parents, suffixes_of
from .._counting.vocabulary import predictable
from .._formats.arpa_writer import require_expressible
from .._runtime.checks import whole_number
from .._runtime.errors import Message, Option, Remedy, Wording
from .._runtime.types import Array
from .._runtime.workspace import Workspace
from .._stores.contents import Contents, writable_copy
from .._stores.counts import Counts
from .._stores.trie import Trie
from .estimation import without_pruned
from .losses import drop_below, measure_losses, propagate_losses
from .normalising import normalise, prepare_to_normalise

_STEP_CHILDREN = 1 << 20


def pruned(contents: Contents, threshold: float | None, max_ngrams: int | None, threads: int | None) -> Contents:
    require_expressible(contents, "pruning")
    _check_goal(threshold, max_ngrams, contents.ngram_counts[0])
    with Workspace(threads) as workspace:
        trie = writable_copy(contents.trie(), workspace)
        prepare_to_normalise(trie, contents.vocabulary.bos)
        losses = _losses(trie, contents, workspace)
        if max_ngrams is not None:
            least = _fit_to_size(losses, int(max_ngrams) - contents.ngram_counts[0])
        else:
            least = math.log10(1 + (threshold or 0))
        for depth in range(1, trie.order):
            over_parents(trie, depth, workspace, drop_below, losses[depth], least)
        del losses
        smaller = without_pruned(replace(contents, store=trie), predictable(contents.vocabulary), workspace)
        del trie
        normalise(smaller.trie(), suffixes_of(smaller.trie(), workspace), workspace)
        return smaller


def _check_goal(threshold: object, max_ngrams: object, unigrams: int) -> None:
    least, most = Option("threshold"), Option("max_ngrams")
    if (threshold is None) == (max_ngrams is None):
        raise ValueError(
            Message("give either ", least, ", such as 1e-7, or ", most, ", for which a threshold is found")
        )
    if max_ngrams is None:
        if not isinstance(threshold, Real) or isinstance(threshold, bool) or not float(threshold) >= 0:
            raise ValueError(Message(least, f" must be a number of 0 or more, such as 1e-7, not {threshold!r}"))
    elif whole_number("max_ngrams", max_ngrams, 1) < unigrams:
        remedy = Remedy("; raise it, or train with ", Wording("max_vocab", "--max-vocab"), " for fewer words")
        raise ValueError(Message(most, f" is {max_ngrams}, but pruning keeps all {unigrams} unigrams", remedy))


def _losses(trie: Trie, contents: Contents, workspace: Workspace) -> list[Array]:
    """By depth, the greatest loss of each n-gram and of those that need it as a prefix or a suffix."""
    suffixes = suffixes_of(trie, workspace)
    losses = [workspace.allocate(trie.size(depth), np.float32) for depth in range(trie.order)]
    counts, vocabulary = contents.counts, contents.vocabulary
    tokens = 0 if counts is None else int(np.delete(counts[0].to_array(), vocabulary.bos).sum())
    histories = 10 ** trie.logprobs(0)
    histories[vocabulary.bos] = histories[vocabulary.eos]  # a sentence starts as often as one ends
    for depth in range(1, trie.order):
        joints = None
        if counts is not None:
            # Kneser-Ney's lower orders say how many words precede a history, not how often it occurs.
            histories = _frequencies(counts[depth - 1], tokens)
        elif depth + 1 < trie.order:
            joints = workspace.allocate(trie.size(depth), np.float32)
        over_parents(trie, depth, workspace, measure_losses, suffixes[depth], histories, joints, losses[depth])
        histories = histories if joints is None else joints
    for depth in range(trie.order - 1, 1, -1):
        # In one thread, because n-grams anywhere in a level share suffixes.
        for start, stop in trie.spans(depth - 1, _STEP_CHILDREN):
            propagate_losses(trie, depth, start, stop, suffixes[depth], losses[depth], losses[depth - 1])
    return losses


def _frequencies(counts: Counts, tokens: int) -> Array:
    frequencies = counts.small.astype(np.float32)
    frequencies[counts.large_nodes] = counts.large_values
    frequencies /= np.float32(tokens)
    return frequencies


def _fit_to_size(losses: Sequence[Array], room: int) -> float:
    """The threshold that keeps `room` n-grams above the unigrams. Ties that do not fit get a loss of -inf."""
    if room >= sum(map(len, losses[1:])):
        return 0.0
    pooled = np.concatenate(losses[1:])
    first_dropped = len(pooled) - 1 - room
    pooled.partition(first_dropped)
    least = max(float(pooled[first_dropped]), 0.0)  # a hole's loss is negative
    room -= int(np.count_nonzero(pooled[first_dropped:] > least))
    # Shorter n-grams first, so that a tie never keeps one without its prefix and suffix.
    for level in losses[1:]:
        tied = np.flatnonzero(level == least)
        level[tied[room:]] = -np.inf
        room = max(room - len(tied), 0)
    return least
