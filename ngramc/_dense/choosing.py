"""Choose words from a distribution that is given in full."""

import math

import numpy as np

from .._generation.options import SamplingOptions
from .._runtime.types import Array, Floats


def best(probabilities: Floats, k: int) -> Array:
    """The k likeliest words that are possible, best first; of equals, the earlier."""
    words = np.flatnonzero(probabilities)
    if k < len(words):
        words = words[probabilities[words] >= np.partition(probabilities[words], -k)[-k]]
    return words[np.argsort(-probabilities[words], kind="stable")[:k]]


def rank(probabilities: Floats, word: int) -> float:
    """How many words `best` puts before this one."""
    own = probabilities[word]
    return float((probabilities > own).sum() + (probabilities[:word] == own).sum()) if own else math.inf


def draw(probabilities: Floats, options: SamplingOptions, uniform: float) -> int:
    """The word that a number in [0, 1) picks."""
    if options.temperature == 0:
        return int(probabilities.argmax())
    if options.top_k is None and options.top_p == 1:
        words = np.flatnonzero(probabilities)
    else:
        words = best(probabilities, options.top_k or len(probabilities))
    totals = np.cumsum((probabilities[words] / probabilities.max()) ** (1 / options.temperature))
    kept = totals[np.searchsorted(totals, options.top_p * totals[-1])]
    return int(words[np.searchsorted(totals, uniform * kept, side="right")])
