"""What a label's model says about text that is unlike its corpus."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from .._runtime.types import Floats
from .._stores.contents import Contents
from .._stores.store import Fallback
from .._stores.trie import Trie
from .._text.characters import UNSPACED
from ..model import Model

_LEAST_SHARE = 1e-12
_MOST_LETTERS = 100  # if all were equally likely. Chinese characters and words are far more

_LATIN = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u1e00-\u1eff"
_OTHER_LETTER = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u3040-\ud7ff]")  # from Greek to Hangul
_LATIN_WORD = re.compile(f"[{_LATIN}][{_LATIN}\u0300-\u036f'’]*")
_OTHER_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|{_OTHER_LETTER.pattern}\S*")
_CLOSED_GAP = re.compile(rf"(?<=[{UNSPACED}]) +")
_BORROWING = -3.0  # log10 probability that a word comes from another label's language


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


def mixes_scripts(text: str) -> bool:
    return not text.isascii() and bool(_OTHER_LETTER.search(text) and _LATIN_WORD.search(text))


def borrowing_logprobs(texts: list[str], score: Callable[[list[str]], Floats]) -> Floats:
    """Each label's log10 probability of writing a text's Latin words and borrowing the rest, or the reverse.

    A borrowed part counts as the best label would have it. Letter by letter, one name in a script that a
    corpus lacks would outweigh a whole sentence.
    """
    latin = [_LATIN_WORD.findall(text) for text in texts]
    rest = [_LATIN_WORD.sub("", text) for text in texts]
    of_latin, of_rest = score(list(map(" ".join, latin))), score([_CLOSED_GAP.sub("", each) for each in rest])
    latin_borrowed = of_latin.max(axis=1) + _BORROWING * np.array(list(map(len, latin)))
    rest_borrowed = of_rest.max(axis=1) + _BORROWING * np.array([len(_OTHER_WORD.findall(each)) for each in rest])
    return np.asarray(np.maximum(of_rest + latin_borrowed[:, None], of_latin + rest_borrowed[:, None]))
