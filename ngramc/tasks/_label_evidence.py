"""What a label's model says about text that is unlike its corpus."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from .._runtime.types import Floats
from .._stores.contents import Contents
from .._stores.store import Fallback
from .._stores.trie import Trie
from ..model import Model

_LEAST_SHARE = 1e-12
_MOST_LETTERS = 100  # if all were equally likely. Chinese characters and words are far more


@cache
def script_of(character: str) -> str:
    """Such as LATIN, CJK or HANGUL; "" for what is not a letter."""
    return unicodedata.name(character, "").partition(" ")[0] if len(character) == 1 and character.isalpha() else ""


def script_logprobs(models: Sequence[Model]) -> dict[str, Floats]:
    """For each script that some label uses, each label's log10 probability of a letter in it."""
    unknown = np.array([model.prob("<unk>") + _LEAST_SHARE for model in models])
    shares: dict[str, Floats] = defaultdict(unknown.copy)
    for label, model in enumerate(models):
        for token, prob in zip(model.vocab, model.distribution().tolist(), strict=True):
            shares[script_of(token)][label] += prob
    return {script: np.log10(share) for script, share in shares.items() if script}


def baseline_of(model: Model, vocabulary_size: int) -> Model:
    """What the model beats only on text of its own kind: its unigrams or, for an alphabet, its bigrams.

    Half of the unigrams' probability is spread evenly, so that the baseline wins on tokens that the model lacks.
    """
    trie, probs = model._owned().trie(), model.distribution()
    is_alphabet = np.square(probs).sum() > 1 / _MOST_LETTERS and trie.fallback == Fallback.BACKOFF
    order = 2 if is_alphabet and trie.order > 2 else 1
    *lower, top = trie.arrays[:order]
    baseline = Trie([*map(np.copy, lower), top[:, :2].copy()])
    baseline.logprobs(0)[:] = np.log10((probs + 1 / vocabulary_size) / 2)
    return Model(Contents(baseline, model._vocabulary, model._rules, model.ngram_counts[:order]))
