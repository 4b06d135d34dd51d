"""Make a trie sum to 1, whatever the file that it came from held."""

import numpy as np

from .._contents import BOS_LOGPROB, silence_bos
from .._core.stores.trie import Trie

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
