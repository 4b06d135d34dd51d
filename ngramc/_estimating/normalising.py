"""Make a trie sum to 1, whatever the file that it came from held."""

from collections.abc import Sequence

import numpy as np

from .._counting.linking import over_parents
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import BOS_LOGPROB, silence_bos
from .._stores.trie import Trie
from .probabilities import fit_backoffs

_ROUNDING = 1e-6


def prepare_to_normalise(trie: Trie, bos: int) -> None:
    """Take all probability from <s>, and make the unigrams sum to 1. Backoffs can then do the rest."""
    silence_bos(trie, bos)
    unigrams = trie.logprobs(0)
    total = np.sum(10.0 ** np.delete(unigrams, bos).astype(np.float64))
    if not 0 < total < np.inf:
        raise ValueError(f"the model cannot be made to sum to 1: its unigram probabilities add up to {total}")
    if abs(total - 1) > _ROUNDING:
        unigrams[:] = np.minimum(unigrams - np.log10(total), 0)
        unigrams[bos] = BOS_LOGPROB


def unigram_excess(logprobs: Array) -> Array:
    """The unigrams' rounded total less 1, as `fit_backoffs` takes it."""
    return np.array([np.nansum(10.0 ** logprobs.astype(np.float64)) - 1], np.float32)


def normalise(
    trie: Trie, suffixes: Sequence[Indices], workspace: Workspace, *, reserved: bool = False, has_all_words: bool = True
) -> None:
    """Set every backoff so that its context sums to 1. <s> must have no probability to speak of."""
    excess = unigram_excess(trie.logprobs(0)) if has_all_words else np.zeros(1, np.float32)
    for depth in range(1, trie.order):
        shorter, excess = excess, workspace.allocate(trie.size(depth - 1), np.float32)
        links = suffixes[depth], suffixes[depth - 1]
        over_parents(trie, depth, workspace, fit_backoffs, *links, shorter, excess, reserved)
